/** Finds what a target names, in every frame and shadow root of a page. */
import { setTimeout as delay } from 'node:timers/promises';
import type { ElementHandle, Frame } from 'puppeteer-core';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import type { Region } from '../imaging/types';
import { asElement, callIn, callOn, handleIn } from './in-page';
import { assertLoaded, isClosing, isNavigation, whileLoading } from './loading';
import type { OpenPage } from './open-page';
import { DESCRIBE_ELEMENT, FIND, LIST_CONTROLS, type Purpose } from './target-scripts';
import { partsOf, type TargetPart } from './target-syntax';

export interface Match {
  element: ElementHandle;
  /** In CSS pixels from the top left of the page, also for an element in a frame. Absent for one that is hidden. */
  box?: Region;
}

export type Visible = Required<Match>;

interface Candidate {
  element: ElementHandle;
  isVisible: boolean;
  /** A person would mean the one with the highest. */
  rank: number;
  /** The target's words are only a part of its own. */
  isPart: boolean;
}

/** Why a target cannot be used yet. `among` are the elements or options to choose from, in place of all that the page has. */
export class NotReady {
  constructor(
    readonly why: string,
    readonly among?: (ElementHandle | string)[],
  ) {}
}

export const quoted = (text: string): string => JSON.stringify(oneLine(text, 200));

/** Every match as the page is now. `text=` matches the innermost elements that have those words. */
export async function findAll(open: OpenPage, target: string): Promise<Match[]> {
  const candidates = await candidatesFor(open, target, 'look');
  return Promise.all(
    candidates.map(async ({ element, isVisible }) => ({
      element,
      box: isVisible ? await boxOf(open, element) : undefined,
    })),
  );
}

/** Waits for one visible match. Several that are equally good are an error. */
export function findOne(open: OpenPage, target: string): Promise<Visible> {
  return whenReady(open, 'look', async () => withBox(open, target, await only(open, target, 'look')));
}

/** Waits for a visible match, and takes the first of several. */
export function firstVisible(open: OpenPage, target: string): Promise<Visible> {
  return whenReady(open, 'look', async () => {
    const best = await bestFor(open, target, 'look');
    return withBox(open, target, best instanceof NotReady ? best : best[0]);
  });
}

async function withBox(open: OpenPage, target: string, element: ElementHandle | NotReady) {
  if (element instanceof NotReady) return element;
  const box = await boxOf(open, element);
  return box ? { element, box } : hidden(target);
}

export async function boxOf({ page }: OpenPage, element: ElementHandle): Promise<Region | undefined> {
  const [box, scroll] = await Promise.all([element.boundingBox(), page.evaluate('[scrollX, scrollY]')]);
  const [x, y] = z.tuple([z.number(), z.number()]).parse(scroll);
  return box ? { ...box, x: box.x + x, y: box.y + y } : undefined;
}

const POLL_MS = 20;
/** A page that takes this long to answer is running its scripts. */
const BUSY_MS = 1000;

/** Tries until the target is ready, also across navigations, so `attempt` must change nothing that matters. */
export async function whenReady<T>(
  open: OpenPage,
  purpose: Purpose,
  attempt: () => Promise<T | NotReady>,
): Promise<T> {
  const { clock, limits } = open;
  const start = clock.now();
  let deadline = start + limits.elementMs;
  for (;;) {
    await clock.running();
    const asked = clock.now();
    const outcome = await whileLoading(open, attempt()).catch((error: unknown) => {
      // A tab may close itself, and the one behind it is then in front.
      if (isNavigation(error) || (isClosing(error) && open.page.browser().connected))
        return new NotReady('The page is still loading');
      throw error;
    });
    if (!(outcome instanceof NotReady)) return outcome;
    assertLoaded(open);
    // An application that is still starting gets the time of a load.
    if (open.log.isLoadingCode || clock.now() - asked > BUSY_MS)
      deadline = Math.max(deadline, Math.min(clock.now() + limits.elementMs, start + limits.loadMs));
    if (clock.now() >= deadline) {
      const choices = await choicesFor(open, purpose, outcome.among).catch(() => []);
      throw new EaselError(
        [`${outcome.why} after ${Math.round((deadline - start) / 100) / 10} s.`, ...choices].join('\n'),
      );
    }
    await delay(POLL_MS);
  }
}

/** The match that a person would take for it, as the page is now. */
export async function only(
  open: OpenPage,
  target: string,
  purpose: Purpose,
): Promise<ElementHandle | NotReady> {
  const best = await bestFor(open, target, purpose);
  if (best instanceof NotReady) return best;
  return best.length === 1
    ? best[0]
    : new NotReady(`${quoted(target)} still matches ${best.length} elements`, best);
}

/** Whether a person could see it now. */
export async function isShown(open: Pick<OpenPage, 'page'>, target: string): Promise<boolean> {
  return !((await bestFor(open, target, 'look').catch(() => hidden(target))) instanceof NotReady);
}

const hidden = (target: string) => new NotReady(`The element ${quoted(target)} is still hidden or empty`);

async function bestFor(
  open: Pick<OpenPage, 'page'>,
  target: string,
  purpose: Purpose,
): Promise<[ElementHandle, ...ElementHandle[]] | NotReady> {
  const candidates = await candidatesFor(open, target, purpose);
  const visible = candidates.filter(({ isVisible }) => isVisible);
  // "Delete" in a menu that has not opened yet must not become "Delete account".
  const isWholeHidden = visible.every(({ isPart }) => isPart) && candidates.some(({ isPart }) => !isPart);
  if (isWholeHidden && purpose === 'click') return hidden(target);
  const top = Math.max(...visible.map(({ rank }) => rank));
  const [first, ...others] = visible.filter(({ rank }) => rank === top).map(({ element }) => element);
  if (first) return [first, ...others];
  return candidates.length > 0 ? hidden(target) : new NotReady(`Nothing matches ${quoted(target)}`);
}

const MAX_MATCHES = 2000;
const factsSchema = z
  .array(z.object({ isVisible: z.boolean(), rank: z.number(), isPart: z.boolean() }))
  .nullable();

function candidatesFor(
  { page }: Pick<OpenPage, 'page'>,
  target: string,
  purpose: Purpose,
): Promise<Candidate[]> {
  const inOwnDocument = async (frame: Frame, parts: TargetPart[]): Promise<Candidate[]> => {
    const found = await handleIn(frame, FIND, parts, purpose);
    const facts = factsSchema.parse(await callOn(found, '(found) => found && found.map((each) => each[1])'));
    if (!facts)
      throw new EaselError(`${quoted(target)} is not a valid CSS selector. For words, write "text=…".`);
    if (facts.length > MAX_MATCHES)
      throw new EaselError(`${quoted(target)} matches over ${MAX_MATCHES} elements.`);
    return Promise.all(
      facts.map(async (each, index) => {
        const element = asElement(await handleIn(frame, '(found, index) => found[index][0]', found, index));
        if (!element) throw new EaselError(`The page keeps ${quoted(target)} from being found.`);
        return { element, ...each };
      }),
    );
  };

  const inFrame = async (frame: Frame, parts: TargetPart[]): Promise<Candidate[]> => {
    const inChild = async (child: Frame) => {
      const owner = await child.frameElement();
      if (!owner) return [];
      const inner = await inFrame(child, await partsInside(owner, parts));
      const isShown = inner.length > 0 && (await owner.isVisible());
      return inner.map((each) => ({ ...each, isVisible: each.isVisible && isShown }));
    };
    const all = await Promise.all([
      inOwnDocument(frame, parts),
      ...framesIn(frame).map((child) => inChild(child).catch(unlessGone)),
    ]);
    return all.flat();
  };
  return inFrame(page.mainFrame(), partsOf(target));
}

/** What to look for in the frame that `owner` holds. The first parts may name that frame, and the rest what is in it. */
export async function partsInside(owner: ElementHandle, parts: TargetPart[]): Promise<TargetPart[]> {
  for (let split = parts.length - 1; split > 0; split--) {
    const named = await handleIn(owner.frame, FIND, parts.slice(0, split), 'look');
    if (await callOn(named, '(found, owner) => found?.some((each) => each[0] === owner)', owner))
      return parts.slice(split);
  }
  return parts;
}

/** A frame that has no document yet would never answer. */
export const framesIn = (frame: Frame): Frame[] =>
  frame.childFrames().filter((child) => !child.detached && child.url() !== '');

function unlessGone(error: unknown): never[] {
  if (isNavigation(error) || isClosing(error)) return [];
  throw error;
}

const MAX_CHOICES = 20;
export const descriptionSchema = z.object({
  kind: z.string(),
  name: z.string(),
  selector: z.string(),
  isDisabled: z.boolean(),
});

/** An element on one line. The page's words are in quotes. */
export async function describeElement(element: ElementHandle): Promise<string> {
  return lineFor(
    descriptionSchema.parse(await callOn(element, DESCRIBE_ELEMENT)),
    await prefixOf(element.frame),
  );
}

export function lineFor(
  { kind, name, selector, isDisabled }: z.infer<typeof descriptionSchema>,
  prefix = '',
): string {
  const words = name && ` ${JSON.stringify(oneLine(name, 80))}`;
  return `${oneLine(prefix + selector, 200)} (${isDisabled ? 'disabled ' : ''}${oneLine(kind, 20)}${words})`;
}

/** What a target starts with to mean this frame. */
async function prefixOf(frame: Frame): Promise<string> {
  const owner = await frame.frameElement();
  if (!owner) return '';
  const { selector } = descriptionSchema.parse(await callOn(owner, DESCRIBE_ELEMENT));
  return `${await prefixOf(owner.frame)}${selector} >>> `;
}

async function choicesFor(
  { page }: OpenPage,
  purpose: Purpose,
  among?: NotReady['among'],
): Promise<string[]> {
  const controlsIn = async (frame: Frame): Promise<string[]> => {
    const [own, prefix] = await Promise.all([callIn(frame, LIST_CONTROLS, purpose), prefixOf(frame)]);
    const inner = await Promise.all(framesIn(frame).map((child) => controlsIn(child).catch(unlessGone)));
    const lines = z
      .array(descriptionSchema)
      .parse(own)
      .map((each) => lineFor(each, prefix));
    // A frame's few controls would otherwise never be among the first.
    return lines.toSpliced(MAX_CHOICES / 2, 0, ...inner.flat());
  };
  const lines = among
    ? await Promise.all(
        among
          .slice(0, MAX_CHOICES)
          .map(async (each) => (typeof each === 'string' ? each : describeElement(each))),
      )
    : await controlsIn(page.mainFrame());
  if (lines.length === 0) return [];
  const isMore = (among ?? lines).length > MAX_CHOICES;
  return [
    among ? 'Name one of them:' : 'The page has:',
    ...lines.slice(0, MAX_CHOICES).map((line) => `- ${line}`),
    ...(isMore ? ['- and more'] : []),
  ];
}
