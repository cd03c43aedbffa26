/** Groups differing pixels into regions, and finds those that have only moved. */
import { asBuffer } from '../../bytes';
import { sameSize } from '../../geometry';
import type { ChangedRegion } from '../../comparison';
import type { Color, Region } from '../../types';
import { CELL, colorOf, distance, type PicturePair, type Point, ROUNDING, SIDES } from './picture-pair';

interface Patch extends Region {
  pixels: number;
}

/** Cells this far apart are joined, so that a line of text is one region. */
const GAP_CELLS = 2;
/** A search for a shift is the slow part. Smaller patches only try the shifts that were found. */
const MAX_SEARCHES = 6;
/** A smaller patch would match somewhere else by chance, so it is never reported as moved. */
const MIN_MOVED_PIXELS = 30;
const MAX_CANDIDATES = 2000;
const MAX_PATCHES = 400;
const MAX_SHIFT = { x: 120, y: 300 };
/**
 * Of a patch's difference, the share that may remain after a shift. Text is drawn anew at a fraction of a pixel, but a
 * plain shape moves exactly: a round corner is not a square one that has moved.
 */
const MAX_REMAINDER = { text: 0.25, plain: 0.05 };

/** The largest first. `mask` holds 1 for each pixel that differs. */
export function changedRegions(
  pair: PicturePair,
  mask: Uint8Array,
): { regions: ChangedRegion[]; count: number } {
  const patches = patchesOf(pair, mask).sort(byPixels);
  const changed: ChangedRegion[] = [];
  const moves = new Map<Point, ChangedRegion[]>();
  for (const [rank, patch] of patches.slice(0, MAX_PATCHES).entries()) {
    const points = differingIn(patch, mask, pair.width);
    const { colors, share } = commonestColors(pair, points);
    const region = { ...patch, colors };
    const allowed = share > 0.5 ? MAX_REMAINDER.plain : MAX_REMAINDER.text;
    const bestOf = (candidates: Point[]) => bestShift(pair, patch, points, candidates, allowed);
    const shift =
      bestOf([...moves.keys()]) ??
      (rank < MAX_SEARCHES && patch.pixels >= MIN_MOVED_PIXELS
        ? bestOf(nearShifts(pair, patch, points).concat(shiftsToTwins(patch, patches)))
        : undefined);
    if (shift) moves.set(shift, [...(moves.get(shift) ?? []), region]);
    else changed.push(region);
  }

  const moved = [...moves].flatMap(([[x, y], parts]) =>
    isOneEdge(parts) ? parts : [{ ...parts.reduce(extend), moved: { x, y } }],
  );
  const regions = [...changed, ...moved].sort(byPixels);
  return { regions, count: regions.length + Math.max(0, patches.length - MAX_PATCHES) };
}

const byPixels = (one: Patch, other: Patch) => other.pixels - one.pixels;

/** Changes `patch`. */
function extend<T extends Patch>(patch: T, other: Patch): T {
  const right = Math.max(patch.x + patch.width, other.x + other.width);
  const bottom = Math.max(patch.y + patch.height, other.y + other.height);
  patch.x = Math.min(patch.x, other.x);
  patch.y = Math.min(patch.y, other.y);
  patch.width = right - patch.x;
  patch.height = bottom - patch.y;
  patch.pixels += other.pixels;
  return patch;
}

function patchesOf({ width, height }: PicturePair, mask: Uint8Array): Patch[] {
  const [columns, rows] = [Math.ceil(width / CELL), Math.ceil(height / CELL)];
  const cells = cellsOf(mask, width, height);
  const patches: Patch[] = [];
  for (const [start, patch] of cells) {
    cells.delete(start);
    const reached = [start];
    for (const index of reached) {
      const [column, row] = [index % columns, Math.floor(index / columns)];
      for (let y = Math.max(0, row - 1); y <= Math.min(rows - 1, row + 1); y++) {
        for (let x = Math.max(0, column - GAP_CELLS); x <= Math.min(columns - 1, column + GAP_CELLS); x++) {
          const near = cells.get(y * columns + x);
          if (!near) continue;
          extend(patch, near);
          cells.delete(y * columns + x);
          reached.push(y * columns + x);
        }
      }
    }
    patches.push(patch);
  }
  return patches;
}

/** The cells that have marked pixels, by their index, row by row. */
function cellsOf(mask: Uint8Array, width: number, height: number): Map<number, Patch> {
  const cells = new Map<number, Patch>();
  const columns = Math.ceil(width / CELL);
  for (let top = 0; top < height; top += CELL) {
    let [first, last] = [width, -1];
    for (let y = top; y < Math.min(top + CELL, height); y++) {
      const row = asBuffer(mask.subarray(y * width, (y + 1) * width));
      const at = row.indexOf(1);
      if (at >= 0) [first, last] = [Math.min(first, at), Math.max(last, row.lastIndexOf(1))];
    }
    for (let column = Math.floor(first / CELL); column * CELL <= last; column++) {
      const patch = patchIn(mask, width, column * CELL, top);
      if (patch) cells.set((top / CELL) * columns + column, patch);
    }
  }
  return cells;
}

/** The marked pixels of the cell whose top left is given. */
function patchIn(mask: Uint8Array, width: number, left: number, top: number): Patch | undefined {
  const right = Math.min(left + CELL, width);
  const bottom = Math.min(top + CELL, mask.length / width);
  let x0 = right;
  let y0 = bottom;
  let x1 = 0;
  let y1 = 0;
  let pixels = 0;
  for (let y = top; y < bottom; y++) {
    for (let x = left; x < right; x++) {
      if (!mask[y * width + x]) continue;
      x0 = Math.min(x0, x);
      y0 = Math.min(y0, y);
      x1 = Math.max(x1, x);
      y1 = y;
      pixels++;
    }
  }
  return pixels === 0 ? undefined : { x: x0, y: y0, width: x1 - x0 + 1, height: y1 - y0 + 1, pixels };
}

/** A few hundred of the patch's pixels. */
function differingIn(patch: Patch, mask: Uint8Array, width: number): Point[] {
  const area = patch.width * patch.height;
  const tries = Math.min(3 * area, Math.ceil((300 * area) / patch.pixels));
  return pointsIn(patch, tries, (x, y) => mask[y * width + x] === 1);
}

/** Sample points of the region. Any consecutive run of them is evenly spread too. */
function pointsIn(
  { x, y, width, height }: Region,
  tries: number,
  isWanted?: (x: number, y: number) => boolean,
): Point[] {
  const points: Point[] = [];
  for (let index = 0; index < tries; index++) {
    // Irrational steps keep the samples from lining up with a page's rows of text.
    const column = x + Math.floor(fractionOf(index * 0.754877666) * width);
    const row = y + Math.floor(fractionOf(index * 0.569840291) * height);
    if (isWanted?.(column, row) ?? true) points.push([column, row]);
  }
  return points;
}

/** Several times quicker than `% 1`. */
const fractionOf = (value: number) => value - Math.floor(value);

/** A pair of colours that covers this share of a region is reported as the region's colours. */
const MAIN_SHARE = 1 / 3;
/** A pair of colours that covers less than this is ignored. */
const STRAY_SHARE = 0.03;
const MAX_COLOR_PAIRS = 24;

interface ColorPair {
  a: number;
  b: number;
  count: number;
  apart: number;
}

/** What most of the points are in each picture. Text has no such pair, and there its ink wins over its soft edges. */
function commonestColors(pair: PicturePair, points: Point[]): { colors: [Color, Color]; share: number } {
  const all: ColorPair[] = [];
  const byFirst = new Map<number, ColorPair[]>();
  for (const point of points) {
    const a = pair.at(0, point[0], point[1]);
    const b = pair.at(1, point[0], point[1]);
    const others = byFirst.get(a) ?? [];
    const known = others.find((each) => each.b === b);
    if (known) {
      known.count++;
      continue;
    }
    const added = { a, b, count: 1, apart: distance(a, b) };
    all.push(added);
    others.push(added);
    byFirst.set(a, others);
  }
  all.sort((one, other) => other.count - one.count || other.apart - one.apart);
  const alike = pair.noise ? 4 * ROUNDING : ROUNDING;
  let best = { a: 0, b: 0, share: 0, weight: -1 };
  for (const { a, b, count: exactly, apart } of all.slice(0, MAX_COLOR_PAIRS)) {
    let count = 0;
    for (const other of all)
      if (distance(a, other.a) <= alike && distance(b, other.b) <= alike) count += other.count;
    const share = count / points.length;
    // The commonest come first, so this is the pair itself and not a noisy copy of it.
    if (share > MAIN_SHARE) return { colors: [colorOf(a), colorOf(b)], share };
    const weight = share < STRAY_SHARE ? share : exactly * apart ** 2;
    if (weight > best.weight) best = { a, b, share, weight };
  }
  return { colors: [colorOf(best.a), colorOf(best.b)], share: best.share };
}

/** The shortest first. A few of the patch's pixels rule out nearly all, which is what makes the search quick. */
function nearShifts(pair: PicturePair, patch: Patch, differing: Point[]): Point[] {
  const [side] = sidesWithContent(pair, patch, differing);
  if (side === undefined) return [];
  const [other, sign] = side === 0 ? ([1, 1] as const) : ([0, -1] as const);
  const few = differing.slice(0, 16).map(([x, y]) => ({ x, y, value: pair.at(side, x, y) }));
  const limit = 0.3 * few.reduce((sum, { x, y }) => sum + pair.distanceAt(x, y), 0);
  const found: Point[] = [];
  const sums = new Int32Array(2 * MAX_SHIFT.x + 1);
  const picture = pair.picture(other);
  for (let dy = -MAX_SHIFT.y; dy <= MAX_SHIFT.y; dy++) {
    sums.fill(0);
    const mayFit = few.every(
      ({ x, y, value }) =>
        picture.addDistances(sums, value, x - sign * MAX_SHIFT.x, y + sign * dy, sign) < limit,
    );
    for (let index = 0; mayFit && index < sums.length; index++)
      if ((sums[index] ?? 0) < limit) found.push([index - MAX_SHIFT.x, dy]);
  }
  const length = (shift: Point) => Math.abs(shift[0]) + Math.abs(shift[1]);
  return found.sort((one, next) => length(one) - length(next)).slice(0, MAX_CANDIDATES);
}

/** Which pictures have content in the patch. Plain background matches anywhere, so it cannot show a move. */
function sidesWithContent(pair: PicturePair, { x, y }: Patch, points: Point[]) {
  return SIDES.filter((side) => {
    const background = pair.at(side, x - 1, y - 1);
    return points.some((point) => distance(pair.at(side, point[0], point[1]), background) > 8);
  });
}

/** Candidate shifts for a distant move, which leaves two patches of the same size: the old place and the new. */
function shiftsToTwins(patch: Patch, patches: Patch[]): Point[] {
  return patches
    .filter((other) => other !== patch && sameSize(other, patch))
    .slice(0, 20)
    .flatMap(({ x, y }): Point[] => [
      [x - patch.x, y - patch.y],
      [patch.x - x, patch.y - y],
    ]);
}

/** The one of `candidates` that takes what the first picture has in the patch to where the second has it. */
function bestShift(
  pair: PicturePair,
  patch: Patch,
  differing: Point[],
  candidates: Point[],
  allowed: number,
): Point | undefined {
  if (candidates.length === 0) return undefined;
  const { x, y, width, height } = patch;
  const around = pointsIn({ x: x - 1, y: y - 1, width: width + 2, height: height + 2 }, 300);
  const points = differing.concat(around);
  const sides = sidesWithContent(pair, patch, points);
  const remainder = (shift: Point, limit: number) => {
    let sum = 0;
    for (const side of sides) {
      const own = pair.picture(side);
      const other = pair.picture(side === 0 ? 1 : 0);
      const dx = side === 0 ? shift[0] : -shift[0];
      const dy = side === 0 ? shift[1] : -shift[1];
      for (const point of points) {
        sum += distance(own.at(point[0], point[1]), other.at(point[0] + dx, point[1] + dy));
        if (sum >= limit) return Infinity;
      }
    }
    return sum;
  };

  // What is missing here, and is elsewhere in both pictures, is a repeated element and not a moved one.
  const isRepeat = ([dx, dy]: Point, sign = sides[0] === 0 ? 1 : -1) =>
    sides.length === 1 &&
    differing.filter((point) => pair.distanceAt(point[0] + sign * dx, point[1] + sign * dy) > 8).length <
      differing.length / 4;

  let [best, least]: [Point | undefined, number] = [undefined, allowed * remainder([0, 0], Infinity)];
  for (const shift of candidates) {
    const left = remainder(shift, least);
    if (left === Infinity || isRepeat(shift)) continue;
    // A longer shift must be clearly better.
    [best, least] = [shift, 0.8 * left];
    if (left === 0) break;
  }
  return best;
}

/** A box that grew has one edge that moved: a plain strip, with nothing that went the other way. */
function isOneEdge(parts: ChangedRegion[]): boolean {
  const isStrip = ({ pixels, width, height }: Patch) => pixels > 0.8 * width * height;
  return parts.every(isStrip) && new Set(parts.map(({ colors }) => colors.join())).size === 1;
}
