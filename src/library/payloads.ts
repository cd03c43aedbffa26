import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { writeAtomically } from '../disk/durable';
import { unlessMissing } from '../disk/errors';
import { sha256 } from '../disk/hash';
import { EaselError } from '../text/errors';

/** What is too large for a log and is not media: whole tool results, and files as they were before an edit. */
export class Payloads {
  constructor(readonly directory: string) {}

  /** Durable when it resolves, to the hash that names it. */
  async put(data: Uint8Array | string): Promise<string> {
    const hash = sha256(data);
    await writeAtomically(join(this.directory, hash), data);
    return hash;
  }

  async read(hash: string): Promise<Buffer> {
    const bytes = await unlessMissing(readFile(join(this.directory, hash)));
    if (bytes && sha256(bytes) === hash) return bytes;
    throw new EaselError(`The stored payload ${hash.slice(0, 12)} is ${bytes ? 'damaged' : 'missing'}.`);
  }
}
