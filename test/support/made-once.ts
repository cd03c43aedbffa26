import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { temporaryFolder } from '../../scripts/teardown.mjs';

/**
 * Gives a folder that `fill` has filled on first use. `npm test` has them all filled in EASEL_TEST_PREPARED before it
 * starts the processes that share them, so no test may change one.
 */
export function madeOnce(name: string, fill: (folder: string) => Promise<unknown>): () => Promise<string> {
  let made: Promise<string> | undefined;
  async function make() {
    const folder = join(process.env.EASEL_TEST_PREPARED ?? temporaryFolder().path, name);
    if (existsSync(folder)) return folder;
    mkdirSync(folder);
    await fill(folder);
    return folder;
  }
  return () => (made ??= make());
}
