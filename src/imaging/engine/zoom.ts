import { coveredBy, wholeOf } from '../geometry';
import type { Pixels, Size } from '../types';
import { openSource } from './open';
import { onBackground, WHITE } from './pixels';
import type { InputImage } from './source';
import { encodeWebp } from './webp';

const QUALITY = 75;

/** The middle of a picture, scaled to fill `size`, on white. */
export async function opaquePixels(input: InputImage, size: Size): Promise<Pixels> {
  const source = await openSource(input);
  return onBackground(await source.read({ region: coveredBy(size, wholeOf(source)), size }), WHITE);
}

/** The picture at each magnification about its bottom right corner, where the demo has its mark, as lossy WebPs. */
export async function zoomedFrames(picture: Pixels, zooms: number[]): Promise<Uint8Array[]> {
  const frames: Uint8Array[] = [];
  for (const zoom of zooms) frames.push(await encodeWebp(zoomed(picture, zoom), QUALITY));
  return frames;
}

/** libvips crops at whole pixels, which makes a slow zoom tremble. */
function zoomed({ width, height, rgba }: Pixels, zoom: number): Pixels {
  const inSource = (at: number, length: number) => length - 1 - (length - 1 - at) / zoom;
  const result = new Uint8Array(rgba.length).fill(255);
  const row = new Uint8Array(width * 4);
  for (let y = 0; y < height; y++) {
    const top = inSource(y, height);
    blend(rgba, top, width * 4, row, 0, width * 4);
    for (let x = 0; x < width; x++) blend(row, inSource(x, width), 4, result, (y * width + x) * 4, 3);
  }
  return { width, height, rgba: result };
}

/** Writes `length` samples from between two neighbours of `from`, which lie `stride` apart. */
function blend(
  from: Pixels['rgba'],
  place: number,
  stride: number,
  to: Uint8Array,
  at: number,
  length: number,
) {
  const first = Math.floor(place) * stride;
  const share = Math.round((place - Math.floor(place)) * 256);
  for (let sample = 0; sample < length; sample++) {
    const near = from[first + sample] ?? 0;
    const far = share === 0 ? 0 : (from[first + stride + sample] ?? 0);
    to[at + sample] = (near * (256 - share) + far * share + 128) >> 8;
  }
}
