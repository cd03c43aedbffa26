import { access, chmod, chown, constants, mkdir, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { claimName } from '../../../disk/claim-name';
import { replaceFile, syncDirectory, temporaryPath, writeSynced } from '../../../disk/durable';
import { DISK_PROBLEMS, diskProblemOf, errorCode } from '../../../disk/errors';
import type { WorkspacePath } from '../../../library/workspace-paths';
import { FileProblem } from './reading';

/** Before the umask. */
const ORDINARY_FILE = 0o666;

/** Makes a file under exactly this name, and fails if the name is taken. */
export function createFile(folder: string, file: WorkspacePath, bytes: Uint8Array): Promise<void> {
  return withTemporary(file, async (temporary) => {
    // Without this look, mkdir would bring back a project folder that was deleted or renamed.
    await stat(folder);
    await mkdir(dirname(file.absolute), { recursive: true }).catch((error: unknown) => {
      if (!['EEXIST', 'ENOTDIR'].includes(errorCode(error) ?? '')) throw error;
      throw new FileProblem(file.relative, 'could not be written: a part of its path is a file');
    });
    await writeSynced(temporary, bytes, 'wx', ORDINARY_FILE);
    if (!(await claimName(temporary, file.absolute))) {
      throw new FileProblem(file.relative, 'could not be written: the name is taken');
    }
    await syncDirectory(dirname(file.absolute));
  });
}

/** Readers see the old content or the new. The mode stays, and the owner where that is allowed. */
export function overwriteFile(file: WorkspacePath, bytes: Uint8Array): Promise<void> {
  return withTemporary(file, async (temporary) => {
    const { mode, uid, gid } = await stat(file.absolute);
    await writeSynced(temporary, bytes, 'wx');
    await chown(temporary, uid, gid).catch(() => undefined);
    await chmod(temporary, mode).catch(() => undefined);
    await replaceFile(temporary, file.absolute);
  });
}

/** A rename would replace a read-only file without complaint. */
export async function assertWritable(file: WorkspacePath): Promise<void> {
  await access(file.absolute, constants.W_OK).catch((error: unknown) => {
    throw new FileProblem(file.relative, 'is read-only', error);
  });
}

async function withTemporary(
  file: WorkspacePath,
  write: (temporary: string) => Promise<void>,
): Promise<void> {
  const temporary = temporaryPath(dirname(file.absolute));
  try {
    await write(temporary);
  } catch (error) {
    if (error instanceof FileProblem) throw error;
    const why = DISK_PROBLEMS[diskProblemOf(error)];
    throw new FileProblem(file.relative, `could not be written: ${why}`, error);
  } finally {
    await rm(temporary, { force: true }).catch(() => undefined);
  }
}
