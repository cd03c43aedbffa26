/** How far a render is from the mockup, and on which parts of the page. */
import { grown, intersection, overlap, union, wholeOf } from '../../geometry';
import type { Distance, Estimate, Mockup, PaintedPart, Patch } from '../../matching';
import type { Pixels, Region } from '../../types';

/** Beyond this many levels a pixel is simply wrong, and counts only a little more. */
const WRONG = 24;
const CELL = 8;

/** Each pixel of `region` belongs to the last part that paints it, or else to the first. */
export function measureDistance(
  mockup: Mockup,
  render: Pixels,
  parts: PaintedPart[],
  region: Region,
): Distance {
  const distance = { total: 0, pixels: 0, parts: parts.map(() => 0) };
  eachDifference(mockup, render, parts, region, (_x, _y, part, excess) => {
    const weight = excess < WRONG ? excess : WRONG + (excess - WRONG) / 4;
    distance.total += weight;
    distance.pixels++;
    if (parts[part]?.inkTolerance === undefined) distance.parts[part] = (distance.parts[part] ?? 0) + weight;
  });
  parts.forEach(({ regions, inkTolerance }, index) => {
    if (inkTolerance === undefined) return;
    const shown = regions.flatMap((each) => intersection(each, region) ?? []);
    distance.parts[index] = shown.reduce((sum, each) => sum + tint(mockup, render, each, inkTolerance), 0);
  });
  return distance;
}

export function findPatches(mockup: Mockup, render: Pixels, parts: PaintedPart[]): Patch[] {
  const columns = Math.ceil(render.width / CELL) + 2;
  const cellsByPart = parts.map(() => new Map<number, { region: Region; pixels: number }>());
  eachDifference(mockup, render, parts, wholeOf(render), (x, y, part) => {
    const cells = cellsByPart[part];
    if (!cells) return;
    const [key, pixel] = [
      Math.floor(y / CELL) * columns + Math.floor(x / CELL),
      { x, y, width: 1, height: 1 },
    ];
    const cell = cells.get(key);
    cells.set(key, { region: cell ? union(cell.region, pixel) : pixel, pixels: (cell?.pixels ?? 0) + 1 });
  });
  // Two cells across reach over the space between words.
  const neighbours = [-1, 0, 1].flatMap((down) => [-2, -1, 0, 1, 2].map((across) => down * columns + across));
  return cellsByPart.flatMap((cells, part) => {
    const patches: Patch[] = [];
    for (const [first, start] of cells) {
      let { region, pixels } = start;
      let fullest = start;
      const reached = [first];
      cells.delete(first);
      for (const key of reached) {
        for (const step of neighbours) {
          const cell = cells.get(key + step);
          if (!cell) continue;
          cells.delete(key + step);
          reached.push(key + step);
          [region, pixels] = [union(region, cell.region), pixels + cell.pixels];
          if (cell.pixels > fullest.pixels) fullest = cell;
        }
      }
      const detail = { mockup: detailIn(mockup, region), page: detailIn(render, region) };
      patches.push({ region, sample: fullest.region, part, pixels, detail });
    }
    return patches;
  });
}

/**
 * Reads a value from the mockup, given renders with two other values. It compares sums over squares of `cell` pixels,
 * which neither compression nor antialiasing changes, and only those that touch `regions`.
 */
export function estimate(
  mockup: Mockup,
  renders: [Pixels, Pixels],
  regions: Region[],
  cell: number,
): Estimate {
  const squares = new Map<string, Region>();
  for (const { x, y, width, height } of regions) {
    for (let top = Math.floor(y / cell) * cell; top < y + height; top += cell) {
      for (let left = Math.floor(x / cell) * cell; left < x + width; left += cell) {
        const square = overlap({ x: left, y: top, width: cell, height: cell }, mockup);
        if (square) squares.set(`${left} ${top}`, square);
      }
    }
  }
  const samples = [...squares.values()].map((square) => {
    const [goal, first, second] = [
      sumsIn(mockup, square),
      sumsIn(renders[0], square),
      sumsIn(renders[1], square),
    ];
    return first.map((sum, channel) => ({
      step: (second[channel] ?? 0) - sum,
      wanted: (goal[channel] ?? 0) - sum,
    }));
  });
  const inChannel = (channel: number) => slopeOf(samples.flatMap((sample) => sample[channel] ?? []));
  return { channels: [inChannel(0), inChannel(1), inChannel(2)], overall: slopeOf(samples.flat()) };
}

/** The mean of the middle half of the ratios, by weight, so that another fault nearby does not pull it away. */
function slopeOf(samples: { step: number; wanted: number }[]): number {
  const ratios = samples
    .flatMap(({ step, wanted }) => (step === 0 ? [] : { ratio: wanted / step, weight: step * step }))
    .sort((a, b) => a.ratio - b.ratio);
  const all = ratios.reduce((sum, { weight }) => sum + weight, 0);
  let [passed, sum] = [0, 0];
  for (const { ratio, weight } of ratios) {
    sum += ratio * Math.max(0, Math.min(passed + weight, 0.75 * all) - Math.max(passed, 0.25 * all));
    passed += weight;
  }
  return all === 0 ? 0 : sum / (all / 2);
}

/** Calls `visit` with how many levels each pixel differs by, beyond the mockup's noise. */
function eachDifference(
  { rgba: goal, noise, ringing }: Mockup,
  render: Pixels,
  parts: PaintedPart[],
  region: Region,
  visit: (x: number, y: number, part: number, excess: number) => void,
): void {
  const owners = ownersIn(region, parts);
  const { width, rgba } = render;
  for (let y = region.y, index = 0; y < region.y + region.height; y++) {
    for (let x = region.x, at = (y * width + x) * 4; x < region.x + region.width; x++, at += 4, index++) {
      let excess = apart(goal, at, rgba, at) - noise;
      if (excess > 0 && ringing > 0) excess -= ringing * contrastAround(render, at);
      if (excess > 0) visit(x, y, owners[index] ?? 0, excess);
    }
  }
}

function ownersIn(region: Region, parts: PaintedPart[]): Uint32Array {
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
function apart(one: Pixels['rgba'], at: number, other: Pixels['rgba'], otherAt: number): number {
  return Math.max(
    Math.abs((one[at] ?? 0) - (other[otherAt] ?? 0)),
    Math.abs((one[at + 1] ?? 0) - (other[otherAt + 1] ?? 0)),
    Math.abs((one[at + 2] ?? 0) - (other[otherAt + 2] ?? 0)),
  );
}

/** Compression rings for a few pixels around an edge. */
function contrastAround({ width, rgba }: Pixels, at: number): number {
  let contrast = 0;
  for (let reach = 1; reach <= 7; reach += reach < 3 ? 1 : 2) {
    for (let down = -reach; down <= reach; down += reach) {
      for (let across = -reach; across <= reach; across += reach) {
        const other = at + 4 * (down * width + across);
        if (other >= 0 && other < rgba.length)
          contrast = Math.max(contrast, apart(rgba, at, rgba, other) / (reach < 3 ? 1 : 2));
      }
    }
  }
  return contrast;
}

function sumsIn({ width, rgba }: Pixels, region: Region): number[] {
  let [red, green, blue] = [0, 0, 0];
  for (let y = region.y; y < region.y + region.height; y++) {
    for (let at = (y * width + region.x) * 4, end = at + region.width * 4; at < end; at += 4) {
      red += rgba[at] ?? 0;
      green += rgba[at + 1] ?? 0;
      blue += rgba[at + 2] ?? 0;
    }
  }
  return [red, green, blue];
}

/** How far the colour of text is off, beyond what more or less ink of the same colour would explain. */
function tint(mockup: Mockup, render: Pixels, text: Region, tolerance: number): number {
  const region = overlap(text, render);
  if (!region) return 0;
  const paper = sumsIn(render, { ...region, height: 1 });
  const inkOf = (picture: Pixels) =>
    sumsIn(picture, region).map((sum, channel) => sum - (paper[channel] ?? 0) * region.height);
  const [wanted, drawn] = [inkOf(mockup), inkOf(render)];
  const dot = (a: number[], b: number[]) =>
    a.reduce((sum, each, channel) => sum + each * (b[channel] ?? 0), 0);
  const excused = Math.max(
    1 - tolerance,
    Math.min(1 + tolerance, dot(wanted, drawn) / (dot(drawn, drawn) || 1)),
  );
  const off = Math.max(...wanted.map((sum, channel) => Math.abs(sum - excused * (drawn[channel] ?? 0))));
  const noise =
    (tolerance / 5) * Math.max(...drawn.map(Math.abs)) + 0.1 * mockup.noise * region.width * region.height;
  return Math.max(0, off - noise);
}

function detailIn(picture: Pixels, around: Region): number {
  const { width, rgba } = picture;
  const region = overlap(grown(around, 1), picture) ?? around;
  let detail = 0;
  for (let y = region.y + 1; y < region.y + region.height; y++) {
    for (let at = (y * width + region.x + 1) * 4, x = 1; x < region.width; x++, at += 4)
      detail += Math.max(
        0,
        Math.max(apart(rgba, at, rgba, at - 4), apart(rgba, at, rgba, at - 4 * width)) - 3,
      );
  }
  return detail;
}
