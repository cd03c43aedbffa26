/** Waits until a person could use a target: it is in the window, stands still, is enabled, and nothing covers it. */
import type { ElementHandle, Point } from 'puppeteer-core';
import * as z from 'zod';
import type { Region } from '../imaging/types';
import { callOn } from './in-page';
import type { OpenPage } from './open-page';
import { AIM, AIM_THROUGH_FRAME, SCROLL } from './step-scripts';
import type { Purpose } from './target-scripts';
import { boxOf, descriptionSchema, lineFor, NotReady, only, quoted } from './targets';

/** What a step is about to act on. */
export interface Aim {
  element: ElementHandle;
  /** Where the pointer goes, in CSS pixels from the top left of the window. */
  point: Point;
  /** In the page's coordinates. */
  box: Region;
}

const pointSchema = z.object({ x: z.number(), y: z.number() });
const sightSchema = z.object({
  point: pointSchema.optional(),
  cover: descriptionSchema.optional(),
  isDisabled: z.boolean().optional(),
});

/** A bar that is fixed to the window covers only some of these places. */
const SCROLL_PLACES = ['center', 'end', 'start'];
/** After this long, a target that only sways is taken as it is. */
const SWAY_AFTER_MS = 1000;

/**
 * Gives a function for `whenReady`. It looks the target up each time, since a framework may have replaced it, and
 * compares its place with that of the time before.
 */
export function aiming(open: OpenPage, target: string, purpose: Purpose): () => Promise<Aim | NotReady> {
  const start = open.clock.now();
  const notReady = (state: string) => new NotReady(`The element ${quoted(target)} is still ${state}`);
  let scrolls = 0;
  let before: Region | undefined;
  return async () => {
    const element = await only(open, target, purpose);
    if (element instanceof NotReady) return element;
    const { point, cover, isDisabled } = await sightOf(element);
    // The keyboard reaches a field whatever lies over it, such as its own placeholder.
    const isCovered = cover && (purpose === 'click' || purpose === 'hover');
    if (!point || isCovered) {
      await callOn(element, SCROLL, SCROLL_PLACES[scrolls++ % SCROLL_PLACES.length]);
      return notReady(cover ? `covered by ${lineFor(cover)}` : 'out of reach, outside the window');
    }
    if (isDisabled && purpose !== 'hover') return notReady('disabled');

    const [last, box] = [before, (before = await boxOf(open, element))];
    const sway = box && open.clock.now() - start > SWAY_AFTER_MS ? Math.min(box.width, box.height) / 4 : 0;
    if (!box || !last || Math.hypot(box.x - last.x, box.y - last.y) > sway) return notReady('moving');
    const offset = pointSchema.parse(await open.page.evaluate(WINDOW_OFFSET));
    return { element, box, point: { x: point.x - offset.x, y: point.y - offset.y } };
  };
}

/** A phone pans over a page that is too wide for it, without scrolling it. */
const WINDOW_OFFSET = '({ x: visualViewport.offsetLeft, y: visualViewport.offsetTop })';

/** In the main frame's coordinates. */
async function sightOf(element: ElementHandle): Promise<z.infer<typeof sightSchema>> {
  let sight = sightSchema.parse(await callOn(element, AIM));
  let owner = await element.frame.frameElement();
  while (owner && sight.point) {
    const { point, cover } = sightSchema.parse(await callOn(owner, AIM_THROUGH_FRAME, sight.point));
    sight = { ...sight, point, cover: cover ?? sight.cover };
    owner = await owner.frame.frameElement();
  }
  return sight;
}
