import { createContext, Script } from 'node:vm';
import { EaselError } from '../../../text/errors';

const LIMIT_MS = 1000;

export class PatternTooSlow extends EaselError {}

const call = new Script('work()');
let sandbox: { work?: () => unknown } | undefined;

/**
 * Runs pattern matching that might never end. Regular expressions, globs and .gitignore rules can all backtrack
 * exponentially, and a script's timeout is the one thing that interrupts them on this thread.
 */
export function withinTimeLimit<T>(pattern: string, work: () => T): T {
  sandbox ??= createContext({});
  sandbox.work = work;
  try {
    return call.runInContext(sandbox, { timeout: LIMIT_MS }) as T;
  } catch (error) {
    // The error comes from the sandbox's realm, so it is no instance of this realm's Error.
    if ((error as { code?: string }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new PatternTooSlow(`${pattern} takes too long to match. It needs to be simpler.`);
  } finally {
    sandbox.work = undefined;
  }
}
