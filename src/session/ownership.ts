import { randomUUID } from 'node:crypto';
import { readFile, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { PRIVATE_FILE } from '../disk/durable';
import { unlessMissing } from '../disk/errors';

export const HEARTBEAT_MS = 1000;
/** An owner that has missed this many milliseconds of heartbeats has crashed, or lost its window. */
const STALE_MS = 5000;
const RELEASED = 'released';

export type Holder = 'us' | 'nobody' | 'another' | 'stale';

/** Who may write a log: a token in a file beside it. Claim and release under the log's lock. */
export class Ownership {
  private readonly token = randomUUID();
  private readonly path: string;
  private displacedAnother = false;

  constructor(logPath: string) {
    this.path = `${logPath}.owner`;
  }

  async holder(): Promise<Holder> {
    const token = await unlessMissing(readFile(this.path, 'utf8'));
    if (token === this.token) return 'us';
    if (token === RELEASED) return 'stale';
    const stats = token === undefined ? undefined : await unlessMissing(stat(this.path));
    if (!stats) return 'nobody';
    return Math.abs(Date.now() - stats.mtimeMs) > STALE_MS ? 'stale' : 'another';
  }

  async claim(from: Exclude<Holder, 'us'>): Promise<void> {
    this.displacedAnother = from !== 'nobody';
    await writeFile(this.path, this.token, { mode: PRIVATE_FILE });
  }

  async heartbeat(): Promise<void> {
    const now = new Date();
    await unlessMissing(utimes(this.path, now, now));
  }

  /**
   * A writer that was displaced may be alive and not know yet. It would take a missing file for a deleted
   * store and write its log again, so for its sake a mark stays.
   */
  async release(): Promise<void> {
    const holder = await this.holder();
    if (holder === 'us' && !this.displacedAnother) await rm(this.path, { force: true });
    else if (holder === 'us' || holder === 'stale') await writeFile(this.path, RELEASED);
  }
}
