import { isOpaque } from '../png';
import type { Pixels } from '../types';
import { openSource } from './open';
import type { InputImage } from './source';

const RATIO_TOLERANCE = 0.02;

/**
 * How far the mean of a square may be off, in brightness and in any one channel. Scaling and compression move
 * single pixels far, and a mean little. A small square finds a changed letter, and a large one a changed shade.
 */
const SQUARES = [
  { side: 2, brightness: 36, channel: 160 },
  { side: 4, brightness: 18, channel: 64 },
  { side: 24, brightness: 4, channel: 16 },
];

/** Whether `copy` shows what `original` does, at most smaller, compressed, or put on black or white. */
export async function isCopy(copy: InputImage, original: InputImage): Promise<boolean> {
  const [small, full] = [await openSource(copy), await openSource(original)];
  const { width, height } = small;
  const hasShape = Math.abs((width * full.height) / (height * full.width) - 1) < RATIO_TOLERANCE;
  if (!hasShape || (width > full.width && !full.isVector)) return false;
  const [a, b] = [await small.read(), await full.read({ size: { width, height } })];
  const backgrounds = isOpaque(b) ? [0] : [0, 255];
  return backgrounds.some((background) => SQUARES.every((square) => hasSameMeans(a, b, background, square)));
}

function hasSameMeans(a: Pixels, b: Pixels, background: number, limits: (typeof SQUARES)[number]): boolean {
  const { width, height } = a;
  const { side, brightness, channel } = limits;
  const shown = ({ rgba }: Pixels, at: number, offset: number) =>
    background + (((rgba[at + offset] ?? 0) - background) * (rgba[at + 3] ?? 0)) / 255;
  const meanDifference = (left: number, top: number, offset: number) => {
    let sum = 0;
    for (let y = top; y < Math.min(height, top + side); y++) {
      for (let x = left; x < Math.min(width, left + side); x++)
        sum += shown(a, (y * width + x) * 4, offset) - shown(b, (y * width + x) * 4, offset);
    }
    return sum / (Math.min(side, width) * Math.min(side, height));
  };
  for (let top = 0; top < height; top += side) {
    for (let left = 0; left < width; left += side) {
      const [red = 0, green = 0, blue = 0] = [0, 1, 2].map((offset) => meanDifference(left, top, offset));
      if (Math.abs(0.299 * red + 0.587 * green + 0.114 * blue) > brightness) return false;
      if (Math.max(Math.abs(red), Math.abs(green), Math.abs(blue)) > channel) return false;
    }
  }
  return true;
}
