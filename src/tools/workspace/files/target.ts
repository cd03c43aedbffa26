import { DISK_PROBLEMS, diskProblemOf } from '../../../disk/errors';
import { sha256 } from '../../../disk/hash';
import type { WorkspacePath } from '../../../library/workspace-paths';
import type { FileChange } from '../../../session/entries';
import type { ToolContext } from '../../tool';
import { assertNotStopped, assertTrusted, folderOf } from '../access';
import { FileProblem, locate, readIfExists } from './reading';
import { assertWritable, createFile, overwriteFile } from './writing';

/** A file that a tool means to write, as it was when the tool looked. */
export interface Target extends WorkspacePath {
  /** Undefined when there is no such file yet. */
  content: Buffer | undefined;
  maxBytes: number;
}

export const UNSAVED_CHANGES = 'has unsaved changes in an editor';

export async function openTarget(context: ToolContext, path: string, maxBytes: number): Promise<Target> {
  assertTrusted(context);
  if (/[\\/]$/.test(path)) throw new FileProblem(path, 'names a directory, not a file');
  const file = await locate(folderOf(context), path);
  if (context.hasUnsavedChanges(file.absolute)) {
    throw new FileProblem(file.relative, `${UNSAVED_CHANGES}. Ask the user to save or revert it`);
  }
  const content = await readIfExists(file, maxBytes);
  if (content) await assertWritable(file);
  return { ...file, content, maxBytes };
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
  await (content ? overwriteFile(target, bytes) : createFile(folderOf(context), target, bytes));
  return { path, ...(before && { before }), after: sha256(bytes) };
}

async function keepForUndo({ store }: ToolContext, path: string, content: Buffer): Promise<string> {
  try {
    return await store.exclusively(() => store.payloads.put(content));
  } catch (error) {
    const why = DISK_PROBLEMS[diskProblemOf(error)];
    throw new FileProblem(path, `was left alone, because Easel's store could not keep a copy: ${why}`, error);
  }
}
