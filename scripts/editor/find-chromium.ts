import { chromium } from 'playwright-core';
import { packageCommand } from '../checkout.mjs';
import { findOnPath, installWithApt, isProgram, runInstaller, SetupError } from './programs';

/** The browser that drives code-server, installed first if that is needed and possible. */
export function findChromium(): string {
  const asked = process.env.EASEL_CHROMIUM;
  if (asked && !isProgram(asked)) throw new SetupError(`EASEL_CHROMIUM is not a program: ${asked}`);
  const found = asked || installed() || installFromDebian() || installWithPlaywright();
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

/** The first is quicker, and not every distribution has it. */
function installFromDebian(): string | undefined {
  return ['chromium-headless-shell', 'chromium'].some((name) => installWithApt(name))
    ? installed()
    : undefined;
}

function installWithPlaywright(): string | undefined {
  console.log("Installing Chromium with Playwright's installer…");
  const command = [packageCommand('playwright-core'), 'install', '--no-shell', 'chromium'];
  return runInstaller(process.execPath, ...command) ? installed() : undefined;
}
