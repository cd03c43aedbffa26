/** Reads a box's shadow from the mockup. Its numbers make up for each other, so renders could not fit them one by one. */
import { type Shadow, type Side, SIDES } from '../../matching';
import type { Pixels, Region } from '../../types';
import { Plane } from './plane';

const REACH = 64;
const BLURS = [1, 2, 3, 4, 5, 6, 8, 10, 12, 14, 15, 16, 18, 20, 24, 25, 28, 30, 32, 36, 40, 48];
const [MAX_DROP, MAX_SPREAD] = [24, 8];

/** The black shadow, straight below, that best explains how much darker the mockup is around `box` than a render without one. */
export function readShadow(mockup: Pixels, bare: Pixels, box: Region): Shadow | undefined {
  const [wanted, drawn] = [Plane.brightnessOf(mockup), Plane.brightnessOf(bare)];
  const profiles = SIDES.map((side) => ({ side, shades: shadesBeside(wanted, drawn, box, side) }));
  // What darkens one side alone may be anything.
  if (profiles.filter(({ shades }) => shades.length > 2).length < 2) return undefined;
  const seen = profiles.flatMap(({ shades }) => shades);
  const all = seen.reduce((sum, shade) => sum + shade ** 2, 0);
  let best: { shadow?: Shadow; error: number } = { error: all / 4 };
  for (const blur of BLURS) {
    for (let spread = -MAX_SPREAD; spread <= MAX_SPREAD / 2; spread++) {
      for (let y = 0; y <= MAX_DROP; y++) {
        let [product, squares] = [0, 0];
        for (const { side, shades } of profiles) {
          const edge = spread + (side === 'bottom' ? y : side === 'top' ? -y : 0);
          for (let out = 0; out < Math.min(shades.length, edge + 1.5 * blur); out++) {
            const cover = normalBelow((edge - out - 0.5) / (blur / 2));
            product += cover * (shades[out] ?? 0);
            squares += cover * cover;
          }
        }
        const alpha = product / squares;
        // Few shadows have a spread, so one must fit better by about a level.
        const error = all - alpha * product + (spread === 0 ? 0 : seen.length / 255 ** 2);
        if (alpha > 0.01 && alpha <= 1 && error < best.error)
          best = { shadow: { y, blur, spread, alpha }, error };
      }
    }
  }
  return best.shadow;
}

/** By what share each line outside a side is darker, up to the next box or its shadow. */
function shadesBeside(mockup: Plane, bare: Plane, box: Region, side: Side): number[] {
  const isUpright = side === 'left' || side === 'right';
  const [start, step] = {
    top: [box.y - 1, -1],
    right: [box.x + box.width, 1],
    bottom: [box.y + box.height, 1],
    left: [box.x - 1, -1],
  }[side] as [number, number];
  const levelAt = (plane: Plane, line: number) =>
    [0.4, 0.45, 0.5, 0.55, 0.6]
      .map((share) =>
        isUpright ? plane.at(line, box.y + share * box.height) : plane.at(box.x + share * box.width, line),
      )
      .sort((a, b) => a - b)[2] ?? 0;
  const shades: number[] = [];
  const paper = levelAt(bare, Math.round(start));
  for (let line = Math.round(start); shades.length < REACH; line += step) {
    const level = levelAt(bare, line);
    const shade = 1 - levelAt(mockup, line) / Math.max(1, level);
    const isInside = line >= 0 && line < (isUpright ? bare.width : bare.height);
    if (!isInside || Math.abs(level - paper) > 3 || shade > Math.min(...shades) + 0.006) break;
    shades.push(shade);
  }
  return shades;
}

/** The normal distribution, to three places. A shadow's edge has that shape, with half its blur as the deviation. */
const normalBelow = (x: number) => (1 + Math.tanh(0.7979 * x + 0.0357 * x ** 3)) / 2;
