/** The account of what a comparison let pass. */
import type { Tolerated } from '../../comparison';
import type { Difference } from './difference';
import { colorOf, distance, type PicturePair, ROUNDING } from './picture-pair';

const MAX_SAMPLES = 20_000;

export function toleratedIn(pair: PicturePair, { mask, toleratedByLevels }: Difference): Tolerated {
  // A step in the plane of blue is nearly two in the channel.
  const faintLimit = Math.max(ROUNDING, Math.floor(1.8 * (pair.noise?.chroma ?? 0)));
  const [faint, beyond] = [
    toleratedByLevels.subarray(0, faintLimit + 1),
    toleratedByLevels.subarray(faintLimit + 1),
  ];
  const total = (counts: Uint32Array) => counts.reduce((sum, count) => sum + count, 0);
  const pixels = total(faint);
  return {
    faint:
      pixels > 0
        ? { pixels, levels: faint.findLastIndex(Boolean), shade: commonestShade(pair, mask, faintLimit) }
        : undefined,
    onEdges: total(beyond),
  };
}

/** Of the flat places that are a little off, the pair of colours that most have. */
function commonestShade(pair: PicturePair, mask: Uint8Array, limit: number) {
  const step = Math.max(2, Math.ceil(Math.sqrt(mask.length / MAX_SAMPLES)));
  const shades = new Map<string, { a: number; b: number; x: number; y: number; count: number }>();
  for (let y = 0; y < pair.height; y += step) {
    for (let x = 0; x < pair.width; x += step) {
      const [a, b] = [pair.at(0, x, y), pair.at(1, x, y)];
      if (a === b || distance(a, b) > limit || mask[y * pair.width + x]) continue;
      const isFlat = [1, 2, 3].every(
        (by) => pair.at(0, x + by, y + by) === a && pair.at(1, x + by, y + by) === b,
      );
      if (!isFlat) continue;
      const shade = shades.get(`${a} ${b}`) ?? { a, b, x, y, count: 0 };
      shades.set(`${a} ${b}`, { ...shade, count: shade.count + 1 });
    }
  }
  const [most] = [...shades.values()].sort((one, other) => other.count - one.count);
  return most && { x: most.x, y: most.y, colors: [colorOf(most.a), colorOf(most.b)] as const };
}
