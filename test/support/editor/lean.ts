/** What the UI suite's editors do without, to save time. The host suite and the benchmarks keep all of it. */
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findCodeServer } from '../../../scripts/editor/find-code-server';
import type { Settings } from '../../../scripts/editor/profile';
import { temporaryFolder } from '../../../scripts/teardown.mjs';

/** The built-in extensions that a UI test shows or needs, and their libraries. */
const NEEDED = [
  ...['theme-defaults', 'theme-seti', 'media-preview', 'node_modules'],
  ...['css', 'html', 'javascript', 'json', 'json-language-features', 'log', 'markdown-basics', 'xml'],
];

export const lean = { settings: {} as Settings, serverArguments: [] as string[] };

/** For each code-server that starts from now on. */
export function makeEditorsLean(): void {
  // The search for ports lists the open files of every process, every few seconds.
  lean.settings = { 'remote.autoForwardPorts': false, 'editor.minimap.enabled': false };
  // Only conda-forge's build, which is run by its entry file, has a known layout.
  const [, entry] = findCodeServer();
  if (!entry) return;
  const { path } = temporaryFolder();
  for (const name of NEEDED)
    symlinkSync(join(entry, '../../../lib/vscode/extensions', name), join(path, name));
  lean.serverArguments.push(`--builtin-extensions-dir=${path}`);
}
