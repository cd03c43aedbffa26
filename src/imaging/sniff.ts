import { fileTypeFromBuffer } from 'file-type';
import { imageSize } from 'image-size';
import { asBuffer, leadingText } from './bytes';
import { scaled } from './geometry';
import { heifSizeOf } from './heif';
import { largestInIcns } from './icns';
import { canonicalType, kindOf, SVG, UNKNOWN_TYPE } from './media-types';
import { frameDelaysOf, orientationOf } from './metadata';
import { statedSize } from './svg/size';
import type { MediaInfo, Size } from './types';
import { videoFactsOf } from './video/header';
import { wavDurationMs } from './wav';

/** What the bytes are, whatever their name or label says. Never rejects. */
export async function sniff(bytes: Uint8Array): Promise<MediaInfo> {
  const svg = svgRootTag(bytes);
  if (svg) return { mimeType: SVG, ...svgSize(svg) };

  const mimeType = await binaryType(bytes);
  if (kindOf(mimeType) === 'video') return { mimeType, ...videoFactsOf(bytes, mimeType) };
  const size = kindOf(mimeType) === 'image' ? uprightSize(bytes, mimeType) : undefined;
  const durationMs = durationOf(bytes, mimeType);
  return { mimeType, ...size, ...(durationMs !== undefined && { durationMs }) };
}

function svgSize(rootTag: string): Size | undefined {
  const attributes = [...rootTag.matchAll(/\s([^\s=]+)\s*=\s*(["'])(.*?)\2/gs)];
  const size = statedSize((wanted) => attributes.find(([, name]) => name === wanted)?.[3]);
  return size && size.width > 0 && size.height > 0 ? scaled(size, 1) : undefined;
}

function durationOf(bytes: Uint8Array, mimeType: string): number | undefined {
  if (mimeType === 'audio/wav') return wavDurationMs(bytes);
  const delays = frameDelaysOf(bytes, mimeType);
  return delays.length > 1 ? delays.reduce((sum, delay) => sum + delay) : undefined;
}

async function binaryType(bytes: Uint8Array): Promise<string> {
  const found = await fileTypeFromBuffer(bytes).catch(() => undefined);
  const type = canonicalType(found?.mime ?? UNKNOWN_TYPE);
  if (type === 'application/pdf') return type;
  return kindOf(type) === 'other' || isPlainText(bytes) ? UNKNOWN_TYPE : type;
}

/** Some signatures are two or three letters, so a note that starts "BMW" or "GIFs" would pass for an image. */
function isPlainText(bytes: Uint8Array): boolean {
  return !/(?![\t\n\r])[\p{Cc}\uFFFD]/u.test(leadingText(bytes, 512).slice(0, -1));
}

function uprightSize(bytes: Uint8Array, mimeType: string): Size | undefined {
  try {
    // image-size gives the largest picture of a HEIC or AVIF, and not the primary one.
    const primary = /^image\/(hei[cf]|avif)/.test(mimeType) ? heifSizeOf(asBuffer(bytes)) : undefined;
    const {
      width,
      height,
      orientation: reported = 1,
    } = primary
      ? { ...primary, orientation: 1 }
      : imageSize((mimeType === 'image/icns' && largestInIcns(bytes)) || bytes);
    if (!(width > 0 && height > 0)) return undefined;
    // image-size misses the orientation of a WebP, and of a PNG that states it after the pixels.
    const orientation = orientationOf(bytes, mimeType) ?? reported;
    return orientation >= 5 && orientation <= 8 ? { width: height, height: width } : { width, height };
  } catch {
    return undefined;
  }
}

/** Drawing programs put long licences and entity lists before the root. */
const PROLOG_BYTES = 64 * 1024;

/** The opening `<svg …>` tag, if that is the document's root element. */
export function svgRootTag(bytes: Uint8Array): string | undefined {
  const text = leadingText(bytes, PROLOG_BYTES);
  const prologItem = /\s*(?:<\?[^]*?\?>|<!--[^]*?-->|<!DOCTYPE\s+svg[^>[]*(?:\[[^]*?\]\s*)?>)/iy;
  let start = 0;
  while (prologItem.test(text)) start = prologItem.lastIndex;
  return /^<(?:[\w-]+:)?svg(?=[\s/>])[^>]*>?/.exec(text.slice(start).trimStart())?.[0];
}
