import type { Page } from 'puppeteer-core';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import { nameCharacters } from '../imaging/characters';
import { SVG } from '../imaging/media-types';
import type { SvgBrowser, SvgForBrowser, SvgMeasures, View } from '../imaging/svg/drawing';
import { DEFAULT_SIZE } from '../imaging/svg/size';
import { ImageError, type Size } from '../imaging/types';
import { Browser, type BrowserOptions, type Router } from './browser';
import { FIND_FAULTS, MEASURE, show } from './drawing-scripts';

/** `.invalid` is reserved, so this never reaches a real server. */
const ADDRESS = 'https://drawing.invalid/';
const FAVICON = `${ADDRESS}favicon.ico`;

/** No script, frame, form or redirect. Pictures, fonts and styles get as far as the router, which names and blocks them. */
const HEADERS = {
  'content-type': `${SVG}; charset=utf-8`,
  'content-security-policy':
    "sandbox allow-same-origin; default-src 'none'; img-src * data:; font-src * data:; style-src * data: 'unsafe-inline'",
  'x-dns-prefetch-control': 'off',
};

/** The markup goes to the browser as base64 in one message, whose limit is 100 MB. */
const MAX_MARKUP_BYTES = 70_000_000;
const LIMIT_MS = 30_000;
const FRAME_LIMIT_MS = 1000;

const faultsSchema = z.object({
  isMalformed: z.boolean().optional(),
  picture: z.string().optional(),
  font: z.string().optional(),
  characters: z.array(z.string()).default([]),
});
const measuresSchema = z.object({
  right: z.number(),
  bottom: z.number(),
  endMs: z.number(),
  roundMs: z.number(),
});

/**
 * Draws SVGs in a browser process of its own. The one for captures freezes animations, and sharing it could deadlock: a
 * capture waits for the image engine, which may be waiting for a drawing.
 */
export class DrawingBrowser implements SvgBrowser {
  private readonly browser: Browser;

  constructor(options: BrowserOptions) {
    this.browser = new Browser({ ...options, animates: true });
  }

  measure(svg: SvgForBrowser, signal: AbortSignal): Promise<SvgMeasures> {
    return this.open(svg, { viewport: DEFAULT_SIZE, limitMs: LIMIT_MS, signal }, async (page) => {
      const { right, bottom, ...times } = measuresSchema.parse(await page.evaluate(MEASURE));
      return {
        extent: {
          width: Math.max(DEFAULT_SIZE.width, Math.ceil(right)),
          height: Math.max(DEFAULT_SIZE.height, Math.ceil(bottom)),
        },
        ...times,
      };
    });
  }

  draw(svg: SvgForBrowser, view: View, timesMs: number[], signal: AbortSignal): Promise<Uint8Array[]> {
    const limitMs = LIMIT_MS + FRAME_LIMIT_MS * (timesMs.length - 1);
    return this.open(svg, { viewport: view.part, limitMs, signal }, async (page) => {
      const frames: Uint8Array[] = [];
      for (const timeMs of timesMs) {
        await page.evaluate(show(view, timeMs));
        frames.push(
          await page.screenshot({
            omitBackground: true,
            optimizeForSpeed: true,
            captureBeyondViewport: false,
          }),
        );
      }
      return frames;
    });
  }

  close(): Promise<void> {
    return this.browser.close();
  }

  private async open<T extends object>(
    { markup, feature }: SvgForBrowser,
    { viewport: { width, height }, ...limits }: { viewport: Size; limitMs: number; signal: AbortSignal },
    work: (page: Page) => Promise<T>,
  ): Promise<T> {
    const body = Buffer.from(markup);
    if (body.length > MAX_MARKUP_BYTES)
      throw new ImageError(
        `is over the ${MAX_MARKUP_BYTES / 1e6} MB that a browser can be given, with what it links`,
      );
    let link: string | undefined;
    const route: Router = ({ url: { href }, isDocument }) => {
      if (isDocument && href === ADDRESS) return Promise.resolve({ status: 200, headers: HEADERS, body });
      if (href !== FAVICON) link ??= href.replace(ADDRESS, '');
      return Promise.resolve('block');
    };

    try {
      const { faults, result } = await this.browser.visit({ route, ...limits }, async (page) => {
        await Promise.all([
          page.setViewport({ width, height }),
          page.emulateMediaFeatures([
            { name: 'prefers-color-scheme', value: 'light' },
            { name: 'prefers-reduced-motion', value: 'no-preference' },
          ]),
        ]);
        await page.goto(ADDRESS, { timeout: 0 });
        const faults = describeFaults(faultsSchema.parse(await page.evaluate(FIND_FAULTS)));
        return { faults, result: faults === undefined ? await work(page) : undefined };
      });
      if (link !== undefined)
        throw new ImageError(`links "${oneLine(link, 200)}", which is not read for an SVG`);
      if (!result) throw new ImageError(faults ?? '');
      return result;
    } catch (error) {
      if (!(error instanceof EaselError)) throw error;
      const why = error.message.replace(/\.$/, '');
      throw new ImageError(`uses ${feature}, which takes a browser to draw. ${why}`, { cause: error });
    }
  }
}

function describeFaults({
  isMalformed,
  picture,
  font,
  characters,
}: z.infer<typeof faultsSchema>): string | undefined {
  if (isMalformed) return 'is damaged: the browser cannot read its XML';
  if (picture !== undefined)
    return `holds a picture (${oneLine(picture, 60)}) that is damaged, or that a browser cannot show`;
  if (font !== undefined) return `holds the font "${oneLine(font, 100)}", which is damaged`;
  if (characters.length === 0) return undefined;
  return `has text that no font of this machine can draw: ${nameCharacters(characters)}. Install a font that has it, or in an SVG link one with @font-face`;
}
