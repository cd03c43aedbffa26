import { readdir } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import type { Store } from './store';

const SKIPPED = new Set(['.git', 'node_modules']);

/**
 * The regular files below `start` in a store's folder, shallowest first. Unlike the agent's tools it looks at
 * what git ignores, since a picture can be moved to, or named in, such a place. It follows no links.
 */
export async function* filesInFolder({ folder, directory }: Store, start = ''): AsyncGenerator<string[]> {
  if (folder === undefined) return;
  const queue = start.split('/').some((name) => SKIPPED.has(name)) ? [] : [start];
  for (const relative of queue) {
    const absolute = join(folder, relative);
    if (absolute === dirname(directory)) continue;
    const entries = await readdir(absolute, { withFileTypes: true }).catch(() => []);
    const files: string[] = [];
    for (const entry of entries) {
      if (entry.isFile()) files.push(posix.join(relative, entry.name));
      else if (entry.isDirectory() && !SKIPPED.has(entry.name)) queue.push(posix.join(relative, entry.name));
    }
    yield files;
  }
}
