/** What still differs when the search has ended, tied to elements and named by its kind. */
import { grown, intersection, union } from '../imaging/geometry';
import type { PatchShape } from '../imaging/matching';
import type { Region } from '../imaging/types';
import type { Mark } from './alignment';
import type { Paint } from './properties';
import type { Kept, Search } from './search';

export type LeftoverKind = 'text' | 'picture' | 'missing' | 'extra' | 'place' | 'look';

export interface Leftover {
  kind: LeftoverKind;
  /** For something that is missing, the element that it would lie in. */
  element: number;
  /** In the mockup, and in the page as the search lined it up. */
  region: Region;
  pixels: number;
}

/** Fewer are specks. */
const MIN_PIXELS = 12;

/** The smaller ones of a page with more would not be listed anyway. */
const MAX_PATCHES = 300;
/** By who drew the mockup: how far letters may drift, and how much shape and ink may differ, in the same words. */
const [SAME_RENDERER, OTHER_RENDERER] = [
  { drift: 1, misfit: 0.03, tint: 0.15 },
  { drift: 8, misfit: 0.3, tint: 0.6 },
];

/** The largest first. */
export async function leftoversOf(search: Search): Promise<Leftover[]> {
  if (search.current.distance.pixels === 0) return [];
  const marks = await search.marks();
  const { current, renderer } = search;
  const { engine, mockup } = renderer.stage;
  const tolerated = renderer.isForeign ? OTHER_RENDERER : SAME_RENDERER;
  const patches = (await engine('findPatches', mockup, current.render, current.parts))
    .filter(({ pixels }) => pixels > 2)
    .sort((a, b) => b.pixels - a.pixels)
    .slice(0, MAX_PATCHES);
  const shapes = await engine('describeShapes', mockup, current.render, patches.map(({ region }) => region), tolerated.drift);

  const found = patches.flatMap(({ part, region, pixels }, index): Leftover[] => {
    const [shape, { element = 0, paint = 'background' } = {}] = [shapes[index], current.parts[part]];
    if (!shape) return [];
    const isAlike = shape.misfit <= tolerated.misfit;
    const isTinted = paint === 'text' ? (current.distance.parts[part] ?? 0) > 0.1 * shape.detail.page : shape.tint > tolerated.tint * shape.detail.page;
    // Another renderer's edges may lie a pixel off.
    const isSliver = renderer.isForeign && paint !== 'text' && pixels <= 2.5 * (region.width + region.height);
    if ((isAlike && !isTinted) || isSliver) return [];
    const own = marks.filter((mark) => mark.element === element);
    return [{ kind: kindOf(paint, shape, isAlike, own), element, region, pixels }];
  });

  const leftovers: Leftover[] = [];
  for (const next of [...found.filter(({ kind }) => kind === 'text'), ...found.filter(({ kind }) => kind !== 'text')]) {
    const same = leftovers.find((known) => belongTogether(known, next));
    if (!same) leftovers.push(next);
    else Object.assign(same, { region: union(same.region, next.region), pixels: same.pixels + next.pixels });
  }
  return leftovers.filter(({ pixels }) => pixels >= MIN_PIXELS).sort((a, b) => b.pixels - a.pixels);
}

const isMoved = (marks: Mark[]) =>
  marks.some(({ finding }) => typeof finding === 'object' && Math.hypot(finding.x, finding.y) > 1.5);

function kindOf(paint: Paint, { detail }: PatchShape, isAlike: boolean, own: Mark[]): LeftoverKind {
  const isLost = own.some(({ finding }) => finding === 'lost');
  if (paint === 'background' && detail.page < detail.mockup / 8) return 'missing';
  if (detail.mockup < detail.page / 8 && isLost) return 'extra';
  if (paint === 'text' && !isAlike && (isLost || !isMoved(own)))
    return own.some(({ kind }) => kind === 'icon') ? 'picture' : 'text';
  if (isMoved(own)) return 'place';
  return paint === 'picture' ? 'picture' : 'look';
}

/** Longer words spill from their element onto its background, and what is missing or extra has many parts. */
function belongTogether(known: Leftover, next: Leftover): boolean {
  if (known.element === next.element && known.kind !== 'missing' && next.kind !== 'missing') return true;
  const isTouching = intersection(grown(known.region, 8), next.region) !== undefined;
  if (known.kind === 'text') return isTouching && next.kind === 'missing';
  if (known.kind === 'missing') return isTouching && next.kind === 'missing';
  return known.kind === 'place' && isTouching && next.kind === 'missing';
}

/** Up to this, a gap is too small to hold a line of text or an element. */
const SMALL_GAP = 9;

/** Whether a change only makes room for other words, or for something that is missing or extra. */
export function isBend({ current }: Search, { gaps }: Kept, leftovers: Leftover[]): boolean {
  const content = leftovers.filter(({ kind }) => kind === 'text' || kind === 'missing' || kind === 'extra');
  const explained = gaps.filter((gap) => {
    const strip = gap.regionIn(current.layout);
    if (!strip || (gap.axis === 'y' && Math.abs(gap.error) <= SMALL_GAP)) return false;
    const depth = gap.axis === 'y' ? 'height' : 'width';
    return content.some(
      ({ region }) => (intersection(strip, region)?.[depth] ?? 0) >= Math.min(4, region[depth]),
    );
  });
  return explained.length > 0 && explained.length >= gaps.length / 2;
}
