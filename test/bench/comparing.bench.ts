// How often a comparison misses a change, and how often it finds one in the same page. With EASEL_BENCH_WORKER, the
// path of another build's `dist/imaging/worker.cjs`, it measures that build.
import { chromium } from 'playwright-core';
import { findChromium } from '../../scripts/editor/find-chromium';
import { ImageWorker } from '../../src/imaging/image-worker';
import { testSvgBrowser, testWorkerScript } from '../support/imaging';
import {
  CHANGES,
  type Design,
  missedIn,
  MOCKUPS,
  mockupFrom,
  pagePair,
  screenshotOf,
  VIEWPORT,
} from '../support/page-pairs';
import type { Figure } from './figure';

/** None of these was used to choose a threshold. A font that is not installed falls back to the browser's own. */
const DESIGNS: Design[] = [
  { font: 'Noto Sans', size: 13, ink: '#3f3f46', paper: '#fafafa', seed: 201 },
  { font: 'Nimbus Roman', size: 17, ink: '#1c1917', paper: '#fffbeb', seed: 202 },
  { font: 'Noto Mono', size: 12, ink: '#c9d1d9', paper: '#0d1117', seed: 203 },
  { font: 'Liberation Sans', size: 15, ink: '#5a5c69', paper: '#ffffff', seed: 204 },
  { font: 'P052', size: 14, weight: 700, ink: '#fef2f2', paper: '#7f1d1d', seed: 205 },
  { font: 'Inter', size: 12, ink: '#475569', paper: '#f8fafc', seed: 206 },
];

const GROUPS = {
  lossless: /^PNG/,
  'JPEG or WebP': /^(JPEG|WebP)/,
  'at 1.5x to 3x': /x$/,
  'a JPEG at 2x': /x JPEG/,
};
const WITH_TARGET = ['digit', 'shade', 'same page'];

export default async function (): Promise<Figure[]> {
  const imaging = new ImageWorker(
    process.env.EASEL_BENCH_WORKER ?? (await testWorkerScript()),
    testSvgBrowser,
  );
  const compare = (a: Buffer, b: Buffer) =>
    imaging.compare({ label: 'a', bytes: a }, { label: 'b', bytes: b }, Number.MAX_SAFE_INTEGER);
  const browser = await chromium.launch({ executablePath: findChromium(), args: ['--disable-lcd-text'] });
  const shoot = async (html: string, scale = 1) => {
    const page = await browser.newPage({ viewport: VIEWPORT, deviceScaleFactor: scale });
    return screenshotOf(page, html).finally(() => page.close());
  };

  const trials: { mockup: string; kind: string; isWrong: boolean }[] = [];
  for (const design of DESIGNS) {
    const { before, after, changes } = await pagePair(design);
    const [same, changed] = [await shoot(before), await shoot(after)];
    const shots = new Map([[1, same]]);
    for (const [name, form] of Object.entries(MOCKUPS)) {
      if (!shots.has(form.scale)) shots.set(form.scale, await shoot(before, form.scale));
      const mockup = await mockupFrom(shots.get(form.scale), form);
      const missed = await missedIn((await compare(mockup, changed)).picture.bytes, changes);
      trials.push(
        { mockup: name, kind: 'same page', isWrong: (await compare(mockup, same)).differing > 0 },
        ...changes.map((change) => ({ mockup: name, kind: change.kind, isWrong: missed.includes(change) })),
      );
    }
  }
  await browser.close();
  imaging.dispose();

  return Object.entries(GROUPS).flatMap(([group, pattern]) =>
    ['same page', ...CHANGES].map((kind) => {
      const all = trials.filter((trial) => trial.kind === kind && pattern.test(trial.mockup));
      return {
        name: `The mockup is ${group}: ${kind === 'same page' ? 'false alarms' : `missed, ${kind}`}`,
        value: all.filter(({ isWrong }) => isWrong).length,
        unit: `of ${all.length}`,
        atMost: WITH_TARGET.includes(kind) ? 0 : undefined,
      };
    }),
  );
}
