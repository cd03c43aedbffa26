/** The pictures that a match shows. */
import { grown, overlap, scaled } from '../../geometry';
import type { Crop } from '../../matching';
import type { Color, Mark, Pixels, Region } from '../../types';
import { encode, type Frames } from '../encode';
import { drawMarks } from '../marks';
import { crop, drawOver, filled, WHITE } from '../pixels';
import { sourceOf } from '../source';

/** A render as a PNG. */
export async function drawRender({ width, height, rgba }: Pixels, marks: Mark[] = []): Promise<Uint8Array> {
  const frames: Frames = [{ width, height, rgba: new Uint8Array(rgba) }];
  if (marks.length > 0) await drawMarks(frames, marks, 1);
  return (await encode(frames, { format: 'png', purpose: 'quick' })).bytes;
}

/** Loads what marks are drawn with, which takes longer than drawing them. */
export async function loadMarks(): Promise<void> {
  await drawMarks([filled({ width: 64, height: 64 }, WHITE)], [{ x: 8, y: 8, width: 8, height: 8 }], 1);
}

const SHEET: Color = [238, 238, 238, 255];
const [CELL, CONTEXT, SPACE] = [{ width: 480, height: 240 }, 12, 40];

/** A row for each: the mockup on the left, with the number, and the page on the right. */
export async function drawCrops(mockup: Pixels, crops: Crop[]): Promise<Uint8Array> {
  const rows = await Promise.all(
    crops.map(async ({ number, region, offset, render }) => {
      const shown = overlap(grown(region, CONTEXT), mockup) ?? region;
      const scale = Math.min(1, CELL.width / shown.width, CELL.height / shown.height);
      const [left, right] = await Promise.all([
        read(mockup, overlap({ ...shown, x: shown.x + offset.x, y: shown.y + offset.y }, mockup) ?? shown),
        read(render, shown),
      ]);
      function read(picture: Pixels, part: Region) {
        const size = scaled(part, scale);
        return sourceOf({ ...part, rgba: new Uint8Array(crop(picture, part).rgba) }).read({ size });
      }
      return { number, left, right };
    }),
  );
  const width = Math.max(...rows.map(({ right }) => right.width));
  const sheet = filled(
    {
      width: 2 * width + 3 * SPACE,
      height: rows.reduce((sum, { right }) => sum + right.height + SPACE, SPACE),
    },
    SHEET,
  );
  let y = SPACE;
  const marks = rows.map(({ number, left, right }): Mark => {
    const mark = { x: SPACE, y, width: left.width, height: left.height, number };
    drawOver(sheet, left, SPACE, y);
    drawOver(sheet, right, width + 2 * SPACE, y);
    y += right.height + SPACE;
    return mark;
  });
  return drawRender(sheet, marks);
}
