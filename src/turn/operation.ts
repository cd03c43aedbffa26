/** The one way that a tool is called. Callers differ only in who is asked for consent, and in how they show the result. */
import { isDeepStrictEqual } from 'node:util';
import { DISK_PROBLEMS, diskProblemOf, EaselError, errorCode } from '../base/errors';
import { Dependencies } from '../library/dependencies';
import { isRebuilt } from '../library/recipe';
import type { ResultPart } from '../log/entries';
import { askingAbout, containsSecret } from '../tools/files/sensitive';
import {
  type ApprovalRequest,
  Declined,
  type Effect,
  type Result,
  type Tool,
  type ToolContext,
  type ToolEffects,
} from '../tools/tool';
import { type Answer, NEVER_ALLOWED, NobodyToAsk } from './approvals';

export interface ConsentRequest extends ApprovalRequest {
  effect: Effect;
  toolLabel: string;
  /** Only running the call showed the need for it. */
  isFollowUp: boolean;
  /** A second question that this one shows, and that a yes answers too. */
  includes?: ConsentRequest;
}

export interface Caller {
  context: ToolContext;
  effects: Omit<ToolEffects, 'approve'>;
  /** Resolves once there is consent, which for origins lasts unless it `isOnce`. Rejects with an `EaselError` otherwise. */
  approve: (tool: string, request: ConsentRequest) => Promise<Answer | undefined>;
  /** Whether what the call makes gets a workspace file, in place of the tool's own choice. */
  toWorkspace?: boolean;
}

export interface Outcome<Facts = unknown> extends Partial<Result<Facts>> {
  /** The result in words. */
  text: string[];
  /** Those words with the pictures, as the log keeps them and a model gets them. */
  parts: ResultPart[];
  endedBy?: 'declined' | 'stopped';
}

/** Never rejects: a failure is an outcome too. */
export async function runOperation<Facts>(
  tool: Tool<Facts>,
  input: unknown,
  caller: Caller,
): Promise<Outcome<Facts>> {
  const dependencies = new Dependencies();
  const { effects } = caller;
  const context = { ...caller.context, dependencies };
  const ask = (request: ApprovalRequest, isFollowUp: boolean, effect = request.effect ?? tool.effect) =>
    getConsent(caller, tool.name, { ...request, effect, toolLabel: tool.title, isFollowUp });
  // A tool that says it only reads writes no workspace file, even with `easel.saveToWorkspace` set to "all".
  const toWorkspace = tool.effect === 'reads' ? false : caller.toWorkspace;
  // Other calls do not hold the browser, or one unanswered question about an edit would keep it for hours.
  const browser = tool.effect === 'reaches' ? context.browser.hold() : undefined;
  try {
    const prepared = await tool.prepare(input, context);
    if (prepared.approval) await ask(prepared.approval, false);
    const result = await prepared.run({
      ...effects,
      keep: ({ madeBy, ...item }) =>
        effects.keep({
          ...item,
          // A source that is kept under its own id was made by another call.
          madeBy:
            madeBy?.operation === tool.name && isRebuilt(madeBy) && !item.id
              ? dependencies.addTo(madeBy)
              : madeBy,
          toWorkspace: toWorkspace ?? item.toWorkspace,
        }),
      jobs: {
        ...effects.jobs,
        submit: (backend, order, intent) => effects.jobs.submit(backend, order, { ...intent, toWorkspace }),
      },
      approve: (request) => ask(request, true),
    });
    const outcome = outcomeOf(result, [tool.report(result)].flat());
    if (prepared.approval?.risk === 'secrets') return outcome;
    return await withoutUnaskedSecrets(tool, outcome, (request) => ask(request, true, 'reads'));
  } catch (error) {
    return { ...failureOf(error, tool, context), error };
  } finally {
    browser?.dispose();
  }
}

/** Asks, and remembers an answer about origins for later calls. */
async function getConsent(
  { approve, context }: Caller,
  tool: string,
  request: ConsentRequest,
): Promise<void> {
  const remember = (isAllowed: boolean) =>
    request.origins?.forEach((origin) => context.origins.set(origin, isAllowed));
  try {
    const answer = await approve(tool, request);
    if (!answer?.isOnce) remember(true);
  } catch (error) {
    if (!(error instanceof Declined)) throw error;
    if (context.signal.aborted && comesBeforeEffect(request)) throw new Unanswered(NEVER_ALLOWED);
    // A page asks for the same origins with every capture. An address that the model names is asked about again.
    if (request.isFollowUp && !context.signal.aborted) remember(false);
    throw error;
  }
}

class Unanswered extends EaselError {}

/** Whether the call has done nothing yet. A save asks while it runs, but before it writes. */
export const comesBeforeEffect = ({ isFollowUp, effect }: ConsentRequest): boolean =>
  !isFollowUp || effect === 'writes';

/** What a call would ask, for a caller that gets consent before it makes the call. Throws if the call would fail its checks. */
export async function consentNeeded(
  tool: Tool,
  input: unknown,
  context: ToolContext,
): Promise<ConsentRequest | undefined> {
  const { approval, mayAsk } = await tool.prepare(input, context);
  const [first, second] = [approval, mayAsk].flatMap((request) =>
    request ? { effect: tool.effect, ...request, toolLabel: tool.title, isFollowUp: false } : [],
  );
  return first && second
    ? { ...first, detail: `${first.detail}\n\n${second.detail}`, includes: second }
    : first;
}

/** Consent that was given beforehand. It covers what was shown then, and no more. */
export function consentTo(confirmed: ConsentRequest[]): Caller['approve'] {
  return (_tool, { effect, subject, risk, title }) =>
    subject !== undefined &&
    confirmed
      .flatMap((each) => [each, ...(each.includes ? [each.includes] : [])])
      .some(
        (each) => each.effect === effect && isDeepStrictEqual(each.subject, subject) && each.risk === risk,
      )
      ? Promise.resolve(undefined)
      : Promise.reject(
          new EaselError(`The user has not confirmed "${title}", so nothing was done. Call again to ask.`),
        );
}

const textPart = (text: string): ResultPart => ({ type: 'text', text });

function outcomeOf<Facts>(result: Result<Facts>, report: (string | ResultPart)[]): Outcome<Facts> {
  const { sources = [], replaced = [], made = [] } = result;
  const said = report.filter(Boolean).map((each) => (typeof each === 'string' ? textPart(each) : each));
  const parts: ResultPart[] = [
    ...sources.flatMap(({ label, part }) => [textPart(`The source, ${label}:`), part]),
    ...replaced.flatMap((media) => [
      textPart('The file that was replaced:'),
      { type: 'media', media } as const,
    ]),
    ...said,
    ...made.filter((part) => !said.includes(part)),
  ];
  return { ...result, text: said.flatMap((part) => (part.type === 'text' ? part.text : [])), parts };
}

/** For a person: the result in words, and what went wrong with its files. */
export function messagesOf({ text, made = [] }: Outcome): string[] {
  return [...text, ...made.flatMap(({ failure }) => failure?.message ?? [])];
}

export function failedWith(message: string): Outcome<never> {
  return { text: [message], parts: [textPart(message)], isError: true };
}

/** A call can print a key without naming its file, as `git diff` and `grep -r` do. */
async function withoutUnaskedSecrets<Facts>(
  { name }: Tool,
  outcome: Outcome<Facts>,
  ask: (request: ApprovalRequest) => Promise<void>,
): Promise<Outcome<Facts>> {
  const secret = outcome.parts.flatMap((part) =>
    part.type === 'text' && containsSecret(part.text) ? part.text : [],
  );
  if (secret.length === 0) return outcome;
  try {
    await ask({
      title: `Send a result of ${name} that holds a private key or a token`,
      detail: secret.join('\n'),
      format: 'text',
      ...askingAbout('secrets'),
    });
    return outcome;
  } catch (error) {
    if (!(error instanceof EaselError)) throw error;
    const safe = (text: string) =>
      secret.includes(text)
        ? '[The call ran. This text is left out, because it holds a private key or a token.]'
        : text;
    return {
      ...outcome,
      facts: undefined,
      text: outcome.text.map(safe),
      parts: outcome.parts.map((part) => (part.type === 'text' ? textPart(safe(part.text)) : part)),
      notices: [...(outcome.notices ?? []), ...(error instanceof NobodyToAsk ? [error.message] : [])],
    };
  }
}

function failureOf(error: unknown, { name }: Tool, { signal, diagnostics }: ToolContext): Outcome<never> {
  if (error instanceof Unanswered) return { ...failedWith(error.message), endedBy: 'stopped' };
  if (signal.aborted) return { ...failedWith('The user stopped this call.'), endedBy: 'stopped' };
  if (error instanceof Declined) return { ...failedWith(error.message), endedBy: 'declined' };
  if (error instanceof NobodyToAsk) return { ...failedWith(error.message), notices: [error.message] };
  if (error instanceof EaselError) return failedWith(error.message);
  diagnostics(`${name} failed`, error);
  const cause = errorCode(error)?.startsWith('E')
    ? DISK_PROBLEMS[diskProblemOf(error)]
    : 'an unexpected error';
  return failedWith(`${name} failed: ${cause}. The Easel output channel has the details.`);
}
