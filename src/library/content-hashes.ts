import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { contentHash, hashOfFile } from '../base/hash';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import { kindOf, typeNamedBy } from '../imaging/media-types';
import { CLOCK_STEP_MS, filesInFolder, PlainFiles, stampOf } from './plain-files';
import type { Store } from './store';

/** Thousands of small files take several times as long through the thread pool. */
const MAX_SYNC_BYTES = 2_000_000;
const MAX_BUSY_MS = 10;

/** A file that is looked for. */
export interface Sought {
  /** Where it was. It is taken to have kept its extension. */
  path: string;
  hash: string;
  bytes?: number;
}

/** The `contentHash` of the folder's files. It follows no link, and reads a file again only when it has changed. */
export class ContentHashes {
  private readonly known = new LRUCache<string, string>({ max: 50_000 });
  private pausedAt = 0;

  constructor(private readonly store: Store) {}

  /** 'refused' is also a file that cannot be read. */
  async of(path: string): Promise<{ hash: string; bytes: number } | 'missing' | 'refused'> {
    await this.letOthersRun();
    const { folder } = this.store;
    const stats = new PlainFiles(folder, { anyCase: true }).at(path);
    if (typeof stats === 'string') return stats;
    // A recipe can start from a video of any size.
    const isVideo = stats.size > MAX_SYNC_BYTES && kindOf(typeNamedBy(path) ?? '') === 'video';
    if (stats.size > MAX_ITEM_BYTES && !isVideo) return 'refused';
    const key = `${stampOf(stats)} ${path}`;
    const isSettled = Date.now() - stats.ctimeMs > CLOCK_STEP_MS;
    try {
      const read = (file: string) => (stats.size > MAX_SYNC_BYTES ? readFile(file) : readFileSync(file));
      const file = join(folder ?? '', path);
      const hash = this.known.get(key) ?? (isVideo ? await hashOfFile(file) : contentHash(await read(file)));
      if (hash === undefined) return 'refused';
      if (isSettled) this.known.set(key, hash);
      return { hash, bytes: stats.size };
    } catch {
      return 'refused';
    }
  }

  async has(path: string, hash: string | undefined): Promise<boolean> {
    const found = await this.of(path);
    return typeof found !== 'string' && found.hash === hash;
  }

  /** By hash, the paths that have these files' content now, shallowest first. */
  async find(sought: Sought[]): Promise<Map<string, string[]>> {
    const found = new Map(sought.map(({ hash }): [string, string[]] => [hash, []]));
    const extensionOf = (path: string) => posix.extname(path).toLowerCase();
    const extensions = new Set(sought.map(({ path }) => extensionOf(path)));
    // The size of an SVG depends on its line ends.
    const sizes = new Set(
      sought.map(({ path, bytes }) => (extensionOf(path) === '.svg' ? undefined : bytes)),
    );
    const plain = new PlainFiles(this.store.folder, { anyCase: true });
    for await (const paths of sought.length > 0 ? filesInFolder(this.store) : []) {
      for (const path of paths.filter((each) => extensions.has(extensionOf(each)))) {
        const stats = plain.at(path);
        if (typeof stats === 'string' || !(sizes.has(stats.size) || sizes.has(undefined))) continue;
        const content = await this.of(path);
        if (typeof content !== 'string') found.get(content.hash)?.push(path);
      }
    }
    return found;
  }

  private async letOthersRun(): Promise<void> {
    if (performance.now() - this.pausedAt < MAX_BUSY_MS) return;
    await nextTurn();
    this.pausedAt = performance.now();
  }
}
