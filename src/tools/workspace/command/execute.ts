import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Socket } from 'node:net';
import { setImmediate as nextPoll, setTimeout as delay } from 'node:timers/promises';
import { errorCode } from '../../../disk/errors';
import { EaselError } from '../../../text/errors';
import { CommandOutput } from './output';
import { endProcessTree } from './process-tree';
import type { ShellCall } from './shell';

/** How long after the shell's exit its pipes may take to close. Then something else is holding them. */
const DRAIN_MS = 300;

export type Ending =
  | { type: 'exit'; code: number | null; signal: NodeJS.Signals | null }
  | { type: 'timeout' }
  | { type: 'stop' };

export interface Execution {
  ending: Ending;
  /** Standard output and standard error, in the order they came. */
  output: string;
  /** A process that it started in the background still holds its output. */
  leftRunning: boolean;
}

interface Place {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export async function execute(
  call: ShellCall,
  { timeoutMs, signal, ...place }: Place & { timeoutMs: number; signal: AbortSignal },
): Promise<Execution> {
  const { child, pid } = await start(call, place);
  let output: CommandOutput | undefined = new CommandOutput();
  const pipes = [child.stdout, child.stderr];
  for (const pipe of pipes) pipe.setEncoding('utf8').on('data', (text: string) => output?.add(text));
  const closed = new Promise((resolve) => child.once('close', resolve));

  const ending = await new Promise<Ending>((resolve) => {
    const end = (how: Ending) => {
      clearTimeout(timer);
      signal.removeEventListener('abort', stop);
      resolve(how);
    };
    const stop = () => end({ type: 'stop' });
    const timer = setTimeout(end, timeoutMs, { type: 'timeout' });
    child.once('exit', (code, killedBy) => end({ type: 'exit', code, signal: killedBy }));
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
  });
  if (ending.type !== 'exit') await endProcessTree(pid);
  // On a busy thread the timer can fire before output that is already waiting has been read.
  await Promise.race([closed, delay(DRAIN_MS).then(() => nextPoll())]);

  const text = output.text();
  // The pipes stay open and are drained, since a server in the background would die writing to closed ones.
  output = undefined;
  for (const pipe of pipes) if (pipe instanceof Socket) pipe.unref();
  return { ending, output: text, leftRunning: pipes.some((pipe) => !pipe.readableEnded) };
}

async function start({ file, args }: ShellCall, { cwd, env }: Place) {
  try {
    const child = spawn(file, args, {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
      // A group of its own can be ended as a whole, and has no terminal to ask for a password on.
      detached: process.platform !== 'win32',
      windowsHide: true,
      windowsVerbatimArguments: true,
    });
    await once(child, 'spawn');
    if (child.pid === undefined) throw new Error('The process has no id.');
    return { child, pid: child.pid };
  } catch (error) {
    const code = errorCode(error);
    const why = code === 'ENOENT' ? ': the folder or the shell is gone' : ` (${code ?? 'unknown cause'})`;
    throw new EaselError(`The command could not be started${why}.`, { cause: error });
  }
}
