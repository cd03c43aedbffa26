import assert from 'node:assert/strict';
import { deflateSync } from 'node:zlib';
import sharp from 'sharp';
import { decodePlainPng, parsePlainPng } from '../../../src/imaging/plain-png';
import { pngChunk } from '../../../src/imaging/png';
import { unchangedScreenshot } from '../../../src/imaging/unchanged';
import { png } from '../../support/images';
import { testImaging } from '../../support/imaging';

const SIGNATURE = png().subarray(0, 8);
const [WIDTH, HEIGHT] = [37, 25];

/** Random samples, which any filter turns into some picture. */
function rowsOf(channels: number, filterOf = (y: number) => y % 5) {
  const stride = 1 + WIDTH * channels;
  let state = channels;
  const random = () => (state = (state * 48271) % 0x7fffffff) >> 8;
  return Buffer.from(
    Array.from({ length: stride * HEIGHT }, (_, at) => (at % stride ? random() : filterOf(at / stride))),
  );
}

function fileOf(channels: number, rows: Buffer, ...more: Buffer[]) {
  const header = Buffer.from([0, 0, 0, WIDTH, 0, 0, 0, HEIGHT, 8, channels === 3 ? 2 : 6, 0, 0, 0]);
  const data = deflateSync(rows);
  const parts = [data.subarray(0, 100), data.subarray(100)].map((part) => pngChunk('IDAT', part));
  return Buffer.concat([
    SIGNATURE,
    pngChunk('IHDR', header),
    ...more,
    ...parts,
    pngChunk('IEND', Buffer.of()),
  ]);
}

function decoded(file: Buffer) {
  const plain = parsePlainPng(file);
  return plain && decodePlainPng(plain);
}

describe('a plain PNG', () => {
  it('has the pixels that libvips reads, with each filter in the first row and in others', async () => {
    for (const channels of [3, 4]) {
      for (let first = 0; first < 5; first++) {
        const file = fileOf(
          channels,
          rowsOf(channels, (y) => (y + first) % 5),
        );
        assert.deepEqual(
          Buffer.from((await decoded(file)).rgba),
          await sharp(file).ensureAlpha().raw().toBuffer(),
        );
      }
    }
  });

  it('has them too where neighbours are equal, as in a page', async () => {
    for (const channels of [3, 4]) {
      const stride = 1 + WIDTH * channels;
      const sparse = rowsOf(channels, (y) => (y % 3 ? 4 : 2)).map((byte, at) =>
        at % stride === 0 || (byte > 250 && at > stride) ? byte : 0,
      );
      const file = fileOf(channels, Buffer.from(sparse));
      assert.deepEqual(
        Buffer.from((await decoded(file)).rgba),
        await sharp(file).ensureAlpha().raw().toBuffer(),
      );
    }
  });

  it('is not one that is damaged, or has anything else that changes its look', async () => {
    const rows = rowsOf(3);
    const image = sharp(fileOf(3, rows));
    const others = {
      'a short row': fileOf(3, rows.subarray(0, -1)),
      'a row too many': fileOf(3, Buffer.concat([rows, rows])),
      'an unknown filter': fileOf(
        3,
        rowsOf(3, () => 5),
      ),
      'a wrong checksum': fileOf(3, rows).fill(0, 29, 33),
      'a clear colour': fileOf(3, rows, pngChunk('tRNS', Buffer.alloc(6))),
      'a profile': await image.clone().withIccProfile('p3').png().toBuffer(),
      interlacing: await image.clone().png({ progressive: true }).toBuffer(),
      '16 bits': await image.clone().toColourspace('rgb16').png().toBuffer(),
    };
    for (const [name, file] of Object.entries(others)) assert.equal(await decoded(file), undefined, name);
  });

  it('goes to a model without the engine only where that would give the same', async () => {
    const options = {
      mimeTypes: ['image/png', 'image/jpeg'],
      maxEdge: 500,
      maxBytes: 1e6,
      maxTotalBytes: 1e6,
      maxTiles: 4,
      fullQuality: false,
    };
    const noise = () => sharp(fileOf(3, rowsOf(3))).resize(400, 200);
    const file = await noise().png().toBuffer();
    const shown = ({ tiles, scale }) => [
      scale,
      tiles.map((tile) => ({ ...tile, bytes: Buffer.from(tile.bytes) })),
    ];
    assert.deepEqual(
      shown(await unchangedScreenshot(file, options)),
      shown(await (await testImaging()).fit(file, options)),
    );
    const others: [string, Buffer, object?][] = [
      ['too wide', file, { maxEdge: 399 }],
      ['too heavy', file, { maxTotalBytes: file.length }],
      ['not taken', file, { mimeTypes: ['image/jpeg'] }],
      ['perhaps smaller as WebP', file, { mimeTypes: ['image/png', 'image/webp'] }],
      ['cut short', file.subarray(0, -12)],
      ['too low', fileOf(3, rowsOf(3))],
      ['translucent', await noise().ensureAlpha(0.5).png().toBuffer()],
    ];
    for (const [name, bytes, limits] of others)
      assert.equal(await unchangedScreenshot(bytes, { ...options, ...limits }), undefined, name);
  });
});
