/** What still differs when the search has ended, tied to elements and named by its kind. */
import { areaOf, grown, intersection, overlap, union } from '../imaging/geometry';
import type { Patch } from '../imaging/matching';
import type { Region } from '../imaging/types';
import type { Mark } from './alignment';
import { type Kept, MIN_GAIN, type Search } from './search';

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

/** The largest first. */
export async function leftoversOf(search: Search): Promise<Leftover[]> {
  const marks = await search.marks();
  const { current, renderer } = search;
  const { engine, mockup } = renderer.stage;
  const patches = (await engine('findPatches', mockup, current.render, current.parts)).filter(
    // Another renderer's edges may lie a pixel off.
    ({ region, pixels }) => !renderer.isForeign || pixels > 2.5 * (region.width + region.height),
  );
  const strange = (element: number) =>
    marks.filter(
      (mark) => mark.element === element && mark.kind === 'words' && isOtherShape(mark, renderer.isForeign),
    );
  const texts = current.parts.flatMap(({ element, paint, regions }): Leftover[] => {
    const region =
      paint === 'text' && strange(element).length > 0 ? overlap(regions.reduce(union), mockup) : undefined;
    if (!region) return [];
    const own = patches.filter(
      ({ part }) => current.parts[part]?.element === element && current.parts[part].paint === 'text',
    );
    const isGone = own.length > 0 && own.every(({ detail }) => detail.mockup < detail.page / 8);
    return [{ kind: isGone ? 'extra' : 'text', element, region, pixels: Math.ceil(areaOf(region) / 4) }];
  });
  const others = patches.flatMap((patch): Leftover[] => {
    const { element = 0, paint } = current.parts[patch.part] ?? {};
    const own = marks.filter((mark) => mark.element === element);
    // Words in their place and colour differ only by how they are drawn.
    if (
      paint === 'text' &&
      !isMoved(own) &&
      (current.distance.parts[patch.part] ?? 0) < MIN_GAIN &&
      !own.some((mark) => mark.kind !== 'edge' && isOtherShape(mark, renderer.isForeign))
    )
      return [];
    const kind =
      paint === 'picture' && !isMoved(own) && patch.pixels > areaOf(patch.region) / 4
        ? 'picture'
        : kindOf(patch, paint === 'background', own);
    return [{ kind, element, region: patch.region, pixels: patch.pixels }];
  });

  const leftovers: Leftover[] = [];
  for (const next of [...texts, ...others.sort((a, b) => b.pixels - a.pixels)]) {
    const same = leftovers.find((known) => belongTogether(known, next));
    if (!same) leftovers.push(next);
    else Object.assign(same, { region: union(same.region, next.region), pixels: same.pixels + next.pixels });
  }
  return leftovers.filter(({ pixels }) => pixels >= MIN_PIXELS).sort((a, b) => b.pixels - a.pixels);
}

/** Words that were not found, or found with a shape that no size, weight or family gave. */
function isOtherShape({ finding }: Mark, isForeign: boolean): boolean {
  return finding === 'lost' || (finding !== 'blank' && finding.misfit > (isForeign ? 0.3 : 0.08));
}

const isMoved = (marks: Mark[]) =>
  marks.some(({ finding }) => typeof finding === 'object' && Math.hypot(finding.x, finding.y) > 1.5);

function kindOf({ detail }: Patch, isBackground: boolean, own: Mark[]): LeftoverKind {
  if (isBackground && detail.page < detail.mockup / 8) return 'missing';
  if (isMoved(own)) return 'place';
  return detail.mockup < detail.page / 8 && own.some(({ finding }) => finding === 'lost') ? 'extra' : 'look';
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
