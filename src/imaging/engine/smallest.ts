/** The quality "auto": the search for the smallest file that looks like its pixels. */
import { areaOf } from '../geometry';
import type { EncodedImage, Pixels } from '../types';
import { decodedPairs, encode, encodeIndexed, type Encoding, type Frames } from './encode';
import { distanceBetween } from './perception';

/** The distance up to which a file looks the same. */
export const ALIKE = 2;

export interface Found extends EncodedImage {
  /** Absent where the file was not made by the format's usual scale. */
  quality?: number;
  distance: number;
}

interface Setting extends Partial<Encoding> {
  /** Makes each sample a multiple of it, which leaves a PNG with too many colours for a palette far less to store. */
  roundTo?: number;
  /** Multiplies the distance. */
  strictness?: number;
}

/** One way to write a format, with its settings from coarse to fine. */
interface Method {
  settings: Setting[];
  /** Where the search begins. */
  start: number;
  /** Not worth its time once another has found a file. */
  isLastResort?: boolean;
}

/** Each is about 7% closer than the one before it. */
const QUALITIES = [
  30, 36, 42, 48, 54, 59, 64, 68, 72, 75, 78, 80, 82, 84, 86, 88, 90, 91, 92, 93, 94, 95, 96, 98, 100,
];
const AVIF_QUALITIES = [
  25, 30, 35, 40, 44, 48, 52, 55, 58, 61, 64, 67, 70, 73, 76, 79, 82, 85, 88, 91, 94, 97,
];
const USUAL_GAIN = 0.07;

function scale(qualities: number[], first: number, setting?: Setting): Method {
  return { settings: qualities.map((quality) => ({ ...setting, quality })), start: qualities.indexOf(first) };
}

const only = (setting: Setting): Method => ({ settings: [setting], start: 0 });

function methodsFor({ format }: Encoding, picture: Pixels): Method[] {
  const isDrawn = flatShareOf(picture) > 0.5;
  // Among flat colours, the bands and tints of a palette show sooner than their distance says.
  const strictness = isDrawn ? 1.3 : 1;
  const palette = scale(QUALITIES, isDrawn ? 94 : 100, { strictness });
  const dithered = { ...only({ quality: 100, isDithered: true, strictness }), isLastResort: true };
  switch (format) {
    case 'jpeg': {
      const both = [scale(QUALITIES, 82, { chroma: '4:2:0' }), scale(QUALITIES, 82, { chroma: '4:4:4' })];
      // The likelier one comes first, since its size cuts the other's search short.
      return isDrawn ? both.reverse() : both;
    }
    case 'webp': {
      // Lossy WebP halves the resolution of colours, which coloured text may not survive at any quality.
      const settings = [...[20, 40, 60, 80].map((nearLossless) => ({ nearLossless })), {}];
      const nearLossless = { settings, start: 0 };
      return isDrawn
        ? [nearLossless, scale(QUALITIES, 82)]
        : [scale(QUALITIES, 82), { ...nearLossless, isLastResort: true }];
    }
    case 'avif':
      return [scale(AVIF_QUALITIES, 67), { ...only({}), isLastResort: true }];
    case 'png': {
      const rounded = { settings: [{ roundTo: 5 }, { roundTo: 3 }], start: 0 };
      if (!isDrawn) return [palette, rounded, dithered, { ...only({}), isLastResort: true }];
      return [palette, dithered, rounded, only({}), only({ isUnfiltered: true })];
    }
    default:
      return [palette, dithered];
  }
}

/** Keeps what it has tried, so that a second search with another tolerance is short. */
export class SmallestFile {
  private readonly methods: Method[];
  private readonly tried = new Map<Setting, Found>();

  constructor(
    private readonly frames: Frames,
    private readonly encoding: Encoding,
  ) {
    this.methods = methodsFor(encoding, frames[0]);
  }

  /** Undefined if no file of at most `maxBytes` is that close. */
  async within(tolerance: number, maxBytes: number): Promise<Found | undefined> {
    let best: Found | undefined;
    for (const method of this.methods) {
      if (best && method.isLastResort) continue;
      best = (await this.search(method, tolerance, best ? best.bytes.length - 1 : maxBytes)) ?? best;
    }
    return best;
  }

  /** An attempt takes seconds, so each next one is estimated from the distances so far, and not found by bisecting. */
  private async search({ settings, start }: Method, tolerance: number, maxBytes: number) {
    let found: Found | undefined;
    let last: { index: number; excess: number } | undefined;
    for (let [low, high, index] = [0, settings.length - 1, start]; low <= high;) {
      const file = await this.attempt(settings[index] ?? {});
      const [isAlike, fits] = [file.distance <= tolerance, file.bytes.length <= maxBytes];
      if (isAlike && fits && file.bytes.length < (found?.bytes.length ?? Infinity)) found = file;
      const excess = Math.log(Math.max(file.distance, tolerance / 100) / tolerance);
      // A finer setting would be larger still, and a coarser one would pass the tolerance.
      if (isAlike ? excess > -USUAL_GAIN : !fits) break;
      if (isAlike) high = index - 1;
      else low = index + 1;
      const gain = last ? (last.excess - excess) / (index - last.index) : USUAL_GAIN;
      last = { index, excess };
      index = Math.min(high, Math.max(low, index + Math.ceil(excess / Math.max(gain, USUAL_GAIN / 4))));
    }
    return found;
  }

  private async attempt(setting: Setting): Promise<Found> {
    const known = this.tried.get(setting);
    if (known) return known;
    const { roundTo, quality, nearLossless, strictness = 1 } = setting;
    const encoding: Encoding = { ...this.encoding, quality: undefined, ...setting, isThorough: true };
    const frames = roundTo ? (this.frames.map((frame) => rounded(frame, roundTo)) as Frames) : this.frames;
    const file = await (encoding.format === 'gif' ? encodeIndexed : encode)(frames, encoding);
    const isLossless = (roundTo ?? quality ?? nearLossless) === undefined;
    const pairs = isLossless ? [] : await decodedPairs(this.frames, file, encoding);
    const distance = strictness * Math.max(0, ...pairs.map((pair) => distanceBetween(...pair)));
    const found = { ...file, quality, distance };
    this.tried.set(setting, found);
    return found;
  }
}

/** `step` divides 255, so that white and solid stay as they are. */
function rounded(picture: Pixels, step: number): Pixels {
  return { ...picture, rgba: picture.rgba.map((sample) => Math.round(sample / step) * step) };
}

/** Of the pixels, those that are the same as the next. */
function flatShareOf(picture: Pixels): number {
  const { rgba } = picture;
  let flat = 0;
  for (let at = 0; at + 4 < rgba.length; at += 4)
    if (rgba[at] === rgba[at + 4] && rgba[at + 1] === rgba[at + 5] && rgba[at + 2] === rgba[at + 6]) flat++;
  return flat / areaOf(picture);
}
