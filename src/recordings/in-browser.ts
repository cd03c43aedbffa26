import { openAsBlob } from 'node:fs';
import type { Page } from 'puppeteer-core';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import type { Browser, Router } from '../browser/browser';
import { hexOf, REDACTED } from '../imaging/color';
import { KeyFrames, SAMPLE } from '../imaging/key-frames';
import { formatName } from '../imaging/media-types';
import { type Frames, ImageError } from '../imaging/types';
import { mp4Of } from '../imaging/video/mp4';
import { MATRIX } from '../imaging/video/track';
import { webmOf } from '../imaging/video/webm';
import { openPlayer } from './player-script';
import {
  bitrateAt,
  type Cut,
  KEY_FRAME_SECONDS,
  Lacking,
  type Limits,
  NEARLY_OPAQUE,
  rateOf,
  type Video,
  type VideoFile,
} from './video';

/** No server has this origin: its requests are intercepted and answered here. */
const ORIGIN = 'https://video.invalid';
/** The file reaches the page in pieces, each a message of base64. */
const PIECE_BYTES = 4_000_000;
/** A browser has to seek to each sample, which can mean decoding seconds of video. */
const MAX_SAMPLES = 256;
const MIN_STEP_MS = 100;
const SAMPLING_MS = 20_000;
/** A browser does not tell a video's rate. Seeking to these times shows when its frames begin. */
const RATE_PROBES_MS = Array.from({ length: 16 }, (_, step) => step * 16);

/** H.264's High profile at level 5.2, and VP9's profile 0. */
const CODECS = { mp4: 'avc1.640034', webm: 'vp09.00.51.08' };

const base64 = z.string().transform((text) => Buffer.from(text, 'base64'));

const factsSchema = z.object({
  width: z.number(),
  height: z.number(),
  durationMs: z.number(),
  hasSound: z.boolean(),
  isHdr: z.boolean(),
});

const trackSchema = z.object({
  frames: z.array(z.object({ bytes: base64, timeMs: z.number(), isKey: z.boolean() })),
  configuration: base64,
});

/** Lends `work` the video. Rejects with `Lacking` for what the browser cannot do. */
export async function openInBrowser<T extends object>(
  browser: Browser,
  file: VideoFile,
  { limitMs, signal = new AbortController().signal }: Limits,
  work: (video: Video) => Promise<T>,
): Promise<T> {
  const blob = 'path' in file ? await openAsBlob(file.path) : new Blob([file.bytes]);
  const route: Router = async ({ url, isDocument }) => {
    if (url.origin !== ORIGIN) return 'block';
    if (isDocument) return { status: 200, headers: { 'content-type': 'text/html' } };
    const start = Number(url.pathname.slice(1)) * PIECE_BYTES;
    return { status: 200, body: new Uint8Array(await blob.slice(start, start + PIECE_BYTES).arrayBuffer()) };
  };
  const visit = browser.visit({ route, signal, limitMs }, async (page) => {
    await page.goto(ORIGIN);
    const facts = factsSchema.safeParse(
      await page.evaluate(openPlayer(Math.ceil(blob.size / PIECE_BYTES))),
    ).data;
    if (!facts) throw new Lacking(`is a kind of ${formatName(file.mimeType)} that the browser cannot play`);
    return work(videoIn(page, facts));
  });
  return visit.catch((error: unknown) => {
    const cause = error instanceof EaselError && error.cause instanceof ImageError ? error.cause : error;
    throw cause instanceof ImageError ? cause : new Lacking('could not be played in the browser', { cause });
  });
}

function videoIn(page: Page, facts: z.infer<typeof factsSchema>): Video {
  const call = async <Value>(schema: z.ZodType<Value>, method: string, ...args: unknown[]) => {
    const result = schema.safeParse(
      await page.evaluate(`player.${method}(...${JSON.stringify(args)}).catch(() => null)`),
    );
    if (!result.success) throw new ImageError('is damaged: not all of its frames can be read');
    return result.data;
  };
  const inCss = (cut: Cut) => ({ ...cut, background: hexOf(cut.background), redacted: hexOf(REDACTED) });
  const sampleAt = (timeMs: number) => call(base64, 'sample', timeMs, SAMPLE);
  const { durationMs } = facts;

  const encode = async (format: keyof typeof CODECS, cut: Cut, quality: number, maxBytes: number) => {
    const config = {
      codec: CODECS[format],
      ...cut.canvas,
      framerate: cut.rate,
      bitrate: bitrateAt(cut, quality),
    };
    const args = [inCss(cut), config, Math.ceil(cut.rate * KEY_FRAME_SECONDS), maxBytes];
    const encoded = await call(trackSchema.or(z.literal('unsupported')), 'encode', ...args);
    if (encoded === 'unsupported')
      throw new Lacking(`cannot be written as ${formatName(`video/${format}`)} of that size by this browser`);
    const track = {
      ...encoded,
      ...cut.canvas,
      matrix: MATRIX.bt709,
      durationMs: Math.round((1000 * cut.frameCount) / cut.rate),
    };
    return format === 'mp4' ? mp4Of(track, encoded.configuration) : webmOf(track, 'V_VP9');
  };
  return {
    ...facts,
    rate: async () => rateOf(await call(z.array(z.number()), 'frameTimes', RATE_PROBES_MS)),
    async hasTransparency(startMs, endMs) {
      for (const share of [0, 0.3, 0.6, 0.9]) {
        const rgba = await sampleAt(startMs + share * (endMs - startMs));
        if (rgba.some((level, at) => at % 4 === 3 && level < NEARLY_OPAQUE)) return true;
      }
      return false;
    },
    async frames(wanted) {
      const times =
        'count' in wanted
          ? (await sample(sampleAt, durationMs)).choose(wanted.count, durationMs)
          : [wanted.timeMs];
      const frames: Frames['frames'] = [];
      for (const timeMs of times)
        frames.push({ timeMs, bytes: await call(base64, 'frame', timeMs, 'image/jpeg') });
      return { durationMs, frames };
    },
    still(timeMs, later) {
      if (later > 0)
        throw new Lacking('has frames that the browser cannot count, so give start in place of frame');
      return call(base64, 'frame', timeMs, 'image/png');
    },
    async pictures(cut) {
      const pictures = [];
      for (let frame = 0; frame < cut.frameCount; frame++)
        pictures.push(await call(base64, 'picture', inCss(cut), frame));
      return pictures;
    },
    encoderFor: (format) =>
      format === 'mp4' || format === 'webm'
        ? { keepsAlpha: false, encode: (...args) => encode(format, ...args) }
        : undefined,
  };
}

/** From coarse to fine, so that a video that is slow to decode is still covered from end to end. */
async function sample(
  sampleAt: (timeMs: number) => Promise<Uint8Array>,
  durationMs: number,
): Promise<KeyFrames> {
  const stepMs = Math.ceil(durationMs / MAX_SAMPLES / MIN_STEP_MS) * MIN_STEP_MS || MIN_STEP_MS;
  const last = Math.max(0, Math.ceil(durationMs / stepMs) - 1);
  const order = new Set([0, last]);
  for (let stride = MAX_SAMPLES / 2; stride >= 1; stride /= 2) {
    for (let step = stride; step < last; step += stride) order.add(step);
  }
  const samples: [timeMs: number, rgba: Uint8Array][] = [];
  const deadline = performance.now() + SAMPLING_MS;
  for (const step of order) {
    samples.push([step * stepMs, await sampleAt(step * stepMs)]);
    if (performance.now() > deadline) break;
  }
  const keyFrames = new KeyFrames();
  for (const [timeMs, rgba] of samples.sort(([a], [b]) => a - b)) keyFrames.add(timeMs, rgba);
  return keyFrames;
}
