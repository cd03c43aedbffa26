import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';

const pending = [];

process.on('exit', () => [...pending].reverse().forEach((runNow) => runNow()));
// Left to its default, a signal ends the process without an exit event.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

/** Runs the synchronous `step` once: when the returned function is called, else at exit, newest first. */
export function onTeardown(step) {
  const runNow = () => {
    if (!pending.includes(runNow)) return;
    pending.splice(pending.indexOf(runNow), 1);
    step();
  };
  pending.push(runNow);
  return runNow;
}

/** A private folder that goes away at exit. Its name is short because editors keep sockets in it. */
export function temporaryFolder() {
  const path = realpathSync.native(mkdtempSync(join(tmpdir(), 'easel-')));
  const remove = onTeardown(() => {
    try {
      rmSync(path, { recursive: true, force: true, maxRetries: 5 });
    } catch (error) {
      console.warn(`Could not remove ${path}: ${error.message}`);
    }
  });
  return { path, remove };
}
