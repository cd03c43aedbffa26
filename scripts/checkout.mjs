import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const checkout = dirname(import.meta.dirname);

/** The script behind a package's command. Running it with Node needs no shell, also on Windows. */
export function packageCommand(packageName, command = packageName) {
  const folder = join(checkout, 'node_modules', packageName);
  const { bin } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  return join(folder, typeof bin === 'string' ? bin : bin[command]);
}
