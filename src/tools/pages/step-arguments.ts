/** Steps as a caller writes them, and in words for the user. */
import type { KeyInput } from 'puppeteer-core';
import * as z from 'zod';
import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';
import type { Step } from '../../browser/steps';

export const MAX_STEPS = 30;
const MAX_WAIT_MS = 10_000;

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
});

export const stepsArgument = z
  .array(givenStep)
  .max(MAX_STEPS)
  .describe(
    'Run once, in order; one action each. A target is CSS or "text=Sign in". fill and select take text.',
  );

/** `address` reads the URL of a `goto`. */
export async function stepOf(
  { text, ...given }: z.infer<typeof givenStep>,
  address: (given: string) => Promise<URL>,
): Promise<Step> {
  const [first, ...others] = Object.entries(given) as [keyof typeof given, string][];
  if (!first || others.length > 0) throw new EaselError('A step has one action.');
  const [action, value] = first;
  if (action === 'fill' || action === 'select') return { action, target: value, text: text ?? '' };
  if (action === 'goto') return { action, url: await address(value) };
  if (action === 'press') return { action, keys: value.split('+') as KeyInput[] };
  return action === 'waitFor' ? waitOf(value) : { action, target: value };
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

/** On one line, and whole, since the user consents to it. */
export function describeStep(step: Step): string {
  if (step.action === 'pause') return `wait ${step.ms} ms`;
  if (step.action === 'goto') return `goto ${step.url.href}`;
  if (step.action === 'press') return `press ${step.keys.join('+')}`;
  const line = `${step.action} ${step.target}${'text' in step ? ` with ${JSON.stringify(step.text)}` : ''}`;
  return oneLine(line, Infinity);
}
