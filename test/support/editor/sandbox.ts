import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { checkout } from '../../../scripts/checkout.mjs';
import {
  type Environment,
  environmentWithout,
  quietSettings,
  type Settings,
  writeSettings,
} from '../../../scripts/editor/profile';
import { temporaryFolder } from '../../../scripts/teardown.mjs';
import { lean } from './lean';

export interface SandboxOptions {
  /** User settings, machine-scoped ones included. */
  settings?: Settings;
  /** Added to the editor's environment. `undefined` removes a variable. */
  env?: Environment;
  /** Files for the workspace folder, by relative path. */
  files?: Record<string, string | Uint8Array>;
  /** For screenshots, where the default name would distract. */
  folderName?: string;
}

export type Sandbox = ReturnType<typeof createSandbox>;

/** Has what breaks code that confuses paths with URIs. */
const awkwardName = 'my art #1 100% эскиз';

const testSettings: Settings = {
  ...quietSettings,
  'git.enabled': false,
  'workbench.reduceMotion': 'on',
  // A webview that takes the focus as it loads would close a quick pick under the test's hands.
  'workbench.quickOpen.closeOnFocusLost': false,
  // Playwright cannot reach native dialogs and menus.
  'files.simpleDialog.enable': true,
  'window.dialogStyle': 'custom',
  'window.menuStyle': 'custom',
  'window.titleBarStyle': 'custom',
  'security.workspace.trust.startupPrompt': 'always',
};

/** A throwaway profile, home and workspace folder, and an environment without the developer's keys. */
export function createSandbox({ settings, env, files = {}, folderName = awkwardName }: SandboxOptions = {}) {
  const { path: profile, remove } = temporaryFolder();
  const folder = join(profile, folderName);
  const home = join(profile, 'home');
  const temporary = join(profile, 'tmp');
  const easelHome = join(home, '.easel');
  // Electron on Windows does not start without the AppData folders.
  const appData = process.platform === 'win32' ? ['Local', 'Roaming'] : [];
  for (const path of [folder, home, temporary, ...appData.map((name) => join(home, 'AppData', name))]) {
    mkdirSync(path, { recursive: true });
  }
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  writeSettings(profile, { ...testSettings, ...lean.settings, ...settings });

  const isolated: Environment = {
    ...environmentWithout(/_API_KEY$/i, /^XDG_\w+_HOME$/),
    HOME: home,
    USERPROFILE: home,
    // An editor that is killed leaves its sockets there. On macOS this path would be too long for one.
    ...(process.platform === 'linux' && { TMPDIR: temporary }),
    XAUTHORITY: process.env.XAUTHORITY ?? join(homedir(), '.Xauthority'),
    // Stops the editor from asking a login shell for its environment, which could bring keys back.
    VSCODE_CLI: '1',
    EASEL_HOME: easelHome,
    EASEL_KEYCHAIN: 'off',
    EASEL_TEST_KEY: 'dummy-key',
    EASEL_TEST_REPO: checkout,
    ...env,
  };
  return { profile, folder, home, easelHome, env: isolated, remove };
}
