/** A file to keep: its quality is chosen, and what is lossy is decoded and checked before anyone gets it. */
import { formatBytes } from '../../base/units';
import { areaOf } from '../geometry';
import { formatName, isIcon, mimeTypeOfFormat } from '../media-types';
import { isOpaque } from '../png';
import {
  type ConvertedImage,
  type EncodedImage,
  ImageError,
  type ImageFormat,
  type Output,
  type Pixels,
} from '../types';
import { decodedPairs, encode, encodeIndexed, type Encoding, type Frames } from './encode';
import { type Fidelity, fidelityOf } from './fidelity';
import { onBackground, WHITE } from './pixels';
import { ALIKE, type Found, SmallestFile } from './smallest';
import { gifDelaysOf } from './timeline';

/** These are files for people to keep and ship, so they get more than a fitted copy does. */
const USUAL_QUALITY: Partial<Record<ImageFormat, number>> = { jpeg: 92, webp: 92, avif: 65, gif: 100 };

interface FileOptions extends Output, Pick<Encoding, 'animation'> {
  format: ImageFormat;
  /** Lossless wherever the format and `maxBytes` allow. */
  isExact?: boolean;
  /** For a thumbnail, which is not checked. */
  quick?: boolean;
  /** The source, where it is all that was asked for but the quality. "auto" returns it if nothing is smaller. */
  unchanged?: ConvertedImage;
}

interface Attempt extends EncodedImage, Pick<ConvertedImage, 'quality' | 'noPalette'> {
  /** Present if it was already measured while encoding. */
  fidelity?: Fidelity;
}

/** With `maxBytes`, at the best quality that fits. */
export async function encodeFile(frames: Frames, options: FileOptions): Promise<ConvertedImage> {
  const { format, maxBytes, isExact, quick } = options;
  const hasAlpha = !frames.every(isOpaque);
  const hardened = format === 'gif' && frames.some(hasPartialAlpha);
  const flattened = hasAlpha && format === 'jpeg';
  // The reference is first reduced to what the format can hold, such as no alpha, so that only the encoder is judged.
  const held = frames.map((frame) =>
    flattened ? onBackground(frame, WHITE) : hardened ? harden(frame) : frame,
  );
  const animation =
    options.animation && format === 'gif'
      ? { ...options.animation, delaysMs: gifDelaysOf(options.animation.delaysMs) }
      : options.animation;
  const encoding: Encoding = { ...options, quality: undefined, animation, purpose: quick ? 'quick' : 'file' };
  const alpha = { isTransparent: hasAlpha && !flattened, flattened, hardened };
  const isAuto = options.quality === 'auto' && !isIcon(format);
  const smallest = isAuto ? await findSmallest(held as Frames, encoding, options) : undefined;
  if (smallest) {
    const { distance, ...file } = smallest;
    const { psnr, changedShare } = await measure(hardened ? frames : held, file, encoding);
    const closeness = distance > 0 || hardened ? { psnr, changedShare } : undefined;
    return { ...file, ...alpha, closeness, looksSame: distance <= ALIKE };
  }
  if (isAuto && options.unchanged) return options.unchanged;

  const at = encoderOf(held as Frames, encoding);
  const usual = isExact && format !== 'jpeg' && format !== 'gif' ? undefined : USUAL_QUALITY[format];
  const asked = options.quality === 'auto' ? undefined : options.quality;
  const best = await at(asked ?? (usual && (maxBytes === undefined ? usual : 100)));
  const { fidelity: known, ...file } =
    best.bytes.length <= (maxBytes ?? Infinity) ? best : await bestWithin(maxBytes ?? 0, best, at);
  const facts = { ...file, ...alpha, looksSame: isAuto ? false : undefined };
  if (file.quality === undefined || quick) return facts;

  const fidelity = known ?? (await measure(held, file, { ...encoding, quality: file.quality }));
  if (fidelity.isBroken) {
    throw new ImageError(
      `came out with wrong colours as ${formatName(file.mimeType)} at quality ${file.quality}, so nothing was ` +
        'written. Use another quality or format',
    );
  }
  const { psnr, changedShare } = hardened ? await measure(frames, file, encoding) : fidelity;
  return { ...facts, closeness: { psnr, changedShare } };
}

/** Less is not worth a new file, and a picture that is shrunk again and again would wear away. */
const MIN_SAVING = 0.05;
/** What may show in a file, so that it is no larger than its source. */
const CLOSE = 1.5 * ALIKE;
/** Any pixel that is changed is further than this. */
const EXACT = 0.001;

/** Undefined where no file looks the same, and `unchanged` or the best that the format and `maxBytes` allow will do. */
async function findSmallest(
  frames: Frames,
  encoding: Encoding,
  options: FileOptions,
): Promise<Found | undefined> {
  const { format, maxBytes = Infinity, isExact, source, unchanged } = options;
  const search = new SmallestFile(frames, encoding);
  const tolerance = isExact && (format === 'png' || format === 'webp') ? EXACT : ALIKE;
  if (unchanged) return search.within(tolerance, unchanged.bytes.length * (1 - MIN_SAVING));
  const sourceBytes = source && areaOf(frames[0]) <= source.pixels ? source.bytes : Infinity;
  if (maxBytes <= sourceBytes) return search.within(tolerance, maxBytes);
  const found = (await search.within(tolerance, sourceBytes)) ?? (await search.within(CLOSE, sourceBytes));
  if (found) return found;
  throw new ImageError(
    `has ${sourceBytes} bytes, and no ${formatName(mimeTypeOfFormat(format))} that small looks like it. Keep it ` +
      'as it is, use another format, or give a number as the quality',
  );
}

function encoderOf(frames: Frames, encoding: Encoding): (quality: number | undefined) => Promise<Attempt> {
  const { format } = encoding;
  let exact: Promise<EncodedImage> | undefined;
  const lossless = () => (exact ??= encode(frames, { ...encoding, quality: undefined }));
  return async (quality) => {
    if (quality === undefined || isIcon(format)) return lossless();
    if (format !== 'png' && format !== 'gif')
      return { ...(await encode(frames, { ...encoding, quality })), quality };
    const indexed = await withPalette(frames, { ...encoding, quality });
    if (format === 'gif') return indexed;
    if (indexed.fidelity.isBroken) return { ...(await lossless()), noPalette: 'broken' };
    const isSmaller = indexed.bytes.length < (await lossless()).bytes.length;
    return isSmaller ? indexed : { ...(await lossless()), noPalette: 'no smaller' };
  };
}

/** Above this, banding becomes visible. */
const MAX_BANDING = 1;
/** A lower quality is chosen to save bytes, and dithering would make the file larger than at a higher one. */
const MIN_DITHERED_QUALITY = 50;

/**
 * Dithers only where bands would show, and only if that comes closer. The dithering of libimagequant 2.4 carries its
 * error past pure white, where its search for the nearest colour fails. The wrong colour adds to the error, and so a
 * whole white area can turn grey.
 */
async function withPalette(frames: Frames, encoding: Encoding): Promise<Attempt & { fidelity: Fidelity }> {
  const attempt = async (isDithered: boolean) => {
    const file = await encodeIndexed(frames, { ...encoding, isDithered });
    return { ...file, quality: encoding.quality, fidelity: await measure(frames, file, encoding) };
  };
  const plain = await attempt(false);
  if (plain.fidelity.banding <= MAX_BANDING || (encoding.quality ?? 100) < MIN_DITHERED_QUALITY) return plain;
  const dithered = await attempt(true);
  const [before, after] = [plain.fidelity, dithered.fidelity];
  return after.banding < before.banding && after.flatShift <= before.flatShift + 1 ? dithered : plain;
}

async function measure(frames: Pixels[], file: EncodedImage, encoding: Encoding): Promise<Fidelity> {
  return fidelityOf(await decodedPairs(frames, file, encoding), encoding.quality ?? 100);
}

function hasPartialAlpha({ rgba }: Pixels): boolean {
  for (let at = 3; at < rgba.length; at += 4) if (rgba[at] !== 0 && rgba[at] !== 255) return true;
  return false;
}

function harden(image: Pixels): Pixels {
  const rgba = new Uint8Array(image.rgba);
  for (let at = 3; at < rgba.length; at += 4) rgba[at] = (rgba[at] ?? 0) < 128 ? 0 : 255;
  return { ...image, rgba };
}

/** Bisects between quality 1 and that of `tooLarge`. */
async function bestWithin(
  maxBytes: number,
  tooLarge: Attempt,
  at: (quality: number) => Promise<Attempt>,
): Promise<Attempt> {
  let fitting: Attempt | undefined;
  let least = tooLarge.bytes.length;
  for (let [low, high] = [0, tooLarge.quality ?? 101]; high - low > 1;) {
    const middle = (low + high) >> 1;
    const attempt = await at(middle);
    least = Math.min(least, attempt.bytes.length);
    if (attempt.bytes.length > maxBytes) high = middle;
    else [low, fitting] = [middle, attempt];
  }
  if (fitting) return fitting;
  throw new ImageError(
    `does not fit in ${maxBytes} bytes at any quality: at ${tooLarge.width}x${tooLarge.height} it takes at least ` +
      `${least} bytes (${formatBytes(least)}). Use a smaller size or another format`,
  );
}
