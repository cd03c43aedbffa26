import type { Size } from '../types';

/** Encoded frames that need only a container. They show in their order, and their colours are sRGB's. */
export interface Track extends Size {
  frames: { bytes: Uint8Array; timeMs: number; isKey: boolean }[];
  durationMs: number;
  /** How they became YUV of the limited range, by its number in ITU-T H.273. */
  matrix: number;
}

/** In ITU-T H.273. */
export const SRGB = { primaries: 1, transfer: 13 };
export const MATRIX = { bt709: 1, bt601: 6 };

/** Video keeps one colour for each two by two pixels, and many players take no half of those. */
export function evenSize({ width, height }: Size): Size {
  return { width: Math.max(2, width & ~1), height: Math.max(2, height & ~1) };
}

/** Each of `width` bytes, highest first. */
export function bigEndian(width: number, ...values: number[]): Buffer {
  const bytes = Buffer.alloc(width * values.length);
  values.forEach((value, index) => bytes.writeUIntBE(value, index * width, width));
  return bytes;
}

/** The content of a box or an element, in which a number takes four bytes. */
export type Content = (Uint8Array | string | number)[];

export const joined = (content: Content): Buffer =>
  Buffer.concat(content.map((part) => (typeof part === 'number' ? bigEndian(4, part) : Buffer.from(part))));
