/**
 * How far each box and line of the page lies from its place in the mockup. Two programs never round a layout alike,
 * and a colour can be compared only once the two are laid on each other.
 */
import { grown, union } from '../imaging/geometry';
import type { Move, Side } from '../imaging/matching';
import type { Region } from '../imaging/types';
import type { Mark } from './alignment';
import { isPainted } from './parts';
import type { Snapshot } from './renderer';

type Offset = Move['start'];

/** Empty if all is in its place. */
export function movesOf({ layout, looks }: Snapshot, marks: Mark[]): Move[] {
  const found = marks.flatMap(({ finding, ...mark }) =>
    typeof finding === 'object' ? { ...mark, ...finding } : [],
  );
  if (found.every(({ x, y }) => Math.abs(x) < 0.75 && Math.abs(y) < 0.75)) return [];
  const [boxes, lines]: [Move[], Move[]] = [[], []];
  looks.forEach((look, element) => {
    const own = found.filter((mark) => mark.element === element);
    const box = layout[element];
    if (!look || !box || own.length === 0) return;
    const words = own.filter(({ kind }) => kind !== 'edge' && kind !== 'photo');
    if (isPainted(look)) {
      const moveOf = (side: Side, opposite: Side, axis: 'x' | 'y') =>
        (own.find((mark) => mark.side === side) ?? own.find((mark) => mark.side === opposite) ?? words[0])?.[
          axis
        ] ?? 0;
      const start = { x: moveOf('left', 'right', 'x'), y: moveOf('top', 'bottom', 'y') };
      const end = { x: moveOf('right', 'left', 'x'), y: moveOf('bottom', 'top', 'y') };
      boxes.push({ region: covering(grown(box, look.shadow), start, end), start, end, isEven: false });
    }
    for (const line of words.length > 0 ? look.ink : []) {
      const distanceOf = ({ region }: { region: Region }) => Math.abs(region.y - line.y);
      const nearest = words.toSorted((a, b) => distanceOf(a) - distanceOf(b));
      const onLine = nearest
        .filter((mark) => distanceOf(mark) < line.height / 2)
        .sort((a, b) => a.region.x - b.region.x);
      const y = nearest[0]?.y ?? 0;
      const [start, end] = [
        { x: (onLine[0] ?? words[0])?.x ?? 0, y },
        { x: (onLine.at(-1) ?? words[0])?.x ?? 0, y },
      ];
      lines.push({ region: covering(line, start, end), start, end, isEven: true });
    }
  });
  return [...boxes, ...lines];
}

/** With where the mockup has it, or that would still show beside it. */
function covering(region: Region, start: Offset, end: Offset): Region {
  const [width, height] = [region.width + end.x - start.x, region.height + end.y - start.y];
  return grown(union(region, { x: region.x + start.x, y: region.y + start.y, width, height }), 2);
}
