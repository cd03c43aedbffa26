import { link, rename, rm, writeFile } from 'node:fs/promises';
import { errorCode } from './errors';

const NO_HARD_LINKS = new Set(['EPERM', 'ENOTSUP', 'EOPNOTSUPP', 'ENOSYS', 'EISDIR', 'EINVAL']);

/**
 * Gives a finished temporary file a name that nothing has yet. False when the name is taken. Linking is the one
 * call that both refuses a taken name and shows the file whole. The caller removes the temporary name.
 */
export async function claimName(temporary: string, target: string): Promise<boolean> {
  try {
    await link(temporary, target).catch(async (error: unknown) => {
      if (!NO_HARD_LINKS.has(errorCode(error) ?? '')) throw error;
      await reserveThenRename(temporary, target);
    });
    return true;
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/** On FAT and some shares the name is empty for an instant, but never half-written or taken from another. */
async function reserveThenRename(temporary: string, target: string): Promise<void> {
  await writeFile(target, '', { flag: 'wx' });
  try {
    await rename(temporary, target);
  } catch (error) {
    await rm(target, { force: true });
    throw error;
  }
}
