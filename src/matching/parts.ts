/** Ties the pixels of a render to the elements that paint them. */
import { areaOf, grown, union } from '../imaging/geometry';
import type { PaintedPart } from '../imaging/matching';
import type { Region } from '../imaging/types';
import type { Paint } from './properties';
import type { Inventory, Layout, Look } from './styled-page';

export interface Part extends PaintedPart {
  element: number;
  paint: Paint;
}

/** How far a shadow, and how far a corner, is looked for where the page has less. */
const [SHADOW_REACH, CORNER_REACH] = [6, 6];

/** In the order in which they are painted, near enough. The first is the page's own background. */
export function partsOf(layout: Layout, looks: Look[], { elements }: Inventory): Part[] {
  const raised: boolean[] = [];
  const [boxes, texts, above]: [Part[], Part[], Part[]] = [[], [], []];
  looks.forEach((look, element) => {
    raised[element] = (look?.isRaised ?? false) || (raised[elements[element]?.parent ?? -1] ?? false);
    const box = layout[element];
    if (!look || !box) return;
    const paint = (list: Part[], kind: Paint, regions: Region[]) =>
      (raised[element] ? above : list).push({ element, paint: kind, regions, isText: kind === 'text' });
    if (isPainted(look) && element > 0) {
      const around = Math.max(SHADOW_REACH, look.shadow);
      paint(boxes, 'shadow', ringOf(grown(box, around), [around, around, around, around]));
      if (look.isPicture || look.hasBackground)
        paint(boxes, look.isPicture ? 'picture' : 'background', [box]);
      paint(
        boxes,
        'border',
        ringOf(
          box,
          look.borders.map((width) => width + 1),
        ),
      );
      paint(boxes, 'corners', cornersOf(box, look.radius + CORNER_REACH));
    }
    // A slanted letter passes its box.
    const lines = look.ink.map((line) => ({ ...grown(line, 1), x: line.x - 2, width: line.width + 4 }));
    if (lines.length > 0) paint(texts, 'text', lines);
    // The words and corners of a badge leave nothing else of its background.
    const ink = look.ink.length > 0 && look.ink.reduce(union);
    if (ink && look.hasBackground && areaOf(ink) > 0.4 * areaOf(box))
      paint(texts, 'background', paddingBeside(ink, box, look.borders));
  });
  const body = elements.findIndex(({ tag }) => tag === 'body');
  return [
    { element: looks[0]?.hasBackground ? 0 : Math.max(0, body), paint: 'background', regions: [] },
    ...boxes,
    ...texts,
    ...above,
  ];
}

export function isPainted(look: Look | undefined): boolean {
  return (
    !!look &&
    (look.hasBackground || look.isPicture || look.shadow > 0 || look.borders.some((width) => width > 0))
  );
}

function ringOf(
  { x, y, width, height }: Region,
  [top = 0, right = 0, bottom = 0, left = 0]: number[],
): Region[] {
  return [
    { x, y, width, height: top },
    { x: x + width - right, y, width: right, height },
    { x, y: y + height - bottom, width, height: bottom },
    { x, y, width: left, height },
  ];
}

/** At half its height, where no corner is. */
function paddingBeside(ink: Region, box: Region, [, right = 0, , left = 0]: number[]): Region[] {
  const [y, height] = [box.y + box.height / 3, box.height / 3];
  const [start, end] = [box.x + left + 1, box.x + box.width - right - 1];
  return [
    { x: start, y, width: ink.x - start, height },
    { x: ink.x + ink.width, y, width: end - ink.x - ink.width, height },
  ].filter(({ width }) => width >= 1);
}

function cornersOf({ x, y, width, height }: Region, reach: number): Region[] {
  const side = Math.min(reach, width / 2, height / 2);
  return [x, x + width - side].flatMap((left) =>
    [y, y + height - side].map((top) => ({ x: left, y: top, width: side, height: side })),
  );
}
