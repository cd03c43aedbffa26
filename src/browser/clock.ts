/** The time that a visit's limits are counted in. It stands still while the user is being asked. */
export class Clock {
  /** How long it has stood still. */
  stoppedMs = 0;
  private stop: { since: number; over: Promise<unknown> } | undefined;

  get isStopped(): boolean {
    return this.stop !== undefined;
  }

  now(): number {
    return (this.stop?.since ?? performance.now()) - this.stoppedMs;
  }

  /** For one piece of work at a time. */
  async stopDuring<T>(work: () => Promise<T>): Promise<T> {
    const since = performance.now();
    const result = work().finally(() => {
      this.stoppedMs += performance.now() - since;
      this.stop = undefined;
    });
    this.stop = { since, over: result.catch(() => undefined) };
    return result;
  }

  /** Resolves once it runs. */
  async running(): Promise<void> {
    while (this.stop) await this.stop.over;
  }

  /** Resolves to undefined after `ms`. The work goes on. */
  within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
    const deadline = this.now() + ms;
    return new Promise((resolve, reject) => {
      let timer: NodeJS.Timeout | undefined;
      const check = () => {
        const left = deadline - this.now();
        if (left > 0) timer = setTimeout(check, this.stop ? Math.max(left, 100) : left).unref();
        else resolve(undefined);
      };
      check();
      void work.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }
}
