import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname } from 'node:path';
import { errorCode } from '../base/errors';
import { endProcessTree, startProcess } from '../base/processes';
import { findProgram } from '../base/programs';
import { oneLine } from '../base/text';
import { hasKeyCharacters } from './key-check';
import { ProviderError } from './model';

/** Long enough to unlock a password manager. */
const TIMEOUT_SECONDS = 60;
const MAX_OUTPUT_BYTES = 64_000;

/**
 * Runs an `apiKeyCommand`, and resolves to the key that it prints. It has no shell, and runs outside every workspace.
 * A failure quotes neither its arguments nor its output, since any of them may be a secret.
 */
export async function runKeyCommand(
  [command, ...args]: readonly [string, ...string[]],
  label: string,
  env: NodeJS.ProcessEnv,
): Promise<string> {
  const failure = (what: string, next = 'Run it in a terminal to see why: you may have to sign in again') =>
    new ProviderError('settings', `The apiKeyCommand of ${label} ${what}. ${next}.`);

  // A whole command line may have been written as one item, but a directory's name may have spaces too.
  const [name = ''] = (existsSync(dirname(command)) ? basename(command) : command).split(' ');
  const cannotStart = (why: string) =>
    failure(
      `could not start "${oneLine(basename(name), 60)}" (${why})`,
      'Give the program by its full path, and each argument as an item of its own',
    );

  const program = await findProgram([command], env, homedir());
  if (!program) throw cannotStart('not found');
  const child = startProcess(program, args, { cwd: homedir(), env, stdio: ['ignore', 'pipe', 'ignore'] });
  const stop = new AbortController();
  const timer = setTimeout(
    () => stop.abort(failure(`did not finish in ${TIMEOUT_SECONDS} seconds`)),
    TIMEOUT_SECONDS * 1000,
  );
  let output = '';
  child.stdout?.setEncoding('utf8').on('data', (text: string) => {
    if (output.length <= MAX_OUTPUT_BYTES) output += text;
    else stop.abort(failure('printed far more than a key', 'Make it print the key alone'));
  });
  try {
    await once(child, 'close', { signal: stop.signal });
  } catch (error) {
    if (child.pid !== undefined) await endProcessTree(child.pid);
    stop.signal.throwIfAborted();
    throw cannotStart(errorCode(error) ?? 'unknown cause');
  } finally {
    clearTimeout(timer);
  }

  if (child.exitCode !== 0)
    throw failure(`ended with ${child.signalCode ?? `exit code ${child.exitCode ?? '?'}`}`);
  const key = output.trim();
  if (key === '') throw failure('printed nothing');
  if (!hasKeyCharacters(key)) throw failure('printed more than a key', 'Make it print the key alone');
  return key;
}
