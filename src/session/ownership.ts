import { randomUUID } from 'node:crypto';
import { readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { PRIVATE_FILE } from '../disk/durable';
import { unlessMissing } from '../disk/errors';

export const HEARTBEAT_MS = 1000;
/** An owner that has missed this many milliseconds of heartbeats has crashed, or lost its window. */
const STALE_MS = 5000;

export type Holder = 'us' | 'nobody' | 'another' | 'stale';

/** Who may write a log: a token in a file beside it. Claim and release under the log's lock. */
export class Ownership {
  private readonly token = randomUUID();

  constructor(private readonly path: string) {}

  async holder(): Promise<Holder> {
    const token = await unlessMissing(readFile(this.path, 'utf8'));
    if (token === this.token) return 'us';
    const stats = token === undefined ? undefined : await unlessMissing(stat(this.path));
    if (!stats) return 'nobody';
    return Math.abs(Date.now() - stats.mtimeMs) > STALE_MS ? 'stale' : 'another';
  }

  claim(): Promise<void> {
    return writeFile(this.path, this.token, { mode: PRIVATE_FILE });
  }

  async heartbeat(): Promise<void> {
    const now = new Date();
    await unlessMissing(utimes(this.path, now, now));
  }

  async release(): Promise<void> {
    if ((await this.holder()) === 'us') await rm(this.path, { force: true });
  }
}
