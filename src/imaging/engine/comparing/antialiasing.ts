/** Whether two pictures of one resolution show the same shapes, however their edges were smoothed. */
import { CELL, type PicturePair, SIDES } from './picture-pair';

/** The cell, and a rim that gives a stroke at its edge some surroundings. */
const SIDE = CELL + 2;
/** Blurring and shifting each take one more pixel all round. */
const PADDED = SIDE + 4;

// Scratch space, since this runs for every cell of text.
const levels = new Float32Array(PADDED * PADDED);
const blurred = [new Float32Array(PADDED * PADDED), new Float32Array(PADDED * PADDED)] as const;

/** Antialiasing puts a shape up to half a pixel from its place. */
const SHIFTS = [0, -0.25, 0.25, -0.5, 0.5].flatMap((y, _, all) => all.map((x) => ({ x, y })));

/** Some shift by a fraction of a pixel leaves no blurred pixel more than `limit` levels off. */
export function matchesShifted(pair: PicturePair, left: number, top: number, plane: number, limit: number) {
  for (const side of SIDES) {
    for (let y = 0, at = 0; y < PADDED; y++) {
      for (let x = 0; x < PADDED; x++) levels[at++] = pair.levelAt(side, left - 3 + x, top - 3 + y, plane);
    }
    blur(levels, 1, blurred[side]);
    levels.set(blurred[side]);
    blur(levels, PADDED, blurred[side]);
  }
  // Each picture goes half of the way, so that both are softened alike.
  return SHIFTS.some((shift) => {
    for (let y = 2; y < SIDE + 2; y++) {
      for (let at = y * PADDED + 2, end = at + SIDE; at < end; at++) {
        const a = between(blurred[0], at, shift.x / 2, shift.y / 2);
        if (Math.abs(a - between(blurred[1], at, -shift.x / 2, -shift.y / 2)) > limit) return false;
      }
    }
    return true;
  });
}

function blur(from: Float32Array, stride: number, to: Float32Array): void {
  for (let at = stride; at < from.length - stride; at++)
    to[at] = 0.6 * (from[at] ?? 0) + 0.2 * ((from[at - stride] ?? 0) + (from[at + stride] ?? 0));
}

/** The level at a fraction of a pixel from `at`. */
function between(square: Float32Array, at: number, dx: number, dy: number): number {
  const level = square[at] ?? 0;
  const across = (square[dx < 0 ? at - 1 : at + 1] ?? 0) - level;
  const down = (square[dy < 0 ? at - PADDED : at + PADDED] ?? 0) - level;
  return level + Math.abs(dx) * across + Math.abs(dy) * down;
}
