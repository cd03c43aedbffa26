import assert from 'node:assert/strict';
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { build } from 'esbuild';
import fc from 'fast-check';
import { sha256 } from '../../../src/base/hash';
import { recordsIn } from '../../../src/log/history';
import { SessionLog } from '../../../src/log/log';
import { turnsOf, unansweredCalls } from '../../../src/log/turns';
import { startScriptedProvider } from '../../support/provider';
import { send, TestMachine } from '../../support/window';

const LATEST_KILL_MS = 160;

/** What the killed processes saw as done. */
interface Fact {
  started?: boolean;
  entry?: string;
  picture?: string;
  fork?: string;
  problem?: string;
}

/** Kills a process that works on one session, each time at a random moment, and checks what is left. */
export async function checkKills(seed: number, kills: number): Promise<void> {
  const machine = new TestMachine(await startScriptedProvider());
  const script = join(machine.root, 'killed-window.cjs');
  await build({
    entryPoints: [join(import.meta.dirname, 'killed-window.ts')],
    outfile: script,
    bundle: true,
    platform: 'node',
    mainFields: ['module', 'main'],
    logLevel: 'error',
  });
  const start = () => fork(script, { execArgv: [], stdio: ['ignore', 'pipe', 'inherit', 'ipc'] });
  let next = start();
  try {
    const window = await machine.open();
    const { profile } = await window.services.registry.model(machine.server.models.textOnly);
    const { id, project: made } = await window.session(profile.ref);
    await window.sessions.dispose();
    const job = {
      home: machine.home,
      folder: machine.folder,
      sessionId: id,
      profile,
      settings: window.settings,
    };
    const facts: Fact[] = [];
    const delays = fc.sample(fc.nat(LATEST_KILL_MS), { seed, numRuns: kills, unbiased: true });
    for (const [round, delay] of delays.entries()) {
      const child = next;
      next = start();
      // On a slow machine, kills that all count from the first entry would never meet a picture or a fork.
      const awaited = (['picture', 'fork'] as const)[round % 8] ?? (delay < 20 ? 'started' : 'entry');
      const seen = await runUntilKilled(child, { ...job, seed: 1000 * round + delay }, awaited, delay);
      assert.equal(seen.find(({ problem }) => problem)?.problem, undefined);
      facts.push(...seen);
      ageLocks(machine.home);
      for (const logId of [id, ...seen.flatMap((fact) => fact.fork ?? [])])
        await assertNothingLost(made.store, logId, logId === id ? facts : []);
      // In the other rounds the next process recovers the session, and may be killed while it does.
      if (round % 3 === 0) await assertGoesOn(machine, id, facts);
    }
  } finally {
    next.kill('SIGKILL');
    await machine.close();
  }
}

async function runUntilKilled(
  child: ChildProcess,
  job: object,
  awaited: keyof Fact,
  delay: number,
): Promise<Fact[]> {
  const exited = once(child, 'exit');
  const facts: Fact[] = [];
  let timer: NodeJS.Timeout;
  child.send(job);
  for await (const line of createInterface(child.stdout)) {
    const fact = JSON.parse(line);
    facts.push(fact);
    // An early kill counts from the start, so that it can hit recovery. The others wait for work to be done.
    if (fact[awaited] || fact.problem) timer ??= setTimeout(() => child.kill('SIGKILL'), delay);
  }
  await exited;
  assert.ok(child.killed, 'The process ended by itself.');
  return facts;
}

/** Stands in for the seconds that a dead process's locks take to go stale. */
function ageLocks(home: string): void {
  for (const path of readdirSync(home, { recursive: true, encoding: 'utf8' }))
    if (path.endsWith('.lock')) utimesSync(join(home, path), 0, 0);
}

async function assertNothingLost(store, id: string, facts: Fact[]): Promise<void> {
  const { history, damage } = await SessionLog.open(store.logPath(id));
  assert.deepEqual(damage, []);
  for (const { entry } of facts) assert.ok(!entry || history.has(entry), `Entry ${entry} was lost.`);
  for (const media of history.entries.flatMap(recordsIn)) {
    assert.equal(sha256(readFileSync(store.originals.pathOf(media))), media.hash);
    if (media.path) assert.equal(sha256(readFileSync(join(store.folder, media.path))), media.hash);
  }
}

async function assertGoesOn(machine: TestMachine, id: string, facts: Fact[]): Promise<void> {
  const window = await machine.open();
  const session = await window.sessions.open(id);
  const { history } = session;
  for (const turn of turnsOf(history.branch)) {
    assert.ok(turn.end, 'A turn was left open.');
    assert.deepEqual(unansweredCalls(turn.entries), []);
  }
  const hashes = new Set(history.allRecords().map(({ hash }) => hash));
  for (const { picture } of facts) assert.ok(!picture || hashes.has(picture), 'A picture was lost.');
  assert.equal((await send(session, 'Continue.')).outcome, 'done');
  await window.sessions.dispose();
}
