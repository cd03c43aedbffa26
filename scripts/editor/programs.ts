import { spawnSync } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

/** Something the machine lacks. The message says what to do, so it is shown without a stack. */
export class SetupError extends Error {}

export function describeFailure(error: unknown): string {
  if (error instanceof SetupError) return error.message;
  return error instanceof Error ? (error.stack ?? error.message) : String(error);
}

/** Holds editors and the `npm start` profile, for every checkout. */
export const cacheFolder = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'easel');

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The first of `names` that is on PATH. */
export function findOnPath(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const endings = process.platform === 'win32' ? ['.exe', '.cmd'] : [''];
  return names
    .flatMap((name) => folders.flatMap((folder) => endings.map((ending) => join(folder, name + ending))))
    .find(isProgram);
}

/** Runs an installer with its output shown, and tells whether it succeeded. */
export function runInstaller(command: string, ...args: string[]): boolean {
  return spawnSync(command, args, { stdio: ['ignore', 'inherit', 'inherit'] }).status === 0;
}

let hasPackageLists = false;

/** Works as root or with passwordless sudo, and tells whether it did. */
export function installWithApt(...packages: string[]): boolean {
  if (!findOnPath('apt-get')) return false;
  const aptGet = (...args: string[]) => {
    const command = ['DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', ...args];
    return process.getuid?.() === 0
      ? runInstaller('env', ...command)
      : runInstaller('sudo', '--non-interactive', 'env', ...command);
  };
  console.log(`Installing ${packages.join(', ')} with apt-get…`);
  // One unreachable source fails the update, while the others may still have the package.
  if (!hasPackageLists) aptGet('update');
  hasPackageLists = true;
  return aptGet('install', '--yes', '--no-install-recommends', ...packages);
}
