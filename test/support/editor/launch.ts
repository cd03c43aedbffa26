import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { packageExtension, packageFolder } from '../../../scripts/build/vsix.mjs';
import { editorKind } from '../../../scripts/editor/editor-kind';
import { installExtensions } from '../../../scripts/editor/install-extensions';
import { extensionsFolder } from '../../../scripts/editor/profile';
import { madeOnce } from '../made-once';
import { builtEasel } from '../program';
import { CompanionLink } from './companion-link';
import { Editor } from './editor';
import { createSandbox, type SandboxOptions } from './sandbox';
import { openBrowserWindow, openDesktopWindow, startTimeout, type WindowOptions } from './windows';

export type { Editor };

/** A profile into which the editor has installed the packaged Easel and the companion. Each launch copies them. */
export const installedExtensions = madeOnce('profile', async (profile) => {
  const given = process.env.EASEL_TEST_VSIX;
  const easel = given || join(profile, 'easel.vsix');
  const companion = join(profile, 'companion.vsix');
  await Promise.all([
    given || packageExtension(easel, join(await builtEasel(), 'dist')),
    packageFolder(join(import.meta.dirname, 'companion'), companion),
  ]);
  await installExtensions(profile, [easel, companion]);
});

/** Starts an editor with the packaged Easel in a new profile, and waits until it takes commands. */
export async function launchEditor(options: SandboxOptions & WindowOptions = {}): Promise<Editor> {
  const extensions = extensionsFolder(await installedExtensions());
  const sandbox = createSandbox(options);
  cpSync(extensions, extensionsFolder(sandbox.profile), { recursive: true });
  const companion = new CompanionLink(sandbox.profile, startTimeout);
  sandbox.env.EASEL_TEST_DRIVER = companion.address;

  const open = editorKind() === 'desktop' ? openDesktopWindow : openBrowserWindow;
  const editor = new Editor(await open(sandbox, options), sandbox, companion);
  await editor.ready();
  return editor;
}
