/** Finds ink that only one picture has: a mark, another colour of text, or one more row of a box. */
import { ALPHA, CELL, CHANNELS, LUMA, type PicturePair, type Side, SIDES } from './picture-pair';

const SHARP_PLANES = [LUMA, ALPHA];
const planesOf = ({ noise }: PicturePair) => (noise ? SHARP_PLANES : CHANNELS);

/** Some pixel is more than `tolerance` from all that the other picture has around it. */
export function hasNewMark(pair: PicturePair, left: number, top: number, tolerance: number): boolean {
  const reach = pair.detail ? 2 : 1;
  // At another resolution, a letter that the edge cuts can show one more row.
  const rim = pair.detail ? reach : 0;
  for (let y = Math.max(top, rim); y < Math.min(top + CELL, pair.height - rim); y++) {
    for (let x = left; x < left + CELL; x++) {
      if (pair.distanceAt(x, y) <= tolerance) continue;
      for (const plane of planesOf(pair))
        for (const side of SIDES) if (strangeness(pair, side, x, y, plane, reach) > tolerance) return true;
    }
  }
  return false;
}

/** A thin line is half as dark where it falls between two pixels. */
const SHARPENING = 1.2;

/** How far a pixel is outside the levels around it in the other picture, beyond what a sharper edge could reach. */
function strangeness(
  pair: PicturePair,
  side: Side,
  x: number,
  y: number,
  plane: number,
  reach: number,
): number {
  let low = Infinity;
  let high = -Infinity;
  for (let row = y - reach; row <= y + reach; row++) {
    for (let column = x - 1; column <= x + 1; column++) {
      const near = pair.levelAt(side === 0 ? 1 : 0, column, row, plane);
      if (near < low) low = near;
      if (near > high) high = near;
    }
  }
  const level = pair.levelAt(side, x, y, plane);
  return Math.max(low - level, level - high) - SHARPENING * (high - low);
}

/** Two resolutions of one text reach levels that are this share of its contrast apart. */
const RENDERING_SPREAD = 0.15;
/** Of the contrast, by how much hinting or compression can change the mean around a cell. */
const MIN_INK_CHANGE = 0.03;

/**
 * Antialiasing moves ink about, and keeps its colour. Text in another colour differs only on soft edges too, but in
 * one direction, and reaches a level that the other picture has nowhere near.
 */
export function changesInk(pair: PicturePair, left: number, top: number, tolerance: number): boolean {
  const { noise, detail } = pair;
  const margin = detail ? 4 : 2;
  const radius = CELL / 2 + margin;
  return planesOf(pair).some((plane) => {
    let lowA = Infinity;
    let lowB = Infinity;
    let highA = -Infinity;
    let highB = -Infinity;
    let net = 0;
    let gross = 0;
    for (let dy = 0.5 - radius; dy < radius; dy++) {
      for (let dx = 0.5 - radius; dx < radius; dx++) {
        const x = (left + (CELL - 1) / 2 + dx) | 0;
        const y = (top + (CELL - 1) / 2 + dy) | 0;
        const a = pair.levelAt(0, x, y, plane);
        const b = pair.levelAt(1, x, y, plane);
        lowA = Math.min(lowA, a);
        highA = Math.max(highA, a);
        lowB = Math.min(lowB, b);
        highB = Math.max(highB, b);
        // The rim counts for little, since ink moves in and out there. The weights add up to 1.
        const change = ((b - a) * (radius - Math.abs(dx)) * (radius - Math.abs(dy))) / radius ** 4;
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

/** Longer than any stroke of a letter in running text. */
const STRAIGHT_LENGTH = 32;

/** Across resolutions a letter may be a row taller or shorter, but the long edge of a box may not. */
export function movesStraightEdge(pair: PicturePair, left: number, top: number, tolerance: number): boolean {
  // Half a pixel is the rounding of a place between two.
  const directionAt = (x: number, y: number) => {
    const change = pair.levelAt(1, x, y, LUMA) - pair.levelAt(0, x, y, LUMA);
    if (Math.abs(change) <= tolerance) return 0;
    const levels = SIDES.flatMap((side) => [-1, 0, 1].map((dy) => pair.levelAt(side, x, y + dy, LUMA)));
    return Math.abs(change) > 0.6 * (Math.max(...levels) - Math.min(...levels)) ? Math.sign(change) : 0;
  };
  for (let y = top; y < top + CELL; y++) {
    for (const x of [left, left + CELL - 1]) {
      const direction = directionAt(x, y);
      if (direction === 0) continue;
      // An underline moves with the letters above it.
      const above = (column: number) => pair.levelAt(0, column, y - 4, LUMA);
      const goesOn = (column: number) =>
        directionAt(column, y) === direction && Math.abs(above(column) - above(x)) <= 2 * tolerance;
      let [start, end] = [x, x + 1];
      while (end - start < STRAIGHT_LENGTH && start > 0 && goesOn(start - 1)) start--;
      while (end - start < STRAIGHT_LENGTH && end < pair.width && goesOn(end)) end++;
      if (end - start === STRAIGHT_LENGTH) return true;
    }
  }
  return false;
}
