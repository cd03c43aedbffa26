import { pathToFileURL } from 'node:url';
import { runRequestedTests } from './mocha-run';

const HOUR = 3_600_000;

export async function runSuite(): Promise<void> {
  await runRequestedTests({
    timeout: HOUR,
    reporter: 'spec',
    load: (file) => import(pathToFileURL(file).href),
  });
}
