import type { ElementHandle } from 'puppeteer-core';
import { contains } from '../imaging/geometry';
import { MAX_ENCODED_EDGE, MAX_PIXELS } from '../imaging/limits';
import type { Region, Size } from '../imaging/types';
import { assertLoaded } from './loading';
import type { OpenPage } from './open-page';
import { type Overflow, overflowOf } from './overflow';
import { measure, type Measures, startTour } from './page-layout';
import type { Redaction } from './redaction';
import { settle, stopFrames } from './settling';
import { firstVisible, type Visible } from './targets';
import { setWindow } from './views';

/** What a picture shows. With neither, it is the window. */
export interface Framing {
  fullPage?: boolean;
  /** A target. */
  selector?: string;
  /** Further steps follow, so what scripts draw frame after frame must go on. */
  isPassing?: boolean;
}

export interface Picture {
  png: Uint8Array;
  /** The blocks of a redaction, in its pixels. */
  covered: Region[];
  title: string;
  /** In CSS pixels, as are `shown` and the viewport. */
  page: Size;
  shown: Region;
  /** The picture's pixels for each CSS pixel. A phone shrinks a page that is too wide for it. */
  scale: number;
  /** What the page is laid out for. On a phone, its viewport meta tag decides that. */
  layoutWidth: number;
  /** Empty unless the page scrolls sideways. */
  overflow: Overflow;
  /** Scrollable areas whose content the picture does not show in full. */
  scrollAreas: Measures['scrollAreas'];
  /** Parts that the page draws only near its window may be blank. */
  hasGaps: boolean;
  /** It was larger than a picture can be. */
  isCut: boolean;
  /** Scripts were still changing the page. */
  isChanging: boolean;
}

/** `wasStill` is whether the page came to rest when it was last waited for. */
export async function takePicture(
  open: OpenPage & { redaction?: Redaction },
  { fullPage = false, selector, isPassing }: Framing,
  wasStill: boolean,
): Promise<Picture> {
  const { page, log, view } = open;
  // It is looked up each time, since a framework may have replaced it.
  const target = async () => (selector === undefined ? undefined : firstVisible(open, selector));
  const inMainFrame = (match?: Visible) =>
    match?.element.frame === page.mainFrame() ? match.element : undefined;
  const { isStill, hasGaps } =
    fullPage || selector !== undefined
      ? await unfold(open, fullPage, { target: inMainFrame(await target()), isStill: wasStill })
      : { isStill: wasStill, hasGaps: false };
  assertLoaded(open);
  if (!isPassing) await stopFrames(open);
  await open.secrets.cover(page);

  const match = await target();
  const { title, inView, zoom, layoutWidth, brokenImages, scrollAreas, width, height } = await measure(
    page,
    inMainFrame(match),
  );
  // A development server answers a missing picture with its index page, and no error.
  for (const url of brokenImages) if (!log.failures.has(url)) log.failures.set(url, 'not a picture:');
  const whole = { ...inView, x: 0, y: 0, height: Math.max(height, inView.height) };
  const wanted = match ? wholePixels(match.box) : fullPage ? whole : inView;
  const scale = view.scale * zoom;
  const shown = withinLimits(wanted, scale);
  const take = () =>
    page.screenshot({
      ...(wanted !== inView && { clip: { ...shown, scale: zoom } }),
      optimizeForSpeed: true,
      captureBeyondViewport: !contains(inView, shown),
    });
  const { png, covered } = open.redaction
    ? await open.redaction.photograph(open, { shown, scale, isWindow: wanted === inView, take })
    : { png: await take(), covered: [] };
  const overflow = width > layoutWidth ? await overflowOf(page) : [];
  const isCut = shown.width < wanted.width || shown.height < wanted.height;
  const isChanging = !isStill && log.pending.length === 0;
  return {
    png,
    covered,
    title,
    page: { width, height },
    shown,
    scale,
    layoutWidth,
    overflow,
    scrollAreas,
    hasGaps,
    isCut,
    isChanging,
  };
}

/** A tour scrolls through the page in steps. This is how long each step waits for content to appear. */
const STOP_MS = 800;
/** After this long a tour stops waiting between steps. After twice as long it ends. */
const TOUR_MS = 10_000;

/** Lays out all of the page, or of `target`, with each part as a visitor sees it on reaching it. */
async function unfold(
  open: OpenPage,
  isFull: boolean,
  before: { target: ElementHandle | undefined; isStill: boolean },
): Promise<{ isStill: boolean; hasGaps: boolean }> {
  const { page, view, clock } = open;
  const { settleMs } = open.limits;
  const maxHeight = withinLimits(
    { x: 0, y: 0, width: view.viewport.width, height: Infinity },
    view.scale,
  ).height;
  const tour = await startTour(page, before.target, isFull, maxHeight);
  const start = clock.now();
  const elapsed = () => clock.now() - start;
  let [isAtEnd, isStill] = [false, false];
  while (!isAtEnd && elapsed() < 2 * TOUR_MS) {
    // A page that never rests is not waited for again.
    isStill = await settle(open, before.isStill && elapsed() < TOUR_MS ? STOP_MS : 0);
    isAtEnd = !(await tour.evaluate((each) => each.next()));
  }
  const hasScrolled = await tour.evaluate((each) => each.finish());
  if (hasScrolled) await settle(open, before.isStill ? settleMs / 2 : 0);

  const hasGaps = async () => hasScrolled && tour.evaluate((each) => each.hasGaps());
  if (await hasGaps()) {
    // A virtual list renders only what fits the window, so the window is enlarged, unless the page grows with it.
    const { height } = await measure(page);
    await setWindow(page, view, Math.min(height, maxHeight));
    await settle(open, settleMs / 2);
    if ((await measure(page)).height > height * 1.1) await setWindow(page, view);
  }
  await tour.evaluate((each) => each.restore());
  if (hasScrolled || !isStill) isStill = await settle(open, settleMs / 2);
  return { isStill, hasGaps: !isAtEnd || (await hasGaps()) };
}

function wholePixels({ x, y, width, height }: Region): Region {
  const [left, top] = [Math.max(0, Math.round(x)), Math.max(0, Math.round(y))];
  return {
    x: left,
    y: top,
    width: Math.max(1, Math.round(x + width) - left),
    height: Math.max(1, Math.round(y + height) - top),
  };
}

function withinLimits(region: Region, scale: number): Region {
  const maxEdge = Math.floor(MAX_ENCODED_EDGE / scale);
  const width = Math.min(region.width, maxEdge);
  return {
    ...region,
    width,
    height: Math.min(region.height, maxEdge, Math.floor(MAX_PIXELS / scale ** 2 / width)),
  };
}
