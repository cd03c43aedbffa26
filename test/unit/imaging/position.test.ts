import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { temporaryFolder } from '../../../scripts/teardown.mjs';
import { withoutPosition } from '../../../src/imaging/position/position';
import { PositionStays } from '../../../src/imaging/position/removal';
import { sniff } from '../../../src/imaging/sniff';
import { writeLocatedFiles } from '../../support/located';

describe('removing a position', () => {
  it('from a damaged file refuses it or keeps its length, and never changes the original', async () => {
    const folder = temporaryFolder();
    const files = [];
    for (const name of await writeLocatedFiles(folder.path)) {
      const bytes = readFileSync(join(folder.path, name));
      files.push({ bytes, mimeType: (await sniff(bytes)).mimeType });
    }
    folder.remove();
    // Metadata is near the start or the end.
    const damage = fc.array(fc.tuple(fc.integer({ min: -600, max: 600 }), fc.constantFrom(0, 1, 0x7f, 0xff)));
    fc.assert(
      fc.property(fc.nat(files.length - 1), damage, fc.nat(300), (index, changes, cut) => {
        const { bytes, mimeType } = files[index];
        const damaged = Buffer.from(bytes.subarray(0, bytes.length - cut));
        for (const [at, value] of changes) damaged[at < 0 ? damaged.length + at : at] = value;
        const before = Buffer.from(damaged);
        try {
          assert.equal(withoutPosition(damaged, mimeType).length, damaged.length);
        } catch (error) {
          if (!(error instanceof PositionStays)) throw error;
        }
        assert.ok(damaged.equals(before));
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});
