import { EaselError } from './errors';

/** Resolves to undefined on `signal`. The work goes on, for whoever else waits for it. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = () => resolve(undefined);
    if (signal.aborted) giveUp();
    signal.addEventListener('abort', giveUp, { once: true });
    void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}

/** Also aborts after `ms`. Inside `AbortSignal.any`, Node collects an `AbortSignal.timeout` as garbage, and it never fires. */
export function withTimeLimit(signal: AbortSignal, ms: number): AbortSignal {
  const overdue = new AbortController();
  setTimeout(() => overdue.abort(new DOMException('Out of time.', 'TimeoutError')), ms).unref();
  return AbortSignal.any([signal, overdue.signal]);
}

/** Resolves when the work has settled either way, or after `ms`. */
export function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    const done = () => {
      clearTimeout(timer);
      resolve();
    };
    work.then(done, done);
  });
}

/** Turns a burst of calls into one run of `work`, `ms` after the first of them. */
export function batched(ms: number, work: () => void): (() => void) & { dispose(): void } {
  let timer: NodeJS.Timeout | undefined;
  const run = () => {
    timer = undefined;
    work();
  };
  return Object.assign(() => void (timer ??= setTimeout(run, ms)), { dispose: () => clearTimeout(timer) });
}

/** Runs work one piece at a time, in the order given. A failure does not stop the pieces behind it. */
export class Serial {
  private tail: Promise<unknown> = Promise.resolve();
  private waiting = 0;

  get idle(): boolean {
    return this.waiting === 0;
  }

  /** The piece that runs, and those behind it. */
  get length(): number {
    return this.waiting;
  }

  run<T>(work: () => Promise<T>): Promise<T> {
    this.waiting++;
    const result = this.tail.then(work).finally(() => this.waiting--);
    // It resolves to nothing, so that the queue does not keep the last result alive.
    this.tail = result.then(
      () => undefined,
      () => undefined,
    );
    return result;
  }
}

export const STOPPED = 'Stopped by the user.';

export function assertNotStopped(signal: AbortSignal): void {
  if (signal.aborted) throw new EaselError(STOPPED);
}
