/**
 * Draws folders of SVG files as Easel's tools do, and holds each against Chromium:
 *
 *     node --import tsx test/bench/svg-sets.ts [--sample N] [--keep DIRECTORY] [--only resvg] FOLDER…
 *
 * `--sample` takes the same N files of each folder every time. `--keep` gets both pictures of each mismatch. `--only resvg`
 * refuses what takes the browser, which is quick and checks the allow-list.
 */
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { chromium, type Page } from 'playwright-core';
import sharp from 'sharp';
import { findChromium } from '../../scripts/editor/find-chromium';
import { FileProblem } from '../../src/base/errors';
import { ImageWorker } from '../../src/imaging/image-worker';
import { attributeOf, parseSvg } from '../../src/imaging/svg/document';
import { statedSize } from '../../src/imaging/svg/size';
import type { SvgBrowser, SvgForBrowser } from '../../src/imaging/svg/drawing';
import { ImageError, type Pixels } from '../../src/imaging/types';
import { embedLinks } from '../../src/tools/svg-links';
import { pixelsOf } from '../support/artwork';
import { testSvgBrowser, testWorkerScript } from '../support/imaging';
import { MAX_SHARE_UNLIKE, serveFolder, shareUnlike, shownByChromium } from '../support/svg-judge';

const SIDE = 200;

const { values, positionals: folders } = parseArgs({
  allowPositionals: true,
  options: { sample: { type: 'string' }, keep: { type: 'string' }, only: { type: 'string' } },
});

function filesIn(folder: string): string[] {
  const rank = (path: string) => createHash('sha256').update(path).digest('hex');
  const all = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((path) =>
    path.endsWith('.svg'),
  );
  const ranked = all.map((path) => [rank(path), path]).sort();
  return ranked.slice(0, Number(values.sample ?? Infinity)).map(([, path]) => path);
}

/** Easel fills a size that rounding has put out of shape, and Chromium leaves a hairline. This one needs least rounding. */
function sizeFor(svg: Uint8Array, factor: number) {
  const { root } = parseSvg(svg);
  const stated = statedSize((name) => attributeOf(root, name));
  if (!stated) return undefined;
  const ratio = Math.min(stated.width, stated.height) / Math.max(stated.width, stated.height);
  const rounding = (side: number) => Math.abs(side * ratio - Math.round(side * ratio));
  const [side] = Array.from({ length: 100 }, (_, index) => SIDE + index).sort(
    (a, b) => rounding(a) - rounding(b),
  );
  return stated.width >= stated.height ? { width: side * factor } : { height: side * factor };
}

async function keep(name: string, pictures: Pixels[]): Promise<void> {
  if (!values.keep) return;
  mkdirSync(values.keep, { recursive: true });
  const pngs = pictures.map(({ width, height, rgba }) =>
    sharp(rgba, { raw: { width, height, channels: 4 } })
      .png()
      .toBuffer(),
  );
  await sharp(await Promise.all(pngs), { join: { across: 2, shim: 4 } }).toFile(
    join(values.keep, `${name.replace(/\W+/g, '-')}.png`),
  );
}

/** What the browser was asked about the last file. */
let last: { feature?: string; moves?: boolean } = {};

function note({ feature }: SvgForBrowser): void {
  last.feature = feature;
  if (values.only === 'resvg') throw new ImageError(`uses ${feature}`);
}

const browser: SvgBrowser = {
  async measure(svg, signal) {
    note(svg);
    const measures = await testSvgBrowser.measure(svg, signal);
    last.moves = measures.endMs + measures.roundMs > 0;
    return measures;
  },
  async draw(svg, ...rest) {
    note(svg);
    return testSvgBrowser.draw(svg, ...rest);
  },
  close: () => testSvgBrowser.close(),
};

type Verdict = 'resvg' | 'browser' | 'edges' | 'animated' | 'refused' | 'unlike';

/** A file that differs is drawn four times as large. If it then matches, only the smoothing of its `edges` differed. */
async function check(
  imaging: ImageWorker,
  page: Page,
  folder: string,
  path: string,
): Promise<[Verdict, string?]> {
  last = {};
  const file = readFileSync(join(folder, path));
  const bytes = await embedLinks(folder, { path, bytes: file }, async () => {});
  for (const factor of [1, 4]) {
    const drawn = await imaging.convert(bytes, { format: 'png', size: sizeFor(bytes, factor) });
    // The judge's clock cannot be set for a picture.
    if (last.moves) return ['animated'];
    const shown = await shownByChromium(page, path, drawn, bytes === file ? 'img' : 'object');
    const pictures = [await pixelsOf(drawn.bytes), shown];
    const share = shareUnlike(pictures[0], shown);
    const way = last.feature === undefined ? 'resvg' : 'browser';
    if (share <= MAX_SHARE_UNLIKE) return [factor === 1 ? way : 'edges'];
    if (factor === 1) continue;
    await keep(`${basename(folder)}-${path}`, pictures);
    return ['unlike', `${(share * 100).toFixed(2)}% by ${way}`];
  }
}

function refusal(error: unknown): [Verdict, string] {
  if (error instanceof FileProblem) return ['refused', error.why];
  if (error instanceof ImageError) return ['refused', error.message];
  throw error;
}

async function main(): Promise<void> {
  const imaging = new ImageWorker(await testWorkerScript(), browser);
  const judge = await chromium.launch({ executablePath: findChromium(), args: ['--disable-lcd-text'] });
  for (const given of folders) {
    const folder = realpathSync(given);
    const page = await judge.newPage();
    await serveFolder(page, folder);
    const counts = { resvg: 0, browser: 0, edges: 0, animated: 0, refused: 0, unlike: 0 };
    for (const path of filesIn(folder)) {
      const [verdict, why] = await check(imaging, page, folder, path).catch(refusal);
      counts[verdict]++;
      if (why) console.log(`${verdict} ${path}: ${why}`);
    }
    await page.close();
    console.log(given, JSON.stringify(counts));
    if (counts.unlike > 0) process.exitCode = 1;
  }
  imaging.dispose();
  await judge.close();
}

void main();
