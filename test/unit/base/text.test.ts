import assert from 'node:assert/strict';
import fc from 'fast-check';
import { graphemesOf, takeBytes } from '../../../src/base/text';

describe('the start of a text', () => {
  it('is as many whole characters as fit', () => {
    const unit = fc.constantFrom('a', 'é', '\u0301', '👩', '\u200d', '🏽', '🇩', '🇪', '\r', '\n', '\ud800');
    fc.assert(
      fc.property(fc.string({ unit }), fc.integer({ min: -1, max: 30 }), (text, maxBytes) => {
        const starts = [...graphemesOf(text)].map(({ index, segment }) =>
          text.slice(0, index + segment.length),
        );
        const longest = starts.findLast((start) => Buffer.byteLength(start) <= maxBytes) ?? '';
        assert.equal(takeBytes(text, maxBytes), longest);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});
