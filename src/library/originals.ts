import { readFile, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import {
  copyAtomically,
  makePrivateDirectory,
  PRIVATE_FILE,
  removeFile,
  temporaryPath,
  writeAtomically,
} from '../base/durable';
import { EaselError, unlessMissing } from '../base/errors';
import { hashOfFile, sha256InSlices } from '../base/hash';
import { oneLine } from '../base/text';
import { extensionFor } from '../imaging/media-types';
import type { MediaRecord } from '../log/media';

type OriginalRef = Pick<MediaRecord, 'hash' | 'mimeType'>;

/** Media bytes, named by their SHA-256 and never changed. */
export class Originals {
  constructor(readonly directory: string) {}

  /** The extension lets editors and webviews tell the type. */
  pathOf({ hash, mimeType }: OriginalRef): string {
    return join(this.directory, `${hash}.${extensionFor(mimeType)}`);
  }

  /** Durable when it resolves. Known bytes are written again only to mend a damaged original. */
  async put(bytes: Uint8Array, original: OriginalRef): Promise<void> {
    const existing = await unlessMissing(readFile(this.pathOf(original)));
    if (!existing?.equals(bytes)) await writeAtomically(this.pathOf(original), bytes);
  }

  /** `put` for a file that is too large to read into memory. */
  async putFile(source: string, original: OriginalRef): Promise<void> {
    const path = this.pathOf(original);
    if ((await hashOfFile(path)) === original.hash) return;
    await makePrivateDirectory(this.directory);
    await removeFile(path);
    await copyAtomically(source, temporaryPath(this.directory), [basename(path)], PRIVATE_FILE);
  }

  async has(original: OriginalRef): Promise<boolean> {
    return (await unlessMissing(stat(this.pathOf(original)))) !== undefined;
  }

  /** Undefined when the original is gone, or is no longer the bytes that its name promises. */
  async read(original: OriginalRef): Promise<Buffer | undefined> {
    const bytes = await unlessMissing(readFile(this.pathOf(original)));
    return bytes && (await sha256InSlices(bytes)) === original.hash ? bytes : undefined;
  }
}

/** What a user knows one of a record's originals by. */
export function nameOfOriginal({ name, hash, elementMap }: MediaRecord, original: string): string {
  if (original === elementMap?.hash) return `${name} (map of its elements)`;
  return original === hash ? name : `${name} (full picture)`;
}

export function missingOriginal({ name }: Pick<MediaRecord, 'name'>): EaselError {
  return new EaselError(`The original of ${oneLine(name, 200)} is missing from the store, or damaged.`);
}
