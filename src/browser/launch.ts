import { mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser as Chromium, LaunchOptions } from 'puppeteer-core';
import { removeTree } from '../base/durable';
import type { Diagnostics } from '../base/errors';
import { endProcessTree } from '../base/processes';
import { atMost } from '../base/waiting';
import { browserCertificates } from './network';

const START_MS = 30_000;
export const CLOSE_MS = 3000;

const FLAGS = [
  '--disable-component-update',
  // Edge on Windows may otherwise exit and start again, without the pipe that Easel talks through.
  '--edge-skip-compat-layer-relaunch',
  // Development servers sign their own certificates.
  '--allow-insecure-localhost',
];

/** Chrome hands these addresses to another program without asking, and that program has a network. */
const PREFERENCES = { policy: { url_blocklist: ['mailto:*', 'news:*', 'snews:*'] } };

export interface Launched {
  chromium: Chromium;
  /** Ends the processes, and removes their directory. */
  end: () => Promise<void>;
}

/** Starts the browser in a temporary directory, so that it has nothing of the user's own. */
export async function launchBrowser(
  program: string,
  { env, diagnostics }: { env: NodeJS.ProcessEnv; diagnostics: Diagnostics },
  { args, ...options }: LaunchOptions & { args: string[] },
): Promise<Launched> {
  const { launch } = await import('puppeteer-core');
  const directory = await newDataDirectory(env);
  const remove = () =>
    removeTree(directory).catch((error: unknown) =>
      diagnostics("Could not remove the browser's directory", error),
    );
  const ending = new AbortController();
  const timer = setTimeout(() => ending.abort(), START_MS);
  try {
    const chromium = await launch({
      executablePath: program,
      userDataDir: directory,
      // Other users could connect to a port. And the browser ends when its pipe closes, even if Easel was killed.
      pipe: true,
      // Chromium refuses to start as root with its sandbox.
      args: [...FLAGS, ...args, ...(process.getuid?.() === 0 ? ['--no-sandbox'] : [])],
      defaultViewport: null,
      issuesEnabled: false,
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      signal: ending.signal,
      ...options,
    });
    return { chromium, end: () => close(chromium).finally(remove) };
  } catch (error) {
    await remove();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

async function close(chromium: Chromium): Promise<void> {
  await atMost(CLOSE_MS, chromium.close());
  const child = chromium.process();
  if (child?.pid !== undefined && child.exitCode === null && child.signalCode === null)
    await endProcessTree(child.pid);
}

async function newDataDirectory(env: NodeJS.ProcessEnv): Promise<string> {
  const preferences = { ...PREFERENCES, certificates: { ca_certificates: await browserCertificates(env) } };
  const directory = await mkdtemp(join(tmpdir(), 'easel-browser-'));
  await mkdir(join(directory, 'Default'));
  await writeFile(join(directory, 'Default', 'Preferences'), JSON.stringify(preferences));
  return directory;
}
