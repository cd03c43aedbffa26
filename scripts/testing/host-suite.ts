import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { runTests, TestRunFailedError } from '@vscode/test-electron';
import { createSandbox, type Sandbox } from '../../test/support/editor/sandbox';
import { desktopTestArguments, startBrowserWindow, startTimeout } from '../../test/support/editor/windows';
import { builtEasel } from '../../test/support/program';
import { stageExtension } from '../build/vsix.mjs';
import { checkout } from '../checkout.mjs';
import { findDesktop } from '../editor/desktop';
import { editorKind } from '../editor/editor-kind';
import { findChromium } from '../editor/find-chromium';
import { extensionsFolder } from '../editor/profile';
import { bundleHostTests } from './host-bundle';
import { suiteRequest } from './mocha-run';

const companion = join(checkout, 'test', 'support', 'editor', 'companion');

/** Every test reports within its own timeout, so a longer silence means the extension host is gone. */
const silenceLimit = 300_000;

/** The workbench's own log shares a channel with the tests' output. */
const startUpChatter =
  /^(Resolv\w+ connection token|Creating a socket|\[reconnection-grace|\[Service Worker|\w+ (fetching )?additional builtin)/;

export async function runSuite(): Promise<void> {
  const request = suiteRequest();
  const easel = (await stageExtension(join(await builtEasel(), 'dist'))).path;
  const { runner, tests } = await bundleHostTests(request.files, easel);
  const sandbox = createSandbox({
    env: {
      EASEL_TEST_REQUEST: JSON.stringify({ ...request, files: [tests] }),
      // For the browser of an MCP server, which cannot look for one from inside the temporary home.
      EASEL_CHROMIUM: findChromium(),
    },
  });
  // In a browser only one extension can be under development, so the companion is an installed one.
  cpSync(companion, join(extensionsFolder(sandbox.profile), 'easel-test.companion-0.0.0'), {
    recursive: true,
  });
  await (editorKind() === 'desktop' ? runOnDesktop : runInBrowser)(sandbox, easel, runner);
}

async function runOnDesktop(sandbox: Sandbox, extension: string, runner: string): Promise<void> {
  await runTests({
    vscodeExecutablePath: await findDesktop(),
    extensionDevelopmentPath: extension,
    extensionTestsPath: runner,
    extensionTestsEnv: sandbox.env,
    launchArgs: desktopTestArguments(sandbox),
  }).catch((error: unknown) => {
    // The tally, or the lack of one, tells how the run went.
    if (!(error instanceof TestRunFailedError)) throw error;
  });
}

async function runInBrowser(sandbox: Sandbox, extension: string, runner: string): Promise<void> {
  const { page, address, remoteUri, close } = await startBrowserWindow(sandbox);
  const payload = [
    ['extensionDevelopmentPath', remoteUri(extension)],
    ['extensionTestsPath', remoteUri(runner)],
  ];
  const drive = async (finish: () => void, watchdog: NodeJS.Timeout) => {
    // A workbench that runs tests reports through these two functions when the page has them.
    await page.exposeFunction('codeAutomationExit', finish);
    await page.exposeFunction('codeAutomationLog', (level: string, args: unknown[]) => {
      watchdog.refresh();
      if (level === 'error' || !startUpChatter.test(String(args[0]))) console.log(...args);
    });
    const url = `${address}&payload=${encodeURIComponent(JSON.stringify(payload))}`;
    await page.goto(url, { waitUntil: 'commit', timeout: startTimeout });
  };
  await new Promise<void>((resolve, reject) => {
    const watchdog = setTimeout(
      () => reject(new Error('The extension host stopped reporting.')),
      silenceLimit,
    );
    page.on('crash', () => reject(new Error('The browser page crashed.')));
    drive(resolve, watchdog.unref()).catch(reject);
  }).finally(close);
}
