import assert from 'node:assert/strict';
import fc from 'fast-check';
import { layOutTiles, tilesWanted } from '../../../src/imaging/tiles';
import { runs } from '../../support/fuzzing';

describe('tiles', () => {
  it('never cuts an ordinary picture, or a strip that nearly fits', () => {
    for (const [width, height] of [
      [3840, 2160],
      [8000, 6000],
      [1170, 2532],
      [5120, 2160],
      [2400, 90],
    ]) {
      assert.equal(tilesWanted({ width, height }, 2000), 1, `${width}x${height}`);
    }
  });

  it('cuts a very tall or wide one', () => {
    assert.equal(tilesWanted({ width: 1280, height: 12_000 }, 2000), 7);
    assert.equal(tilesWanted({ width: 12_000, height: 1280 }, 2000), 7);
  });

  it('covers any image with overlapping tiles inside the limits', () => {
    const side = fc.integer({ min: 1, max: 60_000 });
    const limits = [fc.integer({ min: 200, max: 8000 }), fc.integer({ min: 1, max: 20 })] as const;
    const property = fc.property(side, side, ...limits, (width, height, maxEdge, maxTiles) => {
      const { scale, regions } = layOutTiles({ width, height }, maxEdge, maxTiles);
      assert.ok(regions.length <= maxTiles);
      assert.deepEqual([regions[0].x, regions[0].y], [0, 0]);
      const last = regions.at(-1);
      assert.deepEqual([last.x + last.width, last.y + last.height], [width, height]);
      regions.forEach((region, index) => {
        assert.ok(Math.round(Math.max(region.width, region.height) * scale) <= maxEdge);
        const next = regions[index + 1] ?? region;
        assert.ok(next.x < region.x + region.width && next.y < region.y + region.height);
      });
    });
    fc.assert(property, runs(1000));
  });
});
