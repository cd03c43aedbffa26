/** How Chromium, driven by Playwright, shows an SVG file. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import type { Pixels, Size } from '../../src/imaging/types';
import { pixelsOf } from './artwork';

const ORIGIN = 'https://judge.invalid';

/** Serves `folder` to the page, and nothing else. No file runs a script. */
export async function serveFolder(page: Page, folder: string): Promise<void> {
  await page.route('**', async (route) => {
    const { origin, pathname } = new URL(route.request().url());
    if (origin !== ORIGIN) return route.abort();
    if (pathname === '/') return route.fulfill({ contentType: 'text/html', body: '<body style="margin:0">' });
    try {
      const body = readFileSync(join(folder, decodeURIComponent(pathname)));
      const contentType = pathname.endsWith('.svg') ? 'image/svg+xml' : undefined;
      await route.fulfill({ body, contentType, headers: { 'content-security-policy': "script-src 'none'" } });
    } catch {
      await route.fulfill({ status: 404 });
    }
  });
  await page.goto(ORIGIN);
}

/**
 * As an `<img>` of this size. A picture loads no files, so one that links some is shown as an `<object>`, which
 * needs a viewBox to be scaled.
 */
export async function shownByChromium(page: Page, path: string, size: Size, tag = 'img'): Promise<Pixels> {
  await page.setViewportSize({ width: size.width, height: size.height });
  const address = `/${path.split('/').map(encodeURIComponent).join('/')}`;
  await page.evaluate(`(async () => {
    const element = document.createElement('${tag}');
    element.style = 'display:block;width:100vw;height:100vh';
    element.src = element.data = ${JSON.stringify(address)};
    await new Promise((resolve) => document.body.replaceChildren(Object.assign(element, { onload: resolve, onerror: resolve })));
    const inner = element.contentDocument;
    inner?.documentElement.setAttribute('width', '100%');
    inner?.documentElement.setAttribute('height', '100%');
    await inner?.fonts.ready;
  })()`);
  return pixelsOf(await page.screenshot({ omitBackground: true, caret: 'initial' }));
}

/** Up to this, two pictures match. */
export const MAX_SHARE_UNLIKE = 0.002;

/** What antialiasing may move a pixel by, where the pixels around it have the shade. */
const LEVELS = 24;

/**
 * The share of pixels that, on white or on black, lie outside the range of those around them in the other picture.
 * Two renderers smooth an edge differently, which passes. A shift of two pixels or another colour does not.
 */
export function shareUnlike(a: Pixels, b: Pixels): number {
  const { width, height } = a;
  if (width !== b.width || height !== b.height) return 1;
  const unlike = new Set<number>();
  for (const behind of [0, 255]) {
    for (let channel = 0; channel < 3; channel++) {
      const planes = [a, b].map(({ rgba }) =>
        new Uint8Array(width * height).map(
          (_, at) => behind + ((rgba[at * 4 + channel] - behind) * rgba[at * 4 + 3]) / 255,
        ),
      );
      for (const [one, other] of [planes, planes.toReversed()]) {
        for (let at = 0; at < one.length; at++) {
          if (Math.abs(one[at] - other[at]) <= 4) continue;
          const [x, y] = [at % width, Math.floor(at / width)];
          let [least, most] = [255, 0];
          for (let row = Math.max(0, y - 1); row <= Math.min(height - 1, y + 1); row++) {
            for (let column = Math.max(0, x - 1); column <= Math.min(width - 1, x + 1); column++) {
              least = Math.min(least, other[row * width + column]);
              most = Math.max(most, other[row * width + column]);
            }
          }
          const slack = most - least > 4 ? LEVELS : 4;
          if (one[at] < least - slack || one[at] > most + slack) unlike.add(at);
        }
      }
    }
  }
  return unlike.size / (width * height);
}
