import { createHash } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { LRUCache } from 'lru-cache';
import { stampOf } from './plain-files';

/** File times move in steps, so a file that changed this recently could change again and look the same. */
export const CLOCK_STEP_MS = 20;

/** Undefined for a file that cannot be read. */
export async function hashOfFile(path: string): Promise<string | undefined> {
  const hash = createHash('sha256');
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }))
      hash.update(chunk as Buffer);
    return hash.digest('hex');
  } catch {
    return undefined;
  }
}

/** Reads a file again only when it has changed. */
export class FileHashes {
  private readonly known = new LRUCache<string, string>({ max: 10_000 });

  async of(path: string, stats: Stats): Promise<string | undefined> {
    const key = `${stampOf(stats)} ${path}`;
    const isSettled = Date.now() - stats.ctimeMs > CLOCK_STEP_MS;
    const hash = this.known.get(key) ?? (await hashOfFile(path));
    if (isSettled) this.known.set(key, hash);
    return hash;
  }
}
