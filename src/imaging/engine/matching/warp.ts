import { overlap } from '../../geometry';
import type { Mockup, Move } from '../../matching';
import { PackedPicture } from '../comparing/picture-pair';

/** A copy of the mockup with each thing taken to where the page has it. Later moves cover earlier ones. */
export function warp(mockup: Mockup, moves: Move[]): Mockup {
  const { width, height } = mockup;
  const warped = { ...mockup, rgba: new Uint8Array(new SharedArrayBuffer(mockup.rgba.length)) };
  warped.rgba.set(mockup.rgba);
  const [from, to] = [new PackedPicture(mockup).values, new PackedPicture(warped).values];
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
    for (let row = 0; row < rows.length; row++) {
      const [source, target] = [(rows[row] ?? 0) * width, (shown.y + row) * width + shown.x];
      for (let column = 0; column < columns.length; column++)
        to[target + column] = from[source + (columns[column] ?? 0)] ?? 0;
    }
  }
  return warped;
}
