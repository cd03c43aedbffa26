/** How far the way that a file is stored can have moved its colours. */
import { blocksOf } from '../../blocks';
import { isLossy } from '../../media-types';
import type { FileSource } from '../source';

/** In levels of 255. */
export interface Noise {
  /** Of the mean of a flat area, in brightness and in colour. */
  luma: number;
  chroma: number;
  /** Of the brightness of one pixel beside an edge. */
  ringing: number;
}

/** Measured on pages as WebP and AVIF, down to quality 50. */
const USUAL: Noise = { luma: 2, chroma: 2.5, ringing: 60 };

/** Undefined for a lossless file. */
export function noiseOf({ bytes, mimeType }: FileSource['file']): Noise | undefined {
  if (mimeType === 'image/jpeg') return jpegNoise(bytes);
  if (mimeType === 'image/webp') return isLossyWebp(bytes) ? USUAL : undefined;
  return isLossy(mimeType) ? USUAL : undefined;
}

/** What two lossy files can be apart. Their errors are independent, and so seldom add up in full. */
export function noiseOfBoth(a: Noise | undefined, b: Noise | undefined): Noise | undefined {
  if (!a || !b) return a ?? b;
  const both = (kind: keyof Noise) => Math.hypot(a[kind], b[kind]);
  return { luma: both('luma'), chroma: both('chroma'), ringing: both('ringing') };
}

const FRAME_HEADER_BYTES = 16;

function isLossyWebp(bytes: Uint8Array): boolean {
  return [...blocksOf(bytes, 'image/webp')].some(
    ({ type, payload }) =>
      type === 'VP8 ' ||
      (type === 'ANMF' && payload.toString('latin1', FRAME_HEADER_BYTES, FRAME_HEADER_BYTES + 4) !== 'VP8L'),
  );
}

/** Colours are rounded on the way into a JPEG's planes, and on the way out. */
const ROUNDING = 1.1;

/** A block's mean is stored in eighths of a level, to the nearest multiple of the first step of its table. */
function jpegNoise(bytes: Uint8Array): Noise {
  const steps: number[] = [];
  for (const { type, payload } of blocksOf(bytes, 'image/jpeg')) {
    if (type === 'da') break;
    for (let at = 0; type === 'db' && at + 64 < payload.length;) {
      const [width, table] = [payload.readUInt8(at) < 16 ? 1 : 2, payload.readUInt8(at) & 15];
      steps[table] = payload.readUIntBE(at + 1, width);
      at += 1 + 64 * width;
    }
  }
  const [luma = 16, chroma = luma] = steps;
  return { luma: ROUNDING + luma / 16, chroma: ROUNDING + chroma / 16, ringing: 15 + 10 * luma };
}
