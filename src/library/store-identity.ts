import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { unlessMissing } from '../disk/errors';
import { parseJson } from '../text/json';

export const IDENTITY_FILE = 'store.json';

// Strings, because inodes and times in nanoseconds do not fit a double.
const identitySchema = z.object({
  folder: z.string().optional(),
  device: z.string().optional(),
  inode: z.string().optional(),
  birthTime: z.string().optional(),
});

/** Which folder a store belongs to, in terms that outlast a rename. */
export type StoreIdentity = z.infer<typeof identitySchema>;

export async function identityOf(folder: string | undefined): Promise<StoreIdentity> {
  const stats = folder === undefined ? undefined : await unlessMissing(stat(folder, { bigint: true }));
  if (!stats) return { folder };
  return { folder, device: `${stats.dev}`, inode: `${stats.ino}`, birthTime: `${stats.birthtimeNs}` };
}

export async function readIdentity(storeDirectory: string): Promise<StoreIdentity | undefined> {
  const text = await unlessMissing(readFile(join(storeDirectory, IDENTITY_FILE), 'utf8'));
  return identitySchema.safeParse(parseJson(text ?? '')).data;
}

/** Inodes are reused, so a file system without birth times never gives a match. */
export function isSameFolder(a: StoreIdentity, b: StoreIdentity): boolean {
  const born = a.birthTime !== undefined && a.birthTime !== '0';
  return born && a.device === b.device && a.inode === b.inode && a.birthTime === b.birthTime;
}
