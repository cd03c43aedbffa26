import { lstatSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { isMissing } from '../disk/errors';
import { splitRelativePath } from './workspace-paths';

/** 'refused' is a link, a path behind one, or a place that cannot be looked at. Easel never touches those. */
export type Found = Stats | 'missing' | 'refused';

/**
 * Looks at files in a folder without following links. It remembers directories, so make one for each pass.
 * Synchronous, because thousands of these take ten times as long through the thread pool.
 */
export class PlainFiles {
  private readonly directories = new Map<string, Found>();

  constructor(private readonly folder: string | undefined) {}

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
      const stats = lstatSync(join(this.folder, path), { throwIfNoEntry: false });
      return stats?.isSymbolicLink() ? 'refused' : (stats ?? 'missing');
    } catch (error) {
      return isMissing(error) ? 'missing' : 'refused';
    }
  }
}

/** Outlasts a rename. With the birth time, because inodes are reused. */
export const inodeOf = (stats: Stats): string => `${stats.ino}-${Math.round(stats.birthtimeMs)}`;

/** Differs once a file has been written or replaced. */
export const stampOf = (stats: Stats): string => `${stats.ino}-${stats.size}-${stats.ctimeMs}`;
