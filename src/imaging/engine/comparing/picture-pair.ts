/** Two pictures side by side, with each pixel as one number. */
import type { Color, Pixels, Size } from '../../types';
import { type Noise, noiseOfBoth } from './noise';

/** The side of the squares that are judged together, and that regions are built from. JPEG's blocks are as large. */
export const CELL = 8;

/** Levels of 255 by which a colour can be rounded, without being another shade. */
export const ROUNDING = 3;

export const SIDES = [0, 1] as const;
export type Side = 0 | 1;
export type Point = readonly [x: number, y: number];

export class PackedPicture implements Size {
  readonly width: number;
  readonly height: number;
  /** A number for each pixel, with red in its lowest byte. Signed, since V8 would allocate larger ones. */
  readonly values: Int32Array;

  constructor(
    readonly pixels: Pixels,
    private readonly isKnownOpaque = false,
  ) {
    const { width, height, rgba } = pixels;
    const aligned = rgba.byteOffset % 4 === 0 ? rgba : new Uint8Array(rgba);
    this.width = width;
    this.height = height;
    this.values = new Int32Array(aligned.buffer, aligned.byteOffset, width * height);
  }

  get isOpaque(): boolean {
    if (this.isKnownOpaque) return true;
    const { values } = this;
    let common = -1;
    for (let index = 0; index < values.length; index++) common &= values[index] ?? 0;
    return common >>> 24 === 255;
  }

  /** Beyond the edge it is the nearest pixel. */
  at(x: number, y: number): number {
    const { width, height } = this;
    return visible(this.values[within(y, height) * width + within(x, width)] ?? 0);
  }

  /** Adds to each of `sums` how far `value` is from a pixel, going from `x` by `step`. Gives the least sum. */
  addDistances(sums: Int32Array, value: number, x: number, y: number, step: number): number {
    const { values, width } = this;
    const start = within(y, this.height) * width;
    let before = value;
    let apart = 0;
    let least = 1 << 30;
    for (let index = 0, column = x; index < sums.length; index++, column += step) {
      const stored = values[start + within(column, width)] ?? 0;
      // Most of a row has one colour.
      if (stored !== before) apart = distance(value, visible((before = stored)));
      const sum = (sums[index] = ((sums[index] ?? 0) + apart) | 0);
      if (sum < least) least = sum;
    }
    return least;
  }
}

const within = (place: number, length: number) => (place < 0 ? 0 : place < length ? place : length - 1);

/** The colour of a clear pixel cannot be seen. */
const visible = (value: number) => (value >>> 24 === 0 ? 0 : value);

/** The picture that was scaled down, as it was before. */
export interface Detail {
  side: Side;
  factor: number;
  picture: PackedPicture;
}

/** The part that two pictures have in common, from their top left. */
export class PicturePair implements Size {
  readonly width: number;
  readonly height: number;
  /** Undefined where both files are lossless. */
  readonly noise: Noise | undefined;
  /** The picture that compression and scaling have changed least, in which an area of one colour is whole. */
  readonly cleanSide: Side;
  private planes: number[] | undefined;

  constructor(
    private readonly a: PackedPicture,
    private readonly b: PackedPicture,
    readonly noises: readonly [Noise | undefined, Noise | undefined],
    readonly detail?: Detail,
  ) {
    this.noise = noiseOfBoth(...noises);
    this.cleanSide = noises[0] || (!noises[1] && detail?.side === 0) ? 1 : 0;
    this.width = Math.min(a.width, b.width);
    this.height = Math.min(a.height, b.height);
  }

  /** The planes in which a single pixel can be trusted. Alpha is left out where it is the same everywhere. */
  get sharpPlanes(): number[] {
    return (this.planes ??= [
      ...(this.noise ? [LUMA] : [RED, GREEN, BLUE]),
      ...(this.a.isOpaque && this.b.isOpaque ? [] : [ALPHA]),
    ]);
  }

  /** As it is stored, so a clear pixel may have a colour. */
  row(side: Side, y: number): Int32Array {
    const { values, width } = this.picture(side);
    return values.subarray(y * width, y * width + this.width);
  }

  picture(side: Side): PackedPicture {
    return side === 0 ? this.a : this.b;
  }

  at(side: Side, x: number, y: number): number {
    return this.picture(side).at(x, y);
  }

  levelAt(side: Side, x: number, y: number, plane: number): number {
    return levelOf(this.at(side, x, y), plane);
  }

  /** Quick, for the greater part of a page that has not changed at all. */
  hasSameRows(top: number, bottom: number): boolean {
    const bytesOf = ({ buffer, byteOffset, byteLength }: Int32Array) =>
      Buffer.from(buffer, byteOffset, byteLength);
    for (let y = top; y < bottom; y++)
      if (!bytesOf(this.row(0, y)).equals(bytesOf(this.row(1, y)))) return false;
    return true;
  }

  isSameIn(left: number, top: number, right: number, bottom: number): boolean {
    const a = this.a.values;
    const b = this.b.values;
    for (let y = top; y < bottom; y++) {
      const startA = y * this.a.width;
      const startB = y * this.b.width;
      for (let x = left; x < right; x++) if (a[startA + x] !== b[startB + x]) return false;
    }
    return true;
  }

  /** Writes the pixels of a square into `values`, row by row. */
  readSquare(side: Side, left: number, top: number, length: number, values: Int32Array): void {
    const picture = this.picture(side);
    for (let y = top, at = 0; y < top + length; y++)
      for (let x = left; x < left + length; x++) values[at++] = picture.at(x, y);
  }

  distanceAt(x: number, y: number): number {
    return distance(this.a.at(x, y), this.b.at(x, y));
  }
}

function channelOf(value: number, channel: number): number {
  return (value >>> (8 * channel)) & 255;
}

export function colorOf(value: number): Color {
  return [channelOf(value, 0), channelOf(value, 1), channelOf(value, 2), channelOf(value, 3)];
}

/** The largest difference in red, green, blue or alpha. */
export function distance(one: number, other: number): number {
  if (one === other) return 0;
  return Math.max(
    Math.abs((one & 255) - (other & 255)),
    Math.abs(((one >>> 8) & 255) - ((other >>> 8) & 255)),
    Math.abs(((one >>> 16) & 255) - ((other >>> 16) & 255)),
    Math.abs((one >>> 24) - (other >>> 24)),
  );
}

/** After the four channels come the planes that lossy formats store. They keep brightness sharp, and blur colour. */
export const [RED, GREEN, BLUE, ALPHA, LUMA, BLUENESS, REDNESS] = [0, 1, 2, 3, 4, 5, 6];
export const CHANNELS = [RED, GREEN, BLUE, ALPHA];

/** A colour counts for less the clearer it is. */
export function levelOf(value: number, plane: number): number {
  const alpha = value >>> 24;
  if (plane === ALPHA) return alpha;
  const level = plane < ALPHA ? channelOf(value, plane) : mixedLevelOf(value, plane);
  return alpha === 255 ? level : (level * alpha) / 255;
}

function mixedLevelOf(value: number, plane: number): number {
  const red = value & 255;
  const blue = (value >>> 16) & 255;
  const luma = 0.299 * red + 0.587 * ((value >>> 8) & 255) + 0.114 * blue;
  return plane === LUMA ? luma : plane === BLUENESS ? 0.564 * (blue - luma) : 0.713 * (red - luma);
}

/** How much of a pixel lies between two places on one axis. */
export function coverage(pixel: number, start: number, end: number): number {
  return Math.min(pixel + 1, end) - Math.max(pixel, start);
}
