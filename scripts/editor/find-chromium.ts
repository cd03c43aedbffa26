import { chromium } from 'playwright-core';
import { packageCommand } from '../checkout.mjs';
import { findOnPath, isProgram, runInstaller, SetupError } from './programs';

/** The browser that drives code-server, installed first if that is needed and possible. */
export function findChromium(): string {
  const asked = process.env.EASEL_CHROMIUM;
  if (asked && !isProgram(asked)) throw new SetupError(`EASEL_CHROMIUM is not a program: ${asked}`);
  const found = asked || installed() || installWithApt() || installWithPlaywright();
  if (found) return found;
  throw new SetupError(
    'The tests drive code-server in Chromium, which is not on PATH and could not be installed.\n' +
      'Install Chromium or Google Chrome (on Debian: apt-get install chromium), or set EASEL_CHROMIUM to its path.',
  );
}

function installed(): string | undefined {
  return (
    findOnPath(
      'chromium-headless-shell',
      'chromium',
      'google-chrome',
      'google-chrome-stable',
      'chromium-browser',
    ) ?? [chromium.executablePath()].find(isProgram)
  );
}

function installWithApt(): string | undefined {
  if (!findOnPath('apt-get')) return undefined;
  const aptGet = (...args: string[]) => {
    const command = ['DEBIAN_FRONTEND=noninteractive', 'apt-get', '-qq', ...args];
    return process.getuid?.() === 0
      ? runInstaller('env', ...command)
      : runInstaller('sudo', '--non-interactive', 'env', ...command);
  };
  console.log('Installing Chromium with apt-get…');
  // One unreachable source fails the update, while the others may still have the package.
  aptGet('update');
  // The first is quicker, and not every distribution has it.
  const install = (name: string) => aptGet('install', '--yes', '--no-install-recommends', name);
  return ['chromium-headless-shell', 'chromium'].some(install) ? installed() : undefined;
}

function installWithPlaywright(): string | undefined {
  console.log("Installing Chromium with Playwright's installer…");
  const command = [packageCommand('playwright-core'), 'install', '--no-shell', 'chromium'];
  return runInstaller(process.execPath, ...command) ? installed() : undefined;
}
