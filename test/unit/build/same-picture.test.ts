import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../../../scripts/checkout.mjs';
import { isSamePicture, type Likeness } from '../../../src/build/same-picture';
import { testImaging } from '../../support/imaging';

/** Chromium drew one page with fontconfig's slight hinting and with none, and with slight after small changes. */
const drawn = (name: string) => readFileSync(join(checkout, 'test/fixtures/pictures/hinting', `${name}.png`));

const isSame = async (a: string, b: string, likeness: Likeness = 'looks') =>
  isSamePicture(await testImaging(), [drawn(a), drawn(b)], likeness, new AbortController().signal);

describe('the same picture', () => {
  it('may have the hinting of another machine, where a browser drew it', async () => {
    assert.deepEqual(
      [
        await isSame('hinted', 'unhinted'),
        await isSame('unhinted', 'hinted'),
        await isSame('hinted', 'unhinted', 'pixels'),
      ],
      [true, true, false],
    );
  });

  it('has no other digit or colour of text, and on one machine no other comma or radius', async () => {
    for (const change of ['digit', 'color'])
      assert.equal(await isSame('unhinted', `other-${change}`), false, change);
    for (const change of ['digit', 'color', 'comma', 'radius'])
      assert.equal(await isSame('hinted', `other-${change}`), false, change);
  });
});
