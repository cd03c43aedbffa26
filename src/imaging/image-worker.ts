import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { MessageChannel, type MessagePort } from 'node:worker_threads';
import { EaselError, FileProblem } from '../base/errors';
import type { Subscription } from '../base/events';
import { IdleTimer } from '../base/idle';
import { assertNotStopped, Serial, STOPPED, unlessAborted } from '../base/waiting';
import type { Converted } from './engine/convert';
import type { Conversion } from './engine/steps';
import type * as Matching from './engine/matching/jobs';
import type { Job, Operations, Reply } from './engine/operations';
import type { EncodedFilm, Film } from './film';
import { findDefect } from './inspect';
import type { Mockup } from './matching';
import { formatName, isDecodable, SVG } from './media-types';
import { orientationOf } from './metadata';
import { sniff } from './sniff';
import type { BrowserReply, BrowserRequest, SvgBrowser } from './svg/drawing';
import { Worker } from './thread';
import type { Comparison } from './comparison';
import {
  type Area,
  type AreaInput,
  type AreaOptions,
  type Color,
  type ComposedImage,
  type Composition,
  type EncodedImage,
  type FitOptions,
  type FittedCopy,
  type Frames,
  type FramesWanted,
  ImageError,
  type MediaInfo,
  type NamedBytes,
  type Output,
  type Pixels,
  type Region,
  type Size,
} from './types';
import { excessOver, unchangedCopy } from './unchanged';

export type { Conversion, Converted };
/** Pixel work. Every method rejects with an `ImageError` that names the cause, and drops its job on `signal`. */
export type Imaging = Omit<ImageWorker, 'dispose'>;

/** A picture above this leaves the thread with far more memory than the next job is likely to need. */
const LARGE_PIXELS = 10_000_000;
/** Long enough for the next job of a series, which runs faster in memory that has already grown. */
const LARGE_IDLE_MS = 500;
const TIMEOUT_MS = 60_000;
/** A larger image gets proportionally longer. */
const PIXELS_PER_TIMEOUT = 25_000_000;
/** A few lines of SVG can ask for hours of blurring, and no real drawing takes this long. */
const VECTOR_TIMEOUT_MS = 15_000;
/** A job that is no longer wanted may run on for this long, since a new thread would cost about as much. */
const GRACE_MS = 1000;

class NoEngine extends ImageError {}

type Input = { bytes: Uint8Array; label?: string };

interface Demand {
  inputs: Input[];
  output?: Output;
  /** How many pictures' work it is. */
  pictures?: number;
  signal?: AbortSignal;
}

interface Thread {
  worker: Worker;
  /** Resolves to why it did not start, if it did not. */
  failure: Promise<string | undefined>;
}

/**
 * Does pixel work on a thread, one job at a time. WebAssembly's memory never shrinks and is not to be trusted after
 * a trap, so threads are disposable: one starts when needed, and ends when idle, grown large or failed.
 */
export class ImageWorker {
  private thread: Thread | undefined;
  private readonly jobs = new Serial();
  private readonly idle: IdleTimer;
  private readonly pause = new IdleTimer(() => void this.replaceIfGrown(), LARGE_IDLE_MS);
  private hasGrown = false;
  private disposed = false;

  constructor(
    private readonly scriptPath: string,
    private readonly browser: SvgBrowser,
    private readonly timing: { idleMs?: number; timeoutMs?: number } = {},
  ) {
    this.idle = new IdleTimer(() => void this.endThread(), timing.idleMs);
  }

  /** Without an engine, a picture that the model takes as it is still goes. */
  fit(bytes: Uint8Array, options: FitOptions, signal?: AbortSignal): Promise<FittedCopy> {
    return this.call('fit', [{ bytes }, options], { inputs: [{ bytes }], signal }).catch(
      async (error: unknown) => {
        if (!(error instanceof NoEngine)) throw error;
        const { mimeType, width = 0, height = 0 } = await sniff(bytes);
        const isUpright = (orientationOf(bytes, mimeType) ?? 1) === 1;
        const copy = isUpright ? unchangedCopy({ bytes, mimeType, width, height }, options) : undefined;
        if (!copy || excessOver(options, [copy]) > 1) throw error;
        return { tiles: [copy], scale: 1 };
      },
    );
  }

  /** Returns the very same bytes when they already are what was asked for. */
  async convert(bytes: Uint8Array, conversion: Conversion, signal?: AbortSignal): Promise<Converted> {
    const demand = { inputs: [{ bytes }], output: conversion, signal };
    const converted = await this.call('convert', [{ bytes }, conversion], demand);
    return Buffer.compare(converted.bytes, bytes) === 0 ? { ...converted, bytes } : converted;
  }

  hasTransparency(bytes: Uint8Array, signal?: AbortSignal): Promise<boolean> {
    return this.call('hasTransparency', [{ bytes }], { inputs: [{ bytes }], signal });
  }

  surroundingsOf(bytes: Uint8Array, signal?: AbortSignal) {
    return this.call('surroundingsOf', [{ bytes }], { inputs: [{ bytes }], signal });
  }

  mainColors(bytes: Uint8Array, region: Region, signal?: AbortSignal) {
    return this.call('mainColors', [{ bytes }, region], { inputs: [{ bytes }], signal });
  }

  animationFrames(bytes: Uint8Array, wanted: FramesWanted, signal?: AbortSignal): Promise<Frames> {
    return this.call('animationFrames', [{ bytes }, wanted], { inputs: [{ bytes }], signal });
  }

  opaquePixels(bytes: Uint8Array, size: Size, signal?: AbortSignal): Promise<Pixels> {
    return this.call('opaquePixels', [{ bytes }, size], { inputs: [{ bytes }], signal });
  }

  zoomedFrames(picture: Pixels, zooms: number[], signal?: AbortSignal): Promise<Uint8Array[]> {
    return this.call('zoomedFrames', [picture, zooms], { inputs: [], signal });
  }

  compose(composition: Composition, signal?: AbortSignal): Promise<ComposedImage> {
    const layered = composition.layers.flatMap((layer) => ('image' in layer ? layer.image : []));
    const inputs = [...(composition.grid?.images ?? []), ...layered];
    return this.call('compose', [composition], { inputs, output: composition, signal });
  }

  encodeFilm(film: Film, signal?: AbortSignal): Promise<EncodedFilm> {
    const inputs = film.scenes.slice(0, 1).map(({ png }) => ({ bytes: png }));
    // Choosing a scene's colours takes several times as long as converting it.
    return this.call('encodeFilm', [film], {
      inputs,
      output: film,
      pictures: 5 * film.scenes.length,
      signal,
    });
  }

  areaInput(bytes: Uint8Array, area: Area, options: AreaOptions, signal?: AbortSignal): Promise<AreaInput> {
    const inputs = [{ bytes }, ...('mask' in area ? [area.mask] : [])];
    return this.call('areaInput', [{ bytes }, area, options], { inputs, signal });
  }

  /** A PNG of `source` whose area alone is taken from `reply`, a model's version of the part `shown`. */
  pasteBack(
    source: NamedBytes,
    reply: Uint8Array,
    place: { area: Area; shown: Region },
    signal?: AbortSignal,
  ): Promise<EncodedImage> {
    return this.call('pasteBack', [source, { bytes: reply }, place], {
      inputs: [source, { bytes: reply }],
      signal,
    });
  }

  /** `maxPixels` bounds the picture of the differences. */
  compare(a: NamedBytes, b: NamedBytes, maxPixels: number, signal?: AbortSignal): Promise<Comparison> {
    const named = ({ bytes, label }: NamedBytes) => ({ bytes, label });
    return this.call('compare', [named(a), named(b), maxPixels], { inputs: [a, b], signal });
  }

  /** At one pixel for each `scale` of its own. What is transparent in it shows `backdrop`, or else white. */
  readMockup({ bytes, label }: NamedBytes, scale: number, backdrop?: Color): Promise<Mockup> {
    return this.call('readMockup', [{ bytes, label }, scale, backdrop], { inputs: [{ bytes, label }] });
  }

  /** Runs one of the short jobs that matching a page is made of. They work on its renders, and on no user's file. */
  readonly matching = <Name extends keyof typeof Matching>(
    name: Name,
    ...args: Parameters<Operations[Name]>
  ) => this.call(name, args, { inputs: [] });

  /** Whether `copy` shows what `original` does, at most smaller, compressed, or put on black or white. */
  isCopy(copy: Uint8Array, original: Uint8Array, signal?: AbortSignal): Promise<boolean> {
    const [a, b] = [{ bytes: copy }, { bytes: original }];
    return this.call('isCopy', [a, b], { inputs: [a, b], signal });
  }

  /** Starting is the slow part. This starts the engine now, and has one ready until the result is disposed. */
  keepWarm(): Subscription {
    if (!this.disposed) this.start();
    return this.idle.hold();
  }

  /** Fails the running job and all that wait. */
  dispose(): void {
    this.disposed = true;
    void this.endThread();
    void this.browser.close();
  }

  private async call<Name extends keyof Operations>(
    operation: Name,
    args: Parameters<Operations[Name]>,
    { inputs, output, pictures = 1, signal }: Demand,
  ): Promise<Awaited<ReturnType<Operations[Name]>>> {
    const infos = await Promise.all(inputs.map(inspect));
    const pixels = Math.max(
      0,
      ...infos.map(({ width = 0, height = 0, mimeType }) => (mimeType === SVG ? 0 : width * height)),
    );
    const isOnlyVector = infos.length > 0 && infos.every(({ mimeType }) => mimeType === SVG);
    const { timeoutMs = isOnlyVector ? VECTOR_TIMEOUT_MS : TIMEOUT_MS } = this.timing;
    // AVIF is slow to write, and a limit on bytes has a file written nine times.
    const effort =
      (output?.format === 'avif' ? 3 : 1) * (output?.maxBytes || output?.quality === 'auto' ? 3 : 1);
    const allowedMs = Math.ceil(timeoutMs * effort * Math.max(1, (pictures * pixels) / PIXELS_PER_TIMEOUT));

    const reply = await this.enqueue(async () => {
      if (this.disposed) throw new ImageError('was not processed, because Easel is shutting down');
      if (signal?.aborted) throw new ImageError('was not processed, because it is no longer wanted');
      const answer = await this.ask({ operation, args }, allowedMs, signal);
      this.hasGrown ||= pixels > LARGE_PIXELS;
      if ('failure' in answer && !answer.isClean) await this.endThread();
      return answer;
    });
    if ('failure' in reply)
      throw new (reply.hasNoEngine ? NoEngine : ImageError)(reply.failure, {
        cause: reply.detail && new Error(reply.detail),
        subject: reply.subject,
      });
    return reply.result as Awaited<ReturnType<Operations[Name]>>;
  }

  private enqueue<T>(job: () => Promise<T>): Promise<T> {
    return this.idle.during(() => this.pause.during(() => this.jobs.run(job)));
  }

  private async ask(
    job: Omit<Job, 'browser'>,
    allowedMs: number,
    unwanted = new AbortController().signal,
  ): Promise<Reply & { hasNoEngine?: true }> {
    const { worker, failure } = this.start();
    const settled = new AbortController();
    const { signal } = settled;
    const { port1: requests, port2: browser } = new MessageChannel();
    worker.ref();
    try {
      const detail = await failure;
      if (detail !== undefined) {
        const why = 'could not be processed, because the image engine cannot start here';
        return { failure: why, detail, hasNoEngine: true };
      }
      worker.postMessage({ ...job, browser } satisfies Job, [browser]);
      return await Promise.race([
        once(worker, 'message', { signal }).then(([reply]) => reply as Reply),
        once(worker, 'exit', { signal }).then(([code]) => stopped(`Exit code ${String(code)}`)),
        this.serveBrowser(requests, allowedMs, signal),
        once(unwanted, 'abort', { signal }).then(() =>
          delay(GRACE_MS, stopped('No longer wanted'), { signal }),
        ),
      ]);
    } catch (error) {
      return stopped(error instanceof Error ? (error.stack ?? error.message) : String(error));
    } finally {
      settled.abort();
      requests.close();
      worker.unref();
    }
  }

  /** Answers a job's requests, until it has taken too long. The browser's time has limits of its own. */
  private async serveBrowser(port: MessagePort, allowedMs: number, signal: AbortSignal): Promise<Reply> {
    for (;;) {
      const asked = await unlessAborted(once(port, 'message', { signal }), AbortSignal.timeout(allowedMs));
      if (!asked) return { failure: 'took too long to process' };
      const [request] = asked as [BrowserRequest];
      const work =
        'view' in request
          ? this.browser.draw(request.svg, request.view, request.timesMs, signal)
          : this.browser.measure(request.svg, signal);
      const reply: BrowserReply = await work.then(
        (result) => ({ result }),
        (error: unknown) => ({ failure: error instanceof ImageError ? error.message : 'could not be drawn' }),
      );
      port.postMessage(reply);
    }
  }

  private start(): Thread {
    if (this.thread) return this.thread;
    const worker = new Worker(this.scriptPath);
    const failure = new Promise<string | undefined>((resolve) => {
      const end = (why: unknown) => {
        if (this.thread?.worker === worker) this.thread = undefined;
        resolve(String(why));
      };
      worker
        .once('message', () => resolve(undefined))
        .on('error', end)
        .on('exit', end);
    });
    worker.unref();
    return (this.thread = { worker, failure });
  }

  private async replaceIfGrown(): Promise<void> {
    if (!this.hasGrown) return;
    await this.endThread();
    if (this.idle.isHeld && !this.disposed) this.start();
  }

  private async endThread(): Promise<void> {
    const { thread } = this;
    this.thread = undefined;
    this.hasGrown = false;
    await thread?.worker.terminate();
  }
}

/** Refuses what can be told from the header, before any thread starts. */
async function inspect({ bytes, label: subject }: Input): Promise<MediaInfo> {
  const info = await sniff(bytes);
  const defect = findDefect(bytes, info);
  if (defect) throw new ImageError(defect, { subject });
  if (isDecodable(info.mimeType)) return info;
  throw new ImageError(`is in ${formatName(info.mimeType)} format, which Easel cannot convert`, { subject });
}

function stopped(detail: string): Reply {
  return { failure: 'could not be processed, because the image worker stopped', detail };
}

/** Pixel work whose failure names the picture. It gives way to `signal` at once. */
export async function pixelWork<T>(
  label: string,
  work: (signal: AbortSignal) => Promise<T>,
  signal = new AbortController().signal,
): Promise<T> {
  assertNotStopped(signal);
  try {
    const result = await unlessAborted(work(signal), signal);
    if (result === undefined) throw new EaselError(STOPPED);
    return result;
  } catch (error) {
    throw error instanceof ImageError ? new FileProblem(error.subject ?? label, error.message, error) : error;
  }
}
