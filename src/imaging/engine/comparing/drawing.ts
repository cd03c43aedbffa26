import type { Pixels, Region, Size } from '../../types';
import { filled } from '../pixels';
import type { PicturePair } from './picture-pair';

/** As `PackedPicture` holds colours. */
const [RED, BLUE] = [0xff2020e0 | 0, 0xffe06010 | 0];

/** The first picture in pale grey, what differs in red, the regions framed in blue, and what only one has in amber. */
export function drawDifferences(
  whole: Size,
  pair: PicturePair,
  mask: Uint8Array,
  regions: Region[],
  step: number,
): Pixels {
  const [width, height] = [Math.ceil(whole.width / step), Math.ceil(whole.height / step)];
  const picture = filled({ width, height }, [255, 200, 90, 255]);
  const values = new Int32Array(picture.rgba.buffer, picture.rgba.byteOffset, width * height);
  const set = (x: number, y: number, value: number) => {
    if (x >= 0 && x < whole.width) values[Math.floor(y / step) * width + Math.floor(x / step)] = value;
  };
  for (let y = 0; y < pair.height; y += step) {
    for (let x = 0; x < pair.width; x += step) {
      const value = pair.at(0, x, y);
      const darkness =
        (765 - (value & 255) - ((value >>> 8) & 255) - ((value >>> 16) & 255)) * (value >>> 24);
      set(x, y, (255 << 24) | (0x010101 * (255 - Math.round(darkness / 2295))));
    }
  }
  for (const { x, y, width: across, height: down } of regions) {
    const [left, top, right, bottom] = [
      x - 3 * step,
      y - 3 * step,
      x + across + 2 * step,
      y + down + 2 * step,
    ];
    for (let column = left; column <= right; column++)
      for (const row of [top, bottom]) set(column, row, BLUE);
    for (let row = top; row <= bottom; row++) for (const column of [left, right]) set(column, row, BLUE);
  }
  for (let y = 0; y < pair.height; y++) {
    const row = mask.subarray(y * pair.width, (y + 1) * pair.width);
    const start = Math.floor(y / step) * width;
    for (let x = row.indexOf(1); x >= 0 && x < row.length; x++)
      if (row[x]) values[start + ((x / step) | 0)] = RED;
  }
  return picture;
}
