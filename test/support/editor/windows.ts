import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { _electron, chromium, type Page } from 'playwright-core';
import { startCodeServer, workbenchAddress } from '../../../scripts/editor/code-server';
import { desktopArguments, findDesktop } from '../../../scripts/editor/desktop';
import { findChromium } from '../../../scripts/editor/find-chromium';
import { profileArguments } from '../../../scripts/editor/profile';
import { lean } from './lean';
import type { Sandbox } from './sandbox';

export interface EditorWindow {
  page: Page;
  close(): Promise<void>;
}

export interface WindowOptions {
  /** `false` opens an empty window. */
  folder?: false;
  /** `'ask'` leaves workspace trust on, so its dialog comes up. By default every folder is trusted. */
  trust?: 'ask';
  viewport?: { width: number; height: number };
}

/** Long enough for a workbench to start on a machine that is busy with other work. */
export const startTimeout = 120_000;

const defaultViewport = { width: 1280, height: 800 };

const trustArguments = ({ trust }: WindowOptions) => (trust === 'ask' ? [] : ['--disable-workspace-trust']);

/** Starts code-server and a browser that is signed in to it. The caller sends the page to `address`. */
export async function startBrowserWindow(sandbox: Sandbox, options: WindowOptions = {}) {
  const executablePath = findChromium();
  const server = await startCodeServer({
    ...sandbox,
    args: [...trustArguments(options), ...lean.serverArguments],
  });
  // Without the last, a page may be told the same heap size for minutes.
  const args = ['--disable-gpu', '--disable-quic', '--enable-precise-memory-info'];
  // Without a profile the cache is in memory, and too small for the workbench, which each reload would fetch again.
  const context = await chromium.launchPersistentContext(join(sandbox.profile, 'browser'), {
    executablePath,
    args,
    viewport: options.viewport ?? defaultViewport,
    locale: 'en-US',
    // On loopback, compressing the workbench costs seconds and saves none.
    extraHTTPHeaders: { 'Accept-Encoding': 'identity' },
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  await context.request.post(`${server.origin}/login`, {
    form: { password: server.password },
    maxRedirects: 0,
    timeout: startTimeout,
  });
  return {
    page: context.pages()[0],
    address: workbenchAddress(server.origin, options.folder === false ? undefined : sandbox.folder),
    /** How the workbench names a path on the server. */
    remoteUri: (path: string) =>
      `vscode-remote://${new URL(server.origin).host}${pathToFileURL(path).pathname}`,
    close: () => context.close().finally(server.stop),
  };
}

export async function openBrowserWindow(sandbox: Sandbox, options: WindowOptions): Promise<EditorWindow> {
  const window = await startBrowserWindow(sandbox, options);
  await window.page.goto(window.address, { waitUntil: 'commit', timeout: startTimeout });
  return window;
}

export function desktopTestArguments(sandbox: Sandbox, options: WindowOptions = {}): string[] {
  return [
    ...desktopArguments,
    ...profileArguments(sandbox.profile),
    ...trustArguments(options),
    // The system's keychain would prompt, and belongs to the developer.
    '--use-inmemory-secretstorage',
    options.folder === false ? '--new-window' : `--folder-uri=${pathToFileURL(sandbox.folder).href}`,
  ];
}

export async function openDesktopWindow(sandbox: Sandbox, options: WindowOptions): Promise<EditorWindow> {
  const defined = Object.entries(sandbox.env).filter(
    (entry): entry is [string, string] => entry[1] !== undefined,
  );
  const app = await _electron.launch({
    executablePath: await findDesktop(),
    args: desktopTestArguments(sandbox, options),
    env: Object.fromEntries(defined),
    timeout: startTimeout,
  });
  const page = await app.firstWindow({ timeout: startTimeout });
  await page.setViewportSize(options.viewport ?? defaultViewport);
  return { page, close: () => app.close() };
}
