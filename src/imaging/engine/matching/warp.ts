import { overlap } from '../../geometry';
import type { Mockup, Move } from '../../matching';
import type { Pixels } from '../../types';
import { distance, PackedPicture } from '../comparing/picture-pair';

/** A copy of the mockup with each thing taken to where the page has it. Later moves cover earlier ones. One that brings the two no closer rests on a mistaken landmark, and is left out. */
export function warp(mockup: Mockup, render: Pixels, moves: Move[]): Mockup {
  const { width, height } = mockup;
  const warped = { ...mockup, rgba: new Uint8Array(new SharedArrayBuffer(mockup.rgba.length)) };
  warped.rgba.set(mockup.rgba);
  const [from, to] = [new PackedPicture(mockup).values, new PackedPicture(warped).values];
  const drawn = new PackedPicture(render).values;
  for (const { region, start, end, isEven } of moves) {
    const shown = overlap(region, mockup);
    if (!shown) continue;
    const sourcesAlong = (axis: 'x' | 'y', side: 'width' | 'height', limit: number) =>
      Int32Array.from({ length: shown[side] }, (_, index) => {
        const place = shown[axis] + index;
        const share = (place - region[axis]) / region[side];
        const move = start[axis] + (end[axis] - start[axis]) * (isEven ? share : Math.round(share));
        return Math.max(0, Math.min(limit - 1, place + Math.round(move)));
      });
    const [columns, rows] = [sourcesAlong('x', 'width', width), sourcesAlong('y', 'height', height)];
    const eachPixel = (step: number, visit: (target: number, source: number) => void) => {
      for (let row = 0; row < rows.length; row += step) {
        const [source, target] = [(rows[row] ?? 0) * width, (shown.y + row) * width + shown.x];
        for (let column = 0; column < columns.length; column += step)
          visit(target + column, source + (columns[column] ?? 0));
      }
    };
    let gain = 0;
    eachPixel(Math.min(rows.length, columns.length) > 64 ? 3 : 1, (target, source) => {
      gain += distance(drawn[target] ?? 0, to[target] ?? 0) - distance(drawn[target] ?? 0, from[source] ?? 0);
    });
    if (gain > 0) eachPixel(1, (target, source) => (to[target] = from[source] ?? 0));
  }
  return warped;
}
