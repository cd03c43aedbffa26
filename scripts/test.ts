// `npm test`, or with `--suite` one suite alone. Takes `--grep PATTERN` and parts of file paths.
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { editorKind } from './editor/editor-kind';
import { temporaryFolder } from './teardown.mjs';
import { type Outcome, prepare, runScript, runSuite, type Selection, suites } from './testing/steps';

const { values, positionals } = parseArgs({
  options: { suite: { type: 'string' }, grep: { type: 'string', short: 'g' } },
  allowPositionals: true,
});

/** The floor that `engines.vscode` declares. */
const OLDEST_EDITOR = { EASEL_CODE_SERVER_VERSION: '4.99.4', EASEL_VSCODE_VERSION: '1.99.3' };

/** The whole of a suite, split between `count` processes. */
function sharesOf(count: number): Selection[] {
  const queue = temporaryFolder().path;
  return Array.from({ length: count }, (_, index) => ({ fileFilters: [], share: { index, count, queue } }));
}

/** Keeps every core busy, but runs no unit test beside an editor, whose start would starve its timers. */
async function runEverything(): Promise<Outcome[]> {
  const check = async () => [
    await runScript('lint', { inSpareTime: true }),
    await runScript('typecheck', { inSpareTime: true }),
  ];
  const checks = check();
  const preparation = [await runScript('install-editor'), await prepare()];
  const failed = preparation.find(({ problem }) => problem);
  const tests = failed
    ? ['unit', 'host', 'ui'].map((name) => ({
        name,
        seconds: 0,
        problem: `not run, because ${failed.name} failed`,
      }))
    : [...(await runUnitTests()), ...(await runInEditors())];
  return [...preparation, ...(await checks), ...tests];
}

/** In one process more than there are cores, since each often waits for the disk or a timer. */
const runUnitTests = () =>
  Promise.all(sharesOf(Math.min(4, availableParallelism() + 1)).map((share) => runSuite('unit', share)));

async function runInEditors(): Promise<Outcome[]> {
  // Two windows on one desktop would take the focus from each other.
  const [first, ...others] = sharesOf(editorKind() === 'desktop' ? 1 : Math.min(2, availableParallelism()));
  const ui = (share: Selection) => runSuite('ui', share);
  const hostAndFirst = async () => [
    { ...(await runSuite('host', { fileFilters: [] }, OLDEST_EDITOR)), name: 'host, oldest' },
    await runSuite('host', { fileFilters: ['host/editor-api/'] }),
    await ui(first),
  ];
  return (await Promise.all([hostAndFirst(), ...others.map(ui)])).flat();
}

/**
 * Prints the failures again, since a log may keep only its end, and then a line per step and the total. Returns how
 * many failed, where a step that broke counts as one.
 */
function report(outcomes: Outcome[]): number {
  const all = (key: 'failed' | 'skipped') => outcomes.flatMap(({ tally }) => tally?.[key] ?? []);
  if (outcomes.length > 1) for (const failure of all('failed')) console.log(`\nFailed: ${failure}`);
  console.log();
  for (const { name, seconds, tally, problem } of outcomes) {
    const verdict = problem || tally?.failed.length ? 'FAILED' : 'ok';
    console.log(
      `${name.padEnd(14)} ${verdict.padEnd(6)} ${String(seconds).padStart(4)} s  ${problem ?? (tally ? `${tally.passed + tally.failed.length} run` : '')}`.trimEnd(),
    );
    for (const title of tally?.skipped ?? []) console.log(`  skipped: ${title}`);
  }
  const passed = outcomes.reduce((sum, { tally }) => sum + (tally?.passed ?? 0), 0);
  const failed = all('failed').length + outcomes.filter(({ problem }) => problem).length;
  console.log(`\n${passed} passed, ${failed} failed, ${all('skipped').length} skipped`);
  return failed;
}

const suite = suites.find((name) => name === values.suite);
if (!suite && process.argv.length > 2) {
  console.error('To choose tests, use npm run test:unit, test:host or test:ui.');
  process.exit(2);
}
const outcomes = suite
  ? [await runSuite(suite, { grep: values.grep, fileFilters: positionals })]
  : await runEverything();
process.exitCode = report(outcomes) > 0 ? 1 : 0;
