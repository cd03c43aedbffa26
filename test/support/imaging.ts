import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildImageWorker } from '../../scripts/build-image-worker.mjs';
import { findChromium } from '../../scripts/editor/find-chromium';
import { DrawingBrowser } from '../../src/browser/drawing';
import { ImageWorker } from '../../src/imaging/image-worker';

/** Starts with the first SVG that needs it. A suite that draws such a one closes it afterwards. */
export const testSvgBrowser = new DrawingBrowser({
  path: findChromium,
  env: process.env,
  diagnostics: () => {},
});

let script: Promise<string> | undefined;
let shared: Promise<ImageWorker> | undefined;

/** The path of the real worker bundle, built once for the process. */
export function testWorkerScript(): Promise<string> {
  return (script ??= buildScript());
}

/** One worker for all tests of the process. Do not dispose of it: it keeps nothing alive. */
export function testImaging(): Promise<ImageWorker> {
  return (shared ??= testWorkerScript().then((path) => new ImageWorker(path, testSvgBrowser)));
}

async function buildScript(): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'easel-worker-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  await buildImageWorker(folder, { minify: true });
  return join(folder, 'worker.cjs');
}
