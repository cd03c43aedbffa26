import assert from 'node:assert/strict';
import { testImaging } from '../../support/imaging';

export const OPTIONS = {
  mimeTypes: ['image/png', 'image/jpeg', 'image/webp', 'image/gif'],
  maxEdge: 2000,
  maxBytes: 5 * 1024 * 1024,
  maxTiles: 8,
  maxTotalBytes: 8_000_000,
  fullQuality: false,
};

export async function fit(bytes, options = {}) {
  return (await testImaging()).fit(bytes, { ...OPTIONS, ...options });
}

export async function fitWhole(bytes, options = {}) {
  const { tiles, scale } = await fit(bytes, options);
  assert.equal(tiles.length, 1);
  return { ...tiles[0], bytes: Buffer.from(tiles[0].bytes), scale };
}

/** Within what lossy formats change. */
export function assertColor(actual, expected) {
  const close = expected.every((sample, index) => Math.abs(sample - actual[index]) <= 8);
  assert.ok(close, `${actual} is not close to ${expected}`);
}
