import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { removeFile, writeAtomically } from '../base/durable';
import { EaselError } from '../base/errors';
import { sha256 } from '../base/hash';
import { readJson, readJsonFiles } from '../base/read';
import { oneLine } from '../base/text';
import {
  SIGNED_OUT,
  sitesOf,
  type StorageState,
  storageStateSchema,
  withChanges,
} from '../browser/storage-state';

const profileSchema = storageStateSchema.extend({ name: z.string(), usedAt: z.number() });

/** A browser's cookies and storage under a name. */
export type Profile = z.infer<typeof profileSchema>;

const MAX_NAME = 100;

/** A name as it is stored and shown. Letter case does not count. */
export function profileName(given: string): string {
  const name = given.trim().normalize().toLowerCase();
  if (name.length > MAX_NAME || !/^[\p{L}\p{N}][\p{L}\p{M}\p{N} ._@:+-]*$/u.test(name)) {
    throw new EaselError(
      `"${oneLine(given, 100)}" is no name for a profile. Use up to ${MAX_NAME} letters, digits, spaces and . _ @ : + -`,
    );
  }
  return name;
}

/** The sign-ins of one store. Each name is one that `profileName` gave. */
export class Profiles {
  constructor(
    readonly directory: string,
    /** Keeps other processes out meanwhile. */
    private readonly exclusively: <T>(work: () => Promise<T>) => Promise<T>,
  ) {}

  /** The last used comes first. */
  async all(): Promise<Profile[]> {
    const profiles = await readJsonFiles(this.directory, profileSchema, (file) => file.endsWith('.json'));
    return [...profiles.values()].sort((a, b) => b.usedAt - a.usedAt);
  }

  /** A damaged one counts as missing: signing in again is all that could mend it. */
  find(name: string): Promise<Profile | undefined> {
    return readJson(this.pathOf(name), profileSchema);
  }

  /**
   * Keeps what a browser changed, beside what others changed meanwhile. Resolves to undefined, and keeps nothing, where
   * a new profile would be empty, or where it `existed` when the browser started and was deleted since.
   */
  keep(
    name: string,
    { before, after, existed }: { before: StorageState; after: StorageState; existed: boolean },
  ): Promise<Profile | undefined> {
    return this.exclusively(async () => {
      const current = await this.find(name);
      const profile = { name, usedAt: Date.now(), ...withChanges(current ?? SIGNED_OUT, before, after) };
      if (!current && (existed || sitesOf(profile).length === 0)) return undefined;
      await writeAtomically(this.pathOf(name), JSON.stringify(profile));
      return profile;
    });
  }

  /** For good: a sign-in has no place in the trash. False if there was none. */
  delete(name: string): Promise<boolean> {
    return this.exclusively(async () => {
      const existed = existsSync(this.pathOf(name));
      await removeFile(this.pathOf(name));
      return existed;
    });
  }

  /** Not every name is one that a file can have. */
  private pathOf(name: string): string {
    return join(this.directory, `${sha256(Buffer.from(name)).slice(0, 32)}.json`);
  }
}
