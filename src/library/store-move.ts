import { appendFile, readdir, readFile, realpath, stat, utimes } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join } from 'node:path';
import {
  makePrivateDirectory,
  PRIVATE_FILE,
  removeTree,
  TEMPORARY_NAME,
  writeAtomically,
} from '../base/durable';
import { DISK_PROBLEMS, diskProblemOf, EaselError, errorCode, unlessMissing } from '../base/errors';
import { sha256 } from '../base/hash';
import type { HeldLock } from '../base/lock';
import { pathInside } from '../base/paths';
import { namesIn } from '../base/read';
import { walk } from '../base/walk';
import { sessionIdsIn } from '../log/listing';
import { Ownership } from '../log/ownership';
import { IDENTITY_FILE, readIdentity, Store } from './store';
import { type OrphanedStore, spendingDirectory, storesDirectory } from './store-location';

interface StorePair {
  source: Store;
  target: Store;
  isNew: boolean;
}

/** Copies and verifies every store under one root to another, and removes nothing. Resolves to when it began. */
export async function copyStores(from: string, to: string, copied?: () => void): Promise<number> {
  try {
    const mergedAt = Date.now();
    for (const { source, target } of await storePairs(from, to))
      await withBothLocks(source, target, async (locks) => {
        await target.outsideCopies.add({ kind: 'store', path: source.directory });
        await mergeStore(source, target, locks, { copied });
      });
    await copySpending(from, to);
    return mergedAt;
  } catch (error) {
    return explainFailure('The stores could not be copied', error);
  }
}

/** Removes the stores under `from`, after copying whatever was written to them since `mergedAt`. */
export async function removeOldStores(from: string, to: string, mergedAt: number): Promise<void> {
  try {
    for (const { source, target, isNew } of await storePairs(from, to))
      await absorbStore(source, target, isNew ? {} : { mergedAt });
    await copySpending(from, to);
    await removeTree(spendingDirectory(from));
  } catch (error) {
    explainFailure('The old stores could not all be removed', error);
  }
}

/** Brings the sessions and originals of a store that has lost its folder into that folder's present store. */
export async function reconnectStore(orphan: OrphanedStore, store: Store): Promise<void> {
  await absorbStore(new Store(orphan.directory, orphan.folder), store).catch((error: unknown) =>
    explainFailure('The store could not be reconnected', error),
  );
}

/** So that the daily limit holds across a move. Lines that both have count once, by their ids. */
async function copySpending(from: string, to: string): Promise<void> {
  for (const name of await namesIn(spendingDirectory(from))) {
    if (isTransient(name)) continue;
    const lines = await readFile(join(spendingDirectory(from), name));
    await makePrivateDirectory(spendingDirectory(to));
    await appendFile(join(spendingDirectory(to), name), lines, { mode: PRIVATE_FILE });
  }
}

async function storePairs(from: string, to: string): Promise<StorePair[]> {
  if (!isAbsolute(to)) throw new EaselError('The new location must be an absolute path.');
  const source = await unlessMissing(realpath(storesDirectory(from)));
  if (source === undefined) return [];
  assertApart(source, storesDirectory(to));
  await makePrivateDirectory(storesDirectory(to));
  const target = await realpath(storesDirectory(to));
  assertApart(source, target);

  const pairs: StorePair[] = [];
  for (const entry of await readdir(source, { withFileTypes: true })) {
    if (entry.isFile()) continue;
    const [old, copy] = [join(source, entry.name), join(target, entry.name)];
    const identity = await readIdentity(old);
    const isNew = !(await readIdentity(copy));
    // The identity is copied: a new one would not match a folder that has been renamed meanwhile.
    if (identity && isNew) await writeAtomically(join(copy, IDENTITY_FILE), JSON.stringify(identity));
    pairs.push({
      source: new Store(old, identity?.folder),
      target: new Store(copy, identity?.folder),
      isNew,
    });
  }
  return pairs;
}

function assertApart(a: string, b: string): void {
  if (pathInside(a, b) !== undefined || pathInside(b, a) !== undefined)
    throw new EaselError('The new location must be apart from the stores as they are now.');
}

function explainFailure(what: string, error: unknown): never {
  if (errorCode(error) === undefined) throw error;
  throw new EaselError(`${what}: ${DISK_PROBLEMS[diskProblemOf(error)]}. Nothing was lost.`, {
    cause: error,
  });
}

const isTransient = (name: string) => /\.(lock|owner)$/.test(name) || TEMPORARY_NAME.test(name);

interface MergeOptions {
  copied?: () => void;
  /** When an earlier merge began. What it verified is not copied again, since the user may have deleted it since. */
  mergedAt?: number;
}

/**
 * Copies into `target` all that `source` holds and it lacks, and reads each copy back. Nothing that `target`
 * holds is lost, so it can be run again after a failure.
 */
async function mergeStore(
  source: Store,
  target: Store,
  locks: HeldLock,
  options: MergeOptions = {},
): Promise<void> {
  await assertNobodyWrites(source);
  const files = await lastingFiles(source.directory);
  // Logs go last, so that a merge that is cut off leaves none that names a missing original.
  const isLog = (path: string) => join(source.directory, path) === source.logPath(basename(path, '.jsonl'));
  for (const path of [...files.filter((each) => !isLog(each)), ...files.filter(isLog)]) {
    const from = join(source.directory, path);
    const { atime, mtime, ctimeMs } = await stat(from);
    if (ctimeMs < (options.mergedAt ?? 0)) continue;
    const theirs = await readFile(from);
    let to = join(target.directory, path);
    let ours = await unlessMissing(readFile(to));
    // Under a name that no session has, the text of a second draft joins that of the next new session.
    if (dirname(from) === source.draftsDirectory && ours && !ours.equals(theirs))
      [to, ours] = [join(target.draftsDirectory, `${sha256(theirs)}.json`), undefined];
    // Each capture changes a profile, and the site knows only its latest tokens.
    if (dirname(from) === source.profiles.directory && ours) {
      if ((await stat(to)).mtime >= mtime) continue;
      ours = undefined;
    }
    const merged = mergedContent(path, theirs, ours, [source.journal.path, source.undos.path].includes(from));
    if (merged !== ours) {
      if (isLog(path)) await assertNobodyWrites(target, [basename(path, '.jsonl')]);
      locks.assertHeld();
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
async function absorbStore(source: Store, target: Store, options?: MergeOptions): Promise<void> {
  await withBothLocks(source, target, async (locks) => {
    await mergeStore(source, target, locks, options);
    // Logs go first, for the same reason that they are copied last.
    for (const directory of [source.sessionsDirectory, source.directory]) {
      locks.assertHeld();
      await removeTree(directory);
    }
  });
}

/** Always in one order, so that two windows cannot wait for each other. */
function withBothLocks(a: Store, b: Store, work: (locks: HeldLock) => Promise<void>): Promise<void> {
  const [first, second] = a.directory < b.directory ? [a, b] : [b, a];
  return first.exclusively((one) =>
    second.exclusively((other) =>
      work({ assertHeld: () => [one, other].forEach((lock) => lock.assertHeld()) }),
    ),
  );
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

async function lastingFiles(root: string): Promise<string[]> {
  // Each store has its own identity, and can make its cache again.
  const lasts = (path: string) => path !== 'cache' && path !== IDENTITY_FILE && !isTransient(basename(path));
  const files: string[][] = [];
  for await (const paths of walk(root, { enters: lasts, followLinks: true })) files.push(paths.filter(lasts));
  return files.flat();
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
