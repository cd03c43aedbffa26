import { overlap } from '../../geometry';
import type { Estimate, Mockup } from '../../matching';
import type { Pixels, Region } from '../../types';
import { sumsIn } from './distance';

/**
 * Reads a value from the mockup, given renders with two other values. It compares sums over squares of `cell` pixels,
 * which neither compression nor antialiasing changes, and only those that touch `regions`.
 */
export function estimate(
  mockup: Mockup,
  renders: [Pixels, Pixels],
  regions: Region[],
  cell: number,
): Estimate {
  const squares = new Map<string, Region>();
  for (const { x, y, width, height } of regions) {
    for (let top = Math.floor(y / cell) * cell; top < y + height; top += cell) {
      for (let left = Math.floor(x / cell) * cell; left < x + width; left += cell) {
        const square = overlap({ x: left, y: top, width: cell, height: cell }, mockup);
        if (square) squares.set(`${left} ${top}`, square);
      }
    }
  }
  const samples = [...squares.values()].map((square) => {
    const [goal, first, second] = [
      sumsIn(mockup, square),
      sumsIn(renders[0], square),
      sumsIn(renders[1], square),
    ];
    return first.map((sum, channel) => ({
      step: (second[channel] ?? 0) - sum,
      wanted: (goal[channel] ?? 0) - sum,
    }));
  });
  const inChannel = (channel: number) => slopeOf(samples.flatMap((sample) => sample[channel] ?? []));
  return { channels: [inChannel(0), inChannel(1), inChannel(2)], overall: slopeOf(samples.flat()) };
}

/** The mean of the middle half of the ratios, by weight, so that another fault nearby does not pull it away. */
function slopeOf(samples: { step: number; wanted: number }[]): number {
  const ratios = samples
    .flatMap(({ step, wanted }) => (step === 0 ? [] : { ratio: wanted / step, weight: step * step }))
    .sort((a, b) => a.ratio - b.ratio);
  const all = ratios.reduce((sum, { weight }) => sum + weight, 0);
  let [passed, sum] = [0, 0];
  for (const { ratio, weight } of ratios) {
    sum += ratio * Math.max(0, Math.min(passed + weight, 0.75 * all) - Math.max(passed, 0.25 * all));
    passed += weight;
  }
  return all === 0 ? 0 : sum / (all / 2);
}
