import { execFile } from 'node:child_process';
import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { checkout, packageCommand } from '../checkout.mjs';
import { temporaryFolder } from '../teardown.mjs';
import { bundle } from './bundle.mjs';
import { changelogPage, detailsPage } from './extension-page.mjs';

/** What the extension takes from the checkout as it is. `.vscodeignore` narrows it further. */
const copied = ['.vscodeignore', 'LICENSE', 'media', 'l10n', 'docs/images'];

/**
 * Makes a loadable extension in a temporary folder, so that runs in one checkout never share files. `dist` is a
 * production build to use in place of a new one.
 */
export async function stageExtension(dist) {
  const stage = temporaryFolder();
  for (const name of copied.filter((name) => existsSync(join(checkout, name)))) {
    cpSync(join(checkout, name), join(stage.path, name), { recursive: true });
  }
  writeFileSync(join(stage.path, 'README.md'), detailsPage());
  writeFileSync(join(stage.path, 'CHANGELOG.md'), changelogPage());
  const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  // vsce refuses npm's list of files beside `.vscodeignore`.
  delete manifest.files;
  delete manifest.scripts;
  delete manifest.devDependencies;
  writeFileSync(join(stage.path, 'package.json'), JSON.stringify(manifest, null, 2));
  if (dist) cpSync(dist, join(stage.path, 'dist'), { recursive: true });
  else await bundle(join(stage.path, 'dist'), { production: true });
  return stage;
}

/** Writes a production build of Easel to the file `vsix`. */
export async function packageExtension(vsix, dist) {
  const stage = await stageExtension(dist);
  await packageFolder(stage.path, vsix).finally(stage.remove);
}

export async function packageFolder(folder, vsix) {
  const options = ['--no-dependencies', '--skip-license', '--allow-missing-repository'];
  const vsce = packageCommand('@vscode/vsce', 'vsce');
  await promisify(execFile)(process.execPath, [vsce, 'package', ...options, '--out', vsix], { cwd: folder });
}
