import { base64Length } from '../base/units';
import { hasBlocks } from './blocks';
import { isCutShort } from './inspect';
import { isAnimated, withoutMetadata } from './metadata';
import { filteredRowsOf, parsePlainPng } from './plain-png';
import { withoutPosition } from './position/position';
import type { EncodedImage, FitOptions, FittedCopy, Size } from './types';

/** Below this, a picture is cheap enough to send as it is. */
export const COMPACT_ABOVE_BYTES = 100_000;
/** Some models refuse a picture with a shorter side. */
export const MIN_SHORT_EDGE = 28;

/** A fitted copy's quality is lowered only while it has more bytes than this. */
export const affordableBytes = ({ width, height }: Size): number => Math.max(256_000, 0.25 * width * height);

/** What the engine would give for a screenshot that needs no change. Starting the engine takes as long as a capture. */
export async function unchangedScreenshot(
  bytes: Buffer,
  options: FitOptions,
): Promise<FittedCopy | undefined> {
  const png = isCutShort(bytes, 'image/png') ? undefined : parsePlainPng(bytes);
  if (png?.channels !== 3 || Math.min(png.width, png.height) < MIN_SHORT_EDGE) return undefined;
  // WebP may be smaller without any loss.
  const limit = options.mimeTypes.includes('image/webp') ? COMPACT_ABOVE_BYTES : affordableBytes(png);
  const copy = bytes.length <= limit && unchangedCopy({ ...png, bytes, mimeType: 'image/png' }, options);
  return copy && excessOver(options, [copy]) <= 1 && (await filteredRowsOf(png))
    ? { tiles: [copy], scale: 1 }
    : undefined;
}

/** The file itself as a fitted copy, without re-encoding, if the model takes its type and size. It needs no engine. */
export function unchangedCopy(image: EncodedImage, options: FitOptions): EncodedImage | undefined {
  const { bytes, mimeType, width, height } = image;
  const isTaken = options.mimeTypes.includes(mimeType) && hasBlocks(mimeType);
  if (!isTaken || Math.max(width, height) > options.maxEdge || isAnimated(bytes, mimeType)) return undefined;
  const exact = options.fullQuality && !mayHavePosition(image);
  return { bytes: exact ? bytes : withoutMetadata(bytes, mimeType), mimeType, width, height };
}

function mayHavePosition({ bytes, mimeType }: EncodedImage): boolean {
  try {
    return withoutPosition(bytes, mimeType) !== bytes;
  } catch {
    return true;
  }
}

/** The tiles' size as a multiple of the tighter byte limit. */
export function excessOver({ maxBytes, maxTotalBytes }: FitOptions, tiles: EncodedImage[]): number {
  const lengths = tiles.map((tile) => base64Length(tile.bytes.length));
  const total = lengths.reduce((sum, length) => sum + length, 0);
  return Math.max(Math.max(...lengths) / Math.max(0, maxBytes), total / Math.max(0, maxTotalBytes));
}
