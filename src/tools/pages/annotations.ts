/** `redact` and `mark` on a page, where they name targets and not boxes. */
import * as z from 'zod';
import { EaselError } from '../../base/errors';
import type { PageSession } from '../../browser/page-session';
import type { Picture } from '../../browser/picture';
import { Redaction } from '../../browser/redaction';
import { quoted } from '../../browser/targets';
import { intersection, magnified } from '../../imaging/geometry';
import { type Conversion, pixelWork } from '../../imaging/image-worker';
import type { Mark } from '../../imaging/types';
import { rewrittenFirst } from '../arguments';
import { labelArgument, MAX_MARKS } from '../media-arguments';
import type { ToolContext } from '../tool';

const target = z.string().trim().min(1).max(2000);

/** A mark without a label may be only its target. */
function withBareTargets(given: unknown): unknown {
  if (Array.isArray(given)) return given.map(withBareTargets).flat();
  const isBare = typeof given === 'string' && !/^\s*(\[?\s*\{|\[\s*["\]]|$|(none|null|false)$)/i.test(given);
  return isBare ? [{ target: given }] : given;
}

export const ANNOTATION_ARGUMENTS = {
  redact: z.array(target).max(50).optional().describe('Targets: cover every match with a solid block.'),
  mark: rewrittenFirst(z.array(z.object({ target, label: labelArgument })).max(MAX_MARKS), withBareTargets)
    .optional()
    .describe('Outline and number these.'),
};

type WantedMark = NonNullable<z.infer<typeof ANNOTATION_ARGUMENTS.mark>>[number];

export function redactionOf(context: ToolContext, targets: string[] = []): Redaction | undefined {
  if (targets.length === 0) return undefined;
  return new Redaction(targets, (png, redact) => drawnOn(context, png, { redact }));
}

/** Why no picture may be kept, if a target has covered nothing. It may be misspelt, and what it meant would show. */
export function redactionProblem({ unmatched }: Redaction): string | undefined {
  if (unmatched.length === 0) return undefined;
  return `To redact, nothing matches ${unmatched.map(quoted).join(' or ')}, so no picture was kept.`;
}

/** Plain JSON, with the covered words taken out of its texts but not out of its keys. */
export function withoutCovered<T>(value: T, redaction: Redaction): T {
  const remove = (_name: string, each: unknown) =>
    typeof each === 'string' ? redaction.words.removeFrom(each) : each;
  return JSON.parse(JSON.stringify(value, remove)) as T;
}

/** Waits for each target, so that the picture is taken with all of them there. */
export async function waitForMarks(session: PageSession, wanted: WantedMark[]): Promise<void> {
  for (const { target } of wanted) await session.find(target);
}

/** In the pixels of a picture that was just taken. */
export async function marksIn(
  session: PageSession,
  { shown, scale }: Picture,
  wanted: WantedMark[],
): Promise<Mark[]> {
  const marks: Mark[] = [];
  for (const { target, label } of wanted) {
    const box = intersection((await session.find(target)).box, shown);
    if (!box)
      throw new EaselError(
        `The mark ${quoted(target)} is outside the picture. Add a step that scrolls to it, or fullPage.`,
      );
    marks.push({ ...magnified({ ...box, x: box.x - shown.x, y: box.y - shown.y }, scale), label });
  }
  return marks;
}

export async function drawnOn(context: ToolContext, png: Uint8Array, steps: Conversion): Promise<Uint8Array> {
  const work = (signal: AbortSignal) => context.imaging.convert(png, { ...steps, quick: true }, signal);
  return (await pixelWork('The capture', work, context.signal)).bytes;
}
