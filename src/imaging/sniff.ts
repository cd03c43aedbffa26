import { fileTypeFromBuffer } from 'file-type';
import { imageSize } from 'image-size';
import { canonicalType, kindOf, UNKNOWN_TYPE } from './media-types';
import { svgRootTag } from './svg';
import type { MediaInfo, Size } from './types';
import { wavDurationMs } from './wav';

/** What the bytes are, whatever their name or label says. Never rejects. */
export async function sniff(bytes: Uint8Array): Promise<MediaInfo> {
  const svg = svgRootTag(bytes);
  if (svg) return { mimeType: 'image/svg+xml', ...uprightSize(Buffer.from(svg)) };

  const mimeType = await binaryType(bytes);
  if (kindOf(mimeType) === 'image') return { mimeType, ...uprightSize(bytes) };
  const durationMs = mimeType === 'audio/wav' ? wavDurationMs(bytes) : undefined;
  return durationMs === undefined ? { mimeType } : { mimeType, durationMs };
}

async function binaryType(bytes: Uint8Array): Promise<string> {
  const found = await fileTypeFromBuffer(bytes).catch(() => undefined);
  const type = canonicalType(found?.mime ?? UNKNOWN_TYPE);
  return kindOf(type) !== 'other' || type === 'application/pdf' ? type : UNKNOWN_TYPE;
}

function uprightSize(bytes: Uint8Array): Size | undefined {
  try {
    const { width, height, orientation = 1 } = imageSize(bytes);
    if (!(width > 0 && height > 0)) return undefined;
    return orientation >= 5 && orientation <= 8 ? { width: height, height: width } : { width, height };
  } catch {
    return undefined;
  }
}
