/** Lays a mockup on the open page. */
import { EaselError } from '../base/errors';
import type { PageSession } from '../browser/page-session';
import { areaOf, scaled } from '../imaging/geometry';
import type { Imaging } from '../imaging/image-worker';
import type { Mockup } from '../imaging/matching';
import type { Color, NamedBytes, Size } from '../imaging/types';
import { type Reading, renderScaleFor, SCALES } from './framing';

export interface Placement {
  mockup: Mockup;
  /** Its pixels for each CSS pixel. */
  scale: number;
  /** Where its top left lies on the page. */
  origin: { x: number; y: number };
  isComponent: boolean;
}

/** Below this, the part of the page that is most like a component's mockup is still something else. */
const MIN_CORRELATION = 0.3;

export type DecodedReading = Reading & { decoded: Promise<Mockup> };
export type MockupFile = NamedBytes & Size;

/** For a mockup that is as wide as the window. A taller one shows the page from its top. The page is open for the first reading. */
export async function placePage(
  session: PageSession,
  imaging: Imaging,
  file: MockupFile,
  readings: [DecodedReading, ...DecodedReading[]],
): Promise<Placement> {
  let [best, most] = [readings[0], -Infinity];
  for (const reading of readings.length > 1 ? readings : []) {
    await session.show({ ...session.view, viewport: reading.window, scale: 1 });
    const page = await imaging.matching(
      'readRender',
      await session.page.screenshot({ optimizeForSpeed: true }),
      1,
    );
    const likeness = await imaging.matching('likeness', await reading.decoded, page);
    if (likeness > most) [best, most] = [reading, likeness];
  }
  if (readings.length > 1)
    await session.show({ ...session.view, viewport: best.window, scale: renderScaleFor(file, best.scale) });
  const [mockup, { scale }] = [await best.decoded, best];
  if (mockup.height > session.view.viewport.height) {
    await session.capture({ fullPage: true });
    return { mockup, scale, origin: { x: 0, y: 0 }, isComponent: false };
  }
  const { inView } = await session.measure();
  return { mockup, scale, origin: { x: Math.round(inView.x), y: Math.round(inView.y) }, isComponent: false };
}

/** For the mockup of one component: that of `selector`, or else the part of the page that looks most like it. */
export async function placeComponent(
  session: PageSession,
  imaging: Imaging,
  file: MockupFile,
  { selector, scale: given }: { selector?: string; scale?: number },
): Promise<Placement> {
  const scales = given === undefined ? SCALES : [given];
  const { png, shown } = await session.capture(selector === undefined ? { fullPage: true } : { selector });
  const page = await imaging.matching('readRender', png, 1);
  let best: { scale: number; x: number; y: number; merit: number } | undefined;
  for (const scale of scales) {
    const size = scaled(file, 1 / scale);
    if (selector !== undefined) {
      // A mockup may have a margin around its component.
      const middle = {
        x: Math.round((shown.width - size.width) / 2),
        y: Math.round((shown.height - size.height) / 2),
      };
      const merit = -Math.abs(Math.log(areaOf(size) / areaOf(shown)) - 0.1);
      if (merit > (best?.merit ?? -Infinity)) best = { scale, ...middle, merit };
    } else if (
      size.width <= page.width &&
      size.height <= page.height &&
      Math.min(size.width, size.height) >= 16
    ) {
      const found = await imaging.matching('locate', await imaging.readMockup(file, scale), page);
      if (found && found.correlation > (best?.merit ?? MIN_CORRELATION))
        best = { scale, ...found, merit: found.correlation };
    }
  }
  if (!best) {
    const { width } = session.view.viewport;
    throw new EaselError(
      `${file.label} is ${file.width}x${file.height}, so it is no picture of a window ${width} pixels wide, and no part of the page looks like it. ` +
        'Give the viewport that it was drawn for, or the selector of the component that it shows.',
    );
  }
  const origin = { x: shown.x + best.x, y: shown.y + best.y };
  const scale = renderScaleFor(file, best.scale);
  if (scale !== session.view.scale) await session.show({ ...session.view, scale });
  return {
    mockup: await imaging.readMockup(file, best.scale, await backdropAt(session, imaging, origin)),
    scale: best.scale,
    origin,
    isComponent: true,
  };
}

/** The page's colour just outside a component, which shows where its mockup is transparent. */
async function backdropAt(
  { page, view }: PageSession,
  imaging: Imaging,
  { x, y }: Placement['origin'],
): Promise<Color> {
  const png = await page.screenshot({
    clip: { x: Math.max(0, x - 8), y: Math.max(0, y - 8), width: 1, height: 1 },
  });
  const [red = 255, green = 255, blue = 255] = (await imaging.matching('readRender', png, view.scale)).rgba;
  return [red, green, blue, 255];
}
