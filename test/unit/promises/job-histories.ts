/** The program as it ships orders a clip from a service that misbehaves, and is killed at any point of the job. */
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { temporaryFolder } from '../../../scripts/teardown.mjs';
import { bareEnvironment, cliIn, projectWithEasel, startProgram } from '../../support/program';
import { faults, OMNI, startVideoService, VEO, type VideoService } from '../../support/provider/videos';
import { filesIn } from '../../support/window';

const KILLER = join(import.meta.dirname, '../../support/kill-at.cjs');
const PATH = 'web/fox.mp4';
/** More than an undisturbed `easel video` has, and than `easel jobs --wait` has. */
export const EFFECTS = { order: 54, resume: 36 };

const FAULTS = {
  busy: () => faults.refuses(503),
  limited: () => faults.refuses(429),
  lies: () => faults.lies(500),
  drops: faults.drops,
  page: faults.page,
  'breaks off': () => faults.half(true),
  'cut short': () => faults.half(false),
};
type FaultName = keyof typeof FAULTS;

interface Plan {
  model: string;
  submit?: FaultName;
  poll?: FaultName;
  download?: FaultName;
  /** The effect before which `easel video` is killed, and then each `easel jobs --wait` after it. */
  kills: number[];
  /** How many wait for it at once in the end. */
  waiters: number;
}

const sometimes = (...names: FaultName[]) =>
  fc.option(fc.constantFrom(...names), { nil: undefined, freq: 2 });

const plans = fc.record<Plan>({
  model: fc.constantFrom(VEO, OMNI),
  submit: fc.oneof(
    { weight: 4, arbitrary: fc.constant(undefined) },
    sometimes('limited', 'lies', 'drops', 'page'),
  ),
  poll: sometimes('busy', 'limited', 'drops', 'page'),
  download: sometimes('busy', 'drops', 'page', 'breaks off', 'cut short'),
  kills: fc
    .tuple(
      fc.integer({ min: 1, max: EFFECTS.order }),
      fc.array(fc.integer({ min: 1, max: EFFECTS.resume }), { maxLength: 2 }),
    )
    .map(([first, later]) => [first, ...later]),
  waiters: fc.integer({ min: 1, max: 2 }),
});

/** Resolves to whether the first kill came before the order was through. */
export async function playJobHistory(plan: Plan): Promise<boolean> {
  const [videos, root, script] = [
    await startVideoService(),
    temporaryFolder(),
    cliIn(await projectWithEasel()),
  ];
  const [folder, home] = [join(root.path, 'project'), join(root.path, 'home')];
  for (const each of [folder, home]) mkdirSync(each);
  writeFileSync(join(home, 'config.json'), JSON.stringify({ providers: videos.settings }));
  const env = { ...bareEnvironment(home), ...videos.env };
  const easel = (...args: string[]) => startProgram(script, [...args, '--json'], { cwd: folder, env });
  async function killed(at: number, ...args: string[]) {
    const doomed = {
      ...env,
      NODE_OPTIONS: `--require ${JSON.stringify(KILLER)}`,
      EASEL_TEST_KILL_AT: `${at}`,
    };
    const { status } = await startProgram(script, args, { cwd: folder, env: doomed });
    // This only saves the seconds that a dead holder's lock takes to lapse.
    for (const name of readdirSync(home, { recursive: true, encoding: 'utf8' }))
      if (name.endsWith('.lock')) utimesSync(join(home, name), 0, 0);
    return status === null;
  }

  try {
    for (const stage of ['submit', 'poll', 'download'] as const)
      if (plan[stage]) videos.next(stage, FAULTS[plan[stage]]());
    const [first, ...later] = plan.kills;
    const wasKilled = await killed(
      first,
      'video',
      'A fox',
      '--path',
      PATH,
      '--model',
      plan.model,
      '--seconds',
      '4',
    );
    for (const at of later) await killed(at, 'jobs', '--wait');
    const ends = await Promise.all(Array.from({ length: plan.waiters }, () => easel('jobs', '--wait')));
    const open = ends
      .flatMap(({ stdout }) => JSON.parse(stdout).jobs)
      .filter(({ state }) => !['done', 'failed'].includes(state));
    const [doubted] = open;
    assert.ok(
      open.every(({ state }) => state === 'uncertain'),
      JSON.stringify(open),
    );
    // The user looks at the provider's own list.
    const [taken] = videos.jobs;
    if (doubted)
      await easel(
        'jobs',
        ...(taken ? ['--wait', '--found', `${doubted.id}=${taken.id}`] : ['--dismiss', doubted.id]),
      );
    assertFromOutside(videos, plan, { folder, home }, doubted !== undefined);
    return wasKilled;
  } finally {
    await videos.close();
    root.remove();
  }
}

function assertFromOutside(videos: VideoService, plan: Plan, { folder, home }, wasDoubted: boolean) {
  const stored = filesIn(home);
  const linesOf = (pattern: RegExp) =>
    stored
      .filter((path) => pattern.test(path))
      .flatMap((path) => readFileSync(join(home, path), 'utf8').split('\n').filter(Boolean))
      .map((line) => JSON.parse(line));
  const spent = [...new Map(linesOf(/^spending\/.*jsonl$/).map(({ id, usd }) => [id, usd])).values()];
  const entries = linesOf(/\/sessions\/.*jsonl$/);
  const clips = entries
    .flatMap((entry) => entry.parts ?? entry.part ?? [])
    .filter(({ type }) => type === 'media');

  assert.deepEqual(videos.violations, []);
  assert.ok(videos.requests.submit <= 1, 'it was submitted twice');
  assert.deepEqual(
    stored.filter((path) => /stores\/[^/]+\/(jobs|held)\/m/.test(path)),
    [],
    'the job is still open',
  );
  if (videos.jobs.length === 0) {
    assert.deepEqual([filesIn(folder), clips], [[], []]);
    assert.ok(wasDoubted || spent.every((usd) => usd === 0), 'what was never taken still counts');
    return;
  }
  const cost = plan.model === VEO ? videos.cost : 0.290016;
  assert.deepEqual(filesIn(folder), [PATH]);
  assert.ok(readFileSync(join(folder, PATH)).equals(videos.clip), 'the file is not the clip');
  assert.deepEqual(
    clips.map(({ media }) => media.path),
    [PATH],
    'its session does not have it once',
  );
  assert.deepEqual(spent, [cost]);
  assert.deepEqual(
    entries.filter(({ type }) => type === 'usage').map((entry) => entry.cost),
    [{ usd: cost }],
  );
  // A kill can waste one download, and so can a fault.
  assert.ok(videos.requests.download <= 1 + plan.kills.length + Number(plan.download !== undefined));
}

export function checkJobHistories(options: { seed: number; numRuns: number }) {
  return fc.assert(
    fc.asyncProperty(plans, async (plan) => void (await playJobHistory(plan))),
    { ...options, endOnFailure: true },
  );
}
