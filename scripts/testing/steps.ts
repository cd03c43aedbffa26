import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { constants, setPriority } from 'node:os';
import { join, relative } from 'node:path';
import { checkout } from '../checkout.mjs';
import { onTeardown, temporaryFolder } from '../teardown.mjs';
import type { SuiteRequest, Tally } from './mocha-run';

export const suites = ['unit', 'host', 'ui', 'soak', 'agents', 'keychain', 'windows'] as const;
export type Suite = (typeof suites)[number];

export interface Outcome {
  name: string;
  seconds: number;
  tally?: Tally;
  /** Why the step failed, when the reason is not a failed test. */
  problem?: string;
}

export interface Selection {
  grep?: string;
  /** A file runs if its path contains one of these. */
  fileFilters: string[];
  /** Of `count` processes that take the files from one `queue`, which one this is. */
  share?: { index: number; count: number; queue: string };
}

/** Runs an npm script and shows its output in one piece at the end, so it can run beside a suite. */
export function runScript(name: string, options?: { inSpareTime: boolean }): Promise<Outcome> {
  const npm = process.env.npm_execpath;
  if (!npm) throw new Error('Run this through `npm test`.');
  return runStep(name, [npm, 'run', '--silent', name], options);
}

/** Makes what the suites share, in a folder that each later process is told of. */
export function prepare(): Promise<Outcome> {
  process.env.EASEL_TEST_PREPARED = temporaryFolder().path;
  return runStep('package', ['--import', 'tsx', join(import.meta.dirname, 'prepare.ts')]);
}

async function runStep(name: string, args: string[], { inSpareTime = false } = {}): Promise<Outcome> {
  const started = performance.now();
  const child = startNode(args, {}, 'pipe');
  if (inSpareTime && child.pid) setPriority(child.pid, constants.priority.PRIORITY_LOW);
  const output = collectOutput(child);
  const [code] = await once(child, 'close');
  if (code !== 0) console.log(`\n── ${name}\n${output()}`);
  return { name, seconds: secondsSince(started), problem: code === 0 ? undefined : 'see its output above' };
}

export async function runSuite(
  suite: Suite,
  { grep, fileFilters, share }: Selection,
  env = {},
): Promise<Outcome> {
  const started = performance.now();
  const name = share ? `${suite} ${share.index + 1}/${share.count}` : suite;
  const files = testFiles(suite, fileFilters);
  if (files.length === 0) return { name, seconds: 0, problem: 'no test files' };

  // Processes that run side by side each print in one piece, at their end.
  const isAlone = !share || share.count === 1;
  if (isAlone) console.log(`\n── ${name}`);
  const tallyFile = join(temporaryFolder().path, 'tally.json');
  const request: SuiteRequest = { files, grep, tallyFile, queue: isAlone ? undefined : share.queue };
  const args = ['--import', 'tsx', join(import.meta.dirname, 'suite-process.ts'), suite];
  const child = startNode(
    args,
    { ...env, EASEL_TEST_REQUEST: JSON.stringify(request) },
    isAlone ? 'inherit' : 'pipe',
  );
  const output = collectOutput(child);
  const [code] = await once(child, 'close');
  if (!isAlone) console.log(`\n── ${name}\n${output()}`);

  const seconds = secondsSince(started);
  if (!existsSync(request.tallyFile)) return { name, seconds, problem: 'did not run to its end' };
  const tally = JSON.parse(readFileSync(request.tallyFile, 'utf8')) as Tally;
  // A share that starts late may find the queue empty.
  if (isAlone && tally.passed + tally.failed.length === 0)
    return { name, seconds, tally, problem: 'no test ran' };
  return { name, seconds, tally, problem: code === 0 ? undefined : 'ended with an error' };
}

function testFiles(suite: Suite, filters: string[]): string[] {
  const folder = join(checkout, 'test', suite);
  const slashed = (path: string) => path.replaceAll('\\', '/').replace(/^\.\//, '');
  const isWanted = (file: string) =>
    filters.length === 0 ||
    filters.some((filter) => filter === file || slashed(relative(checkout, file)).includes(slashed(filter)));
  return (existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [])
    .filter((name) => /\.(test|soak)\.tsx?$/.test(name))
    .map((name) => join(folder, name))
    .filter(isWanted)
    .sort()
    .sort((a, b) => Number(hasParts(b)) - Number(hasParts(a)));
}

/** A test file with a folder of parts beside it runs longest. It goes first, so that no share is left with it at the end. */
const hasParts = (file: string) => existsSync(file.replace(/\.\w+\.tsx?$/, '/'));

function startNode(args: string[], env: Record<string, string>, output: 'pipe' | 'inherit') {
  const child = spawn(process.execPath, args, {
    cwd: checkout,
    env: { ...process.env, ...env },
    stdio: ['ignore', output, output],
  });
  onTeardown(() => child.kill());
  return child;
}

function collectOutput({ stdout, stderr }: ChildProcess): () => string {
  const chunks: Buffer[] = [];
  for (const stream of [stdout, stderr]) stream?.on('data', (data: Buffer) => chunks.push(data));
  return () => Buffer.concat(chunks).toString();
}

const secondsSince = (start: number) => Math.round((performance.now() - start) / 1000);
