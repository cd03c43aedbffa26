/** libwebp, for the lossy WebP that Photon cannot write. Each half loads on first use. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import createDecoder from '@jsquash/webp/codec/dec/webp_dec.js';
import createEncoder from '@jsquash/webp/codec/enc/webp_enc.js';
import { defaultOptions } from '@jsquash/webp/meta.js';
import type { Pixels, Size } from '../types';

// The package's own types need the DOM's, and leave out the heap.
interface Codec {
  HEAPU8: Uint8Array;
}
interface Decoder extends Codec {
  decode(bytes: Uint8Array): (Size & { data: Uint8ClampedArray }) | null;
}
interface Encoder extends Codec {
  encode(rgba: Pixels['rgba'], width: number, height: number, options: object): Uint8Array | null;
}

let decoder: Decoder | undefined;
let encoder: Encoder | undefined;

/** The build puts the wasm beside the bundle. Left alone, the loader would try to fetch it. */
function load<T extends Codec>(create: unknown, file: string): Promise<T> {
  const wasmBinary = readFileSync(join(__dirname, file));
  return (create as (options: object) => Promise<T>)({ wasmBinary, locateFile: () => file });
}

/** Still images only. */
export async function decodeWebp(bytes: Uint8Array): Promise<Pixels> {
  decoder ??= await load<Decoder>(createDecoder, 'webp_dec.wasm');
  const image = decoder.decode(bytes);
  if (!image) throw new Error('libwebp could not decode the image.');
  return { width: image.width, height: image.height, rgba: image.data };
}

/** Lossy in colour, exact in alpha. */
export async function encodeWebp(
  { width, height, rgba }: Pixels,
  quality: number,
  quick = false,
): Promise<Uint8Array> {
  encoder ??= await load<Encoder>(createEncoder, 'webp_enc.wasm');
  const method = quick ? 0 : defaultOptions.method;
  const bytes = encoder.encode(rgba, width, height, { ...defaultOptions, quality, method });
  if (!bytes) throw new Error('libwebp could not encode the image.');
  return bytes;
}

export function webpMemoryBytes(): number {
  return (decoder?.HEAPU8.length ?? 0) + (encoder?.HEAPU8.length ?? 0);
}
