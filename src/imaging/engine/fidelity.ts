/** How close a lossy file is to the pixels that it was made of. */
import { sameSize } from '../geometry';
import { isOpaque } from '../png';
import { CHANGED_ABOVE, type Closeness, type Pixels } from '../types';
import { BLACK, onGround, WHITE } from './pixels';

export interface Fidelity extends Closeness {
  /** No loss at this quality explains it. */
  isBroken: boolean;
  /** How far the mean colour of a small block is off, as a root mean square. Bands raise it, and dithering lowers it. */
  banding: number;
  /** The most by which a block of one colour is off. */
  flatShift: number;
}

const BLOCK = 8;
const MAX_WRONG_SHARE = 0.05;

/** Any codec gives up detail first and keeps an area's mean colour, within this. At quality 90 it is 6 of 255. */
const allowedShift = (quality: number) => 4 + (100 - quality) ** 2 / 50;

/** Each pair is a frame as it should be and as it is. Transparent ones are judged on black and on white. */
export function fidelityOf(pairs: [source: Pixels, result: Pixels][], quality: number): Fidelity {
  const sums: Sums = { samples: 0, squares: 0, blocks: 0, wrongBlocks: 0, shiftSquares: 0, flatShift: 0 };
  let [pixels, changed] = [0, 0];
  for (const [source, result] of pairs) {
    if (!sameSize(source, result)) throw new Error('The encoded picture has another size.');
    const isChanged = new Uint8Array(source.width * source.height);
    const compare = (a: Pixels, b: Pixels) => addBlocks(sums, a, b, allowedShift(quality), isChanged);
    if (isOpaque(source) && isOpaque(result)) compare(source, result);
    else for (const ground of [BLACK, WHITE]) compare(onGround(source, ground), onGround(result, ground));
    pixels += isChanged.length;
    for (let index = 0; index < isChanged.length; index++) changed += isChanged[index] ?? 0;
  }
  return {
    psnr: 10 * Math.log10((255 ** 2 * sums.samples) / sums.squares),
    changedShare: changed / pixels,
    isBroken: sums.wrongBlocks > sums.blocks * MAX_WRONG_SHARE,
    banding: Math.sqrt(sums.shiftSquares / sums.blocks),
    flatShift: sums.flatShift,
  };
}

type Sums = Record<'samples' | 'squares' | 'blocks' | 'wrongBlocks' | 'shiftSquares' | 'flatShift', number>;

function addBlocks(sums: Sums, source: Pixels, result: Pixels, allowed: number, isChanged: Uint8Array): void {
  const { width, height, rgba: wanted } = source;
  const { rgba: got } = result;
  for (let top = 0; top < height; top += BLOCK) {
    for (let left = 0; left < width; left += BLOCK) {
      const [rows, columns] = [Math.min(BLOCK, height - top), Math.min(BLOCK, width - left)];
      let [shift, contrast, squares] = [0, 0, 0];
      for (let channel = 0; channel < 3; channel++) {
        let sum = 0;
        let low = 255;
        let high = 0;
        for (let y = top; y < top + rows; y++) {
          for (let index = y * width + left, end = index + columns; index < end; index++) {
            const sample = wanted[index * 4 + channel] ?? 0;
            const error = (got[index * 4 + channel] ?? 0) - sample;
            sum += error;
            squares += error * error;
            if (sample < low) low = sample;
            if (sample > high) high = sample;
            if (error * error > CHANGED_ABOVE ** 2) isChanged[index] = 1;
          }
        }
        shift = Math.max(shift, Math.abs(sum) / (rows * columns));
        contrast = Math.max(contrast, high - low);
      }
      sums.samples += 3 * rows * columns;
      sums.squares += squares;
      sums.blocks++;
      sums.shiftSquares += shift ** 2;
      // Colour at half resolution moves the mean where there are edges.
      if (shift > allowed + contrast / 2) sums.wrongBlocks++;
      if (contrast === 0) sums.flatShift = Math.max(sums.flatShift, shift);
    }
  }
}
