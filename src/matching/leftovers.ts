/** What still differs when the search has ended, tied to elements and named by its kind. */
import { areaOf, grown, intersection, overlap, union } from '../imaging/geometry';
import type { PatchShape } from '../imaging/matching';
import type { Region } from '../imaging/types';
import type { Mark } from './alignment';
import type { Axis, Paint } from './properties';
import { hasRoughText, type Kept, type Search } from './search';
import type { Layout } from './styled-page';

export interface Leftover {
  kind: 'text' | 'picture' | 'missing' | 'extra' | 'place' | 'look';
  /** For something that is missing, the element that it would lie in. */
  element: number;
  /** On the page as the search has left it. */
  region: Region;
  /** How far from there the mockup has it. */
  offset: { x: number; y: number };
  /** For a `place`: how much further the mockup has it from what comes before it. */
  by?: { axis: Axis; pixels: number };
  pixels: number;
}

/** Fewer are specks. */
const MIN_PIXELS = 12;
/** The smaller ones of a page with more would not be listed anyway. */
const MAX_PATCHES = 300;
const FAINT = 8;

/** The largest first. */
export async function leftoversOf(search: Search): Promise<Leftover[]> {
  if (search.current.distance.pixels === 0) return [];
  const marks = await search.marks();
  const drawn = await search.linedUp(() => drawnOtherwise(search, marks));
  const leftovers: Leftover[] = [];
  for (const next of drawn.toSorted((a, b) => Number(b.kind === 'text') - Number(a.kind === 'text'))) {
    const same = leftovers.find((known) => belongTogether(known, next));
    if (!same) leftovers.push(next);
    else Object.assign(same, { region: union(same.region, next.region), pixels: same.pixels + next.pixels });
  }
  const large = leftovers.filter(({ pixels }) => pixels >= MIN_PIXELS).sort((a, b) => b.pixels - a.pixels);
  return [...large, ...(await placedOtherwise(search, large))];
}

async function drawnOtherwise({ current, renderer }: Search, marks: Mark[]): Promise<Leftover[]> {
  const { goal, stage } = renderer;
  const patches = (await stage.engine('findPatches', goal, current.render, current.parts))
    .filter(({ pixels }) => pixels > 2)
    .sort((a, b) => b.pixels - a.pixels)
    .slice(0, MAX_PATCHES);
  // The better most words fit, the less is put down to how they are drawn.
  const misfits = marks.flatMap(({ kind, finding }) =>
    kind === 'words' && typeof finding === 'object' ? finding.misfit : [],
  );
  const usual = misfits.sort((a, b) => a - b)[Math.floor(misfits.length * 0.7)] ?? 0;
  const halves = marks.filter(({ finding }) => typeof finding === 'object' && finding.isOnHalfPixel);
  const isRough = halves.length >= 3 || hasRoughText(current);
  const maxMisfit = Math.min(0.35, (isRough ? 0.12 : 0.03) + 15 * usual);
  const shapes = await stage.engine(
    'describeShapes',
    goal,
    current.render,
    patches.map(({ region }) => region),
    isRough ? 6 : 1,
  );

  return patches.flatMap(({ part, region, pixels, levels }, index): Leftover[] => {
    const [shape, { element = 0, paint = 'background' } = {}] = [shapes[index], current.parts[part]];
    if (!shape) return [];
    const isAlike = shape.misfit <= maxMisfit;
    const tint =
      paint === 'text' ? (current.distance.tints[part]?.[isRough ? 'clear' : 'any'] ?? 0) : shape.tint;
    const isTinted = tint > (isRough && paint !== 'text' ? 0.6 : 0.15) * shape.detail.page;
    // Another renderer's edges may lie a pixel off, and its shadows and pictures be a shade apart.
    const isFaint =
      levels < FAINT * pixels && (paint !== 'background' || (current.distance.coverage[part] ?? 0) < 0.25);
    const isSliver =
      (paint !== 'text' || region.height <= 3) &&
      pixels <= 2.5 * (region.width + region.height) &&
      shape.detail.page > shape.detail.mockup / 8;
    if ((isAlike && !isTinted) || (isRough && (isSliver || isFaint))) return [];
    const own = marks.filter((mark) => mark.element === element);
    return [{ kind: kindOf(paint, shape, isAlike, own), element, region, offset: offsetOf(own), pixels }];
  });
}

function kindOf(paint: Paint, { detail }: PatchShape, isAlike: boolean, own: Mark[]): Leftover['kind'] {
  if (paint !== 'text' && paint !== 'picture' && detail.page < detail.mockup / 8) return 'missing';
  if (detail.mockup < detail.page / 8 && own.some(({ finding }) => finding === 'lost')) return 'extra';
  if (paint === 'text' && !isAlike) return own.some(({ kind }) => kind === 'icon') ? 'picture' : 'text';
  return paint === 'picture' ? 'picture' : 'look';
}

function offsetOf(marks: Mark[]): Leftover['offset'] {
  const found = marks.flatMap(({ finding }) => (typeof finding === 'object' ? finding : []));
  const along = (axis: Axis) => Math.round(found.find((each) => each[axis] !== 0)?.[axis] ?? 0);
  return { x: along('x'), y: along('y') };
}

/** Longer words spill from their element onto its background, and what is missing or extra has many parts. */
function belongTogether(known: Leftover, next: Leftover): boolean {
  const isTouching = intersection(grown(known.region, 12), next.region) !== undefined;
  if (known.element === next.element && known.kind !== 'missing' && next.kind !== 'missing') return true;
  return (
    isTouching &&
    (known.kind === 'extra'
      ? next.kind === 'extra'
      : next.kind === 'missing' && /text|missing/.test(known.kind))
  );
}

/** Only where a gap is wrong, and not all that this moves. */
async function placedOtherwise(search: Search, others: Leftover[]): Promise<Leftover[]> {
  const alignment = await search.alignment();
  const { layout, render } = search.current;
  const places = new Map<number, Leftover>();
  alignment.errorsAt(alignment.placesIn(layout)).forEach((error, index) => {
    const [gap, mark] = [alignment.gaps[index], alignment.markAt(index)];
    if (
      !gap ||
      typeof mark?.finding !== 'object' ||
      Math.abs(error) <= gap.rounding ||
      places.has(mark.element)
    )
      return;
    const { axis } = gap;
    const region = overlap(mark.region, render);
    const isCaused = holdsContent(
      { axis, error, regionIn: () => alignment.regionOf(index, layout) },
      layout,
      others,
    );
    if (!region || isCaused || Math.abs(mark.finding[axis]) <= 1) return;
    const by = { axis, pixels: Math.round(error) };
    places.set(mark.element, {
      kind: 'place',
      element: mark.element,
      region,
      offset: { x: 0, y: 0 },
      by,
      pixels: areaOf(region),
    });
  });
  return [...places.values()];
}

/** Up to this, a gap is too small to hold a line of text or an element. */
const SMALL_GAP = 9;

/** Whether other words, or something missing or extra, lie in a gap and can explain its error. */
function holdsContent(gap: Kept['gaps'][number], layout: Layout, leftovers: Leftover[]): boolean {
  const strip = gap.regionIn(layout);
  if (!strip || (gap.axis === 'y' && Math.abs(gap.error) <= SMALL_GAP)) return false;
  const depth = gap.axis === 'y' ? 'height' : 'width';
  return leftovers.some(
    ({ kind, region }) =>
      /text|missing|extra/.test(kind) &&
      (intersection(strip, region)?.[depth] ?? 0) >= Math.min(4, region[depth]),
  );
}

/** Whether a change only makes room for other content. */
export function isBend({ current }: Search, { gaps }: Kept, leftovers: Leftover[]): boolean {
  const explained = gaps.filter((gap) => holdsContent(gap, current.layout, leftovers));
  return explained.length > 0 && explained.length >= gaps.length / 2;
}
