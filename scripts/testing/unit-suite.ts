import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { checkout } from '../checkout.mjs';
import { runRequestedTests } from './mocha-run';

export async function runSuite(): Promise<void> {
  // Each Node.js that a test starts would spend a tenth of a second on reading them.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const { timeout, reporter } = JSON.parse(readFileSync(join(checkout, '.mocharc.json'), 'utf8'));
  await runRequestedTests({ timeout, reporter, load: (file) => import(pathToFileURL(file).href) });
}
