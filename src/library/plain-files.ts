import { lstatSync, type Stats } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import { isMissing } from '../base/errors';
import { hashOfFile } from '../base/hash';
import { nameOnDisk } from '../base/paths';
import { isInGitOrPackages, walk, type WalkOptions } from '../base/walk';
import type { Store } from './store';
import { splitRelativePath } from './workspace-paths';

/** 'refused' is a link, a path behind one, or a place that cannot be looked at. Easel never touches those. */
export type Found = Stats | 'missing' | 'refused';

/**
 * Looks at files in a folder without following links. It remembers directories, so make one for each pass.
 * Synchronous, because thousands of these take ten times as long through the thread pool.
 */
export class PlainFiles {
  private readonly directories = new Map<string, Found>();

  /** Without `anyCase`, a file is missing once a rename has changed its letter case, on every system alike. */
  constructor(
    private readonly folder: string | undefined,
    private readonly options: { anyCase?: boolean } = {},
  ) {}

  at(path: string): Found {
    const found = this.lookAt(path);
    return typeof found === 'string' || found.isFile() ? found : 'missing';
  }

  private lookAt(path: string): Found {
    if (this.folder === undefined) return 'refused';
    try {
      if (splitRelativePath(path).join('/') !== path) return 'refused';
      const parent = path.slice(0, Math.max(0, path.lastIndexOf('/')));
      if (parent !== '') {
        const above = this.directories.get(parent) ?? this.lookAt(parent);
        this.directories.set(parent, above);
        if (typeof above === 'string') return above;
      }
      const absolute = join(this.folder, path);
      const stats = lstatSync(absolute, { throwIfNoEntry: false });
      if (!stats) return 'missing';
      if (stats.isSymbolicLink()) return 'refused';
      const isAsNamed =
        this.options.anyCase || nameOnDisk(absolute).normalize() === basename(path).normalize();
      return isAsNamed ? stats : 'missing';
    } catch (error) {
      return isMissing(error) ? 'missing' : 'refused';
    }
  }
}

/** Identifies a file across renames. It includes the birth time, because inodes are reused. */
export const inodeOf = (stats: Stats): string => `${stats.ino}-${Math.round(stats.birthtimeMs)}`;

/** Differs once a file has been written or replaced. */
export const stampOf = (stats: Stats): string => `${stats.ino}-${stats.size}-${stats.ctimeMs}`;

/** File times move in steps, so a file that changed this recently could change again and look the same. */
export const CLOCK_STEP_MS = 20;

/** Reads a file again only when it has changed. */
export class FileHashes {
  private readonly known = new LRUCache<string, string>({ max: 10_000 });

  async of(path: string, stats: Stats): Promise<string | undefined> {
    const key = `${stampOf(stats)} ${path}`;
    const isSettled = Date.now() - stats.ctimeMs > CLOCK_STEP_MS;
    const hash = this.known.get(key) ?? (await hashOfFile(path));
    if (isSettled) this.known.set(key, hash);
    return hash;
  }
}

/**
 * The regular files below `start` in a store's folder, shallowest first. Unless `isWanted` rules a directory out, it
 * looks at what git ignores, since a picture can be moved to, or named in, such a place. It follows no links.
 */
export async function* filesInFolder(
  { folder, directory }: Store,
  start = '',
  isWanted: WalkOptions['enters'] = () => true,
): AsyncGenerator<string[]> {
  if (folder === undefined) return;
  const enters = (path: string) =>
    !isInGitOrPackages(path) && join(folder, path) !== dirname(directory) && isWanted(path);
  if (await enters(start)) yield* walk(folder, { start, enters, skipUnreadable: true });
}
