import { readdir } from 'node:fs/promises';
import { extname, join, resolve } from 'node:path';
import picomatch from 'picomatch';
import { kindOf, mimeTypeOfExtension } from '../../imaging/media-types';
import { oneLine } from '../../text/clip';
import { EaselError } from '../../text/errors';

export const MAX_WATCHED_FILES = 1000;
const NEVER_ENTERED = new Set(['.git', 'node_modules']);

/** What a watch looks at. */
export interface WatchedFiles {
  label: string;
  /** Absolute paths. They need not exist. */
  list(): Promise<string[]>;
}

export function oneFile(path: string, label: string): WatchedFiles {
  return { label, list: () => Promise.resolve([path]) };
}

/** The pictures that `pattern` matches, from `folder`. A pattern with no wildcard names one file. */
export function filesMatching(folder: string, pattern: string): WatchedFiles {
  const label = oneLine(pattern, 200);
  const { base, glob, isGlob, negated } = picomatch.scan(pattern.replaceAll('\\', '/'));
  if (label === '' || negated || pattern.length > 1000 || pattern.includes('\0'))
    throw new EaselError(`"${label}" is not a file or a glob, such as plots/*.png.`);
  if (!isGlob) return oneFile(resolve(folder, base), label);

  const root = resolve(folder, base);
  const matches = picomatch(glob, { nocase: true });
  const depth = glob.includes('**') ? Infinity : glob.split('/').length;
  const list = async () => {
    const found: string[] = [];
    const directories: string[][] = [[]];
    for (const directory of directories) {
      // A build may remove a directory at any moment, and make it again.
      const entries = await readdir(join(root, ...directory), { withFileTypes: true }).catch(() => []);
      for (const entry of entries) {
        const names = [...directory, entry.name];
        if (entry.isDirectory() && names.length < depth && !NEVER_ENTERED.has(entry.name))
          directories.push(names);
        // Links are left out: they could lead to a picture that the user never meant to show.
        if (entry.isFile() && isPictureName(entry.name) && matches(names.join('/')))
          found.push(join(root, ...names));
      }
      if (found.length > MAX_WATCHED_FILES)
        throw new EaselError(`"${label}" matches more than ${MAX_WATCHED_FILES} pictures. Narrow it.`);
    }
    return found.sort();
  };
  return { label, list };
}

function isPictureName(name: string): boolean {
  return kindOf(mimeTypeOfExtension(extname(name)) ?? '') === 'image';
}
