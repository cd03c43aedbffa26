/** A browser that the user sees and signs in with, by whatever means the site asks for. */
import { setTimeout as delay } from 'node:timers/promises';
import type { BrowserContext } from 'puppeteer-core';
import { EaselError } from '../base/errors';
import { environmentOf, withoutOwnVariables } from '../base/programs';
import { assertNotStopped, unlessAborted } from '../base/waiting';
import type { BrowserOptions } from './browser';
import { BrowserStorage } from './browser-storage';
import { findBrowser } from './find';
import { launchBrowser } from './launch';
import { proxyFlags } from './network';
import type { StorageState } from './storage-state';

export interface SignInWindow {
  url: URL;
  /** What the browser starts with. */
  state: StorageState;
  /** The user has finished. Closing the window says the same. */
  done?: AbortSignal;
  /** The user gives up. */
  signal: AbortSignal;
  onOpen?: () => void;
}

/** A browser that is quit takes its storage with it, so that is read this often. */
const READ_EVERY_MS = 500;

const FLAGS = [
  // The browser then outlasts its last window, and can still be asked for the cookies.
  '--no-startup-window',
  // A person is at the keyboard, and identity providers turn away a browser that says otherwise.
  '--disable-blink-features=AutomationControlled',
];

const OTHER_WAYS =
  'Sign in by steps that fill in ${env:NAME}. Or, on a machine with a screen, run ' +
  '"npx playwright open --save-storage=auth.json URL", and capture here with that file as storageState.';

export function assertDisplay(env: NodeJS.ProcessEnv, platform = process.platform): void {
  const hasDisplay = ['darwin', 'win32'].includes(platform)
    ? !env.SSH_CONNECTION
    : env.DISPLAY || env.WAYLAND_DISPLAY;
  if (!hasDisplay)
    throw new EaselError(`The machine that has the folder cannot show you a browser. ${OTHER_WAYS}`);
}

/** Resolves when the user has finished, to the browser's storage and the state that it started with. */
export async function showSignInWindow(options: BrowserOptions, window: SignInWindow) {
  const { url, state, done, signal, onOpen } = window;
  const { env, diagnostics } = options;
  assertDisplay(env);
  const program = await findBrowser(options.path() ?? '', env, { hasWindow: true });
  const { chromium, end } = await launchBrowser(program, options, {
    headless: false,
    waitForInitialPage: false,
    args: [...FLAGS, ...proxyFlags(env)],
    ignoreDefaultArgs: ['--enable-automation'],
    env: environmentOf([...Object.entries(env), ...withoutOwnVariables([])]),
  }).catch((cause: unknown) => {
    diagnostics('The browser did not open a window', cause);
    throw new EaselError(`${program} did not open a window. ${OTHER_WAYS}`, { cause });
  });
  try {
    // It keeps cookies in memory, so none stays in the temporary directory if Easel is killed.
    const context = await chromium.createBrowserContext();
    const tab = await context.newPage();
    const storage = new BrowserStorage(tab);
    await storage.restore(state);
    const before = storage.state;
    // The window itself shows why a page does not load.
    tab.goto(url.href).catch(() => undefined);
    onOpen?.();
    await unlessAborted(follow(context, storage, done), signal);
    assertNotStopped(signal);
    return { before, storage };
  } finally {
    await end();
  }
}

async function follow(context: BrowserContext, storage: BrowserStorage, done?: AbortSignal): Promise<void> {
  const types = (): string[] => context.targets().map((target) => target.type());
  while (context.browser().connected && types().includes('page') && !done?.aborted) {
    // It fails for a tab that closes meanwhile.
    await storage.readOpenPages().catch(() => undefined);
    await delay(READ_EVERY_MS);
  }
  try {
    await storage.readAll(await context.newPage({ background: true }));
  } catch (error) {
    if (context.browser().connected) throw error;
  }
}
