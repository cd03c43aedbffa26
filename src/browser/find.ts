import { homedir } from 'node:os';
import { posix, win32 } from 'node:path';
import { EaselError } from '../base/errors';
import { findProgram } from '../base/programs';
import { oneLine } from '../base/text';

const NAMES = [
  'chromium-headless-shell',
  'chrome-headless-shell',
  'google-chrome',
  'google-chrome-stable',
  'microsoft-edge',
  'microsoft-edge-stable',
  'chromium',
  'chromium-browser',
];

/** Where Chrome, Edge and Chromium install themselves, best first. A bare name is looked for on PATH. */
export function usualBrowsers(env: NodeJS.ProcessEnv, platform = process.platform): string[] {
  if (platform === 'win32') {
    const roots = [env.PROGRAMFILES, env['PROGRAMFILES(X86)'], env.LOCALAPPDATA].filter(
      (root) => root !== undefined,
    );
    const programs = [
      'Google/Chrome/Application/chrome.exe',
      'Microsoft/Edge/Application/msedge.exe',
      'Chromium/Application/chrome.exe',
    ];
    return programs.flatMap((program) => roots.map((root) => win32.join(root, program)));
  }
  if (platform !== 'darwin') return NAMES;
  const roots = ['/Applications', posix.join(homedir(), 'Applications')];
  const apps = ['Google Chrome', 'Microsoft Edge', 'Chromium'].flatMap((name) =>
    roots.map((root) => `${root}/${name}.app`),
  );
  return [...apps.map(programOfApp), ...NAMES];
}

/** macOS shows an application as one file, so that is the path that people copy. */
function programOfApp(path: string): string {
  return path.replace(/([^/]+)\.app\/?$/, '$1.app/Contents/MacOS/$1');
}

const HEADLESS_SHELL = /headless[-_]shell(\.exe)?$/i;

/** The program that `easel.browserPath` names, or else the first that is installed. A headless shell has no window. */
export async function findBrowser(
  setting: string,
  env: NodeJS.ProcessEnv,
  { hasWindow = false } = {},
): Promise<string> {
  const fits = (program: string) => !(hasWindow && HEADLESS_SHELL.test(program));
  // Windows copies a path with quotes around it.
  const named = setting
    .trim()
    .replace(/^(["'])(.*)\1$/, '$2')
    .replace(/^~(?=[\\/])/, () => homedir());
  const chosen = fits(named) && named;
  const found = await findProgram(chosen ? [programOfApp(chosen)] : usualBrowsers(env).filter(fits), env);
  if (found) return found;
  throw new EaselError(
    chosen
      ? `easel.browserPath is "${oneLine(chosen, 300)}", which is not a program. Give the full path of Chrome, Edge or Chromium, or clear the setting.`
      : `No browser${hasWindow ? ' with a window' : ''} was found. Install Chrome (https://www.google.com/chrome), Edge or Chromium (on Debian: apt install chromium) ` +
          'on the machine that has the folder, or set easel.browserPath to its program.',
  );
}
