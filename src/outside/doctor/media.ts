import { once } from 'node:events';
import { tmpdir } from 'node:os';
import { EaselError } from '../../base/errors';
import { startProcess, stopChild } from '../../base/processes';
import { findProgram } from '../../base/programs';
import { withTimeLimit } from '../../base/waiting';
import { sniff } from '../../imaging/sniff';
import { ImageError } from '../../imaging/types';
import { absent, type Check, type Finding, ok } from './check';
import { settingName, type Setup } from './setup';

const SIDE = 16;
const PAGE_MS = 20_000;
const FFMPEG_MS = 15_000;

const LINUX = {
  browser: 'Install Chrome, Edge or Chromium (on Debian: "sudo apt install chromium")',
  ffmpeg: 'Install it with your package manager (on Debian: "sudo apt install ffmpeg")',
};
const INSTALL: Partial<Record<NodeJS.Platform, typeof LINUX>> = {
  darwin: {
    browser: 'Install Chrome, from https://www.google.com/chrome or with "brew install --cask google-chrome"',
    ffmpeg: 'Install it with "brew install ffmpeg"',
  },
  win32: {
    browser: 'Install Edge, or Chrome with "winget install Google.Chrome"',
    ffmpeg: 'Install it with "winget install Gyan.FFmpeg", and start the terminal or the editor again',
  },
};
const install = INSTALL[process.platform] ?? LINUX;

export function mediaChecks(setup: Setup): Check[] {
  const browserFix = `${install.browser}, or set ${settingName('browserPath', setup)} to its program.`;
  return [
    {
      id: 'engine',
      title: 'Image engine',
      fix: 'Install Easel again. WebAssembly also needs room, so lift any limit on virtual memory (ulimit -v).',
      run: (signal) => checkEngine(setup, signal),
    },
    {
      id: 'browser',
      title: 'Browser',
      fix: browserFix,
      run: (signal) => checkBrowser(setup, browserFix, signal),
    },
    {
      id: 'ffmpeg',
      title: 'ffmpeg',
      fix: `Remove that one from the PATH. ${install.ffmpeg}.`,
      run: (signal) => checkFfmpeg(setup, signal),
    },
  ];
}

async function checkEngine({ services }: Setup, signal: AbortSignal): Promise<Finding> {
  const size = { width: SIDE, height: SIDE };
  const { bytes } = await services.imaging
    .compose({ size, background: [0, 128, 255, 255], layers: [], format: 'webp' }, signal)
    .catch((error: unknown) => {
      throw error instanceof ImageError
        ? new EaselError(`A test picture ${error.message}.`, { cause: error.cause })
        : error;
    });
  const { mimeType, width } = await sniff(bytes);
  if (mimeType !== 'image/webp' || width !== SIDE)
    throw new EaselError('It did not write the picture that was asked for.');
  return ok('It drew a picture and wrote it as WebP.');
}

async function checkBrowser(
  { services: { browser }, read }: Setup,
  fix: string,
  signal: AbortSignal,
): Promise<Finding> {
  const program = await browser.program().catch(() => undefined);
  const chosen = read('browserPath');
  if (!program && chosen) throw new EaselError(`The browser that is set, ${chosen}, is not a program.`);
  if (!program) return absent('None was found. Capturing pages and drawing some SVGs need one.', fix);
  const visit = { route: () => Promise.resolve('block' as const), signal, limitMs: PAGE_MS };
  const { version } = await browser.visit(visit, async (page) => {
    await page.setViewport({ width: SIDE, height: SIDE });
    await page.screenshot();
    return { version: await page.browser().version() };
  });
  return ok(`${program} (${version}) started and captured a page.`);
}

async function checkFfmpeg({ env }: Setup, signal: AbortSignal): Promise<Finding> {
  const program = await findProgram(['ffmpeg'], env);
  if (!program)
    return absent(
      'Not found. The browser then reads and converts videos, slowly and in fewer formats.',
      `${install.ffmpeg}.`,
    );
  const child = startProcess(program, ['-version'], { cwd: tmpdir(), stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const pipe of [child.stdout, child.stderr])
    pipe?.on('data', (chunk: Buffer) => (output = (output + chunk.toString()).slice(0, 300)));
  const limited = withTimeLimit(signal, FFMPEG_MS);
  try {
    await once(child, 'close', { signal: limited });
  } catch (cause) {
    await stopChild(child);
    throw limited.aborted
      ? new EaselError(`${program} did not answer within ${FFMPEG_MS / 1000} seconds.`)
      : new EaselError(`${program} did not start.`, { cause });
  }
  const version = /ffmpeg version (\S+)/.exec(output)?.[1];
  if (child.exitCode !== 0 || !version) throw new EaselError(`${program} does not run.`, { cause: output });
  return ok(`${program} (${version}) runs.`);
}
