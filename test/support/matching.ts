// A page to plant faults in, and Chromium as the judge of whether a match's fixes take them out again.
import assert from 'node:assert/strict';
import { appendFileSync, cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { type Browser, chromium } from 'playwright-core';
import postcss from 'postcss';
import { checkout } from '../../scripts/checkout.mjs';
import { findChromium } from '../../scripts/editor/find-chromium';
import { magick } from './judges';

const WINDOW = { width: 1280, height: 800 };

/** Lays text out without hinting and on a grid of half pixels, as design tools and Retina screens do. */
const OTHER_RENDERER = [
  '--force-device-scale-factor=2',
  '--font-render-hinting=none',
  '--enable-font-subpixel-positioning',
];

export const launchJudge = (isOther = false) =>
  chromium.launch({
    executablePath: findChromium(),
    args: ['--disable-lcd-text', ...(isOther ? OTHER_RENDERER : [])],
  });

export const copySite = (folder: string) =>
  cpSync(join(checkout, 'test/fixtures/matching'), folder, { recursive: true });

/** Replaces the first `from` after `after`, and gives its line. */
export function plant(folder: string, [after, from, to, file = 'site.css']: string[]): number {
  const text = readFileSync(join(folder, file), 'utf8');
  const at = text.indexOf(from, text.indexOf(after));
  assert.ok(text.includes(after) && at >= 0, `${file} has no "${from}" after "${after}"`);
  writeFileSync(join(folder, file), text.slice(0, at) + to + text.slice(at + from.length));
  return text.slice(0, at).split('\n').length;
}

export interface Shot {
  scale?: number;
  viewport?: typeof WINDOW;
  fullPage?: boolean;
  selector?: string;
}

export async function shoot(
  browser: Browser,
  folder: string,
  { scale = 1, viewport = WINDOW, fullPage, selector }: Shot = {},
) {
  const page = await browser.newPage({ viewport, deviceScaleFactor: scale });
  try {
    await page.goto(pathToFileURL(join(folder, 'index.html')).href);
    return await (selector ? page.locator(selector).screenshot() : page.screenshot({ fullPage }));
  } finally {
    await page.close();
  }
}

export const asJpeg = (png: Buffer) => magick(['-', '-quality', '85', 'jpg:-'], png);

/** As a person would: the value on its line, or else a new rule at the end of its file. */
export function applyFixes(folder: string, fixes): void {
  for (const { file, line, selector, property, to } of fixes) {
    const path = join(folder, file);
    if (line === undefined) {
      appendFileSync(path, `${selector} { ${property}: ${to}; }\n`);
      continue;
    }
    const sheet = postcss.parse(readFileSync(path, 'utf8'));
    sheet.walkDecls(property, (declaration) => {
      if (declaration.source.start.line === line) declaration.value = to;
    });
    writeFileSync(path, sheet.toString());
  }
}

/** How many pixels are more than four levels apart. */
export function differing(a: Buffer, b: Buffer): number {
  const [one, other] = [a, b].map((png) => magick(['-', '-depth', '8', 'rgb:-'], png));
  let count = Math.abs(one.length - other.length) / 3;
  for (let at = 0; at < Math.min(one.length, other.length); at += 3) {
    const apart = Math.max(
      Math.abs(one[at] - other[at]),
      Math.abs(one[at + 1] - other[at + 1]),
      Math.abs(one[at + 2] - other[at + 2]),
    );
    if (apart > 4) count++;
  }
  return count;
}
