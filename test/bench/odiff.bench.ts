// The time of a comparison beside odiff and pixelmatch, from two 4K PNG files to the result. All three are warm, leave
// antialiasing out, and take turns. Easel and odiff also write a picture of the differences, which pixelmatch is spared.
// With EASEL_BENCH_WORKER, the path of another build's `dist/imaging/worker.cjs`, it measures that build.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ODiffServer } from 'odiff-bin';
import pixelmatch from 'pixelmatch';
import { chromium } from 'playwright-core';
import { PNG } from 'pngjs';
import { findChromium } from '../../scripts/editor/find-chromium';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { ImageWorker } from '../../src/imaging/image-worker';
import { testSvgBrowser, testWorkerScript } from '../support/imaging';
import { pagePair, screenshotOf, VIEWPORT } from '../support/page-pairs';
import { type Figure, median } from './figure';

const ROUNDS = 7;
/** As `compare_media` asks. */
const PICTURE_PIXELS = 2_500_000;

/** A window of 1920x1080 at scale 2, filled with panels of text, boxes and a photo. The second is drawn from `second`. */
async function drawPairs() {
  const { before, after } = await pagePair({
    font: 'Inter',
    size: 14,
    ink: '#374151',
    paper: '#f9fafb',
    seed: 7,
  });
  const panel = (html: string) =>
    `<iframe width=${VIEWPORT.width} height=${VIEWPORT.height} srcdoc="${html.replaceAll('&', '&amp;').replaceAll('"', '&quot;')}"></iframe>`;
  const browser = await chromium.launch({ executablePath: findChromium(), args: ['--disable-lcd-text'] });
  const page = await browser.newPage({ viewport: { width: 1920, height: 1080 }, deviceScaleFactor: 2 });
  const draw = (second: string, top = 0) =>
    screenshotOf(
      page,
      `<body style="margin: ${top}px 0 0; width: 2400px; display: flex; flex-wrap: wrap"><style>iframe { border: 0 }</style>` +
        [before, second, before, before, before, before].map(panel).join(''),
    );
  const first = await draw(before);
  const pairs = [
    { name: 'the same page', hasMoved: false, pictures: [first, await draw(before)] },
    { name: '135 small changes', hasMoved: false, pictures: [first, await draw(after)] },
    { name: 'all moved by 8 px', hasMoved: true, pictures: [first, await draw(before, 8)] },
  ];
  await browser.close();
  return pairs;
}

export default async function (): Promise<Figure[]> {
  const folder = temporaryFolder();
  const [a, b, drawn] = ['a.png', 'b.png', 'difference.png'].map((name) => join(folder.path, name));
  const easel = new ImageWorker(process.env.EASEL_BENCH_WORKER ?? (await testWorkerScript()), testSvgBrowser);
  const odiff = new ODiffServer();
  const named = (path: string) => ({ label: path, bytes: readFileSync(path) });
  /** Each gives whether the pictures differ. */
  const tools = {
    async Easel() {
      const { differing, picture } = await easel.compare(named(a), named(b), PICTURE_PIXELS);
      writeFileSync(drawn, picture.bytes);
      return differing > 0;
    },
    odiff: async () => !(await odiff.compare(a, b, drawn, { antialiasing: true })).match,
    async pixelmatch() {
      const [one, other] = [a, b].map((path) => PNG.sync.read(readFileSync(path)));
      return pixelmatch(one.data, other.data, undefined, one.width, one.height) > 0;
    },
  };

  const figures: Figure[] = [];
  for (const { name, hasMoved, pictures } of await drawPairs()) {
    writeFileSync(a, pictures[0]);
    writeFileSync(b, pictures[1]);
    const times = { Easel: [], odiff: [], pixelmatch: [] };
    for (let round = 0; round < ROUNDS; round++) {
      for (const [tool, differs] of Object.entries(tools)) {
        const start = performance.now();
        assert.equal(await differs(), !pictures[0].equals(pictures[1]), `${tool} on ${name}`);
        times[tool].push(performance.now() - start);
      }
    }
    const against = (peer: string, atMost?: number) => ({
      name: `${name}: Easel against ${peer}`,
      value: median(times.Easel) / median(times[peer]),
      unit: 'times',
      atMost,
    });
    figures.push(
      ...Object.entries(times).map(([tool, all]) => ({
        name: `${name}: ${tool}`,
        value: median(all),
        unit: 'ms',
      })),
      against('pixelmatch', 1),
      against('odiff', hasMoved ? undefined : 1.5),
    );
  }
  odiff.stop();
  easel.dispose();
  folder.remove();
  return figures;
}
