import * as fs from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import { makePrivateDirectory } from './durable';
import { EaselError, errorCode, unlessMissing } from './errors';
import { Serial } from './waiting';

/** A killed holder blocks others for this long. A live one renews the lock every second. */
const STALE_MS = 3000;
const PATIENCE_MS = 60_000;

export class LockLost extends EaselError {
  override readonly name = 'LockLost';

  constructor() {
    super("Easel lost its store's lock to another window, and stopped there. Try again.");
  }
}

/** A holder that stalls, as when the machine sleeps, can lose its lock in the middle of its work. */
export interface HeldLock {
  /** Call it just before each deletion. Throws `LockLost`. */
  assertHeld(): void;
}

/** Keeps other windows out of a short piece of work on `path`. Not re-entrant. */
export class FileLock {
  private readonly inThisProcess = new Serial();
  private readonly directory: string;
  /** The lock's last mtimes that we set. Any other means that it was taken over, which the library notices late. */
  private ownTimes: (number | undefined)[] = [];
  private readonly fs = {
    mkdir: fs.mkdir,
    stat: fs.stat,
    rmdir: fs.rmdir,
    rmdirSync: fs.rmdirSync,
    utimes: (path: string, atime: Date, mtime: Date, done: fs.NoParamCallback) => {
      this.ownTimes = [...this.ownTimes.slice(-1), mtime.getTime()];
      fs.utimes(path, atime, mtime, done);
    },
  };

  constructor(private readonly path: string) {
    this.directory = `${path}.lock`;
  }

  run<T>(work: (lock: HeldLock) => Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
    return this.inThisProcess.run(async () => {
      const release = await this.acquire(patienceMs);
      this.ownTimes = [this.time()];
      const assertHeld = () => {
        if (this.holder() !== 'us') throw new LockLost();
      };
      try {
        return await work({ assertHeld });
      } finally {
        // The work is done either way, and a lock left behind goes stale.
        if (this.holder() !== 'another') await release().catch(() => undefined);
      }
    });
  }

  /** For a lock that may be held for long. Undefined if its holder is alive, and does not let go soon. */
  runIfFree<T>(work: (lock: HeldLock) => Promise<T>): Promise<T | undefined> {
    return this.run(work, STALE_MS + 1500).catch((error: unknown) => {
      if (errorCode(error) !== 'ELOCKED') throw error;
      return undefined;
    });
  }

  private holder(): 'us' | 'another' | 'nobody' {
    const time = this.time();
    if (time === undefined) return 'nobody';
    return this.ownTimes.includes(time) ? 'us' : 'another';
  }

  /** Undefined where there is no lock to be seen. */
  private time(): number | undefined {
    try {
      return fs.statSync(this.directory).mtime.getTime();
    } catch {
      return undefined;
    }
  }

  // The library's own retries would also wait out errors that never pass, such as a full disk.
  private async acquire(patienceMs: number): Promise<() => Promise<void>> {
    const deadline = performance.now() + patienceMs;
    let renewal: { time?: number; seenAt: number } | undefined;
    for (;;) {
      await makePrivateDirectory(dirname(this.path));
      try {
        return await lockfile.lock(this.path, {
          fs: this.fs,
          realpath: false,
          stale: STALE_MS,
          update: 1000,
          onCompromised: () => undefined,
        });
      } catch (error) {
        if (errorCode(error) !== 'ELOCKED' || performance.now() > deadline) throw error;
      }
      // The library goes by a lock's date, which may be in the future. One that nobody renews is stale too.
      const time = this.time();
      if (!renewal || renewal.time !== time) renewal = { time, seenAt: performance.now() };
      else if (performance.now() - renewal.seenAt > STALE_MS) await unlessMissing(rmdir(this.directory));
      await delay(10 + Math.random() * 30);
    }
  }
}
