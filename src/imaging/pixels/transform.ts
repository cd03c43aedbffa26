import { isOpaque } from '../png';
import type { Pixels, Region } from '../types';

/** Undoes an EXIF orientation. From 5 up, rows and columns trade places. */
export function turnUpright(stored: Pixels, orientation: number): Pixels {
  if (orientation === 1) return stored;
  const transposed = orientation >= 5;
  const fromRight = [2, 3, 7, 8].includes(orientation);
  const fromBottom = [3, 4, 6, 7].includes(orientation);
  const first = (fromRight ? stored.width - 1 : 0) + (fromBottom ? (stored.height - 1) * stored.width : 0);
  const nextColumn = fromRight ? -1 : 1;
  const nextRow = fromBottom ? -stored.width : stored.width;
  const [stepX, stepY] = transposed ? [nextRow, nextColumn] : [nextColumn, nextRow];
  const [width, height] = transposed ? [stored.height, stored.width] : [stored.width, stored.height];

  const from = new Uint32Array(stored.rgba.buffer, stored.rgba.byteOffset, width * height);
  const to = new Uint32Array(from.length);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) to[y * width + x] = from[first + x * stepX + y * stepY] ?? 0;
  }
  return { width, height, rgba: new Uint8Array(to.buffer) };
}

/** The region must lie inside the image. Whole rows share the image's memory. */
export function crop(image: Pixels, { x, y, width, height }: Region): Pixels {
  const offsetOf = (row: number) => ((y + row) * image.width + x) * 4;
  if (width === image.width)
    return { width, height, rgba: image.rgba.subarray(offsetOf(0), offsetOf(height)) };
  const rgba = new Uint8Array(width * height * 4);
  for (let row = 0; row < height; row++) {
    rgba.set(image.rgba.subarray(offsetOf(row), offsetOf(row) + width * 4), row * width * 4);
  }
  return { width, height, rgba };
}

export function flattenOnWhite(image: Pixels): Pixels {
  if (isOpaque(image)) return image;
  const rgba = new Uint8ClampedArray(image.rgba);
  for (let at = 0; at < rgba.length; at += 4) {
    const opacity = (rgba[at + 3] ?? 0) / 255;
    for (let sample = at; sample < at + 3; sample++)
      rgba[sample] = 255 - (255 - (rgba[sample] ?? 0)) * opacity;
    rgba[at + 3] = 255;
  }
  return { ...image, rgba };
}
