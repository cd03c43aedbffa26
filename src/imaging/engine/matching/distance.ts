/** How far a render is from the mockup, and on which parts of the page. */
import { intersection, overlap } from '../../geometry';
import type { Distance, Mockup, PaintedPart } from '../../matching';
import type { Pixels, Region } from '../../types';
import { PackedPicture } from '../comparing/picture-pair';

/** Beyond this many levels a pixel is simply wrong, and counts only a little more. */
const WRONG = 24;
/** The share by which text is heavier or lighter after a small move, and from another renderer. */
const INK_TOLERANCE = { any: 0.04, clear: 0.2 };
/** An area need only be known roughly. */
const AREA_STEP = 7;

/** Each pixel of `region` belongs to the last part that paints it, or else to the first. */
export function measureDistance(
  mockup: Mockup,
  render: Pixels,
  parts: PaintedPart[],
  region: Region,
): Distance {
  const owners = ownersIn(region, parts);
  const perPart = () => new Float64Array(parts.length);
  const [areas, counts, weights] = [perPart(), perPart(), perPart()];
  for (let index = 0; index < owners.length; index += AREA_STEP) {
    const part = owners[index] ?? 0;
    areas[part] = (areas[part] ?? 0) + AREA_STEP;
  }
  eachDifference(mockup, render, region, (index, excess) => {
    const part = owners[index] ?? 0;
    counts[part] = (counts[part] ?? 0) + 1;
    weights[part] = (weights[part] ?? 0) + (excess < WRONG ? excess : WRONG + (excess - WRONG) / 4);
  });
  const tints = parts.map(({ regions, isText }) => {
    const lines = isText ? regions.flatMap((each) => intersection(each, region) ?? []) : [];
    const inks = lines.map((line) => inksOf(mockup, render, line));
    const beyond = (tolerance: number) => sum(inks.map((ink) => tintOf(ink, tolerance)));
    return { any: beyond(INK_TOLERANCE.any), clear: beyond(INK_TOLERANCE.clear) };
  });
  const coverage = Array.from(counts, (count, part) => count / Math.max(count, areas[part] ?? 0, 1));
  return { total: sum(weights), pixels: sum(counts), parts: [...weights], tints, coverage };
}

const sum = (numbers: Iterable<number>) => [...numbers].reduce((all, each) => all + each, 0);

/** Calls `visit` with the index in `region` of each pixel that differs, and by how many levels beyond the mockup's noise. */
export function eachDifference(
  mockup: Mockup,
  render: Pixels,
  region: Region,
  visit: (index: number, excess: number) => void,
): void {
  const { rgba: goal, noise, ringing } = mockup;
  const { width, rgba } = render;
  const [wanted, drawn] = [new PackedPicture(mockup).values, new PackedPicture(render).values];
  for (let y = region.y, index = 0; y < region.y + region.height; y++) {
    for (let at = y * width + region.x, end = at + region.width; at < end; at++, index++) {
      if (wanted[at] === drawn[at]) continue;
      let excess = apart(goal, 4 * at, rgba, 4 * at) - noise;
      if (excess > 0 && ringing > 0) excess -= ringing * contrastAround(render, 4 * at);
      if (excess > 0) visit(index, excess);
    }
  }
}

export function ownersIn(region: Region, parts: PaintedPart[]): Uint32Array {
  const owners = new Uint32Array(region.width * region.height);
  parts.forEach(({ regions }, part) => {
    for (const painted of regions) {
      const shown = overlap({ ...painted, x: painted.x - region.x, y: painted.y - region.y }, region);
      for (let y = shown?.y ?? 0; shown && y < shown.y + shown.height; y++)
        owners.fill(part, y * region.width + shown.x, y * region.width + shown.x + shown.width);
    }
  });
  return owners;
}

/** The largest difference in red, green or blue. */
export function apart(one: Pixels['rgba'], at: number, other: Pixels['rgba'], otherAt: number): number {
  return Math.max(
    Math.abs((one[at] ?? 0) - (other[otherAt] ?? 0)),
    Math.abs((one[at + 1] ?? 0) - (other[otherAt + 1] ?? 0)),
    Math.abs((one[at + 2] ?? 0) - (other[otherAt + 2] ?? 0)),
  );
}

/** Compression rings for a few pixels around an edge. */
function contrastAround({ width, rgba }: Pixels, at: number): number {
  let contrast = 0;
  for (let reach = 1; reach <= 9; reach *= 3) {
    for (let turn = 0; turn < 4; turn++) {
      const other = at + 4 * reach * (turn < 2 ? width : 1) * (turn % 2 === 0 ? 1 : -1);
      if (other >= 0 && other < rgba.length)
        contrast = Math.max(contrast, apart(rgba, at, rgba, other) / (reach < 9 ? 1 : 2));
    }
  }
  return contrast;
}

export function sumsIn({ width, rgba }: Pixels, region: Region): number[] {
  let red = 0;
  let green = 0;
  let blue = 0;
  for (let y = region.y; y < region.y + region.height; y++) {
    for (let at = (y * width + region.x) * 4, end = at + region.width * 4; at < end; at += 4) {
      red += rgba[at] ?? 0;
      green += rgba[at + 1] ?? 0;
      blue += rgba[at + 2] ?? 0;
    }
  }
  return [red, green, blue];
}

/** By how much a line of text changes the sums of its background, in the mockup and on the page. */
function inksOf(mockup: Mockup, render: Pixels, line: Region) {
  const region = overlap(line, render) ?? { x: 0, y: 0, width: 0, height: 0 };
  const paper = sumsIn(render, { ...region, height: 1 });
  const inkOf = (picture: Pixels) =>
    sumsIn(picture, region).map((all, channel) => all - (paper[channel] ?? 0) * region.height);
  return {
    wanted: inkOf(mockup),
    drawn: inkOf(render),
    noise: 0.1 * mockup.noise * region.width * region.height,
  };
}

/** How far the two are apart, beyond what a little more or less ink of the same colour would explain. */
function tintOf({ wanted, drawn, noise }: ReturnType<typeof inksOf>, tolerance: number): number {
  const dot = (a: number[], b: number[]) => sum(a.map((each, channel) => each * (b[channel] ?? 0)));
  const excused = Math.max(
    1 - tolerance,
    Math.min(1 + tolerance, dot(wanted, drawn) / (dot(drawn, drawn) || 1)),
  );
  const off = Math.max(...wanted.map((ink, channel) => Math.abs(ink - excused * (drawn[channel] ?? 0))));
  return Math.max(0, off - noise - (tolerance / 5) * Math.max(...drawn.map(Math.abs)));
}
