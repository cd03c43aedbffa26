import { access, constants, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { claimName, replaceContent, syncDirectory, writeSynced } from '../../base/durable';
import { DISK_PROBLEMS, diskProblemOf, errorCode, FileProblem } from '../../base/errors';
import { sha256 } from '../../base/hash';
import { assertNotStopped } from '../../base/waiting';
import { notKept } from '../../library/intake';
import type { Store } from '../../library/store';
import { makeDirectoriesFor } from '../../library/workspace-file';
import type { WorkspacePath } from '../../library/workspace-paths';
import type { FileChange } from '../../log/entries';
import { assertTrusted, folderOf, type Risk, type ToolContext } from '../tool';
import { locateGiven, readIfExists, statIfExists } from './reading';
import { riskOfWriting } from './sensitive';

/** A file that a tool means to write, as it was when the tool looked. */
export interface Target extends WorkspacePath {
  /** Undefined when there is no such file yet. */
  content: Buffer | undefined;
  maxBytes: number;
  /** Why a write to it asks every time, if it does. */
  risk: Risk | undefined;
}

export const UNSAVED_CHANGES = 'has unsaved changes in an editor';

const IN_A_FILE = 'could not be written: a part of its path is a file';

/** Without `anyCase`, a name in other letter case is a new file wherever the disk takes it for one. */
export async function openTarget(
  context: ToolContext,
  path: string,
  maxBytes: number,
  { anyCase = false } = {},
): Promise<Target> {
  assertTrusted(context);
  if (/[\\/]$/.test(path)) throw new FileProblem(path, 'names a directory, not a file');
  const { named, ...file } = await locateGiven(folderOf(context), path, { anyCase });
  if (context.hasUnsavedChanges(file.absolute)) {
    const advice = context.byHand ? 'Save or revert it' : 'Ask the user to save or revert it';
    throw new FileProblem(file.relative, `${UNSAVED_CHANGES}. ${advice}`);
  }
  const content = await readIfExists(file, maxBytes);
  await (content ? assertWritable(file) : assertInDirectory(file));
  const mode = (await statIfExists(file))?.mode ?? 0;
  return {
    ...file,
    content,
    maxBytes,
    risk: riskOfWriting([named, file.absolute], content && { content, mode }),
  };
}

/** Writes the file if it is still as it was when opened, since an approval can take any time. */
export async function writeTarget(
  context: ToolContext,
  target: Target,
  bytes: Uint8Array,
): Promise<FileChange> {
  const { relative: path, content } = target;
  const before = content && (await keepForUndo(context, path, content));

  const now = await openTarget(context, path, target.maxBytes);
  if (now.absolute !== target.absolute || (now.content && sha256(now.content)) !== before) {
    throw new FileProblem(path, 'changed in the meantime, so nothing was written. Look at it again');
  }
  assertNotStopped(context.signal);
  const after = sha256(bytes);
  if (!content) return { path, after, created: await createFile(context.store, target, bytes) };
  await overwriteFile(context.store, target, bytes);
  return { path, before, after };
}

async function keepForUndo({ store }: ToolContext, path: string, content: Buffer): Promise<string> {
  try {
    return await store.exclusively(() => store.payloads.put(content));
  } catch (error) {
    throw notKept(path, diskProblemOf(error), error);
  }
}

/** Before the umask. */
const ORDINARY_FILE = 0o666;

/** Makes a file under exactly this name, and fails if the name is taken. Resolves to the directories that it made. */
async function createFile(store: Store, file: WorkspacePath, bytes: Uint8Array): Promise<string[]> {
  let directories: string[] = [];
  await withTemporary(store, file, async (temporary) => {
    // Without this look, mkdir would bring back a project folder that was deleted or renamed.
    await stat(folderOf({ store }));
    directories = await makeDirectoriesFor(file).catch((error: unknown) => {
      if (!['EEXIST', 'ENOTDIR'].includes(errorCode(error) ?? '')) throw error;
      throw new FileProblem(file.relative, IN_A_FILE);
    });
    await writeSynced(temporary, bytes, 'wx', ORDINARY_FILE);
    if (!(await claimName(temporary, file.absolute))) {
      throw new FileProblem(file.relative, 'could not be written: the name is taken');
    }
    await syncDirectory(dirname(file.absolute));
  });
  return directories;
}

export function overwriteFile(store: Store, file: WorkspacePath, bytes: Uint8Array): Promise<void> {
  return withTemporary(store, file, (temporary) => replaceContent(file.absolute, bytes, temporary));
}

async function assertInDirectory({ absolute, relative }: WorkspacePath): Promise<void> {
  if ((await stat(absolute).catch(errorCode)) === 'ENOTDIR') throw new FileProblem(relative, IN_A_FILE);
}

/** A rename would replace a read-only file without an error. */
export async function assertWritable(file: WorkspacePath): Promise<void> {
  await access(file.absolute, constants.W_OK).catch((error: unknown) => {
    throw new FileProblem(file.relative, 'is read-only', error);
  });
}

async function withTemporary(
  store: Store,
  file: WorkspacePath,
  write: (temporary: string) => Promise<void>,
): Promise<void> {
  try {
    await store.temporaryFiles.in(dirname(file.absolute), write);
  } catch (error) {
    if (error instanceof FileProblem) throw error;
    const why = DISK_PROBLEMS[diskProblemOf(error)];
    throw new FileProblem(file.relative, `could not be written: ${why}`, error);
  }
}
