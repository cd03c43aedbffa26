import { rmdir } from 'node:fs/promises';
import { explain } from '../base/errors';
import type { Library } from '../library/library';
import { RECIPES } from '../library/recipes';
import type { EditedFile } from '../library/undos';
import { resolveInFolder } from '../library/workspace-paths';
import type { FileChange } from '../log/entries';
import { undoChanges, type UndoResult } from '../tools/files/undo';
import type { SessionState } from './state';

/** Takes back those of a turn's edits that still stand. Resolves to what this call did. */
export async function undoTurn({ log, project }: SessionState, promptId: string): Promise<UndoResult> {
  const { store, library, services } = project;
  const turns = store.undos.editsIn(log.history);
  const files = turns.get(promptId) ?? [];
  const standing = changesOf(files.filter(({ isUndone }) => !isUndone));
  if (standing.length === 0) return { restored: [], kept: [] };

  // Noted first, so that the next window finishes an undo that a crash cuts off.
  await store.exclusively(() => store.undos.record(promptId, files, { isRunning: true }));
  await library.moves.follow();
  const result = await undoChanges(store, standing, (path) => services.hasUnsavedChanges(path));
  for (const file of files) {
    file.whyLeft = result.kept.find(({ path }) => path === file.path)?.why;
    file.isUndone = file.whyLeft === undefined;
  }
  await removeTraces(library, standing, [...turns.values()].flat()).catch((error: unknown) =>
    result.kept.push({
      path: RECIPES,
      why: `could not be changed (${explain(error, services.diagnostics)})`,
    }),
  );
  await store.exclusively(() => store.undos.record(promptId, files));
  await library.manifest.catchUp();
  library.changes.fire();
  return result;
}

/** The prompts of the turns whose undo began and never ended. */
export function unfinishedUndos({ log, project }: SessionState): string[] {
  const undos = project.services.isTrusted() ? [...project.store.undos.all().values()] : [];
  return undos.flatMap(({ promptId, isRunning }) => (isRunning && log.history.has(promptId) ? promptId : []));
}

const changesOf = (files: EditedFile[]) => files.flatMap(({ changes }) => changes);

/**
 * Takes back the recipes of the files that `attempted` wrote, and removes what was created to hold those files. It looks at all
 * of the session's undone edits, since one turn may have made a directory that a later one used too.
 */
async function removeTraces(library: Library, attempted: FileChange[], all: EditedFile[]): Promise<void> {
  const undone = changesOf(all.filter(({ isUndone }) => isUndone));
  const created = new Set(undone.flatMap((change) => change.created ?? []));
  try {
    await library.recipes.takeBack(attempted.filter((change) => undone.includes(change)));
    if (created.delete(RECIPES)) await library.recipes.removeIfEmpty();
  } finally {
    // In this order a directory comes after all that is in it.
    for (const path of [...created].sort().reverse()) await removeIfEmpty(library, path);
  }
}

/** A directory that holds anything, or that has become a link, stays. */
async function removeIfEmpty({ store }: Library, directory: string): Promise<void> {
  await resolveInFolder(store.folder ?? '', directory)
    .then(({ relative, absolute }) => (relative === directory ? rmdir(absolute) : undefined))
    .catch(() => undefined);
}
