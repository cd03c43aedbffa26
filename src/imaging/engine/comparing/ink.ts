/** Finds ink that only one picture has: a mark, or another colour of text. */
import { CELL, levelOf, type PicturePair, type Side, SIDES } from './picture-pair';

/** Some pixel is more than `tolerance` from all that the other picture has around it. */
export function hasNewMark(pair: PicturePair, left: number, top: number, tolerance: number): boolean {
  const reach = pair.detail ? 2 : 1;
  // At another resolution, a letter that the edge cuts can show one more row.
  const rim = pair.detail ? reach : 0;
  for (let y = Math.max(top, rim); y < Math.min(top + CELL, pair.height - rim); y++) {
    for (let x = left; x < left + CELL; x++) {
      if (pair.distanceAt(x, y) <= tolerance) continue;
      for (const plane of pair.sharpPlanes)
        for (const side of SIDES) if (isStrange(pair, side, x, y, plane, reach, tolerance)) return true;
    }
  }
  return false;
}

/** A thin line is half as dark where it falls between two pixels. */
const SHARPENING = 1.2;

/** Whether a pixel is outside the levels around it in the other picture, beyond what a sharper edge could reach. */
function isStrange(
  pair: PicturePair,
  side: Side,
  x: number,
  y: number,
  plane: number,
  reach: number,
  tolerance: number,
): boolean {
  const level = pair.levelAt(side, x, y, plane);
  let low = Infinity;
  let high = -Infinity;
  for (let row = y - reach; row <= y + reach; row++) {
    for (let column = x - 1; column <= x + 1; column++) {
      const near = pair.levelAt(side === 0 ? 1 : 0, column, row, plane);
      if (near < low) low = near;
      if (near > high) high = near;
      // Further neighbours can only widen the range.
      if (Math.max(low - level, level - high) - SHARPENING * (high - low) <= tolerance) return false;
    }
  }
  return true;
}

/** Two resolutions of one text reach levels that are this share of its contrast apart. */
const RENDERING_SPREAD = 0.15;
/** Of the contrast, by how much hinting or compression can change the mean around a cell. */
const MIN_INK_CHANGE = 0.03;

// Scratch space, since this runs for every cell of text.
const squares = [new Int32Array(4 * CELL * CELL), new Int32Array(4 * CELL * CELL)] as const;

/**
 * Antialiasing moves ink about, and keeps its colour. Text in another colour differs only on soft edges too, but in
 * one direction, and reaches a level that the other picture has nowhere near.
 */
export function changesInk(pair: PicturePair, left: number, top: number, tolerance: number): boolean {
  const { noise, detail } = pair;
  const margin = detail ? 4 : 2;
  const radius = CELL / 2 + margin;
  const totalWeight = radius ** 4;
  for (const side of SIDES) pair.readSquare(side, left - margin, top - margin, 2 * radius, squares[side]);
  return pair.sharpPlanes.some((plane) => {
    let lowA = Infinity;
    let lowB = Infinity;
    let highA = -Infinity;
    let highB = -Infinity;
    let net = 0;
    let gross = 0;
    for (let dy = 0.5 - radius, at = 0; dy < radius; dy++) {
      for (let dx = 0.5 - radius; dx < radius; dx++, at++) {
        const a = levelOf(squares[0][at] ?? 0, plane);
        const b = levelOf(squares[1][at] ?? 0, plane);
        if (a < lowA) lowA = a;
        if (a > highA) highA = a;
        if (b < lowB) lowB = b;
        if (b > highB) highB = b;
        if (a === b) continue;
        // The rim counts for little, since ink moves in and out there.
        const change = ((b - a) * (radius - Math.abs(dx)) * (radius - Math.abs(dy))) / totalWeight;
        net += change;
        gross += Math.abs(change);
      }
    }
    const contrast = Math.max(highA - lowA, highB - lowB);
    const beyond = Math.max(Math.sign(net) * (lowB - lowA), Math.sign(net) * (highB - highA));
    if (!noise && !detail) return beyond > tolerance && Math.abs(net) > 0.9 * gross;
    return (
      beyond > tolerance + (detail ? RENDERING_SPREAD * contrast : 0) &&
      Math.abs(net) > Math.max(0.7 * gross, (noise?.luma ?? 0) + MIN_INK_CHANGE * contrast)
    );
  });
}
