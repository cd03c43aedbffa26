// `npm start`: packages Easel, installs it in a profile of its own, and opens a copy of the sample folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { packageExtension } from './build/vsix.mjs';
import { copySample } from './copy-sample.mjs';
import { startCodeServer, workbenchAddress } from './editor/code-server';
import { desktopArguments, findDesktop } from './editor/desktop';
import { editorKind } from './editor/editor-kind';
import { installExtensions } from './editor/install-extensions';
import {
  environmentWithout,
  profileArguments,
  quietSettings,
  userDataFolder,
  writeSettings,
} from './editor/profile';
import { cacheFolder, describeFailure } from './editor/programs';
import { onTeardown, temporaryFolder } from './teardown.mjs';

/** The browser keeps keys and workspace state by address, so the port stays the same when it can. */
const usualPort = 8417;

async function start(): Promise<void> {
  const kind = editorKind();
  const profile = join(cacheFolder, `${kind}-profile`);
  mkdirSync(profile, { recursive: true, mode: 0o700 });
  if (!existsSync(userDataFolder(profile))) writeSettings(profile, quietSettings);

  console.log('Building Easel…');
  const vsix = join(temporaryFolder().path, 'easel.vsix');
  await packageExtension(vsix);
  await installExtensions(profile, [vsix]);
  await (kind === 'desktop' ? openDesktop : serve)(profile, copySample());
}

async function openDesktop(profile: string, folder: string): Promise<void> {
  const args = [...desktopArguments, ...profileArguments(profile), '--disable-workspace-trust', folder];
  const editor = spawn(await findDesktop(), args, { env: environmentWithout(), stdio: 'ignore' });
  onTeardown(() => editor.kill());
  console.log(`Opening VS Code on ${folder}`);
  const [code] = await once(editor, 'exit');
  if (code)
    throw new Error(`VS Code ended with code ${code}. EASEL_EDITOR=code-server runs it in a browser.`);
}

async function serve(profile: string, folder: string): Promise<void> {
  const port = Number(process.env.EASEL_PORT) || ((await isFree(usualPort)) ? usualPort : 0);
  const args = ['--disable-workspace-trust', folder];
  const server = await startCodeServer({ profile, env: environmentWithout(), port, args });
  console.log(`
Easel is running in code-server. Ctrl+C stops it.

  Address:  ${workbenchAddress(server.origin, folder)}
  Password: ${server.password}
`);
  throw new Error(`code-server stopped:\n${await server.ended}`);
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().once('error', () => resolve(false));
    probe.listen(port, '127.0.0.1', () => probe.close(() => resolve(true)));
  });
}

await start().catch((error: unknown) => {
  console.error(describeFailure(error));
  process.exit(1);
});
