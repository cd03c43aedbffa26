import photon from '@silvia-odwyer/photon-node';
import { isAnimated } from '../metadata';
import { encodePng } from '../png';
import type { EncodedImage, ImageFormat, Pixels } from '../types';
import { flattenOnWhite } from './transform';
import { decodeWebp, encodeWebp, webpMemoryBytes } from './webp';

/** WebP holds no more, and it is the least of the three formats. */
export const MAX_ENCODED_EDGE = 16_383;

/** PNG ignores the quality. */
export interface Encoding {
  format: ImageFormat;
  quality: number;
  /** Spends bytes to save time. Only WebP has the choice. */
  quick?: boolean;
}

/** The first frame, as stored. Photon panics on bad data, which leaves its memory in an unknown state. */
export async function decode(bytes: Uint8Array, mimeType: string): Promise<Pixels> {
  if (mimeType === 'image/webp' && !isAnimated(bytes, mimeType)) return decodeWebp(bytes);
  const image = photon.PhotonImage.new_from_byteslice(bytes);
  const pixels = { width: image.get_width(), height: image.get_height(), rgba: image.get_raw_pixels() };
  image.free();
  return pixels;
}

export async function encode(pixels: Pixels, { format, quality, quick }: Encoding): Promise<EncodedImage> {
  const encoders = { png: encodePng, jpeg: encodeJpeg, webp: encodeWebp };
  const bytes = await encoders[format](pixels, quality, quick);
  return { bytes, mimeType: `image/${format}`, width: pixels.width, height: pixels.height };
}

function encodeJpeg(pixels: Pixels, quality: number): Uint8Array {
  const { width, height, rgba } = flattenOnWhite(pixels);
  const image = new photon.PhotonImage(
    new Uint8Array(rgba.buffer, rgba.byteOffset, rgba.length),
    width,
    height,
  );
  const bytes = image.get_bytes_jpeg(quality);
  image.free();
  return bytes;
}

export function codecMemoryBytes(): number {
  const { __wasm } = photon as unknown as { __wasm: { memory: { buffer: ArrayBuffer } } };
  return __wasm.memory.buffer.byteLength + webpMemoryBytes();
}
