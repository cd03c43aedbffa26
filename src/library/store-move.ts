import { readdir, realpath } from 'node:fs/promises';
import { isAbsolute, join, relative, sep } from 'node:path';
import { makePrivateDirectory, writeAtomically } from '../disk/durable';
import { DISK_PROBLEMS, diskProblemOf, errorCode, unlessMissing } from '../disk/errors';
import { EaselError } from '../text/errors';
import { Store } from './store';
import { IDENTITY_FILE, readIdentity } from './store-identity';
import { type OrphanedStore, storesDirectory } from './store-location';
import { absorbStore, mergeStore, withBothLocks } from './store-merge';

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
      await withBothLocks(source, target, () => mergeStore(source, target, { copied }));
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
    // Made afresh, it would no longer recognise a folder that has been renamed meanwhile.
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
  const leadsOut = (path: string) => path.split(sep)[0] === '..' || isAbsolute(path);
  if (!leadsOut(relative(a, b)) || !leadsOut(relative(b, a)))
    throw new EaselError('The new location must be apart from the stores as they are now.');
}

function explainFailure(what: string, error: unknown): never {
  if (errorCode(error) === undefined) throw error;
  throw new EaselError(`${what}: ${DISK_PROBLEMS[diskProblemOf(error)]}. Nothing was lost.`, {
    cause: error,
  });
}
