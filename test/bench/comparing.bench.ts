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
  { font: 'Nimbus Sans', size: 14, ink: '#27272a', paper: '#f4f4f5', seed: 301 },
  { font: 'Noto Serif', size: 15, ink: '#292524', paper: '#fefce8', seed: 302 },
  { font: 'Liberation Mono', size: 13, ink: '#d4d4d8', paper: '#18181b', seed: 303 },
  { font: 'Noto Sans', size: 12, ink: '#52525b', paper: '#ffffff', seed: 304 },
  { font: 'C059', size: 17, weight: 700, ink: '#eff6ff', paper: '#1e3a8a', seed: 305 },
  { font: 'Inter', size: 16, ink: '#374151', paper: '#f9fafb', seed: 306 },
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
