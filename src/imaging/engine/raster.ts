import { deflateSync } from 'node:zlib';
import sharp, { type Metadata, type SharpOptions } from 'sharp';
import { blocksOf } from '../blocks';
import { asBuffer } from '../bytes';
import { sameSize } from '../geometry';
import { sequenceLengthOf, withStillBrand } from '../heif';
import { largestInIcns } from '../icns';
import { MAX_PIXELS } from '../limits';
import { frameDelaysOf } from '../metadata';
import { decodePlainPng, parsePlainPng, type PlainPng } from '../plain-png';
import { pngChunk } from '../png';
import { ImageError, type Pixels, type Size } from '../types';
import { apngFrames } from './apng';
import { decodeBmp } from './bmp';
import { type ColorSpace, heifColorSpace, isSrgbSpace, pngColorsOf, toSrgb } from './color-space';
import { largestInIco } from './ico';
import { crop } from './pixels';
import { pixelsFrom, rawImage, type Reading, type Source, sourceOf } from './source';
import { assertFramesFit } from './timeline';

export async function openRaster(bytes: Uint8Array, mimeType: string): Promise<Source> {
  if (mimeType === 'image/bmp') return sourceOf(decodeBmp(bytes));
  const plain = mimeType === 'image/png' && parsePlainPng(asBuffer(bytes));
  if (plain) return openPlainPng(bytes, plain);
  if (mimeType === 'image/icns') return openWithVips(largestInIcns(bytes) ?? bytes);
  if (mimeType !== 'image/x-icon') return openWithVips(bytes);
  const largest = largestInIco(bytes);
  return 'rgba' in largest ? sourceOf(largest) : openWithVips(largest);
}

const load = (bytes: Uint8Array, options?: SharpOptions) =>
  sharp(bytes, { failOn: 'error', limitInputPixels: MAX_PIXELS, ...options });

/** libvips still crops and scales it, and judges data that is not as it should be. */
function openPlainPng(bytes: Uint8Array, png: PlainPng): Source {
  const size = { width: png.width, height: png.height };
  const read = async (reading: Reading = {}) => {
    const isWhole = sameSize(reading.region ?? size, size) && sameSize(reading.size ?? size, size);
    return (isWhole ? await decodePlainPng(png) : undefined) ?? pixelsFrom(load(bytes), size, reading);
  };
  return { ...size, isPlain: true, isOpaque: png.channels === 3, read };
}

/** Reads the file, or a page of it, or another that has its colours. */
type Decode = (bytes: Uint8Array, reading?: Reading, options?: SharpOptions) => Promise<Pixels>;

async function openWithVips(bytes: Uint8Array): Promise<Source> {
  const file = withStillBrand(asBuffer(bytes));
  const metadata = await load(file).metadata();
  const { autoOrient: size, format, hasProfile, icc, orientation = 1 } = metadata;
  const chunks = format === 'png' ? chunksBeforePixels(file) : undefined;
  const { space: ofPng, unappliedGamma } = chunks ? pngColorsOf(chunks) : {};
  const declared = format === 'heif' && !icc ? heifColorSpace(file) : ofPng;
  const space = declared && !isSrgbSpace(declared) ? declared : undefined;
  const decode: Decode = async (input, reading, options) => {
    const image = load(input, { ...options, ignoreIcc: declared !== undefined }).autoOrient();
    // sharp takes 8 bits with a profile to sRGB by itself, but 16 bits to Display P3.
    if (hasProfile && !declared && metadata.space === 'rgb16')
      image.withIccProfile('srgb', { attach: false });
    const pixels = await pixelsFrom(image, size, reading);
    return space ? toSrgb(pixels, space) : pixels;
  };
  const still: Source =
    metadata.compression === 'hevc'
      ? await openHeic(bytes, icc, space)
      : {
          ...size,
          read: (reading) => decode(file, reading),
          isPlain: orientation === 1 && metadata.space !== 'cmyk' && !space && isSrgb(icc),
        };
  if (chunks) return { ...still, unappliedGamma, ...apngOf(file, chunks.get('acTL'), size, decode) };
  if (format === 'heif') return { ...still, pages: sequenceOf(file, still) };
  return { ...still, ...pagesOf(file, metadata, decode) };
}

function chunksBeforePixels(png: Buffer): Map<string, Buffer> {
  const chunks = new Map<string, Buffer>();
  for (const { type, payload } of blocksOf(png, 'image/png')) {
    if (type === 'IDAT') break;
    chunks.set(type, payload);
  }
  return chunks;
}

/** Of a GIF, a WebP or a TIFF. */
function pagesOf(file: Buffer, metadata: Metadata, decode: Decode): Pick<Source, 'pages' | 'animation'> {
  const { format, pages: count = 1, loop: loops = 0, autoOrient: size } = metadata;
  if (count === 1) return {};
  const pages = { count, read: (page: number) => decode(file, {}, { page }) };
  if (format === 'tiff') return { pages };
  const read = async (reading?: Reading) => {
    assertFramesFit(count, size);
    assertFramesFit(count, reading?.size ?? size);
    // libvips would scale the frames as one tall picture, and mix each with its neighbours.
    const strip = await decode(file, {}, { animated: true });
    const frames: Pixels[] = [];
    for (let y = 0; y < strip.height; y += size.height) {
      frames.push(await sourceOf(crop(strip, { x: 0, y, ...size })).read(reading));
    }
    return frames;
  };
  const stated = frameDelaysOf(file, `image/${format}`);
  return { pages, animation: { delaysMs: stated.slice(0, count), loops, read } };
}

function apngOf(file: Buffer, control: Buffer | undefined, size: Size, decode: Decode): Partial<Source> {
  const loops = control?.readUInt32BE(4);
  const delaysMs = loops === undefined ? [] : frameDelaysOf(file, 'image/png');
  if (loops === undefined || delaysMs.length === 0) return {};
  const frameAt = async (wanted: number) => {
    let index = 0;
    for await (const frame of apngFrames(file, size, decode)) if (index++ === wanted) return frame;
    throw new RangeError(`There is no frame ${wanted}.`);
  };
  const read: Source['read'] = async (reading) => sourceOf(await frameAt(0)).read(reading);
  if (delaysMs.length === 1) return { read };
  const readAll = async (reading?: Reading) => {
    assertFramesFit(delaysMs.length, reading?.size ?? size);
    const frames: Pixels[] = [];
    for await (const frame of apngFrames(file, size, decode))
      frames.push(await sourceOf(frame).read(reading));
    return frames;
  };
  return {
    read,
    pages: { count: delaysMs.length, read: frameAt },
    animation: { delaysMs, loops, read: readAll },
  };
}

/** Neither build of libheif decodes the frames of an animated AVIF or HEIC. */
function sequenceOf(file: Buffer, still: Source): Source['pages'] {
  const count = sequenceLengthOf(file) ?? 1;
  const read = (index: number) =>
    index === 0
      ? still.read()
      : Promise.reject(
          new ImageError(`has ${count} frames, and in this format Easel can read only the first`),
        );
  return count > 1 ? { count, read } : undefined;
}

/** By its name, which version 2 of the format writes in ASCII and version 4 in UTF-16. */
function isSrgb(profile: Buffer | undefined): boolean {
  return !profile || ['sRGB', 's\0R\0G\0B'].some((name) => profile.includes(name));
}

const PNG_HEADER_END = 33;

let lastHeic: { file: Uint8Array; source: Source } | undefined;

/** A photo takes seconds to decode, and always whole. The next job often has the same one, as in a set of widths. */
async function openHeic(file: Uint8Array, profile?: Buffer, space?: ColorSpace): Promise<Source> {
  if (lastHeic && Buffer.compare(lastHeic.file, file) === 0) return lastHeic.source;
  lastHeic = undefined;
  const source = await decodedHeic(file, profile, space);
  lastHeic = { file, source };
  return source;
}

/** This libvips reads the boxes of a HEIC, but cannot decode HEVC. A PNG carries the profile to it. */
async function decodedHeic(bytes: Uint8Array, profile?: Buffer, space?: ColorSpace): Promise<Source> {
  const pixels = await (await import('./heic')).decodeHeic(bytes);
  if (!profile) {
    const image = space ? toSrgb(pixels, space) : pixels;
    // Each reading is a copy, since a job may draw on it.
    return { ...sourceOf(image), read: (reading) => pixelsFrom(rawImage(image), image, reading) };
  }
  const png = await rawImage(pixels).png({ compressionLevel: 0 }).toBuffer();
  const chunk = pngChunk('iCCP', Buffer.concat([Buffer.from('icc\0\0'), deflateSync(profile)]));
  const parts = [png.subarray(0, PNG_HEADER_END), chunk, png.subarray(PNG_HEADER_END)];
  return { ...(await openWithVips(Buffer.concat(parts))), isPlain: false };
}
