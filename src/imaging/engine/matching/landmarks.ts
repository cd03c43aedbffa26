/** Finds a page's words, icons and edges in its mockup. */
import { areaOf, grown, overlap } from '../../geometry';
import type { Finding, Landmark, Side, Sighting } from '../../matching';
import type { Pixels, Region } from '../../types';
import { Plane } from './plane';
import { bestFirst, distinct, type Fit, type Pose, Template, UNMOVED } from './template';

/** How far a landmark is looked for around where its neighbours were found. */
const REACH = 56;
/** The second search, for text that is aligned otherwise or lies beyond something that is missing. */
const WIDE_REACH = { x: 640, y: 200 };
const SCALES = [1.1, 0.91, 1.21, 0.83, 1.33, 0.75];
/** Correlations: of the same pixels, of the same shape, and of the same words in another weight or size. Other words stay below that. */
const [EXACT, SAME, ALIKE] = [0.9995, 0.97, 0.8];
/** Searches are slow, and a page that needs more of them is not the mockup's page. */
const MAX_SEARCHES = 60;

/** Give the landmarks in the page's order, since each is first looked for where the one before it was. */
export function findLandmarks(mockup: Pixels, render: Pixels, landmarks: Landmark[]): Finding[] {
  const shapes = new ShapeFinder(mockup, render);
  const findings = landmarks.map(({ region, side }) => (side ? 'blank' : shapes.find(region)));
  const sightings = findings.map((finding) => (typeof finding === 'object' ? finding : undefined));
  let lastEdge: Partial<Record<'x' | 'y', number>> = {};
  return landmarks.map(({ region, side }, index) => {
    if (!side) return findings[index] ?? 'blank';
    const before = sightings.findLast((sighting, at) => sighting && at < index);
    const after = sightings.find((sighting, at) => sighting && at > index);
    const hints = [before, after, lastEdge].flatMap((hint) =>
      hint ? { x: hint.x ?? 0, y: hint.y ?? 0 } : [],
    );
    const finding = findEdge(mockup, render, region, side, hints);
    const axis = side === 'left' || side === 'right' ? 'x' : 'y';
    if (typeof finding === 'object') lastEdge = { ...lastEdge, [axis]: finding[axis] };
    return finding;
  });
}

class ShapeFinder {
  private readonly mockup: Plane;
  private readonly render: Plane;
  private last: Pose = UNMOVED;
  private searches = 0;

  constructor(mockup: Pixels, render: Pixels) {
    this.mockup = Plane.brightnessOf(mockup).blurred();
    this.render = Plane.brightnessOf(render).blurred();
  }

  find(wanted: Region): Finding {
    const region = overlap(grown(wanted, 1), this.render);
    if (!region || areaOf(region) < 0.9 * areaOf(wanted)) return 'blank';
    const template = new Template(this.render, region);
    if (template.contrast < 2) return 'blank';
    const unmoved = template.fitAt(this.mockup, UNMOVED);
    const fit =
      unmoved.correlation > EXACT && this.last.y === 0
        ? unmoved
        : (this.nearby(template) ?? this.search(template));
    // What was near the edge may have moved beyond it.
    const likely = grown({ ...region, x: region.x + this.last.x, y: region.y + this.last.y }, 8);
    if (!fit)
      return likely.y + likely.height > this.mockup.height || likely.x + likely.width > this.mockup.width + 8
        ? 'blank'
        : 'lost';
    this.last = fit;
    const rigid = template.refine(this.mockup, { ...UNMOVED, x: fit.x, y: fit.y }, true);
    // Scaling always gains a little, so it must gain clearly.
    const { x, y, stretch } = 1 - rigid.correlation < 1.3 * (1 - fit.correlation) + 0.002 ? rigid : fit;
    return { x, y, stretch, misfit: 1 - rigid.correlation };
  }

  private nearby(template: Template): Fit | undefined {
    const { x, y } = this.last;
    const starts = [{ ...UNMOVED, x: Math.round(x), y: Math.round(y) }, UNMOVED, this.last];
    const [start] = starts.map((pose) => template.fitAt(this.mockup, pose)).sort(bestFirst);
    if (!start || start.correlation < 0.6) return undefined;
    const fit = template.refine(this.mockup, start, false);
    // Words over a photo that has moved fit less well, but other words would not lie at the very same place.
    const isInPlace = Math.hypot(fit.x - start.x, fit.y - start.y) < 0.5 && start.correlation >= 0.9;
    return isInPlace || fit.correlation >= SAME ? fit : undefined;
  }

  private search(template: Template): Fit | undefined {
    if (this.searches >= MAX_SEARCHES) return undefined;
    const { x, y } = this.last;
    const around = (reach: { x: number; y: number }) => ({
      x: Math.min(x, 0) - reach.x,
      y: Math.min(y, 0) - reach.y,
      width: Math.abs(x) + 2 * reach.x,
      height: Math.abs(y) + 2 * reach.y,
    });
    const near = around({ x: REACH, y: REACH });
    const moved = this.bestIn(template, near, [1]);
    if (moved && moved.correlation >= SAME) return moved;
    this.searches++;
    const scaled = this.bestIn(template, near, SCALES);
    const [best] = [moved ?? [], scaled ?? []].flat().sort(bestFirst);
    if (best && best.correlation >= 0.9) return best;
    const far = this.bestIn(template, around(WIDE_REACH), [1]);
    if (far && far.correlation >= SAME) return far;
    return best && best.correlation >= ALIKE ? best : undefined;
  }

  private bestIn(template: Template, window: Region, scales: number[]): Fit | undefined {
    const factor = 2 ** Math.max(1, Math.floor(Math.log2(template.region.height / 6)));
    // Pages repeat themselves, so of two good fits the nearer is the one.
    const merit = ({ x, y, correlation }: Fit) =>
      correlation - 0.0004 * Math.min(Math.hypot(x, y) + 8, Math.hypot(x - this.last.x, y - this.last.y));
    const byMerit = (a: Fit, b: Fit) => merit(b) - merit(a);
    const peaks = scales
      .flatMap((scale) => template.search(this.mockup, window, scale, factor))
      .sort(byMerit);
    return distinct(peaks, 3 * factor, 3)
      .map((peak) => template.refine(this.mockup, peak, false))
      .sort(byMerit)[0];
  }
}

/** How many pixels on each side of an edge belong to its look. */
const DEPTH = 2;
const MIN_EDGE_CONTRAST = 4;
/** An edge whose contrast has doubled is a fifth as far off as no edge at all. The further off it lies, the better it must fit. */
const MAX_EDGE_COST = 0.33;

function findEdge(
  mockup: Pixels,
  render: Pixels,
  box: Region,
  side: Side,
  hints: Pick<Sighting, 'x' | 'y'>[],
): Finding {
  const isUpright = side === 'left' || side === 'right';
  const [across, along] = isUpright ? (['x', 'y'] as const) : (['y', 'x'] as const);
  const [depth, length] = isUpright ? (['width', 'height'] as const) : (['height', 'width'] as const);
  const place = Math.round(box[across] + (side === 'left' || side === 'top' ? 0 : box[depth]));
  const [start, end] = [Math.max(0, box[along]), Math.min(render[length], box[along] + box[length])];
  if (place <= DEPTH || place >= render[depth] - DEPTH || end - start < 8) return 'blank';

  // The middle of the side, where no corner is rounded.
  const stops = Array.from({ length: 9 }, (_, index) => start + (end - start) * (0.3 + index * 0.05));
  const stepsAt = (picture: Pixels, at: number, slide: number) =>
    medianStep(picture, isUpright, at, stops, slide);
  const lines = Array.from({ length: 2 * DEPTH + 1 }, (_, index) =>
    stepsAt(render, place - DEPTH + index, 0),
  );
  if (!isEdge(lines)) return 'blank';
  const judge = edgeJudgeOf(lines, side);

  const moves = [0, ...hints.map((hint) => Math.round(hint[across]))];
  // An edge has most likely moved as far as the words before or after it, or something between the two.
  const [before = 0, after = before] = moves.slice(1);
  const doubtOf = (move: number) =>
    Math.min(
      ...moves.map((hint, at) => Math.abs(move - hint) + (at === 0 ? 3 : 0)),
      (move - before) * (move - after) < 0 ? 2 : Infinity,
    );
  let best = { move: 0, misfit: Infinity, cost: Infinity, isOnHalfPixel: false };
  for (const slide of new Set([...hints.slice(0, 2).map((hint) => Math.round(hint[along])), 0])) {
    const steps = new Map<number, number[]>();
    const consider = (move: number) => {
      const seen = Array.from({ length: 2 * DEPTH + 1 }, (_, index) => {
        const at = place + move - DEPTH + index;
        return steps.get(at) ?? steps.set(at, stepsAt(mockup, at, slide)).get(at) ?? [];
      });
      const { misfit, isOnHalfPixel } = judge(seen);
      const cost = misfit + 0.006 * doubtOf(move);
      if (misfit + 0.004 * doubtOf(move) <= MAX_EDGE_COST && cost < best.cost)
        best = { move, misfit, cost, isOnHalfPixel };
    };
    moves.forEach(consider);
    if (best.misfit < 0.02) break;
    for (let move = Math.min(...moves) - REACH; move <= Math.max(...moves) + REACH; move++) consider(move);
    if (best.misfit < 0.15) break;
  }
  return best.cost === Infinity
    ? 'lost'
    : { x: 0, y: 0, [across]: best.move, stretch: 1, misfit: best.misfit, isOnHalfPixel: best.isOnHalfPixel };
}

const isEdge = (lines: number[][]) => lines.flat().some((step) => Math.abs(step) >= MIN_EDGE_CONTRAST);

/** Gives how unlike some lines of the mockup are to an edge, in the nearest of the ways in which it can have changed. */
function edgeJudgeOf(lines: number[][], side: Side) {
  const halfMoved = (by: number) =>
    lines.flatMap((steps, line) =>
      steps.map((step, channel) => (step + (lines[line + by]?.[channel] ?? 0)) / 2),
    );
  const fromOutside = (all: number[][]) => (side === 'left' || side === 'top' ? all : all.toReversed());
  const outerOf = (all: number[][]) => fromOutside(all).slice(0, DEPTH + 1);
  const innerOf = (all: number[][]) => fromOutside(all).slice(DEPTH + 1);
  const [look, halves, sizes] = [lines.flat(), [halfMoved(-1), halfMoved(1)], sizesOf(lines)];
  const [outer, inner] = [outerOf(lines), innerOf(lines)];
  const hasBorder = isEdge(outer) && isEdge(inner);
  return (seen: number[][]) => {
    const steps = seen.flat();
    const [whole, half] = [
      unlikeness(look, steps),
      Math.min(...halves.map((each) => unlikeness(each, steps))),
    ];
    const misfit = Math.min(
      whole,
      0.04 + half,
      // In another hue.
      0.1 + unlikeness(sizes, sizesOf(seen)),
      // With a border of another width, or beside something else.
      hasBorder ? 0.1 + unlikeness(outer.flat(), outerOf(seen).flat()) : 1,
      hasBorder ? 0.12 + unlikeness(inner.flat(), innerOf(seen).flat()) : 1,
    );
    return { misfit, isOnHalfPixel: half < 0.01 && whole > 0.05 };
  };
}

/** By how much each channel changes on reaching the line `at`. The median along the line leaves out text on it. */
function medianStep(
  { width, height, rgba }: Pixels,
  isUpright: boolean,
  at: number,
  stops: number[],
  slide: number,
) {
  if (at < 1 || at >= (isUpright ? width : height)) return [0, 0, 0];
  const back = isUpright ? 4 : 4 * width;
  const offsets = stops.map((stop) => {
    const along = Math.max(0, Math.min((isUpright ? height : width) - 1, Math.floor(stop + slide)));
    return 4 * (isUpright ? along * width + at : at * width + along);
  });
  return [0, 1, 2].map((channel) => {
    const steps = offsets.map(
      (offset) => (rgba[offset + channel] ?? 0) - (rgba[offset + channel - back] ?? 0),
    );
    return steps.sort((a, b) => a - b)[steps.length >> 1] ?? 0;
  });
}

/** For each line, the step of the channel that changes most, spread over its neighbours. */
function sizesOf(lines: number[][]): number[] {
  const sizes = lines.map((steps) =>
    steps.reduce((most, step) => (Math.abs(step) > Math.abs(most) ? step : most), 0),
  );
  return sizes.map((size, line) => (sizes[line - 1] ?? 0) + 2 * size + (sizes[line + 1] ?? 0));
}

/** 0 for the same numbers, and 1 where one side has only zeros. */
function unlikeness(a: number[], b: number[]): number {
  let [apart, size] = [0, 0];
  a.forEach((one, index) => {
    const other = b[index] ?? 0;
    apart += (one - other) ** 2;
    size += one ** 2 + other ** 2;
  });
  return apart / size;
}
