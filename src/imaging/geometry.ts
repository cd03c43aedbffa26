import { MAX_ENCODED_EDGE, MAX_PIXELS } from './limits';
import { ImageError, type Placement, type Region, type Size } from './types';

interface Layout {
  /** What shows of the picture. */
  region: Region;
  /** What that is scaled to. */
  size: Size;
  /** It lies in the middle of this. */
  canvas: Size;
}

/** With `wholeFactor`, a picture that is enlarged to be contained keeps all its pixels the same size. */
export function layOut(picture: Region, placement: Placement, wholeFactor = false): Layout {
  const { size = {}, fit = 'cover', padding = 0 } = placement;
  const less = (side: number | undefined) => side && side - 2 * padding;
  if (size.width !== undefined || size.height !== undefined) assertResizable(completeSize(size, picture));
  const room = completeSize({ width: less(size.width), height: less(size.height) }, picture);
  if (room.width < 1 || room.height < 1) throw new ImageError(`has no room inside a padding of ${padding}`);
  const canvas = { width: room.width + 2 * padding, height: room.height + 2 * padding };
  if (padding > 0) assertResizable(canvas);
  const keepsRatio = size.width === undefined || size.height === undefined;
  if (keepsRatio) return { region: picture, size: room, canvas };
  if (fit === 'cover') return { region: coveredBy(room, picture), size: room, canvas };

  const exact = Math.min(room.width / picture.width, room.height / picture.height);
  const scale = wholeFactor && exact > 1 ? Math.floor(exact) : exact;
  return { region: picture, size: scaled(picture, scale), canvas };
}

/** Fills in a missing side from the ratio of `picture`, and both from its size. */
export function completeSize({ width, height }: Partial<Size>, picture: Size): Size {
  const ratio = picture.width / picture.height;
  if (width !== undefined) return { width, height: height ?? Math.max(1, Math.round(width / ratio)) };
  if (height !== undefined) return { width: Math.max(1, Math.round(height * ratio)), height };
  return { width: picture.width, height: picture.height };
}

/** The middle of `picture` that has the ratio of `target`. */
export function coveredBy(target: Size, picture: Region): Region {
  const scale = Math.min(picture.width / target.width, picture.height / target.height);
  const width = Math.max(1, Math.round(target.width * scale));
  const height = Math.max(1, Math.round(target.height * scale));
  const x = picture.x + Math.floor((picture.width - width) / 2);
  return { x, y: picture.y + Math.floor((picture.height - height) / 2), width, height };
}

export function assertResizable({ width, height }: Size): void {
  const validEdge = (edge: number) => Number.isInteger(edge) && edge >= 1 && edge <= MAX_ENCODED_EDGE;
  if (validEdge(width) && validEdge(height) && width * height <= MAX_PIXELS) return;
  throw new ImageError(
    `cannot be resized to ${width}x${height}: each side must be a whole number from 1 to ` +
      `${MAX_ENCODED_EDGE}, and the area at most ${MAX_PIXELS / 1e6} megapixels`,
  );
}

export function wholeOf({ width, height }: Size): Region {
  return { x: 0, y: 0, width, height };
}

export const areaOf = ({ width, height }: Size) => width * height;

export function sameSize(a: Size, b: Size): boolean {
  return a.width === b.width && a.height === b.height;
}

export function scaled({ width, height }: Size, scale: number): Size {
  return { width: Math.max(1, Math.round(width * scale)), height: Math.max(1, Math.round(height * scale)) };
}

/** The same part of a picture that is this many times as large. */
export function magnified({ x, y, width, height }: Region, across: number, down = across): Region {
  return { x: x * across, y: y * down, width: width * across, height: height * down };
}

/** With a margin on each side, which may be negative. */
export function grown({ x, y, width, height }: Region, margin: number): Region {
  return { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin };
}

export function intersection(a: Region, b: Region): Region | undefined {
  const [x, y] = [Math.max(a.x, b.x), Math.max(a.y, b.y)];
  const width = Math.min(a.x + a.width, b.x + b.width) - x;
  const height = Math.min(a.y + a.height, b.y + b.height) - y;
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}

/** The box around both. */
export function union(a: Region, b: Region): Region {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  const width = Math.max(a.x + a.width, b.x + b.width) - x;
  return { x, y, width, height: Math.max(a.y + a.height, b.y + b.height) - y };
}

export function contains(outer: Region, { x, y, width, height }: Region): boolean {
  return (
    x >= outer.x && y >= outer.y && x + width <= outer.x + outer.width && y + height <= outer.y + outer.height
  );
}

/** Every pixel that has a part in it. */
export function touchedBy({ x, y, width, height }: Region): Region {
  const [left, top] = [Math.floor(x), Math.floor(y)];
  return { x: left, y: top, width: Math.ceil(x + width) - left, height: Math.ceil(y + height) - top };
}

/** The whole pixels of `wanted` that lie in the image, if any do. */
export function overlap(wanted: Region, image: Size): Region | undefined {
  const x = Math.max(0, Math.round(wanted.x));
  const y = Math.max(0, Math.round(wanted.y));
  const width = Math.min(image.width, Math.round(wanted.x + wanted.width)) - x;
  const height = Math.min(image.height, Math.round(wanted.y + wanted.height)) - y;
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}

/** `noun` is what the user calls the region. */
export function clampedTo(image: Size, wanted: Region, noun: string): Region {
  const region = overlap(wanted, image);
  if (!region) throw new ImageError(`is ${image.width}x${image.height}, and the ${noun} holds none of it`);
  return region;
}
