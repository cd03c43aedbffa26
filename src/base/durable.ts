import { randomBytes } from 'node:crypto';
import { constants } from 'node:fs';
import {
  access,
  chmod,
  chown,
  copyFile,
  link,
  lstat,
  mkdir,
  open,
  realpath,
  rename,
  rm,
  stat,
  writeFile,
} from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { errorCode, unlessMissing } from './errors';
import { takeBytes } from './text';

export const PRIVATE_FILE = 0o600;
export const TEMPORARY_NAME = /^\.easel-[0-9a-f]{12}\.tmp$/;

export async function makePrivateDirectory(path: string): Promise<void> {
  await mkdir(path, { recursive: true, mode: 0o700 });
}

const SHORT_WAITS_MS = [20, 60, 180];
/** Elsewhere such a refusal passes only on a disk that Windows serves, and is mostly a missing permission. */
const WAITS_MS =
  process.platform === 'win32' ? [...SHORT_WAITS_MS, 250, 500, 1000, 1000, 1000, 1000] : SHORT_WAITS_MS;

const mayBeHeld = (error: unknown) => ['EPERM', 'EACCES', 'EBUSY'].includes(errorCode(error) ?? '');

/**
 * Windows refuses to touch a file, or a directory above it, while a scanner, an indexer or a sync client has it open.
 * They open each file that has just changed, and soon let it go.
 */
export async function onceReleased<T>(attempt: () => Promise<T>, waits = WAITS_MS): Promise<T> {
  for (const wait of waits) {
    try {
      return await attempt();
    } catch (error) {
      if (!mayBeHeld(error)) throw error;
      await delay(wait);
    }
  }
  return attempt();
}

export function renamePath(source: string, target: string): Promise<void> {
  return onceReleased(() => rename(source, target));
}

/** A file that is missing counts as removed. */
export function removeFile(path: string): Promise<void> {
  return onceReleased(() => rm(path, { force: true }));
}

/** Removes a directory with all that is in it, if it is there. */
export function removeTree(path: string): Promise<void> {
  // Node's own retries are for a directory that is not empty yet: a deleted file stays until its last reader closes it.
  return onceReleased(() => rm(path, { recursive: true, force: true, maxRetries: 2 }));
}

/** For a spare name. Failing to remove it must not hide how the write itself went. */
const discard = (path: string) => removeFile(path).catch(() => undefined);

/** A name in `directory` for a file that is not whole yet. */
export function temporaryPath(directory: string): string {
  return join(directory, `.easel-${randomBytes(6).toString('hex')}.tmp`);
}

export async function writeSynced(
  path: string,
  data: Uint8Array | string,
  flags: 'wx' | 'a',
  mode = PRIVATE_FILE,
): Promise<void> {
  const file = await onceReleased(() => open(path, flags, mode));
  try {
    await file.writeFile(data);
    await file.datasync();
  } finally {
    await file.close();
  }
}

async function syncPath(path: string, flags: 'r' | 'r+'): Promise<void> {
  const handle = await open(path, flags);
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Makes a new name durable. Best effort: Windows and some network file systems cannot sync a directory. */
export async function syncDirectory(path: string): Promise<void> {
  await syncPath(path, 'r').catch(() => undefined);
}

/** Puts a whole private file in place, making its directory if need be. Readers see the old or the new. */
export async function writeAtomically(path: string, data: Uint8Array | string): Promise<void> {
  await makePrivateDirectory(dirname(path));
  const temporary = temporaryPath(dirname(path));
  try {
    await writeSynced(temporary, data, 'wx');
    await replaceFile(temporary, path);
  } finally {
    await discard(temporary);
  }
}

/** Readers see the old content or the new. The mode stays, and the owner where that is allowed. */
export async function replaceContent(
  path: string,
  data: Uint8Array | string,
  temporary: string,
): Promise<void> {
  const { mode, uid, gid } = await stat(path);
  await writeSynced(temporary, data, 'wx');
  await chown(temporary, uid, gid).catch(() => undefined);
  await chmod(temporary, mode).catch(() => undefined);
  await replaceFile(temporary, path);
}

/** For the user's own configuration. A crash leaves it whole, and a link into their dotfiles stays a link. */
export async function writeUserFile(path: string, text: string): Promise<void> {
  const real = await unlessMissing(realpath(path));
  if (real === undefined) return writeFile(path, text);
  // A rename would replace a read-only file without an error.
  await access(real, constants.W_OK);
  const temporary = temporaryPath(dirname(real));
  try {
    await replaceContent(real, text, temporary);
  } finally {
    await discard(temporary);
  }
}

/**
 * Writes `source`, a path or bytes, under the first of `names` that is free beside `temporary`: whole or not at all, and
 * as a reflink where there are any. Resolves to that name. The copy gets `mode` less the umask, whatever the source has.
 */
export async function copyAtomically(
  source: string | Uint8Array,
  temporary: string,
  names: Iterable<string>,
  mode = 0o666,
): Promise<string | undefined> {
  const directory = dirname(temporary);
  try {
    await (typeof source === 'string'
      ? copySynced(source, temporary, mode)
      : writeSynced(temporary, source, 'wx', mode));
    for (const name of names) {
      if (!(await claimName(temporary, join(directory, name)))) continue;
      await syncDirectory(directory);
      return name;
    }
    return undefined;
  } finally {
    await discard(temporary);
  }
}

async function copySynced(source: string, path: string, mode: number): Promise<void> {
  await writeFile(path, '', { flag: 'wx', mode });
  const created = await stat(path);
  await onceReleased(() => copyFile(source, path, constants.COPYFILE_FICLONE));
  await chmod(path, created.mode).catch(() => undefined);
  await onceReleased(() => syncPath(path, 'r+'));
}

/** Windows refuses to rename over a file that is open, even where that file may be moved. So it is moved aside. */
export async function replaceFile(source: string, target: string): Promise<void> {
  try {
    await onceReleased(() => rename(source, target), SHORT_WAITS_MS);
    await syncDirectory(dirname(target));
  } catch (error) {
    // Windows gives the same refusal for a directory.
    if (!mayBeHeld(error) || (await unlessMissing(lstat(target)))?.isDirectory()) throw error;
    if (!(await replaceByMovingAside(source, target))) throw error;
  }
}

/** False when another writer took the name meanwhile. Where the old file cannot go back, it stays as a backup. */
async function replaceByMovingAside(source: string, target: string): Promise<boolean> {
  // Verify and Repair deletes temporary files, and after a crash this may be the only copy. So it gets another name.
  const name = `${takeBytes(basename(target), 200)}.${randomBytes(6).toString('hex')}.backup`;
  const aside = join(dirname(target), name);
  await unlessMissing(renamePath(target, aside));
  try {
    if (!(await claimName(source, target))) return false;
  } catch (error) {
    if (await claimName(aside, target).catch(() => false)) await discard(aside);
    throw error;
  }
  await syncDirectory(dirname(target));
  await Promise.all([aside, source].map(discard));
  return true;
}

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

/** For file systems without hard links. The file is empty for an instant, but never half-written or overwritten. */
async function reserveThenRename(temporary: string, target: string): Promise<void> {
  await writeFile(target, '', { flag: 'wx' });
  try {
    await renamePath(temporary, target);
  } catch (error) {
    await discard(target);
    throw error;
  }
}

/** The bytes from `from` up to `to`, or as many of them as the file has. */
export async function readRange(path: string, from: number, to: number): Promise<Buffer> {
  if (to <= from) return Buffer.alloc(0);
  const file = await open(path, 'r');
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(to - from), 0, to - from, from);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}
