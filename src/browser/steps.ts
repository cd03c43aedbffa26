/** Does a step as a person would. All waiting and retrying comes before its input, which is sent once. */
import { setTimeout as delay } from 'node:timers/promises';
import type { ElementHandle, KeyInput } from 'puppeteer-core';
import type { Region } from '../imaging/types';
import { load } from './loading';
import type { OpenPage } from './open-page';
import { findOne, firstVisible } from './targets';

export type Step =
  | { action: 'click' | 'hover' | 'scrollTo' | 'waitFor'; target: string }
  | { action: 'fill' | 'select'; target: string; text: string }
  /** The keys go down in this order, and up in reverse. */
  | { action: 'press'; keys: KeyInput[] }
  | { action: 'goto'; url: URL }
  | { action: 'pause'; ms: number };

/** What a step is about to act on. */
export interface Aim {
  element: ElementHandle;
  /** Where the pointer goes, in CSS pixels from the top left of the window. */
  point: { x: number; y: number };
  /** In the page's coordinates. */
  box: Region;
}

/** `ready` is called once, just before the input. */
export async function act(open: OpenPage, step: Step, ready: (aim?: Aim) => Promise<void>): Promise<void> {
  const { page } = open;
  if ('target' in step) {
    const { element, box } = await (step.action === 'waitFor' ? firstVisible : findOne)(open, step.target);
    if (step.action === 'waitFor') return ready();
    await element.scrollIntoView();
    await ready({ element, box, point: await element.clickablePoint() });
    if (step.action === 'click') await element.click();
    if (step.action === 'hover') await element.hover();
    if (step.action === 'fill') await element.type(step.text);
    if (step.action === 'select') await element.select(step.text);
    return;
  }
  await ready();
  if (step.action === 'goto') return load(open, step.url);
  if (step.action === 'pause') return delay(step.ms);
  for (const key of step.keys) await page.keyboard.down(key);
  for (const key of step.keys.toReversed()) await page.keyboard.up(key);
}
