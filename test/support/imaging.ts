import { join } from 'node:path';
import { buildImageWorker } from '../../scripts/build-image-worker.mjs';
import { findChromium } from '../../scripts/editor/find-chromium';
import { DrawingBrowser } from '../../src/browser/drawing';
import { ImageWorker } from '../../src/imaging/image-worker';
import { madeOnce } from './made-once';

/** Starts with the first SVG that needs it. A suite that draws such a one closes it afterwards. */
export const testSvgBrowser = new DrawingBrowser({
  path: findChromium,
  env: process.env,
  diagnostics: () => {},
});

const builtWorker = madeOnce('imaging', (folder) => buildImageWorker(folder, { minify: true }));

/** The path of the real worker bundle. */
export const testWorkerScript = async () => join(await builtWorker(), 'worker.cjs');

let shared: Promise<ImageWorker> | undefined;

/** One worker for all tests of the process, which stays warm. Do not dispose of it: it keeps nothing alive. */
export function testImaging(): Promise<ImageWorker> {
  return (shared ??= testWorkerScript().then(
    (path) => new ImageWorker(path, testSvgBrowser, { idleMs: 3_600_000 }),
  ));
}
