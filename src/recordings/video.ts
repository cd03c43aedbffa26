/** A video as ffmpeg or the browser has opened it. */
import {
  type Color,
  type Frames,
  type FramesWanted,
  ImageError,
  type Region,
  type Size,
} from '../imaging/types';

/** With a `path`, no more than a piece of it is in memory at a time. */
export type VideoFile = { mimeType: string } & ({ bytes: Uint8Array } | { path: string });

export interface Limits {
  limitMs: number;
  signal?: AbortSignal;
}

/** Lossy transparency is a few levels off even where there is none. */
export const NEARLY_OPAQUE = 245;
export const KEY_FRAME_SECONDS = 5;

export type MovingFormat = 'mp4' | 'webm' | 'gif' | 'webp';

/** What is made of a video, in the order in which it is done. */
export interface Cut {
  startMs: number;
  frameCount: number;
  /** Frames a second. */
  rate: number;
  redact: Region[];
  crop: Region;
  /** Clockwise. */
  quarterTurns: number;
  flip?: 'horizontal' | 'vertical';
  /** What shows of the picture so far. It is scaled to `size`, and lies in the middle of `canvas`. */
  region: Region;
  size: Size;
  canvas: Size;
  background: Color;
}

export interface Encoder {
  keepsAlpha: boolean;
  /** `quality` is from 1 to 100. It may give up, with an unfinished file, once it has more than `maxBytes`. */
  encode(cut: Cut, quality: number, maxBytes: number): Promise<Uint8Array>;
}

/** Its size is as a player shows it. Methods reject with an `ImageError`. */
export interface Video extends Size {
  durationMs: number;
  hasSound: boolean;
  isHdr: boolean;
  /** Set once a frame could not be decoded cleanly. */
  isDamaged?: boolean;
  /** Frames a second that would show all of it. */
  rate(): Promise<number>;
  /** Whether any shows. A browser's recording and a GIF have room for it, and seldom use that. */
  hasTransparency(startMs: number, endMs: number): Promise<boolean>;
  /** As JPEGs, to look at. */
  frames(wanted: FramesWanted): Promise<Frames>;
  /** A PNG of the frame that shows at a time, or of the one `later` frames after it. */
  still(timeMs: number, later: number): Promise<Uint8Array>;
  /** Each frame as a PNG. */
  pictures(cut: Cut): Promise<Uint8Array[]>;
  /** Undefined for a GIF or WebP that must be joined from `pictures`. */
  encoderFor(format: MovingFormat): Encoder | undefined;
}

/** This program cannot do it, and another may. */
export class Lacking extends ImageError {}

const USUAL_RATE = 30;
const MAX_RATE = 60;
/** Slower frames are repeated, so that a range can begin and end between them. */
const MIN_RATE = 10;

/** From the times of successive frames. A screen recorder writes one only when something changes. */
export function rateOf(timesMs: number[]): number {
  const gaps = timesMs.slice(1).map((time, index) => time - (timesMs[index] ?? 0));
  const sorted = gaps.toSorted((a, b) => a - b);
  const short = sorted[Math.floor(gaps.length / 4)];
  if (!short) return USUAL_RATE;
  // Times are often in whole milliseconds.
  const even = gaps.filter((gap) => Math.abs(gap - short) <= 1 + short / 20);
  if (even.length < 0.9 * gaps.length) return short < 25 ? MAX_RATE : USUAL_RATE;
  const rate = (1000 * even.length) / even.reduce((sum, gap) => sum + gap);
  const [usual = rate] = [Math.round(rate), Math.round(rate) / 1.001]
    .filter((each) => Math.abs(each - rate) < rate / 200)
    .sort((a, b) => Math.abs(a - rate) - Math.abs(b - rate));
  return Math.min(MAX_RATE, usual * Math.ceil(MIN_RATE / usual));
}

/** Of a GIF: all 256 from a quality of 80, and half as many for every 20 less. */
export const coloursAt = (quality: number) => Math.min(256, Math.round(2 ** (4 + quality / 20)));

/** In bits a second, for an encoder that takes no quality. It doubles for every 17, as the others' files do. */
export const bitrateAt = ({ canvas, rate }: Cut, quality: number) =>
  Math.round(canvas.width * canvas.height * rate * 0.15 * 2 ** ((quality - 80) / 17));
