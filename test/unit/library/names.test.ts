import assert from 'node:assert/strict';
import { slugOf } from '../../../src/library/naming';
import { describeNameProperties } from '../../support/name-properties';

describe('names', () => {
  const slugs = {
    'Please draw me a picture of a red fox, at dawn!': 'red-fox-at-dawn',
    'A fox in a red scarf in the mountains': 'fox-in-a-red-scarf',
    'Лиса в красном шарфе': 'лиса-в-красном-шарфе',
    赤いマフラーの狐: '赤いマフラーの狐',
    'लाल लोमड़ी': 'लाल-लोमड़ी',
    'Café’s menu': 'cafés-menu',
    draw: 'draw',
    con: 'con-image',
    '🦊🧣': '',
  };
  for (const [prompt, slug] of Object.entries(slugs)) {
    it(`makes "${slug}" of "${prompt}"`, () => assert.equal(slugOf(prompt), slug));
  }

  describeNameProperties({ seed: 1, numRuns: 300 });
});
