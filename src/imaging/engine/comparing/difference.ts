/** Which pixels of two pictures differ, leaving out rounding, antialiasing and the noise of compression. */
import { matchesShifted } from './antialiasing';
import { Cells } from './cells';
import { movesStraightEdge } from './edges';
import { matchesHinted } from './hinting';
import { changesInk, hasNewMark } from './ink';
import { ALPHA, BLUENESS, CELL, LUMA, type PicturePair, REDNESS, ROUNDING } from './picture-pair';
import { changesPunctuation } from './punctuation';
import { isShaded, isTinted, markShadedAreas, shadeLimitsOf } from './shades';

export interface Difference {
  /** Holds 1 for each pixel of the pair that differs, row by row. */
  mask: Uint8Array;
  differing: number;
  /** How many others are not the same, by how many levels they are apart. */
  toleratedByLevels: Uint32Array;
}

/** A cell is judged whole, since only a pixel's surroundings tell a changed letter from a soft edge. */
export function differenceOf(pair: PicturePair): Difference {
  const { width, height, noise, detail } = pair;
  const mask = new Uint8Array(width * height);
  const toleratedByLevels = new Uint32Array(256);
  const cells = new Cells(pair);
  const limits = shadeLimitsOf(pair);
  const isExact = !noise && !detail;
  if (!isExact) markShadedAreas(pair, limits, mask);

  /** In a cell that has changed, the pixels that are further apart than this differ. */
  const thresholdIn = (left: number, top: number, most: number, beyondRounding: number) => {
    if (isExact && beyondRounding > 0.9 * CELL * CELL) return ROUNDING;
    if (!isExact && most > 1 && isShaded(cells, limits, left, top)) return noise ? 1 : ROUNDING;
    if (beyondRounding === 0 || !isChanged(cells, left, top, most)) return Infinity;
    return isExact ? ROUNDING : Math.max(ROUNDING, most / 4);
  };

  let differing = 0;
  const distances = new Uint8Array(CELL * CELL);
  for (let top = 0; top < height; top += CELL) {
    const bottom = Math.min(top + CELL, height);
    if (pair.hasSameRows(top, bottom)) continue;
    for (let left = 0; left < width; left += CELL) {
      const right = Math.min(left + CELL, width);
      if (pair.isSameIn(left, top, right, bottom)) continue;
      let most = 0;
      let beyondRounding = 0;
      for (let y = top, at = 0; y < bottom; y++) {
        for (let x = left; x < right; x++) {
          const apart = (distances[at++] = mask[y * width + x] ? 0 : pair.distanceAt(x, y));
          if (apart > most) most = apart;
          if (apart > ROUNDING) beyondRounding++;
        }
      }
      const threshold = thresholdIn(left, top, most, beyondRounding);
      for (let y = top, at = 0; y < bottom; y++) {
        for (let x = left; x < right; x++) {
          const apart = distances[at++] ?? 0;
          if (apart > threshold) mask[y * width + x] = 1;
          if (mask[y * width + x]) differing++;
          else if (apart > 0) toleratedByLevels[apart] = (toleratedByLevels[apart] ?? 0) + 1;
        }
      }
    }
  }
  return { mask, differing, toleratedByLevels };
}

/** The quickest tests come first. `most` is how far apart the cell's pixels are at most. */
function isChanged(cells: Cells, left: number, top: number, most: number): boolean {
  const { pair } = cells;
  const { noise, detail } = pair;
  // Shadows and gradients are drawn a little differently at each resolution.
  const rounding = detail ? 2 * ROUNDING : ROUNDING;
  const ringing = ringingIn(cells, left, top);
  // At one resolution a round letter overshoots its line faintly, and at another it does not.
  const overshoot = detail ? 0.2 * cells.contrast(left, top, LUMA, CELL) : 0;
  if (hasNewMark(pair, left, top, rounding + ringing + overshoot)) return true;
  if ((noise || detail) && isTinted(cells, left, top)) return true;
  if (most <= rounding) return false;
  // Smeared colour that passes white or black is clipped, which changes its brightness.
  const clipping = noise && !detail ? 0.1 * cells.colorContrastAround(left, top, 2 * CELL) : 0;
  if (changesInk(pair, left, top, rounding + ringing / 2 + 2 * clipping)) return true;

  const plane = clearestPlane(cells, left, top);
  if (!detail) {
    // The limit also allows for compression, which can smooth a faint edge away.
    const limit =
      rounding + Math.max(noise?.luma ?? 0, 0.1 * cells.contrast(left, top, plane, CELL)) + clipping;
    return !matchesShifted(pair, left, top, plane, limit);
  }
  return (
    movesStraightEdge(pair, left, top, noise ? 2 * rounding : rounding) ||
    changesPunctuation(cells, detail, left, top, plane) ||
    !matchesHinted(pair, detail, left, top, plane, rounding)
  );
}

/** How far compression can have moved one pixel of a cell. It grows with the edges nearby, up to the file's limit. */
function ringingIn(cells: Cells, left: number, top: number): number {
  const { noise, detail } = cells.pair;
  if (!noise) return 0;
  const contrast = Math.max(cells.contrast(left, top, LUMA, CELL), cells.colorContrastAround(left, top));
  return noise.luma + 2 + Math.min(noise.ringing / (detail?.factor ?? 1), 0.35 * contrast);
}

/** The one that shows the shapes around a cell best. */
function clearestPlane(cells: Cells, left: number, top: number): number {
  const contrast = (plane: number) => cells.contrast(left, top, plane, CELL);
  const { noise, sharpPlanes } = cells.pair;
  const others = [...(sharpPlanes.includes(ALPHA) ? [ALPHA] : []), ...(noise ? [] : [BLUENESS, REDNESS])];
  return others.reduce((best, plane) => (contrast(plane) > contrast(best) ? plane : best), LUMA);
}
