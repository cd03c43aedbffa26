/** Finding one's way among the elements of a capture. Each is known by its index, which follows the page's order. */
import type { Box, ElementView } from '../viewer-protocol';
import type { Point } from './geometry';

const holds = ({ x, y, width, height }: Box, point: Point) =>
  point.x >= x && point.x < x + width && point.y >= y && point.y < y + height;

/** The smallest that shows there. A dialog hides what is under it, but an empty layer over the page does not. */
export function elementAt(elements: ElementView[], point: Point): number | undefined {
  const topFirst = [...elements.entries()]
    .filter(([, { box }]) => holds(box, point))
    .sort(([, a], [, b]) => b.layer - a.layer);
  const floor = topFirst.findIndex(([, { isSolid }]) => isSolid);
  const area = ({ box }: ElementView) => box.width * box.height;
  const showing = floor < 0 ? topFirst : topFirst.slice(0, floor + 1);
  return showing.sort(([, a], [, b]) => area(a) - area(b))[0]?.[0];
}

export type Move = 'next' | 'previous' | 'out' | 'in';

/** `next` and `previous` pass over those that only hold others. Undefined where there is none that way. */
export function elementFrom(elements: ElementView[], from: number, move: Move): number | undefined {
  const hasChild = (index: number) => elements[index + 1]?.parent === index;
  if (move === 'out') return elements[from]?.parent;
  if (move === 'in') return hasChild(from) ? from + 1 : undefined;
  const indexes = [...elements.keys()].filter((index) => !hasChild(index));
  return move === 'next' ? indexes.find((index) => index > from) : indexes.findLast((index) => index < from);
}
