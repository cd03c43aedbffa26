import { deflateSync } from 'node:zlib';
import sharp, { type Metadata, type Sharp } from 'sharp';
import { MAX_PIXELS } from '../limits';
import { pngChunk } from '../png';
import { ImageError } from '../types';
import { decodeBmp } from './bmp';
import { largestInIco } from './ico';
import { pixelsFrom, rawImage, type Reading, type Source, sourceOf } from './source';

export async function openRaster(bytes: Uint8Array, mimeType: string): Promise<Source> {
  if (mimeType === 'image/bmp') return sourceOf(decodeBmp(bytes));
  if (mimeType !== 'image/x-icon') return openWithVips(bytes);
  const largest = largestInIco(bytes);
  return 'rgba' in largest ? sourceOf(largest) : openWithVips(largest);
}

async function openWithVips(bytes: Uint8Array): Promise<Source> {
  const load = (animated = false) =>
    sharp(bytes, { failOn: 'error', limitInputPixels: MAX_PIXELS, animated });
  const metadata = await load().metadata();
  if (metadata.compression === 'hevc') return openHeic(bytes, metadata.icc);

  const { autoOrient: size, format, pages = 1, delay = [], loop = 0, orientation = 1 } = metadata;
  const upright = (animated?: boolean) => inSrgb(load(animated).autoOrient(), metadata);
  const readFrames = async (reading: Reading = {}) => {
    if (size.width * size.height * pages > MAX_PIXELS) {
      throw new ImageError(`has ${pages} frames, over the limit of ${MAX_PIXELS / 1e6} megapixels in all`);
    }
    const { width, height, rgba } = await pixelsFrom(upright(true), size, reading);
    const length = rgba.length / pages;
    return Array.from({ length: pages }, (_, index) => ({
      width,
      height: height / pages,
      rgba: rgba.subarray(index * length, (index + 1) * length),
    }));
  };
  const moves = pages > 1 && (format === 'gif' || format === 'webp');
  return {
    ...size,
    read: (reading = {}) => pixelsFrom(upright(), size, reading),
    animation: moves ? { delaysMs: delay, loops: loop, read: readFrames } : undefined,
    isPlain: orientation === 1 && metadata.space !== 'cmyk' && isSrgb(metadata.icc),
  };
}

/** sharp takes 8 bits with a profile to sRGB by itself, but 16 bits to Display P3. */
function inSrgb(image: Sharp, { space, hasProfile }: Metadata): Sharp {
  return hasProfile && space === 'rgb16' ? image.withIccProfile('srgb', { attach: false }) : image;
}

/** By its name, which version 2 of the format writes in ASCII and version 4 in UTF-16. */
function isSrgb(profile: Buffer | undefined): boolean {
  return !profile || ['sRGB', 's\0R\0G\0B'].some((name) => profile.includes(name));
}

const PNG_HEADER_END = 33;

/** This libvips reads the boxes of a HEIC, but cannot decode HEVC. A PNG carries the profile to it. */
async function openHeic(bytes: Uint8Array, profile: Buffer | undefined): Promise<Source> {
  const pixels = await (await import('./heic')).decodeHeic(bytes);
  if (!profile) return sourceOf(pixels);
  const png = await rawImage(pixels).png({ compressionLevel: 0 }).toBuffer();
  const chunk = pngChunk('iCCP', Buffer.concat([Buffer.from('icc\0\0'), deflateSync(profile)]));
  const parts = [png.subarray(0, PNG_HEADER_END), chunk, png.subarray(PNG_HEADER_END)];
  return { ...(await openWithVips(Buffer.concat(parts))), isPlain: false };
}
