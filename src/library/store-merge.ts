import { readdir, readFile, rm, stat, utimes } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { TEMPORARY_NAME, writeAtomically } from '../disk/durable';
import { unlessMissing } from '../disk/errors';
import { sessionIdsIn } from '../session/listing';
import { Ownership } from '../session/ownership';
import { EaselError } from '../text/errors';
import type { Store } from './store';
import { IDENTITY_FILE } from './store-identity';

const isTransient = (name: string) => /\.(lock|owner)$/.test(name) || TEMPORARY_NAME.test(name);

interface MergeOptions {
  copied?: () => void;
  /** When an earlier merge began. What it verified is not copied again, since the user may have deleted it since. */
  mergedAt?: number;
}

/**
 * Copies into `target` all that `source` holds and it lacks, and reads each copy back. Nothing that `target`
 * holds is lost, so it can be run again after a failure. Hold the locks of both stores.
 */
export async function mergeStore(source: Store, target: Store, options: MergeOptions = {}): Promise<void> {
  await assertNobodyWrites(source);
  const files = await lastingFiles(source.directory);
  // Logs go last, so that a merge that is cut off leaves none that names a missing original.
  const isLog = (path: string) => join(source.directory, path) === source.logPath(basename(path, '.jsonl'));
  for (const path of [...files.filter((each) => !isLog(each)), ...files.filter(isLog)]) {
    const from = join(source.directory, path);
    const to = join(target.directory, path);
    const { atime, mtime, ctimeMs } = await stat(from);
    if (ctimeMs < (options.mergedAt ?? 0)) continue;
    const [theirs, ours] = await Promise.all([readFile(from), unlessMissing(readFile(to))]);
    const merged = mergedContent(path, theirs, ours, from === source.journal.path);
    if (merged !== ours) {
      if (isLog(path)) await assertNobodyWrites(target, [basename(path, '.jsonl')]);
      await writeAtomically(to, merged);
      // Sessions are listed, and trash is dated, by these times.
      await utimes(to, atime, mtime);
      if (!(await readFile(to)).equals(merged))
        throw new EaselError(`The copy of ${path} differs from its source. The old store is untouched.`);
    }
    options.copied?.();
  }
}

/** Merges, and then removes `source`, which by then holds nothing that `target` does not. */
export async function absorbStore(source: Store, target: Store, options?: MergeOptions): Promise<void> {
  await withBothLocks(source, target, async () => {
    await mergeStore(source, target, options);
    // Logs go first, for the same reason that they are copied last.
    await rm(source.sessionsDirectory, { recursive: true, force: true });
    await rm(source.directory, { recursive: true, force: true });
  });
}

/** Always in one order, so that two windows cannot wait for each other. */
export function withBothLocks(a: Store, b: Store, work: () => Promise<void>): Promise<void> {
  const [first, second] = a.directory < b.directory ? [a, b] : [b, a];
  return first.exclusively(() => second.exclusively(work));
}

async function assertNobodyWrites(store: Store, ids?: string[]): Promise<void> {
  for (const id of ids ?? (await sessionIdsIn(store.sessionsDirectory))) {
    if ((await new Ownership(store.logPath(id)).holder()) !== 'another') continue;
    const folder = store.folder === undefined ? 'no folder' : basename(store.folder);
    throw new EaselError(
      `Another window is using a session of "${folder}". Close that window, and try again.`,
    );
  }
}

async function lastingFiles(root: string, directory = ''): Promise<string[]> {
  const files: string[] = [];
  for (const entry of await readdir(join(root, directory), { withFileTypes: true })) {
    const path = join(directory, entry.name);
    // Each store has its own identity, and can make its cache again.
    if (path === 'cache' || path === IDENTITY_FILE || isTransient(entry.name)) continue;
    const isDirectory = entry.isSymbolicLink()
      ? (await stat(join(root, path))).isDirectory()
      : entry.isDirectory();
    files.push(...(isDirectory ? await lastingFiles(root, path) : [path]));
  }
  return files;
}

function mergedContent(path: string, theirs: Buffer, ours: Buffer | undefined, isJournal: boolean): Buffer {
  const startsWith = (whole: Buffer, start: Buffer) => whole.subarray(0, start.length).equals(start);
  if (!ours) return theirs;
  if (ours.equals(theirs)) return ours;
  // Of two copies of a file that only grows, the longer has everything.
  const grows = /\.(jsonl|torn)$/.test(path);
  if ((grows && startsWith(ours, theirs)) || (isJournal && ours.includes(theirs))) return ours;
  if (grows && startsWith(theirs, ours)) return theirs;
  if (isJournal) return Buffer.concat([theirs, Buffer.from('\n'), ours]);
  throw new EaselError(`Both stores have ${path}, with different contents. Move one of the two away first.`);
}
