import { constants } from 'node:fs';
import { chmod, copyFile, mkdir, rm, stat, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { claimName } from '../disk/claim-name';
import { syncDirectory, syncPath, temporaryPath } from '../disk/durable';
import type { Destination } from './destination';
import { candidateNames } from './naming';

/**
 * Copies an original into the workspace under the first free name, whole or not at all. Resolves to its
 * relative path, or to undefined when every name is taken.
 */
export async function createWorkspaceFile(
  folder: string,
  destination: Destination,
  original: string,
): Promise<string | undefined> {
  // Without this look, mkdir would bring back a project folder that was deleted or renamed.
  await stat(folder);
  const directory = join(folder, destination.directory);
  await mkdir(directory, { recursive: true });
  const temporary = temporaryPath(directory);
  try {
    await copyAsOrdinaryFile(original, temporary);
    for (const name of candidateNames(destination)) {
      if (await claimName(temporary, join(directory, name))) {
        await syncDirectory(directory);
        return posix.join(destination.directory, name);
      }
    }
    return undefined;
  } finally {
    await rm(temporary, { force: true });
  }
}

/** A reflink where there are any. The copy gets the permissions of a new file, not the store's private ones. */
async function copyAsOrdinaryFile(source: string, target: string): Promise<void> {
  await writeFile(target, '', { flag: 'wx' });
  const { mode } = await stat(target);
  await copyFile(source, target, constants.COPYFILE_FICLONE);
  await chmod(target, mode).catch(() => undefined);
  await syncPath(target, 'r+');
}
