import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { removeFile, writeAtomically } from '../base/durable';
import type { Diagnostics } from '../base/errors';
import { Serial } from '../base/waiting';
import { isDecodable, isShownByBrowsers, kindOf, SVG } from '../imaging/media-types';
import type { Imaging } from '../imaging/image-worker';
import type { Frames, FramesWanted, Size } from '../imaging/types';
import type { MediaRecord } from '../log/media';
import type { Store } from './store';

/** The longest side at most, in pixels: twice what a gallery tile and a transcript card show. */
const EDGES = { tile: 384, card: 1040 };
/** A page loads an original of this size as quickly as a thumbnail. */
const LIGHT_BYTES = 300_000;
/** A page loads an original of this size before a thumbnail could be made, even from a remote host. */
export const QUICK_TO_LOAD_BYTES = 3_000_000;

type ThumbnailKind = keyof typeof EDGES;
type Pictured = Pick<MediaRecord, 'hash' | 'mimeType' | 'size' | 'width' | 'height' | 'durationMs'>;

/** What takes a frame from a video. */
interface Posters {
  frames(file: { path: string; hash: string; mimeType: string }, wanted: FramesWanted): Promise<Frames>;
}

interface Waiting {
  make: () => Promise<string | undefined>;
  resolve: (path: string | undefined) => void;
}

/**
 * Small copies of pictures, and posters of videos, for pages to show, cached in each store. The image worker gets one at a time, so a
 * request's fitting never waits behind more than one.
 */
export class Thumbnails {
  /** The newest request last. */
  private readonly waiting: Waiting[] = [];
  private readonly making = new Serial();

  constructor(
    private readonly imaging: Imaging,
    private readonly posters: Posters,
    private readonly diagnostics: Diagnostics,
  ) {}

  /** Where the file to show is or will be: the original itself when that is small, or cannot be scaled. */
  pathOf(store: Store, media: Pictured, kind: ThumbnailKind): string {
    return sizeOf(media, kind) ? thumbnailPath(store, media.hash, kind) : store.originals.pathOf(media);
  }

  /**
   * The path of a file to show, made now unless it is cached. The newest request goes first. Never rejects:
   * undefined when the original is missing, or `signal` aborted before its turn came.
   */
  async get(
    store: Store,
    media: Pictured,
    kind: ThumbnailKind,
    signal?: AbortSignal,
  ): Promise<string | undefined> {
    const path = this.pathOf(store, media, kind);
    if (existsSync(path)) return path;
    const size = sizeOf(media, kind);
    if (!size) return undefined;
    return this.enqueue(async () => (signal?.aborted ? undefined : this.make(store, media, size, path)));
  }

  /** Starts on a card's thumbnail while its original is still being saved. */
  prepare(store: Store, media: Pictured, bytes: Uint8Array): void {
    const size = sizeOf(media, 'card');
    const path = this.pathOf(store, media, 'card');
    if (size && !isVideo(media)) void this.enqueue(() => this.make(store, media, size, path, bytes));
  }

  dispose(): void {
    for (const { resolve } of this.waiting.splice(0)) resolve(undefined);
  }

  /** Its first frame, so that nothing jumps when it starts to play. */
  private async posterOf({ originals }: Store, media: Pictured): Promise<Uint8Array | undefined> {
    if (!(await originals.has(media))) return undefined;
    const { hash, mimeType } = media;
    const { frames } = await this.posters.frames(
      { path: originals.pathOf(media), hash, mimeType },
      { timeMs: 0 },
    );
    return frames[0]?.bytes;
  }

  private enqueue(make: Waiting['make']): Promise<string | undefined> {
    return new Promise((resolve) => {
      this.waiting.push({ make, resolve });
      void this.making.run(async () => {
        const newest = this.waiting.pop();
        newest?.resolve(await newest.make());
      });
    });
  }

  private async make(
    store: Store,
    media: Pictured,
    size: Partial<Size>,
    path: string,
    arriving?: Uint8Array,
  ): Promise<string | undefined> {
    const { originals } = store;
    try {
      if (existsSync(path)) return path;
      const original =
        arriving ?? (await (isVideo(media) ? this.posterOf(store, media) : originals.read(media)));
      if (!original) return undefined;
      const { bytes } = await this.imaging.convert(original, { size, format: 'webp', quick: true });
      await writeAtomically(path, bytes);
      if (await originals.has(media)) return path;
      // It was erased meanwhile, and no copy may outlive that.
      await removeFile(path);
      return undefined;
    } catch (error) {
      this.diagnostics(`Could not make a thumbnail of ${media.hash}`, error);
      // Falls back to the original: the browser may decode what the engine cannot, and needs no disk space for it.
      return originals.pathOf(media);
    }
  }
}

/** The smallest thumbnail of an original that has been made already. */
export function cachedThumbnail(store: Store, hash: string): string | undefined {
  return [thumbnailPath(store, hash, 'tile'), thumbnailPath(store, hash, 'card')].find(existsSync);
}

/** Erase finds every thumbnail of an original by the start of this name. */
function thumbnailPath(store: Store, hash: string, kind: ThumbnailKind): string {
  return join(store.previewDirectory, `${hash}-${EDGES[kind]}.webp`);
}

/** False for an original that is light enough to show, or that cannot be scaled. */
export function needsThumbnail(media: Pictured, kind: ThumbnailKind): boolean {
  return sizeOf(media, kind) !== undefined;
}

const isVideo = ({ mimeType }: Pick<Pictured, 'mimeType'>) => kindOf(mimeType) === 'video';

function sizeOf(
  { mimeType, size, width, height, durationMs }: Pictured,
  kind: ThumbnailKind,
): Partial<Size> | undefined {
  // An older record of a video has no size, and neither has that of an AVI.
  if (isVideo({ mimeType }) && !(width && height)) return { width: EDGES[kind] };
  if (!(isDecodable(mimeType) || isVideo({ mimeType })) || mimeType === SVG || !width || !height)
    return undefined;
  const excess = Math.max(1, Math.max(width, height) / EDGES[kind]);
  // Browsers ignore a WebP's EXIF orientation, and the record does not tell whether it has one.
  const isShownRight = isShownByBrowsers(mimeType) && (mimeType !== 'image/webp' || durationMs !== undefined);
  if (excess === 1 && size <= LIGHT_BYTES && isShownRight) return undefined;
  // Dividing by a whole number is the quickest, so it is worth being a little smaller for.
  const divisor = Math.ceil(excess) <= excess * 1.25 ? Math.ceil(excess) : excess;
  const scaled = (side: number) => Math.max(1, Math.floor(side / divisor));
  return { width: scaled(width), height: scaled(height) };
}
