/** Pages that Chromium draws twice, the second time with many small changes at known places. */
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { Page } from 'playwright-core';
import sharp, { type Sharp } from 'sharp';
import type { Region } from '../../src/imaging/types';
import { photo, pixelsOf } from './artwork';

export const VIEWPORT = { width: 800, height: 560 };

export interface Design {
  /** Inter comes with the tests. Any other is the system's. */
  font: string;
  size: number;
  weight?: number;
  ink: string;
  paper: string;
  seed: number;
}

export const CHANGES = ['digit', 'punctuation', 'text colour', 'weight', 'shade', 'tint', 'edge'] as const;
export type Change = Region & { kind: (typeof CHANGES)[number]; name: string };

type Rgb = number[];
const rgbOf = (hex: string): Rgb => [...Buffer.from(hex.slice(1), 'hex')];
/** Goes down where up would pass white. */
const stepped = (color: Rgb, by: Rgb) =>
  color.map((level, channel) => level + by[channel] * (Math.max(...color) > 251 && level > 3 ? -1 : 1));

const interFace = (weight: number, name: string) => {
  const file = createRequire(import.meta.url).resolve(`@expo-google-fonts/inter/${name}/Inter_${name}.ttf`);
  return `@font-face { font-family: Inter; font-weight: ${weight}; src: url(data:font/ttf;base64,${readFileSync(file, 'base64')}) }`;
};

/** What is to change, each as its markup before and after. */
function samplesOf({ ink, paper, weight = 400, seed }: Design) {
  let state = seed;
  const random = (below: number) => (state = (state * 48_271) % 2_147_483_647) % below;
  const samples: { kind: Change['kind']; before: string; after: string }[] = [];
  const add = <T>(kind: Change['kind'], markup: (value: T) => string, before: T, after: T) =>
    samples.push({ kind, before: markup(before), after: markup(after) });

  for (let from = 0; from < 10; from++) {
    for (let to = 0; to < 10; to++) {
      const [first, last] = [1 + random(9), random(10)];
      if (from !== to) add('digit', (digit) => `$${first}${digit}.${last}0`, from, to);
    }
  }
  for (const [from, to] of ['.,', ',.', ':;', ';:', '. ', ' ,', '-+', '!.', ':.', '- ']) {
    add('punctuation', (mark) => `12<span class="mark">${mark}</span>50`, from, to);
  }
  const towardsPaper = (share: number) =>
    rgbOf(ink).map((level, channel) => Math.round(level + share * (rgbOf(paper)[channel] - level)));
  for (const color of [towardsPaper(0.25), towardsPaper(0.4), [37, 99, 235], [220, 38, 38], [22, 163, 74]]) {
    add('text colour', (rgb) => `<span style="color: rgb(${rgb})">Total</span>`, rgbOf(ink), color);
  }
  for (const word of ['Total', 'Sum', 'Edit', 'of', '42']) {
    add('weight', (value) => `<span style="font-weight: ${value}">${word}</span>`, weight, 1100 - weight);
  }
  const swatch = (rgb: Rgb) => `<div style="height: 24px; background: rgb(${rgb})"></div>`;
  for (let index = 0; index < 20; index++) {
    const color =
      index % 10 < 4 ? Array(3).fill(255 - 9 * (index % 10)) : [0, 1, 2].map(() => 8 + random(240));
    const by = [0, 1, 2].map((channel) => (index < 10 || channel === index % 3 ? 4 : 0));
    add(index < 10 ? 'shade' : 'tint', swatch, color, stepped(color, by));
  }
  const box = (css: string) =>
    `<div style="box-sizing: border-box; width: 56px; height: 20px; background: #6366f1; ${css}"></div>`;
  for (const css of ['height: 21px', 'width: 57px', 'margin-top: 1px', 'border-radius: 6px']) {
    add('edge', box, '', css);
  }
  add('edge', box, 'background: none', 'background: none; border: 1px solid #8883');
  return samples;
}

/** Stays as it is: a gradient, shadows, round corners, an icon, a photo, and text in colour and at fractional places. */
async function surroundings({ seed }: Design): Promise<string> {
  const picture = (await photo(320, 200, seed).jpeg().toBuffer()).toString('base64');
  const card = (color: string, words: string) => `
    <div style="flex: 1; line-height: 22px; padding: 0.55em; border: 1px solid #8884; border-radius: 9px; box-shadow: 0 3px 12px #0003">
      <svg style="vertical-align: top" width="18" height="18" viewBox="0 0 24 24" fill="none" stroke="${color}" stroke-width="2"><circle cx="11" cy="11" r="8"/><path d="m21 21-4.3-4.3"/></svg>
      <b style="color: ${color}">${words}</b>
      <span style="padding: 2px 9px; border-radius: 99px; background: ${color}; color: white">New</span>
      <div style="line-height: 1.45">Quick zebras, <i>jumping</i> over <u>five</u> wet logs; why? (37%)</div>
    </div>`;
  return `
    <div style="padding: 5px 12px; font-size: 1.6em; color: white; background: linear-gradient(100deg, #4f46e5, #db2777)">Billing &amp; usage, March 2031</div>
    <div style="display: flex; gap: 13px; margin: 9px 12px; align-items: start">
      ${card('#e11d48', 'Overdue')}${card('#0d9488', 'Paid in full')}
      <img src="data:image/jpeg;base64,${picture}" width="128" height="80" style="border-radius: 8px">
    </div>`;
}

const SLOT = { width: 80, height: 28, columns: 10, top: 164 };

export async function pagePair(
  design: Design,
): Promise<{ before: string; after: string; changes: Change[] }> {
  const { font, size, weight = 400, ink, paper, seed } = design;
  const samples = samplesOf(design);
  const changes = samples.map(({ kind, before, after }, index) => ({
    kind,
    name: `${before} to ${after}`,
    x: (index % SLOT.columns) * SLOT.width,
    y: SLOT.top + Math.floor(index / SLOT.columns) * SLOT.height,
    width: SLOT.width,
    height: SLOT.height,
  }));
  const head = `<!doctype html><style>
    ${font === 'Inter' ? interFace(400, '400Regular') + interFace(700, '700Bold') : ''}
    body { margin: 0; font: ${weight} ${size}px '${font}'; font-variant-numeric: tabular-nums; color: ${ink}; background: ${paper} }
    .slot { position: absolute; width: 68px; line-height: 24px; white-space: pre }
    .mark { display: inline-block; width: 0.7em }
    </style>${await surroundings(design)}`;
  const html = (version: 'before' | 'after') =>
    head +
    samples
      .map((sample, index) => {
        const [left, top] = [changes[index].x + 3 + ((index * seed * 0.37) % 4), changes[index].y + 1];
        return `<div class="slot" style="left: ${left}px; top: ${top + ((index * 0.29) % 1)}px">${sample[version]}</div>`;
      })
      .join('');
  return { before: html('before'), after: html('after'), changes };
}

export async function screenshotOf(page: Page, html: string): Promise<Buffer> {
  await page.setContent(html);
  await page.evaluate('document.fonts.ready');
  return page.screenshot();
}

/** The ways in which a mockup is handed over. */
export const MOCKUPS: Record<string, { scale: number; encode?: (image: Sharp) => Sharp }> = {
  PNG: { scale: 1 },
  'JPEG 90': { scale: 1, encode: (image) => image.jpeg({ quality: 90 }) },
  'JPEG 75': { scale: 1, encode: (image) => image.jpeg({ quality: 75 }) },
  'JPEG 60': { scale: 1, encode: (image) => image.jpeg({ quality: 60 }) },
  'WebP 90': { scale: 1, encode: (image) => image.webp({ quality: 90 }) },
  'WebP 75': { scale: 1, encode: (image) => image.webp({ quality: 75 }) },
  '1.5x': { scale: 1.5 },
  '2x': { scale: 2 },
  '3x': { scale: 3 },
  '2x JPEG 80': { scale: 2, encode: (image) => image.jpeg({ quality: 80 }) },
};

export const mockupFrom = async (screenshot: Buffer, { encode }: (typeof MOCKUPS)[string]) =>
  encode?.(sharp(screenshot)).toBuffer() ?? screenshot;

/** The changes that have no red pixel in a picture of the differences. */
export async function missedIn(picture: Uint8Array, changes: Change[]): Promise<Change[]> {
  const { width, rgba } = await pixelsOf(picture);
  return changes.filter((change) => {
    for (let y = change.y; y < change.y + change.height; y++) {
      for (let x = change.x; x < change.x + change.width; x++) {
        const at = (y * width + x) * 4;
        if (rgba[at] > 200 && rgba[at + 1] < 60) return false;
      }
    }
    return true;
  });
}
