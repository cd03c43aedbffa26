import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { ImageWorker } from '../../../src/imaging/image-worker';
import { jpeg, png, screenshot, withExif } from '../../support/images';
import { testSvgBrowser, testWorkerScript } from '../../support/imaging';
import { OPTIONS } from './fitting';

/** Misbehaves as the width of the requested size says. */
const [ANSWER, THROW, EXIT, HANG] = [0, 1, 2, 3];
const FAULTY_THREAD = `
  const { parentPort } = require('node:worker_threads');
  parentPort.on('message', ({ args: [{ bytes }, conversion] }) => {
    const { width } = conversion.size;
    if (width === ${THROW}) throw new Error('crash');
    if (width === ${EXIT}) process.exit(1);
    while (width === ${HANG});
    parentPort.postMessage({ result: { bytes, mimeType: 'image/png' } });
  });
  parentPort.postMessage('started');`;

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

  it("returns bytes of their own, which the engine's later work cannot change", async () => {
    worker = new ImageWorker(script, testSvgBrowser);
    const { bytes } = await worker.convert(image, { size: { width: 64 } });
    assert.ok(bytes.buffer instanceof ArrayBuffer);
  });

  it('refuses a defect without starting a thread', async () => {
    worker = new ImageWorker(script, testSvgBrowser);
    await assert.rejects(
      worker.fit(screenshot().subarray(0, 500_000), OPTIONS),
      /^ImageError: is cut short$/,
    );
    assert.equal(threads.length, 0);
  });

  it("answers concurrent jobs on one thread, and leaves the callers' buffers whole", async () => {
    worker = new ImageWorker(script, testSvgBrowser);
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

  it('keeps its thread after a damaged picture, and replaces it soon after a large one', async () => {
    worker = new ImageWorker(script, testSvgBrowser, { idleMs: 600_000 });
    await assert.rejects(worker.hasTransparency(screenshot().fill(0, 2000, 9000)), /is damaged/);
    assert.equal(await worker.hasTransparency(png({ width: 4000, height: 3000 })), false);
    assert.equal(threads.length, 1);
    threads[0].ref();
    await once(threads[0], 'exit');
    assert.equal(await worker.hasTransparency(image), false);
    assert.equal(threads.length, 2);
  });

  it('has a thread ready while it is kept warm, and lets it end afterwards', async () => {
    worker = new ImageWorker(faultyScript, testSvgBrowser, { idleMs: 1 });
    const hold = worker.keepWarm();
    await once(process, 'worker');
    await ask(ANSWER);
    await setTimeout(50);
    await ask(ANSWER);
    assert.equal(threads.length, 1);
    hold.dispose();
    threads[0].ref();
    await once(threads[0], 'exit');
  });

  it('gives up a job that is no longer wanted, and does the next', async () => {
    worker = new ImageWorker(faultyScript, testSvgBrowser);
    await ask(ANSWER);
    const hanging = worker.convert(image, { size: { width: HANG, height: 1 } }, AbortSignal.timeout(300));
    await Promise.all([assert.rejects(hanging, { name: 'ImageError' }), ask(ANSWER)]);
  });

  for (const [fault, width, message] of [
    ['throws', THROW, /worker stopped/],
    ['exits', EXIT, /worker stopped/],
    ['hangs', HANG, /took too long/],
  ]) {
    it(`fails only the job during which the thread ${fault}`, async () => {
      worker = new ImageWorker(faultyScript, testSvgBrowser, width === HANG ? { timeoutMs: 2000 } : {});
      const [, next] = await Promise.all([
        assert.rejects(ask(width), { name: 'ImageError', message }),
        ask(ANSWER),
      ]);
      assert.equal(next.mimeType, 'image/png');
    });
  }

  it('that cannot start still sends what a model takes as it is, without a location, and says what it cannot do', async () => {
    worker = new ImageWorker(`${script}.missing`, testSvgBrowser);
    const photo = jpeg();
    const { tiles } = await worker.fit(withExif(photo, { gps: true }), OPTIONS);
    assert.deepEqual(Buffer.from(tiles[0].bytes), photo);
    for (const work of [
      () => worker.hasTransparency(image),
      () => worker.fit(withExif(photo, { orientation: 6 }), OPTIONS),
      () => worker.fit(photo, { ...OPTIONS, maxEdge: 500 }),
    ]) {
      await assert.rejects(work, { name: 'ImageError', message: /the image engine cannot start/ });
    }
  });

  it('ends an idle thread, and starts another when needed', async () => {
    worker = new ImageWorker(faultyScript, testSvgBrowser, { idleMs: 20 });
    await ask(ANSWER);
    await once(threads[0], 'exit');
    await ask(ANSWER);
    assert.equal(threads.length, 2);
  });

  it('fails running and waiting jobs when disposed', async () => {
    worker = new ImageWorker(faultyScript, testSvgBrowser);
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
      const worker = new ImageWorker(${JSON.stringify(script)}, undefined, { idleMs: 3_600_000 });
      for (const alpha of [false, true]) process.stdout.write(await worker.hasTransparency(png({ alpha })) + ' ');`;
    const flags = ['--import', 'tsx', '--input-type=module', '--eval', program];
    const { stdout } = await promisify(execFile)(process.execPath, flags, { timeout: 25_000 });
    assert.equal(stdout, 'false true ');
  });
});
