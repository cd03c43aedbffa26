import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from './checkout.mjs';

/** Gives a git-ignored copy of `sample/` to work in. Files already in the copy stay as they are. */
export function copySample() {
  const copy = join(checkout, 'out', 'sample');
  cpSync(join(checkout, 'sample'), copy, { recursive: true, force: false });
  return copy;
}

if (process.argv[1] === import.meta.filename) copySample();
