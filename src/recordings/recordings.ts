import { LRUCache } from 'lru-cache';
import { IdleTimer } from '../base/idle';
import { findProgram } from '../base/programs';
import type { Browser } from '../browser/browser';
import { kindOf } from '../imaging/media-types';
import type { Converted, Imaging } from '../imaging/image-worker';
import { type Frames, type FramesWanted, ImageError, type MediaInfo } from '../imaging/types';
import { convertVideo, type VideoJob } from './convert';
import { Ffmpeg } from './ffmpeg/ffmpeg';
import { openInBrowser } from './in-browser';
import { Lacking, type Limits, type Video, type VideoFile } from './video';

export const DEFAULT_FRAMES = 6;
export const MAX_FRAMES = 24;

/** A video, or an animated GIF, WebP or PNG. */
export function isRecording({ mimeType, durationMs }: MediaInfo): boolean {
  return kindOf(mimeType) === 'video' || (kindOf(mimeType) === 'image' && durationMs !== undefined);
}

/** An animation comes as bytes. */
export type RecordingFile = VideoFile & { hash: string };

const CACHE_BYTES = 24_000_000;
const FRAMES_MS = 90_000;
/** The user can stop a conversion, so this is only for one that hangs unattended. */
const CONVERSION_MS = 1_800_000;

/** Reads recordings: an animation in the image engine, and a video by ffmpeg or else the browser. */
export class Recordings {
  /** A tool reads frames to learn whether it can, and the next request wants the same ones. */
  private readonly cache = new LRUCache<string, Frames>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ frames }) => frames.reduce((sum, { bytes }) => sum + bytes.length, 1),
  });
  private readonly idle = new IdleTimer(() => this.clear());
  private ffmpeg: Ffmpeg | undefined;

  constructor(
    private readonly imaging: Imaging,
    private readonly browser: Browser,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** Rejects with an `ImageError` that says why not. */
  async frames(file: RecordingFile, wanted: FramesWanted, signal?: AbortSignal): Promise<Frames> {
    const key = `${file.hash} ${JSON.stringify(wanted)}`;
    const frames = this.cache.get(key) ?? (await this.decode(file, wanted, signal));
    this.cache.set(key, frames);
    this.idle.restart();
    return frames;
  }

  /** Also makes a video of an animated GIF or PNG. Rejects with an `ImageError` that says why not. */
  convert(file: VideoFile, job: Omit<VideoJob, 'imaging'>): Promise<Converted> {
    const limits = { limitMs: CONVERSION_MS, signal: job.signal };
    return this.open(file, limits, (video) => convertVideo(video, { ...job, imaging: this.imaging }));
  }

  clear(): void {
    this.cache.clear();
  }

  private decode(file: RecordingFile, wanted: FramesWanted, signal?: AbortSignal): Promise<Frames> {
    return kindOf(file.mimeType) === 'image' && 'bytes' in file
      ? this.imaging.animationFrames(file.bytes, wanted, signal)
      : this.open(file, { limitMs: FRAMES_MS, signal }, (video) => video.frames(wanted));
  }

  /** ffmpeg is preferred: it reads every frame and codec, while a browser only samples a few formats. */
  private async open<T extends object>(
    file: VideoFile,
    limits: Limits,
    work: (video: Video) => Promise<T>,
  ): Promise<T> {
    const program = await findProgram(['ffmpeg'], this.env);
    let lack: Lacking | undefined;
    if (program) {
      if (this.ffmpeg?.program !== program) this.ffmpeg = new Ffmpeg(program);
      try {
        return await this.ffmpeg.open(file, limits, work);
      } catch (error) {
        if (!(error instanceof Lacking)) throw error;
        lack = error;
      }
    }
    if (kindOf(file.mimeType) === 'image')
      throw lack ?? new ImageError('needs ffmpeg to become a video, and none was found');
    await this.browser.program().catch((cause: unknown) => {
      throw lack ?? new ImageError('needs ffmpeg, Chrome, Edge or Chromium, and none was found', { cause });
    });
    return openInBrowser(this.browser, file, limits, work).catch((error: unknown) => {
      if (!(error instanceof Lacking)) throw error;
      throw lack ?? new ImageError(`${error.message}. Install ffmpeg`, { cause: error.cause });
    });
  }
}
