import { formatName } from '../media-types';
import { orientationOf } from '../metadata';
import { ImageError, type Pixels } from '../types';
import { codecMemoryBytes, decode } from './codecs';
import { turnUpright } from './transform';

const STRAINED_BYTES = 200_000_000;

/** An image that has been decoded once, and so is known to be sound. */
export interface Source {
  bytes: Uint8Array;
  mimeType: string;
  /** Upright. */
  pixels: Pixels;
  /** The bytes hold the pixels rotated or mirrored. */
  turned: boolean;
}

export async function openSource(bytes: Uint8Array, mimeType: string): Promise<Source> {
  const stored = await decode(bytes, mimeType).catch(() => {
    // A codec fails in the same way whatever the cause.
    if (codecMemoryBytes() > STRAINED_BYTES)
      throw new ImageError('is damaged, or needs more memory than is free');
    throw new ImageError(`is damaged, or is a kind of ${formatName(mimeType)} that Easel cannot read`);
  });
  const orientation = orientationOf(bytes, mimeType) ?? 1;
  return { bytes, mimeType, pixels: turnUpright(stored, orientation), turned: orientation !== 1 };
}
