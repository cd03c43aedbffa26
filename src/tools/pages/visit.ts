/** What the tools that open a page share: their arguments, the user's consent, and the way to the page's state. */
import * as z from 'zod';
import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';
import { assertNotStopped } from '../../base/waiting';
import { Clock } from '../../browser/clock';
import { httpError } from '../../browser/loading';
import type { PageLimits } from '../../browser/open-page';
import { PageSession } from '../../browser/page-session';
import { Secrets } from '../../browser/secrets';
import type { Step } from '../../browser/steps';
import { type Device, DEVICES, type View } from '../../browser/views';
import { MAX_ENCODED_EDGE, MAX_PIXELS } from '../../imaging/limits';
import { parseSize } from '../media-arguments';
import { pathArgument } from '../path-arguments';
import { type ApprovalRequest, assertTrusted, type ToolContext, type ToolEffects } from '../tool';
import { assertNoSecret, PageAccess } from './access';
import { addressOf, FOLDER_ORIGIN, isPagePath, type PageAddress } from './address';
import { OriginConsent } from './origin-consent';
import { placeOf, withUses } from './origin-uses';
import { nameOfView } from './sheet';
import { SIGN_IN_ARGUMENTS, SignIn } from './sign-in';
import { describeStep, isInput, stepsArgument, stepsOf, waitOf } from './step-arguments';
import { Variables } from './variables';

export const DEVICE = z.enum(['phone', 'tablet', 'desktop']);
export const COLOR_SCHEME = z.enum(['light', 'dark']);

/** Spread it into a tool's input. A tool that can show several views makes lists of `device` and `colorScheme`. */
export const VISIT_ARGUMENTS = {
  url: pathArgument(z.string().trim().min(1).max(4000), isPagePath).describe(
    "A URL, or an HTML file's path.",
  ),
  steps: stepsArgument.optional(),
  device: DEVICE.optional(),
  viewport: z.string().optional().describe('CSS pixels. Default "1280x800".'),
  colorScheme: COLOR_SCHEME.optional(),
  scale: z.number().min(0.25).max(4).optional().describe('Device pixel ratio.'),
  waitFor: z.string().trim().max(2000).optional().describe('A target, or milliseconds.'),
  ...SIGN_IN_ARGUMENTS,
};

type VisitInput = Omit<z.infer<z.ZodObject<typeof VISIT_ARGUMENTS>>, 'device' | 'colorScheme'> & {
  device?: Device | Device[];
  colorScheme?: View['colorScheme'] | View['colorScheme'][];
};

export interface VisitLimits extends PageLimits {
  /** For loading a page and the work on it, unless the caller gives that its own time. */
  totalMs: number;
  /** For all the steps of a call, on top of that. */
  stepsMs: number;
}

export const VISIT_LIMITS: VisitLimits = {
  loadMs: 20_000,
  elementMs: 5000,
  settleMs: 4000,
  totalMs: 40_000,
  stepsMs: 120_000,
};

export interface VisitRequest extends PageAddress {
  views: [View, ...View[]];
  steps: Step[];
  /** After the steps. */
  waitFor?: Step;
}

/** What a tool does with the page. */
interface Work<T> {
  /** Called once for each view, when the steps have run and the page is at rest. */
  onPage(session: PageSession): Promise<T>;
  /** The time that `onPage` may take, beyond the limits of a capture. */
  limitMs?: number;
  /** Called while the page is still blank. This is where to add observers of the steps. */
  onOpen?(session: PageSession): Promise<void> | void;
  /** Called in place of `onPage` after a step or `waitFor` has failed, with the page as it stands. */
  onFailure?(session: PageSession): Promise<T>;
}

export interface Visited<T> {
  /** One for each view, in their order. After a problem there may be fewer. */
  results: T[];
  /** Why this is not what was asked for: an HTTP error, a failed step, or an `EaselError` of the work. */
  problem?: string;
  /** How many of the steps have run. */
  stepsRun: number;
  /** Where the page ended up. */
  url: string;
  errors: string[];
  failures: Map<string, string>;
  /** Requests that had not ended. */
  pending: string[];
  /** Sentences on dialogs, downloads and new tabs. */
  notes: string[];
  access: PageAccess;
  /** Sentences on why the page may be signed out, and on what a profile did not keep. */
  signInNotes: string[];
}

export interface PreparedVisit {
  request: VisitRequest;
  /** Give it as the approval of the tool's call. */
  approval?: ApprovalRequest;
  /** Opens the page, asks for the further origins that it needs, runs the steps once, and does the work. */
  run<T>(effects: Pick<ToolEffects, 'approve'>, work: Work<T>): Promise<Visited<T>>;
}

/** Checks the arguments. It opens nothing. */
export async function prepareVisit(
  input: VisitInput,
  context: ToolContext,
  limits = VISIT_LIMITS,
): Promise<PreparedVisit> {
  assertTrusted(context);
  const views = viewsOf(input);
  const waitFor = input.waitFor === undefined ? undefined : waitOf(input.waitFor);
  const address = await addressOf(context, input.url);
  await assertNoSecret(context, address.url);
  const steps = await stepsOf(input.steps ?? [], context, address.url);
  // Fails before the approval if there is no browser.
  await context.browser.program();
  const request = { ...address, views, steps, waitFor };
  const credentials = {
    signIn: await SignIn.prepare(input, context),
    variables: new Variables(context, address.url, steps),
  };
  return {
    request,
    approval: approvalFor(request, context, credentials),
    run: (effects, work) => visit(request, context, effects, limits, work, credentials),
  };
}

interface Credentials {
  signIn: SignIn;
  variables: Variables;
}

function viewsOf({ device, colorScheme, viewport, scale }: VisitInput): VisitRequest['views'] {
  const size = parseSize(viewport);
  const [devices, schemes] = [new Set([device].flat()), new Set([colorScheme].flat())];
  if (size && devices.size > 1)
    throw new EaselError(
      'Each device has its own viewport. Give one device with viewport, or several without.',
    );
  const views = [...devices].flatMap((device) => {
    const usual = DEVICES[device ?? 'desktop'];
    const view = { device, viewport: { ...usual.viewport, ...size }, scale: scale ?? usual.scale };
    assertFits(view);
    return [...schemes].map((colorScheme = 'light') => ({ ...view, colorScheme }));
  });
  // An empty list has been read as no argument.
  return views as VisitRequest['views'];
}

function assertFits({ viewport: { width, height }, scale }: Pick<View, 'viewport' | 'scale'>): void {
  if (Math.max(width, height) * scale <= MAX_ENCODED_EDGE && width * height * scale ** 2 <= MAX_PIXELS)
    return;
  throw new EaselError(
    `A viewport of ${width}x${height} at scale ${scale} is over ${MAX_ENCODED_EDGE} pixels a side or ${MAX_PIXELS / 1e6} megapixels.`,
  );
}

/** The servers that the call itself names. */
function originsOf({ url, steps }: VisitRequest): string[] {
  const addresses = [url, ...steps.flatMap((step) => (step.action === 'goto' ? step.url : []))];
  return [...new Set(addresses.map(({ origin }) => origin))];
}

/** Consent to look at an origin does not cover acting on it, being signed in there, or typing a variable. */
function approvalFor(
  request: VisitRequest,
  context: ToolContext,
  { signIn, variables }: Credentials,
): ApprovalRequest | undefined {
  const { url, file, steps } = request;
  const servers = originsOf(request).filter((origin) => origin !== FOLDER_ORIGIN);
  const origins = servers.filter((origin) => context.origins.get(origin) !== true);
  const secrets = [...signIn.usesOn(originsOf(request)), ...variables.uses];
  const input = steps.some(isInput)
    ? servers.map((origin) => ({ kind: 'input' as const, name: '', origin }))
    : [];
  if (origins.length + secrets.length + input.length === 0) return undefined;

  const list = steps.map((step, index) => `\n${index + 1}. ${describeStep(step)}`).join('');
  const title =
    origins.length > 0
      ? `Open pages of ${origins.join(', ')}`
      : `${secrets.length > 0 ? 'Sign in' : 'Click and type'} on ${placeOf(servers[0] ?? url.origin)}`;
  const approval: ApprovalRequest = {
    title: oneLine(title, 300),
    detail:
      `${file ? oneLine(file.path, 300) : url.href}${list}\n\nEasel opens this in a browser ${signIn.isGiven ? 'with no other' : 'without your'} cookies or logins. ` +
      `The page runs its scripts and loads what it links to, and its picture goes to the model.`,
    format: 'text',
    subject: { origin: servers.join(), ...(list && { url: url.href, steps: list }) },
    ...(origins.length > 0 && { origins }),
    alwaysAsk: true,
  };
  return withUses(approval, [...secrets, ...input]);
}

/** After a question that took this long, the page's own time limits may have run out. */
const STALE_MS = 2000;

async function visit<T>(
  request: VisitRequest,
  context: ToolContext,
  { approve }: Pick<ToolEffects, 'approve'>,
  limits: VisitLimits,
  work: Work<T>,
  { signIn, variables }: Credentials,
): Promise<Visited<T>> {
  const { browser, signal } = context;
  const { url, file, views, steps } = request;
  const clock = new Clock();
  const secrets = new Secrets(
    (name, origin) => variables.valueFor(name, origin, approve, clock),
    JSON.stringify([url, steps]),
  );
  const approveOrigins = (asked: ApprovalRequest) =>
    approve(withUses(asked, signIn.usesOnFurther(asked.origins ?? [])));
  const consent = new OriginConsent(context, approveOrigins, clock, file?.path ?? url.href);
  for (const origin of originsOf(request)) if (origin !== FOLDER_ORIGIN) consent.origins.set(origin, true);
  const access = new PageAccess(context, request, consent);
  const visited: Visited<T> = {
    results: [],
    stepsRun: 0,
    url: url.href,
    errors: [],
    failures: new Map(),
    pending: [],
    notes: [],
    access,
    signInNotes: [],
  };

  const showIn = async (session: PageSession, others: View[]) => {
    await work.onOpen?.(session);
    const { stoppedMs } = clock;
    await session.load(url);
    if (consent.hasGrown && clock.stoppedMs - stoppedMs > STALE_MS) await session.load(url);
    try {
      await runSteps(session, request);
    } catch (error) {
      if (error instanceof EaselError && work.onFailure)
        await work.onFailure(session).then(
          (result) => visited.results.push(result),
          () => undefined,
        );
      throw error;
    }
    visited.results.push(await work.onPage(session));
    for (const view of others) {
      await session.show(view);
      visited.results.push(await work.onPage(session));
    }
  };

  // Without steps each view gets a page of its own. With them, the page that they have left is shown in each.
  const pages: VisitRequest['views'][] = steps.length > 0 ? [views] : views.map((view) => [view]);
  await signIn.start(url);
  for (const [first, ...others] of pages) {
    const limitMs =
      (limits.totalMs + (work.limitMs ?? 0)) * (1 + others.length) + (steps.length > 0 ? limits.stepsMs : 0);
    let opened: PageSession | undefined;
    await browser
      .visit({ route: access.route, network: access.network, signal, limitMs, clock }, async (page) => {
        // Steps may sign in.
        if (signIn.isGiven || steps.length > 0) secrets.follow(await signIn.enter(page));
        const session = (opened = await PageSession.open(page, first, limits, clock, secrets));
        await showIn(session, others).catch((error: unknown) => {
          if (!(error instanceof EaselError)) throw error;
          visited.problem =
            views.length > 1 ? `On ${nameOfView(session.view)}: ${error.message}` : error.message;
        });
        await clock.running();
        noteIn(visited, session, steps.length);
        await signIn.leave(session.page);
        return visited;
      })
      .catch((error: unknown) => {
        if (!(error instanceof EaselError) || !opened?.stepsRun) throw error;
        throw new EaselError(withStepsRun(error.message, Math.min(opened.stepsRun, steps.length)), {
          cause: error,
        });
      })
      .finally(() => {
        consent.dropWaiting();
        return signIn.keep();
      });
    if (visited.problem) break;
  }
  assertNotStopped(signal);
  visited.problem &&= withStepsRun(visited.problem, visited.stepsRun);
  const refusals = secrets.hideIn([...access.refusals]);
  access.refusals.clear();
  for (const [address, why] of refusals) access.refusals.set(address, why);
  return { ...secrets.hideIn(visited), signInNotes: [...signIn.notes] };
}

async function runSteps(session: PageSession, { steps, waitFor }: VisitRequest): Promise<void> {
  for (const observer of session.observers) await observer.start?.();
  for (const [index, step] of steps.entries()) {
    await session.act(step, steps[index + 1] ?? waitFor).catch((error: unknown) => {
      if (!(error instanceof EaselError)) throw error;
      const name = `Step ${index + 1} (${oneLine(describeStep(step), 300)})`;
      const outcome = session.stepsRun > index ? 'ran, and then this went wrong' : 'failed';
      throw new EaselError(`${name} ${outcome}. ${error.message}`);
    });
  }
  if (waitFor) await session.act(waitFor);
}

/** A caller that tries again must know what would be done twice. */
export function withStepsRun(problem: string, count: number): string {
  if (count === 0) return problem;
  const steps = count === 1 ? 'Step 1 has' : `Steps 1 to ${count} have`;
  return `${problem}\n${steps} run. Another call starts on a new page, and does again what it repeats.`;
}

/** Adds what happened in one page. */
function noteIn(visited: Visited<unknown>, { page, log, stepsRun }: PageSession, steps: number): void {
  const answered = log.document?.url();
  visited.url = page.url().startsWith('http') ? page.url() : (answered ?? visited.url);
  visited.stepsRun = Math.min(stepsRun, steps);
  const refusal = httpError(log);
  if (refusal && answered) log.failures.delete(answered);
  if (refusal && refusal !== visited.problem)
    visited.problem = [refusal, visited.problem].filter(Boolean).join(' ');
  visited.errors = [...new Set([...visited.errors, ...log.errors])];
  visited.notes = [...new Set([...visited.notes, ...log.notes])];
  visited.failures = new Map([...visited.failures, ...log.failures]);
  visited.pending = log.pending;
}
