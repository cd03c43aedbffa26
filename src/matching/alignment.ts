/**
 * Judges a layout without rendering it. The page's landmarks are found in the mockup once, and a layout is then as
 * wrong as the gaps between neighbouring landmarks are. One wrong padding moves all that follows it, but only one gap.
 */
import { areaOf, intersection, overlap } from '../imaging/geometry';
import { type Finding, type Landmark, SIDES } from '../imaging/matching';
import type { Region } from '../imaging/types';
import { isPainted } from './parts';
import type { Axis } from './properties';
import type { Renderer, Snapshot } from './renderer';
import type { Inventory, Layout } from './styled-page';

export interface Mark extends Landmark {
  element: number;
  /** Its place in a layout. */
  box: number;
  /** As `Inventory` counts. */
  position: number;
  kind: Inventory['spans'][number]['kind'] | 'edge';
  finding: Finding;
}

/** One coordinate of a landmark, and where the mockup has it. */
interface Point {
  mark: Mark;
  axis: Axis;
  /** 0 at the start of its box, and 1 at the end. */
  along: number;
  goal: number;
  /** Boxes and baselines are painted at whole pixels. */
  isSnapped: boolean;
}

export interface Gap {
  axis: Axis;
  /** Indices of points. A gap from the frame's edge has no start. */
  from?: number;
  to: number;
  /** An error up to this is none. */
  tolerance: number;
  /** An error up to this can come from how another program rounds. */
  rounding: number;
}

/** The cost of a gap that is about a pixel off. */
export const BROKEN = 0.4;

export async function findMarks(renderer: Renderer, { layout, looks, render }: Snapshot): Promise<Mark[]> {
  const { page, engine, mockup } = renderer.stage;
  const { elements, spans } = page.inventory;
  const edges = elements.flatMap(({ start, end }, element) =>
    isPainted(looks[element])
      ? SIDES.map((side) => ({
          element,
          box: element,
          kind: 'edge' as const,
          side,
          position: /top|left/.test(side) ? start : end,
        }))
      : [],
  );
  // An icon with a badge on it would be found wherever the badge has gone.
  const isPartlyCovered = (element: number, region?: Region | null) =>
    looks.some((look, other) => {
      const box = other > element && isPainted(look) && layout[other];
      const shared = box && region && intersection(box, region);
      return shared && areaOf(shared) > 0.15 * areaOf(region) && areaOf(shared) < 0.9 * areaOf(region);
    });
  const shapes = spans
    .map((span, index) => ({ ...span, box: elements.length + index }))
    .filter(({ kind, element, box }) => kind !== 'icon' || !isPartlyCovered(element, layout[box]));
  const marks = [...edges, ...shapes]
    .flatMap((mark) => {
      const region = layout[mark.box];
      return region && looks[mark.element] && overlap(region, mockup) ? { ...mark, region } : [];
    })
    .sort((a, b) => a.position - b.position);
  const findings = await engine('findLandmarks', mockup, render, marks);
  const found = marks.map((mark, index): Mark => ({ ...mark, finding: findings[index] ?? 'blank' }));
  const pictures = found.filter(({ kind, element }) => kind === 'icon' && looks[element]?.isPicture);
  return found.map((mark) =>
    pictures.some((picture) => contradicts(picture, mark)) ? { ...mark, finding: 'blank' } : mark,
  );
}

/** What seems the edge of a logo is only some of its ink, which is easily mistaken once it has another size. */
function contradicts({ element, region, finding }: Mark, edge: Mark): boolean {
  if (edge.element !== element || !edge.side) return false;
  if (typeof finding !== 'object' || typeof edge.finding !== 'object' || finding.stretch === 1) return false;
  const [axis, size] = /left|right/.test(edge.side) ? (['x', 'width'] as const) : (['y', 'height'] as const);
  const growth = ((/left|top/.test(edge.side) ? -1 : 1) * (finding.stretch - 1) * region[size]) / 2;
  return Math.abs(finding[axis] + growth - edge.finding[axis]) > 3;
}

export class Alignment {
  readonly gaps: Gap[] = [];
  private readonly points: Point[];

  /** A component's mockup says nothing of where it lies on the page, so it has no `isPlaced`. */
  constructor(
    marks: Mark[],
    private readonly inventory: Inventory,
    { isForeign, isPlaced }: { isForeign: boolean; isPlaced: boolean },
  ) {
    this.points = marks.flatMap(pointsOf);
    const last: Partial<Record<Axis, number>> = {};
    const opened = new Map<string, number>();
    this.points.forEach((point, to) => {
      const { axis, mark } = point;
      const [from, opening] = [last[axis], opened.get(`${mark.box} ${axis}`)];
      const add = (start?: number) => {
        const rounding = roundingOf(this.points[start ?? -1], point);
        const tolerance = isForeign ? rounding / 2 : axis === 'x' && rounding > 1.5 ? 0.5 : 0;
        this.gaps.push({ axis, from: start, to, tolerance, rounding });
      };
      if (from !== undefined || isPlaced) add(from);
      // A box's own size, which another renderer's text would change.
      if (opening !== undefined && opening !== from && !isForeign) add(opening);
      opened.set(`${mark.box} ${axis}`, to);
      last[axis] = to;
    });
  }

  /** The coordinate of each point. NaN for one that is not laid out. */
  placesIn(layout: Layout): number[] {
    return this.points.map((point) => placeOf(layout[point.mark.box], point));
  }

  /** By how many pixels each gap is too small. */
  errorsAt(places: number[]): number[] {
    const last = { x: 0, y: 0 };
    const offsets = this.points.map(({ goal, isSnapped, axis }, index) => {
      const place = places[index] ?? NaN;
      return (last[axis] = Number.isNaN(place) ? last[axis] : goal - (isSnapped ? Math.round(place) : place));
    });
    return this.gaps.map(({ from, to }) => (offsets[to] ?? 0) - (offsets[from ?? -1] ?? 0));
  }

  /** Near 1 for each gap that is wrong, however much, so that what counts is how many a change puts right. */
  costsAt(places: number[]): number[] {
    return this.errorsAt(places).map((error, index) => {
      const excess = Math.max(0, Math.abs(error) - (this.gaps[index]?.tolerance ?? 0));
      return excess ** 2 / (excess ** 2 + 0.5) + 0.004 * Math.min(excess, 50);
    });
  }

  /** How much each gap grows from one list of places to another. */
  growth(before: number[], after: number[]): number[] {
    const move = (point = -1) => (after[point] ?? 0) - (before[point] ?? 0) || 0;
    return this.gaps.map(({ from, to }) => move(to) - move(from));
  }

  /** The gaps that pass the start or the end of an element, and so depend on its box. */
  gapsAt(element: number): number[] {
    const { start = 0, end = 0 } = this.inventory.elements[element] ?? {};
    const positionOf = (point = -1) => this.points[point]?.mark.position ?? -1;
    return this.gaps.flatMap(({ from, to }, index) => {
      const [first, last] = [positionOf(from), positionOf(to)];
      const isOwn = this.points[to]?.mark.element === element;
      const isSize = this.points[from ?? -1]?.mark.box === this.points[to]?.mark.box;
      return isOwn || (!isSize && [start, end].some((position) => first <= position && position <= last))
        ? index
        : [];
    });
  }

  /** The mark at which a gap ends. */
  markAt(gap: number): Mark | undefined {
    return this.points[this.gaps[gap]?.to ?? -1]?.mark;
  }

  /** The width of a few words, which only their type decides. */
  isWidth(gap: number): boolean {
    const { from = -1, to = -1 } = this.gaps[gap] ?? {};
    const mark = this.points[to]?.mark;
    return mark?.kind !== 'edge' && mark?.kind !== 'photo' && this.points[from]?.mark === mark;
  }

  /** The strip that a gap spans in some layout. */
  regionOf(gap: number, layout: Layout): Region | undefined {
    const ends = [this.gaps[gap]?.from, this.gaps[gap]?.to].map((point = -1) => this.points[point]);
    const boxes = ends.flatMap((point) => layout[point?.mark.box ?? -1] ?? []);
    const [from = 0, to = 0] = ends.map((point) => point && placeOf(layout[point.mark.box], point));
    const [start, length] = [Math.min(from, to), Math.abs(to - from)];
    if (boxes.length === 0 || Number.isNaN(length)) return undefined;
    if (this.gaps[gap]?.axis === 'y') return { x: 0, y: start, width: Infinity, height: length };
    const top = Math.min(...boxes.map(({ y }) => y));
    return {
      x: start,
      y: top,
      width: length,
      height: Math.max(...boxes.map(({ y, height }) => y + height)) - top,
    };
  }
}

function pointsOf(mark: Mark): Point[] {
  const { region, side, finding } = mark;
  if (typeof finding !== 'object') return [];
  const point = (axis: Axis, along: number, move: number, isSnapped: boolean): Point => {
    const place = placeOf(region, { axis, along });
    return {
      mark,
      axis,
      along,
      isSnapped,
      goal: isSnapped ? Math.round(place) + Math.round(move) : place + move,
    };
  };
  if (side) {
    const axis = side === 'left' || side === 'right' ? 'x' : 'y';
    return [point(axis, side === 'left' || side === 'top' ? 0 : 1, finding[axis], true)];
  }
  const spread = ((finding.stretch - 1) * region.width) / 2;
  // Text keeps its height in a layout search, so its top tells as much as its baseline.
  const isText = mark.kind !== 'photo';
  const height = point('y', isText && finding.stretch === 1 ? 0 : 0.5, finding.y, isText);
  return [point('x', 0, finding.x - spread, false), point('x', 1, finding.x + spread, false), height];
}

function placeOf(box: Region | null | undefined, { axis, along }: Pick<Point, 'axis' | 'along'>): number {
  return !box ? NaN : axis === 'x' ? box.x + along * box.width : box.y + along * box.height;
}

/** Each program rounds a line's height, and a letter's width, its own way. */
function roundingOf(from: Point | undefined, to: Point): number {
  const words = [from, to].flatMap((point) => (point && point.mark.kind !== 'edge' ? point : []));
  const isSize = from?.mark.box === to.mark.box;
  if (words.length === 0 && !isSize) return 1.5;
  if (to.axis === 'y') return 2.5;
  return 2 + 0.02 * Math.min(Math.abs(to.goal - (from?.goal ?? to.goal)), words.length > 0 ? 600 : 200);
}
