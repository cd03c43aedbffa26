import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { ImageWorker } from '../../../src/imaging/image-worker';
import { png, screenshot } from '../../support/images';
import { testWorkerScript } from '../../support/imaging';
import { OPTIONS } from './fitting';

/** Misbehaves as the width of the requested size says. */
const [ANSWER, THROW, EXIT, HANG] = [0, 1, 2, 3];
const FAULTY_THREAD = `
  const { parentPort } = require('node:worker_threads');
  parentPort.on('message', ({ bytes, task }) => {
    const { width } = task.conversion.size;
    if (width === ${THROW}) throw new Error('crash');
    if (width === ${EXIT}) process.exit(1);
    while (width === ${HANG});
    parentPort.postMessage({ result: { bytes, mimeType: 'image/png' }, codecMemoryBytes: 0 });
  });`;

describe('ImageWorker', () => {
  let image, script, faultyScript, worker, threads;
  const record = (thread) => threads.push(thread);
  const ask = (width) => worker.convert(image, { size: { width, height: 1 } });

  before(async () => {
    image = png();
    script = await testWorkerScript();
    faultyScript = join(dirname(script), 'faulty.cjs');
    await writeFile(faultyScript, FAULTY_THREAD);
  });
  beforeEach(() => {
    threads = [];
    process.on('worker', record);
  });
  afterEach(() => {
    process.off('worker', record);
    worker?.dispose();
  });

  it('refuses a defect without starting a thread', async () => {
    worker = new ImageWorker(script);
    await assert.rejects(
      worker.fit(screenshot().subarray(0, 500_000), OPTIONS),
      /^ImageError: is cut short$/,
    );
    assert.equal(threads.length, 0);
  });

  it("answers concurrent jobs on one thread, and leaves the callers' buffers whole", async () => {
    worker = new ImageWorker(script);
    const widths = [900, 1000, 1100];
    const images = widths.map((width) => Uint8Array.from(png({ width })));
    const copies = await Promise.all(images.map((bytes) => worker.fit(bytes, OPTIONS)));
    assert.deepEqual(
      copies.map(({ tiles }) => tiles[0].width),
      widths,
    );
    assert.deepEqual(
      images,
      widths.map((width) => Uint8Array.from(png({ width }))),
    );
    assert.equal(threads.length, 1);
  });

  it('replaces the thread after a wasm panic, and soon after a large image', async () => {
    worker = new ImageWorker(script, { idleMs: 600_000 });
    await assert.rejects(worker.hasTransparency(screenshot().fill(0, 2000, 9000)), /is damaged/);
    assert.equal(await worker.hasTransparency(png({ width: 4000, height: 3000 })), false);
    threads[1].ref();
    await once(threads[1], 'exit');
    assert.equal(await worker.hasTransparency(image), false);
    assert.equal(threads.length, 3);
  });

  for (const [fault, width, message] of [
    ['throws', THROW, /worker stopped/],
    ['exits', EXIT, /worker stopped/],
    ['hangs', HANG, /took too long/],
  ]) {
    it(`fails only the job during which the thread ${fault}`, async () => {
      worker = new ImageWorker(faultyScript, width === HANG ? { timeoutMs: 2000 } : {});
      const [, next] = await Promise.all([
        assert.rejects(ask(width), { name: 'ImageError', message }),
        ask(ANSWER),
      ]);
      assert.equal(next.mimeType, 'image/png');
    });
  }

  it('fails with an ImageError when its script is missing', async () => {
    worker = new ImageWorker(`${script}.missing`);
    await assert.rejects(worker.hasTransparency(image), { name: 'ImageError' });
  });

  it('ends an idle thread, and starts another when needed', async () => {
    worker = new ImageWorker(faultyScript, { idleMs: 20 });
    await ask(ANSWER);
    await once(threads[0], 'exit');
    await ask(ANSWER);
    assert.equal(threads.length, 2);
  });

  it('fails running and waiting jobs when disposed', async () => {
    worker = new ImageWorker(faultyScript);
    const jobs = Promise.allSettled([ask(HANG), ask(ANSWER)]);
    await once(process, 'worker');
    worker.dispose();
    assert.deepEqual(
      (await jobs).map(({ reason }) => reason?.name),
      ['ImageError', 'ImageError'],
    );
  });

  it('keeps the process alive for a job, and no longer', async () => {
    const from = (path) => JSON.stringify(new URL(path, import.meta.url).href);
    const program = `
      import { ImageWorker } from ${from('../../../src/imaging/image-worker.ts')};
      import { png } from ${from('../../support/images.ts')};
      const worker = new ImageWorker(${JSON.stringify(script)}, { idleMs: 3_600_000 });
      for (const alpha of [false, true]) process.stdout.write(await worker.hasTransparency(png({ alpha })) + ' ');`;
    const flags = ['--import', 'tsx', '--input-type=module', '--eval', program];
    const { stdout } = await promisify(execFile)(process.execPath, flags, { timeout: 25_000 });
    assert.equal(stdout, 'false true ');
  });
});
