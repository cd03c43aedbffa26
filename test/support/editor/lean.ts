import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findCodeServer } from '../../../scripts/editor/find-code-server';
import { temporaryFolder } from '../../../scripts/teardown.mjs';

/** Those that a UI test shows or needs, and their libraries. */
const NEEDED = [
  ...['theme-defaults', 'theme-seti', 'media-preview', 'node_modules'],
  ...['css', 'html', 'javascript', 'json', 'json-language-features', 'log', 'markdown-basics', 'xml'],
];

export const builtInArguments: string[] = [];

/**
 * From now on code-server starts without most of its own extensions, which cost seconds at each start and reload.
 * The host suite and the benchmarks keep them all.
 */
export function leaveOutBuiltIns(): void {
  // Only conda-forge's build, which is run by its entry file, has a known layout.
  const [, entry] = findCodeServer();
  if (!entry) return;
  const { path } = temporaryFolder();
  for (const name of NEEDED)
    symlinkSync(join(entry, '../../../lib/vscode/extensions', name), join(path, name));
  builtInArguments.push(`--builtin-extensions-dir=${path}`);
}
