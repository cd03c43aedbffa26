import { asBuffer } from '../../bytes';
import { palettePng } from '../../png';
import type { Color, EncodedImage, Region, Size } from '../../types';
import type { PicturePair } from './picture-pair';

/** From white down. Black is drawn as the last. */
const GREYS = Array.from({ length: 86 }, (_, step): Color => [255 - step, 255 - step, 255 - step, 255]);
const PALETTE: Color[] = [...GREYS, [224, 32, 32, 255], [16, 96, 224, 255], [255, 200, 90, 255]];
const [RED, BLUE, AMBER] = [GREYS.length, GREYS.length + 1, GREYS.length + 2];

/** The first picture in pale grey, what differs in red, the regions framed in blue, and what only one has in amber. */
export function drawDifferences(
  whole: Size,
  pair: PicturePair,
  mask: Uint8Array,
  regions: Region[],
  step: number,
): EncodedImage {
  const size = { width: Math.ceil(whole.width / step), height: Math.ceil(whole.height / step) };
  const stride = 1 + size.width;
  const rows = new Uint8Array(stride * size.height).fill(AMBER);
  const startOf = (y: number) => Math.floor(y / step) * stride + 1;
  for (let y = 0; y < whole.height; y += step) rows[startOf(y) - 1] = 0;
  for (let y = 0; y < pair.height; y += step) drawInGrey(pair.row(0, y), step, rows, startOf(y));

  const frame = (x: number, y: number) => {
    if (x >= 0 && x < whole.width) rows[startOf(y) + Math.floor(x / step)] = BLUE;
  };
  for (const { x, y, width: across, height: down } of regions) {
    const [left, top, right, bottom] = [
      x - 3 * step,
      y - 3 * step,
      x + across + 2 * step,
      y + down + 2 * step,
    ];
    for (let column = left; column <= right; column++) for (const row of [top, bottom]) frame(column, row);
    for (let row = top; row <= bottom; row++) for (const column of [left, right]) frame(column, row);
  }
  for (let y = 0; y < pair.height; y++)
    drawInRed(asBuffer(mask.subarray(y * pair.width, (y + 1) * pair.width)), step, rows, startOf(y));
  return { ...size, mimeType: 'image/png', bytes: palettePng(size, PALETTE, rows) };
}

function drawInRed(marked: Buffer, step: number, rows: Uint8Array, start: number): void {
  const first = marked.indexOf(1);
  if (first < 0) return;
  const last = marked.lastIndexOf(1);
  for (let x = first; x <= last; x++) if (marked[x]) rows[start + ((x / step) | 0)] = RED;
}

function drawInGrey(values: Int32Array, step: number, rows: Uint8Array, start: number): void {
  let before = 0;
  let grey = 0;
  for (let x = 0, at = start; x < values.length; x += step, at++) {
    const value = values[x] ?? 0;
    if (value !== before) {
      const darkness = 765 - (value & 255) - ((value >>> 8) & 255) - ((value >>> 16) & 255);
      grey = Math.round((darkness * (value >>> 24)) / 2295);
      before = value;
    }
    rows[at] = grey;
  }
}
