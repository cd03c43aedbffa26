import type { Sharp } from 'sharp';
import { MAX_ENCODED_EDGE } from '../limits';
import { mimeTypeOfFormat } from '../media-types';
import { isOpaque } from '../png';
import { type EncodedImage, ImageError, type ImageFormat, type Output, type Pixels } from '../types';
import { apngFromStrip } from './apng';
import { encodeIcns } from './icns';
import { encodeIco } from './ico';
import { CLEAR, filled, onBackground, WHITE } from './pixels';
import { openRaster } from './raster';
import { type Animation, copyOut, rawImage } from './source';
import { frameAtTime, readFrames, startsOf } from './timeline';
import { encodeWebp } from './webp';

export interface Encoding extends Pick<Output, 'sourceType'> {
  format: ImageFormat;
  /** Without one it is lossless, as far as the format allows. */
  quality?: number;
  /** `file` encodes slowly for a small result, and `quick` the other way round. A fitted copy has neither. */
  purpose?: 'file' | 'quick';
  /** For a palette. */
  isDithered?: boolean;
  animation?: Animation;
  /** Takes several times as long, for a few percent. */
  isThorough?: boolean;
  /** Of a JPEG. By default it follows from the quality. */
  chroma?: '4:2:0' | '4:4:4';
  /** Of a WebP with no quality: how much of each sample is kept, from 0 to 100. */
  nearLossless?: number;
  /** Of a PNG with no quality. Text and flat colours often pack better so. */
  isUnfiltered?: boolean;
}

/** One picture, the frames of an animation, or the sizes of an icon from small to large. */
export type Frames = [Pixels, ...Pixels[]];

const MAX_EDGES = {
  png: Infinity,
  jpeg: 65_500,
  gif: 65_535,
  webp: MAX_ENCODED_EDGE,
  avif: MAX_ENCODED_EDGE,
};

export async function encode(frames: Frames, encoding: Encoding): Promise<EncodedImage> {
  const { format, sourceType } = encoding;
  const { width, height } = frames.at(-1) ?? frames[0];
  const about = { mimeType: mimeTypeOfFormat(format), width, height };
  if (format === 'ico') return { ...about, bytes: await encodeIco(frames) };
  if (format === 'icns') return { ...about, bytes: await encodeIcns(frames) };
  if (Math.max(width, height) > MAX_EDGES[format]) {
    throw new ImageError(
      `is ${width}x${height}, and that format holds at most ${MAX_EDGES[format]} pixels a side`,
    );
  }

  if (format === 'webp' && !encoding.purpose)
    return { ...about, bytes: await encodeWebp(frames[0], encoding.quality) };

  const opaque = frames.every(isOpaque);
  const first = format === 'jpeg' && !opaque ? onBackground(frames[0], WHITE) : frames[0];
  const image = frames.length === 1 ? rawImage(first) : rawImage(stripOf(frames), height);
  if (opaque || format === 'jpeg') image.removeAlpha();
  if (sourceType) image.withXmp(xmpFor(sourceType));
  const bytes = copyOut(
    await withCodec(image, { ...encoding, format }, width * height * frames.length).toBuffer(),
  );
  const { animation } = encoding;
  return { ...about, bytes: format === 'png' && animation ? apngFromStrip(bytes, about, animation) : bytes };
}

/** The GIF encoder takes no quality, so a PNG's palette picks the colours for it. */
export async function encodeIndexed(frames: Frames, encoding: Encoding): Promise<EncodedImage> {
  if (encoding.format === 'png' || encoding.quality === 100) return encode(frames, encoding);
  const png = await encode(frames, { ...encoding, format: 'png', purpose: 'quick' });
  const reduced = await readFrames(await openRaster(png.bytes, png.mimeType));
  return encode(reduced as Frames, { ...encoding, isDithered: false });
}

/** Each frame, with what `file` shows in its place. */
export async function decodedPairs(
  frames: Pixels[],
  file: EncodedImage,
  { animation }: Encoding,
): Promise<[Pixels, Pixels][]> {
  const written = await openRaster(file.bytes, file.mimeType);
  const decoded = await readFrames(written);
  // Encoders join frames that are the same, so a frame is found by its time.
  const times = startsOf(animation?.delaysMs ?? [0]);
  const starts = startsOf(written.animation?.delaysMs ?? [0]);
  return frames.map((frame, index) => [frame, decoded[frameAtTime(starts, times[index] ?? 0)] as Pixels]);
}

/** The frames one below the other. */
function stripOf(frames: Frames): Pixels {
  const { width, height } = frames[0];
  const strip = filled({ width, height: height * frames.length }, CLEAR);
  frames.forEach((frame, index) => strip.rgba.set(frame.rgba, index * frame.rgba.length));
  return strip;
}

/** Below it, libimagequant drops the lowest bit of each sample, which shifts every flat colour. */
const PALETTE_EFFORT = 4;
/** Above this, a thorough palette or AVIF would take minutes. */
const MAX_THOROUGH_PIXELS = 2_500_000;

function withCodec(
  image: Sharp,
  encoding: Encoding & { format: Exclude<ImageFormat, 'ico' | 'icns'> },
  pixels: number,
): Sharp {
  const { format, quality, purpose, animation, isThorough, nearLossless } = encoding;
  const takesTime = isThorough && pixels <= MAX_THOROUGH_PIXELS;
  const isFile = purpose === 'file';
  const lossless = quality === undefined;
  const palette = { dither: encoding.isDithered ? 1 : 0, effort: takesTime ? 7 : PALETTE_EFFORT };
  const timing = animation && { delay: animation.delaysMs, loop: animation.loops };
  switch (format) {
    case 'png':
      return image.png({
        // An animation's strip is not compressed, since it is cut into frames and compressed afterwards.
        compressionLevel: animation ? 0 : purpose === 'quick' ? 2 : isThorough ? 9 : 6,
        ...(lossless
          ? { adaptiveFiltering: isFile && !animation && !encoding.isUnfiltered }
          : { ...palette, palette: true, quality, colours: 2 ** Math.min(8, Math.ceil(quality / 5) + 1) }),
      });
    case 'jpeg':
      // Chroma subsampling blurs coloured text, so it is used only at lower qualities.
      return image.jpeg({
        quality: quality ?? 100,
        chromaSubsampling: encoding.chroma ?? ((quality ?? 100) >= 85 ? '4:4:4' : '4:2:0'),
        mozjpeg: isFile,
      });
    case 'webp':
      return image.webp({
        quality: quality ?? nearLossless,
        lossless,
        nearLossless: nearLossless !== undefined,
        effort: isThorough && !lossless && !animation ? 6 : isFile ? 4 : 0,
        smartSubsample: isFile,
        ...timing,
      });
    case 'avif':
      // Effort 0 makes a screenshot almost half as large again.
      return image.avif({ quality, lossless, effort: takesTime ? 3 : 1 });
    case 'gif':
      return image.gif({ ...palette, ...timing });
  }
}

function xmpFor(sourceType: string): string {
  return (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">' +
    '<rdf:Description rdf:about="" xmlns:Iptc4xmpExt="http://iptc.org/std/Iptc4xmpExt/2008-02-29/" ' +
    `Iptc4xmpExt:DigitalSourceType="http://cv.iptc.org/newscodes/digitalsourcetype/${sourceType}"/>` +
    '</rdf:RDF></x:xmpmeta>'
  );
}
