/** Steps as a caller writes them, and in words for the user. */
import type { KeyInput } from 'puppeteer-core';
import * as z from 'zod';
import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';
import type { Step } from '../../browser/steps';
import { rewrittenFirst } from '../arguments';
import type { ToolContext } from '../tool';
import { assertNoSecret } from './access';
import { addressOf, FOLDER_ORIGIN, isPagePath } from './address';
import { asSteps } from './step-forms';

const MAX_STEPS = 30;
const MAX_WAIT_MS = 10_000;
/** Of a target and of a text. */
const MAX_LENGTH = 5000;

const text = z.string().optional();

const givenStep = z.object({
  click: text,
  hover: text,
  scrollTo: text,
  waitFor: text,
  fill: text,
  select: text,
  text,
  press: text,
  goto: text,
  accept: z.boolean().optional().describe('OK its confirm dialog.'),
});

export const stepsArgument = rewrittenFirst(
  z
    .array(givenStep)
    .max(MAX_STEPS)
    .describe(
      'Run once, in order; one action each. A target is CSS or "text=Sign in". fill and select take text.',
    ),
  asSteps,
);

export type GivenStep = z.infer<typeof givenStep>;

/** `start` is the page that they start on. */
export async function stepsOf(given: GivenStep[], context: ToolContext, start: URL): Promise<Step[]> {
  const steps: Step[] = [];
  for (const [index, step] of given.entries()) {
    try {
      steps.push(await stepOf(step, (address) => destination(context, start, address)));
    } catch (error) {
      if (!(error instanceof EaselError)) throw error;
      throw new EaselError(`Step ${index + 1}: ${error.message}`, { cause: error });
    }
  }
  return steps;
}

async function stepOf(
  { text, accept, ...actions }: GivenStep,
  address: (given: string) => Promise<URL>,
): Promise<Step> {
  const [first, ...others] = Object.entries(actions) as [keyof typeof actions, string][];
  if (!first)
    throw new EaselError('It needs one of click, hover, scrollTo, waitFor, fill, select, press and goto.');
  const [action, value] = first;
  if (others.length > 0)
    throw new EaselError(
      `It has ${Object.keys(actions).join(' and ')}. Give each a step of its own, in their order.`,
    );
  if (Math.max(value.length, text?.length ?? 0) > MAX_LENGTH)
    throw new EaselError(`A target or a text is at most ${MAX_LENGTH} characters long.`);
  if (action === 'fill' || action === 'select')
    return { action, target: value, text: text ?? '', answer: accept ? '' : undefined };
  if (text !== undefined && !accept)
    throw new EaselError(
      `${action} takes no text. To name a target by its words, write "text=…" as the target.`,
    );

  const answer = accept ? (text ?? '') : undefined;
  if (action === 'goto') return { action, url: await address(value.trim()), answer };
  if (action === 'press') return { action, keys: keysOf(value), answer };
  return { ...(action === 'waitFor' ? waitOf(value.trim()) : { action, target: value }), answer };
}

/** A path starts at the call's `url`, and not where the steps have led, so that the user can be shown where it goes. */
async function destination(context: ToolContext, start: URL, given: string): Promise<URL> {
  const whole =
    isPagePath(given, true) && URL.canParse(given, start.href) ? new URL(given, start) : undefined;
  if (whole?.origin === FOLDER_ORIGIN && start.origin === FOLDER_ORIGIN) return whole;
  const { url, file } = await addressOf(context, whole?.href ?? given);
  if (file) throw new EaselError("goto takes a web address, or a path from the call's url.");
  await assertNoSecret(context, url);
  return url;
}

/** A target, or a time. */
export function waitOf(given: string): Step {
  // Models that know other browser tools name a stage of loading. Every capture waits for all of those.
  if (/^(load|domcontentloaded|networkidle\d?)$/i.test(given)) return { action: 'pause', ms: 0 };
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(ms|s)?$/.exec(given) ?? [];
  if (amount === undefined) return { action: 'waitFor', target: given };
  const ms = Number(amount) * (unit === 's' ? 1000 : 1);
  if (ms > MAX_WAIT_MS) throw new EaselError(`waitFor is at most ${MAX_WAIT_MS} milliseconds.`);
  return { action: 'pause', ms };
}

/** Each key's name, and the other names that people have for it. */
const KEYS: [KeyInput, ...string[]][] = [
  ['Enter', 'return'],
  ['Escape', 'esc'],
  ['Tab'],
  ['Space', 'spacebar'],
  ['Backspace'],
  ['Delete', 'del'],
  ['Insert'],
  ['ArrowUp', 'up'],
  ['ArrowDown', 'down'],
  ['ArrowLeft', 'left'],
  ['ArrowRight', 'right'],
  ['Home'],
  ['End'],
  ['PageUp'],
  ['PageDown'],
  ['ContextMenu'],
  ['Backquote'],
  ['Slash'],
  ['Shift'],
  ['Alt', 'option'],
  ['Control', 'ctrl'],
  ['Meta', 'cmd', 'command'],
  [process.platform === 'darwin' ? 'Meta' : 'Control', 'controlormeta', 'mod'],
];

function keysOf(given: string): KeyInput[] {
  const names = given.trim().split(/(?<=\w)\s*[+-]\s*(?=.)/);
  const hasShift = names.some((name) => /^shift$/i.test(name));
  return names.map((name) => {
    const plain = name.replace(/[ _]/g, '').toLowerCase();
    const [known] = KEYS.find((each) => each.some((other) => other.toLowerCase() === plain)) ?? [];
    if (known) return known;
    if (/^f([1-9]|1\d|2[0-4])$/.test(plain)) return plain.toUpperCase() as KeyInput;
    const character = name.replace(/^(Key|Digit)(?=.$)/, '');
    if (!/^[!-~]$/.test(character)) {
      throw new EaselError(
        `"${oneLine(name, 60)}" is no key. Write one such as Enter, Escape, ArrowDown, a or Control+k. Text goes in fill.`,
      );
    }
    // Control+K is written with a capital, and pressed without Shift.
    if (names.length === 1 && character === name) return character as KeyInput;
    return (hasShift ? character.toUpperCase() : character.toLowerCase()) as KeyInput;
  });
}

/** Whether it can make a site do something, beyond showing a page. */
export const isInput = ({ action, answer }: Step): boolean =>
  ['click', 'fill', 'select', 'press'].includes(action) || answer !== undefined;

/** On one line, and whole, since the user consents to it. */
export function describeStep(step: Step): string {
  const { answer } = step;
  const dialog =
    answer === undefined ? '' : `, and answer its dialog with ${answer ? JSON.stringify(answer) : 'OK'}`;
  return oneLine(describeAction(step) + dialog, Infinity);
}

function describeAction(step: Step): string {
  if (step.action === 'pause') return `wait ${step.ms} ms`;
  if (step.action === 'goto') return `goto ${step.url.href}`;
  if (step.action === 'press') return `press ${step.keys.join('+')}`;
  return `${step.action} ${step.target}${'text' in step ? ` with ${JSON.stringify(step.text)}` : ''}`;
}
