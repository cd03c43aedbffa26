/** Does a step as a person would. All waiting and trying again comes before its input, which is sent once. */
import { setTimeout as delay } from 'node:timers/promises';
import type { KeyInput } from 'puppeteer-core';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { type Aim, aiming } from './aiming';
import { callIn, callOn, handleOn } from './in-page';
import { load, unlessNavigated, whileLoading } from './loading';
import type { OpenPage } from './open-page';
import { SCROLL_PAGE } from './page-layout';
import * as scripts from './step-scripts';
import { describeElement, findOne, firstVisible, NotReady, only, quoted, whenReady } from './targets';
import { hasTouch } from './views';

type Action =
  | { action: 'click' | 'hover' | 'scrollTo' | 'waitFor'; target: string }
  | { action: 'fill' | 'select'; target: string; text: string }
  /** The keys go down in this order, and up in reverse. */
  | { action: 'press'; keys: KeyInput[] }
  | { action: 'goto'; url: URL }
  | { action: 'pause'; ms: number };

export type Step = Action & {
  /** Says OK to a `confirm` that the step brings up, and this to a `prompt`. Without it they are cancelled. */
  answer?: string;
};

type Ready = (aim?: Aim) => Promise<void>;

/** `ready` is called once, just before the input. */
export async function act(open: OpenPage, step: Step, ready: Ready): Promise<void> {
  switch (step.action) {
    case 'click':
      return click(open, step.target, ready);
    case 'hover':
      return hover(open, step.target, ready);
    case 'fill':
      return fill(open, step.target, step.text, ready);
    case 'select':
      return select(open, step.target, step.text, ready);
    case 'scrollTo':
      await ready();
      return scrollTo(open, step.target);
    case 'waitFor':
      await ready();
      await firstVisible(open, step.target);
      return;
    case 'press':
      await ready();
      return unlessNavigated(press(open, step.keys));
    case 'goto':
      await ready();
      return load(open, step.url);
    case 'pause':
      await ready();
      return delay(step.ms);
  }
}

/** Shows the place of a step that has run, if that is still there. It sends no input. Gives whether it may have scrolled. */
export async function scrollBack(
  open: OpenPage,
  { action, target }: Extract<Step, { target: string }>,
): Promise<boolean> {
  if (action === 'scrollTo' && PLACE.test(target)) return scrollTo(open, target).then(() => true);
  const element = await unlessNavigated(only(open, target, 'look'));
  if (!element || element instanceof NotReady) return false;
  await unlessNavigated(
    callOn(element, action === 'scrollTo' ? scripts.SCROLL_TO : scripts.SCROLL, 'nearest'),
  );
  return true;
}

const PLACE = /^(top|bottom|\d+)(px)?$/;

async function scrollTo(open: OpenPage, target: string): Promise<void> {
  const place = PLACE.exec(target)?.[1];
  await whenReady(open, 'look', async () => {
    if (place === undefined) return callOn((await findOne(open, target)).element, scripts.SCROLL_TO);
    return callIn(open.page.mainFrame(), SCROLL_PAGE, { top: 0, bottom: 1e9 }[place] ?? Number(place));
  });
}

async function press({ page: { keyboard } }: OpenPage, keys: KeyInput[]): Promise<void> {
  for (const key of keys) await keyboard.down(key);
  for (const key of keys.toReversed()) await keyboard.up(key);
}

const nobody: Ready = () => Promise.resolve();

/** The observers may take their time, in which the target can move. So it is aimed at again after them. */
async function aimAt<Extra = unknown>(
  open: OpenPage,
  target: string,
  purpose: 'click' | 'hover' | 'fill' | 'select',
  ready: Ready,
  prepare: (aim: Aim) => Promise<Extra | NotReady>,
): Promise<Aim & { prepared: Extra }> {
  const look = aiming(open, target, purpose);
  const first = await whenReady(open, purpose, look);
  const start = performance.now();
  await ready(first);
  let fresh = performance.now() - start < FRESH_MS ? first : undefined;
  return whenReady(open, purpose, async () => {
    const aim = fresh ?? (await look());
    fresh = undefined;
    if (aim instanceof NotReady) return aim;
    const prepared = await prepare(aim);
    return prepared instanceof NotReady ? prepared : { ...aim, prepared };
  });
}

const FRESH_MS = 20;
const MAX_MISSES = 5;

async function click(open: OpenPage, target: string, ready: Ready): Promise<void> {
  const isTap = hasTouch(open.view);
  for (let misses = 0; misses < MAX_MISSES; misses++) {
    const { point, prepared: guard } = await aimAt(
      open,
      target,
      'click',
      misses ? nobody : ready,
      async (aim) => {
        const problem = isTap ? undefined : await pointAt(open, aim);
        return problem ?? handleOn(aim.element, scripts.GUARD_CLICK);
      },
    );
    const { mouse, touchscreen } = open.page;
    const input = isTap ? touchscreen.tap(point.x, point.y) : mouse.click(point.x, point.y);
    const outcome = input.then(() => callOn(guard, '(end) => end()'));
    // Only a click that the page is known not to have had is made again.
    if ((await whileLoading(open, unlessNavigated(outcome))) !== true) return;
  }
  throw new EaselError(`The element ${quoted(target)} keeps moving away from the pointer.`);
}

async function hover(open: OpenPage, target: string, ready: Ready): Promise<void> {
  await aimAt(open, target, 'hover', ready, (aim) => pointAt(open, aim));
}

async function pointAt({ page }: OpenPage, { element, point }: Aim): Promise<NotReady | undefined> {
  await page.mouse.move(point.x, point.y);
  // The browser sends the pointer to a frame of another site only once that has been drawn in its place.
  const hasArrived =
    !element.frame.parentFrame() ||
    // Without a doctype, a bare :hover matches only links.
    (await element.frame.evaluate(`document.querySelector(':root:hover') !== null`));
  return hasArrived ? undefined : new NotReady('The pointer has still not reached the frame');
}

async function fill(open: OpenPage, target: string, text: string, ready: Ready): Promise<void> {
  const { element, prepared: way } = await aimAt(open, target, 'fill', ready, async ({ element }) => {
    const way = await callOn(element, scripts.START_FILLING);
    if (way === 'keys' || way === 'value') return way;
    if (way === 'never') return new NotReady(`${await describeElement(element)} still takes no text`);
    return new NotReady(
      `The field ${quoted(target)} ${way === 'read-only' ? 'is still read-only' : 'still takes no focus'}`,
    );
  });
  if (way === 'value') {
    if ((await unlessNavigated(callOn(element, scripts.SET_VALUE, text))) !== false) return;
    throw new EaselError(
      `${await describeElement(element)} does not take this value. Write it as 2030-12-31, 23:59, 2030-12-31T23:59 or #ff8800, or as a number in its range.`,
    );
  }
  const { keyboard } = open.page;
  // The last character is a key, for a page that listens to keys. A line break as a key would send the form.
  const [, pasted = '', typed] = /^(.*?)([ -~]?)$/s.exec(text) ?? [];
  if (pasted) await keyboard.sendCharacter(pasted);
  if (typed) await keyboard.type(typed);
  if (!text) await keyboard.press('Delete');
  const length = await whileLoading(open, unlessNavigated(callOn(element, scripts.LENGTH_TYPED)));
  if (typeof length === 'number' && length < text.replaceAll('\r', '').length)
    open.log.note(`The field ${quoted(target)} kept only a part of its text.`);
}

const optionsSchema = z
  .array(z.object({ label: z.string(), value: z.string(), isDisabled: z.boolean() }))
  .nullable();
const MAX_OPTIONS_LISTED = 30;

async function select(open: OpenPage, target: string, text: string, ready: Ready): Promise<void> {
  const { prepared: isNative } = await aimAt(open, target, 'select', ready, async ({ element }) => {
    const options = optionsSchema.parse(await callOn(element, scripts.LIST_OPTIONS));
    if (!options) return false;
    const fold = (words: string) => words.replace(/\s+/g, ' ').replace(/[‘’]/g, "'").trim().toUpperCase();
    const option =
      options.find(({ label }) => label === text) ??
      options.find(({ value }) => value === text) ??
      options.find(({ label, value }) => fold(label) === fold(text) || fold(value) === fold(text));
    if (option?.isDisabled) return new NotReady(`The option ${quoted(text)} is still disabled`);
    if (!option) {
      const labels = options.slice(0, MAX_OPTIONS_LISTED).map(({ label }) => quoted(label));
      return new NotReady(`${quoted(target)} still has no option ${quoted(text)}`, labels);
    }
    const choosing = callOn(element, scripts.CHOOSE_OPTION, options.indexOf(option));
    return (await unlessNavigated(choosing)) !== false || new NotReady('The list is still being redrawn');
  });
  if (isNative) return;
  // A list that the page draws itself.
  await click(open, target, nobody);
  await click(open, `role=option[name=${JSON.stringify(text)}]`, nobody);
}
