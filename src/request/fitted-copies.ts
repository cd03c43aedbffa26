import { LRUCache } from 'lru-cache';
import { sha256 } from '../base/hash';
import { IdleTimer } from '../base/idle';
import { clip } from '../base/text';
import { base64Length } from '../base/units';
import { elideBase64 } from '../imaging/base64';
import { leadingText } from '../imaging/bytes';
import { kindOf, SVG } from '../imaging/media-types';
import { sniff } from '../imaging/sniff';
import { decodeSvg } from '../imaging/svg/document';
import type { Imaging } from '../imaging/image-worker';
import { type FitOptions, type FittedCopy, ImageError } from '../imaging/types';
import { unchangedScreenshot } from '../imaging/unchanged';
import type { Originals } from '../library/originals';
import type { MediaRecord, Original } from '../log/media';
import { DEFAULT_FRAMES, isRecording, type RecordingFile, type Recordings } from '../recordings/recordings';
import { fitFrames } from './frame-sheets';

/** What can go to a model for one original. An SVG goes as its source, and as pixels where it can. */
export type Copy =
  | (FittedCopy & { type: 'pixels'; bytes: number; digest: string; text?: string })
  | { type: 'text'; text: string; bytes: number; note?: string }
  | { type: 'missing' }
  | { type: 'unusable'; detail: string };

export interface CopyOptions extends FitOptions {
  /** For an SVG: how much of its source may go. With no `maxTiles`, that is all that does. */
  maxSourceBytes?: number;
  /** For a recording. */
  frames?: number;
}

const MAX_SVG_BYTES = 60_000;
const CACHE_BYTES = 16_000_000;
/** Long enough to read an answer and reply. After that, the next request has to fit all its pictures again. */
const CACHE_IDLE_MS = 300_000;
/** An SVG that could not be drawn is tried again after this long, since the browser or a font may have been installed. */
const NOT_DRAWN_MS = 60_000;

/** Fits originals for a model, remembering the latest, which the next request is likely to carry again. */
export class FittedCopies {
  private readonly cache = new LRUCache<string, Copy>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (copy) => 100 + ('bytes' in copy ? copy.bytes : 0),
  });
  private readonly idle = new IdleTimer(() => this.cache.clear(), CACHE_IDLE_MS);

  constructor(
    private readonly imaging: Imaging,
    private readonly recordings: Recordings,
  ) {}

  /** Never rejects: no picture may fail a request. */
  async copyOf(originals: Originals, media: Original, options: CopyOptions): Promise<Copy> {
    if (!(await originals.has(media).catch(() => false))) return { type: 'missing' };
    const key = `${media.hash} ${JSON.stringify(options)}`;
    this.idle.restart();
    const known = this.cache.get(key);
    if (known) return known;
    const isVideo = kindOf(media.mimeType) === 'video';
    const bytes = isVideo ? undefined : await originals.read(media).catch(() => undefined);
    if (!bytes && !isVideo) return { type: 'missing' };
    try {
      const copy = await (bytes
        ? this.make({ hash: media.hash, mimeType: media.mimeType, bytes }, options)
        : this.framesOf({ ...media, path: originals.pathOf(media) }, options));
      this.cache.set(key, copy, { ttl: 'note' in copy ? NOT_DRAWN_MS : 0 });
      return copy;
    } catch (error) {
      return { type: 'unusable', detail: whyUnusable(error) };
    }
  }

  /** For a picture that has aged, whose copies no request is about to carry. */
  forget({ hash }: MediaRecord): void {
    for (const key of [...this.cache.keys()]) if (key.startsWith(hash)) this.cache.delete(key);
  }

  clear(): void {
    this.cache.clear();
    this.recordings.clear();
  }

  private async make(file: RecordingFile & { bytes: Buffer }, options: CopyOptions): Promise<Copy> {
    if (file.mimeType === SVG) return this.fitSvg(file.bytes, options);
    const isPlain = file.mimeType === 'image/png' && !options.crop;
    const unchanged = isPlain && (await unchangedScreenshot(file.bytes, options));
    if (unchanged) return withCost(unchanged);
    // An edit starts from an animation's first frame.
    if (options.fullQuality || !isRecording(await sniff(file.bytes)))
      return withCost(await this.imaging.fit(file.bytes, options));
    return this.framesOf(file, options);
  }

  private async framesOf(file: RecordingFile, options: CopyOptions): Promise<Copy> {
    const frames = await this.recordings.frames(file, { count: options.frames ?? DEFAULT_FRAMES });
    return withCost(await fitFrames(this.imaging, frames, options));
  }

  /** One that cannot be drawn still has its source, and says why that is all. */
  private async fitSvg(svg: Buffer, options: CopyOptions): Promise<Copy> {
    const { maxTiles, maxTotalBytes, maxSourceBytes = MAX_SVG_BYTES } = options;
    const source = elideBase64(sourceOf(svg));
    const text = clip(source, Math.floor(Math.min(MAX_SVG_BYTES, maxSourceBytes, maxTotalBytes / 2)));
    const bytes = Buffer.byteLength(text);
    const rest = { ...options, maxTotalBytes: maxTotalBytes - bytes };
    if (maxTiles === 0) return { type: 'text', text, bytes };
    try {
      const drawn = withCost(await this.imaging.fit(svg, rest));
      return { ...drawn, text, bytes: drawn.bytes + bytes };
    } catch (error) {
      const note = `It is not shown as a picture, because it ${whyUnusable(error)}.`;
      return { type: 'text', text, bytes, note };
    }
  }
}

/** Text in a wrong encoding is still worth reading. */
function sourceOf(svg: Buffer): string {
  try {
    return decodeSvg(svg);
  } catch {
    return leadingText(svg, svg.length);
  }
}

const whyUnusable = (error: unknown) => (error instanceof ImageError ? error.message : 'could not be read');

function withCost(copy: FittedCopy): Copy & { type: 'pixels' } {
  const bytes = copy.tiles.reduce((sum, tile) => sum + base64Length(tile.bytes.length), 0);
  return { type: 'pixels', ...copy, bytes, digest: copy.tiles.map((tile) => sha256(tile.bytes)).join() };
}
