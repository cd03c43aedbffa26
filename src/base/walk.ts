import { readdir, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { isMissing } from './errors';

export interface WalkOptions {
  /** A directory below the root to begin in. */
  start?: string;
  /** Asked for each directory that the walk finds. */
  enters?: (directory: string) => boolean | Promise<boolean>;
  /** Passes over a directory that cannot be read. One that is gone is always passed over. */
  skipUnreadable?: boolean;
  /** Takes a link for what it leads to, and fails on a broken one. Otherwise links are left out. */
  followLinks?: boolean;
}

const READ_AHEAD = 16;

/** The regular files below `root`, a directory at a time, shallowest first. Paths are relative, with forward slashes. */
export async function* walk(root: string, options: WalkOptions = {}): AsyncGenerator<string[]> {
  const { start = '', enters = () => true, skipUnreadable = false, followLinks = false } = options;
  const read = (directory: string) =>
    readdir(join(root, directory), { withFileTypes: true }).catch((error: unknown) => {
      if (skipUnreadable || isMissing(error)) return [];
      throw error;
    });
  const queue = [start];
  const ahead: ReturnType<typeof read>[] = [];
  for (const [index, directory] of queue.entries()) {
    for (const next of queue.slice(index + ahead.length, index + READ_AHEAD)) {
      const reading = read(next);
      // The walk may end before it gets to a read that fails.
      reading.catch(() => undefined);
      ahead.push(reading);
    }
    const entries = (await ahead.shift()) ?? [];
    const files: string[] = [];
    for (const entry of entries) {
      const path = posix.join(directory, entry.name);
      const kind = followLinks && entry.isSymbolicLink() ? await stat(join(root, path)) : entry;
      if (kind.isFile()) files.push(path);
      else if (kind.isDirectory() && (await enters(path))) queue.push(path);
    }
    yield files;
  }
}

/** Whether a path leads into git's own files or installed packages, where no picture of the user's is looked for. */
export function isInGitOrPackages(path: string): boolean {
  return /(^|\/)(\.git|node_modules)(\/|$)/.test(path);
}
