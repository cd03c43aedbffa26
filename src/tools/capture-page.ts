import { t } from '@vscode/l10n';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { sha256 } from '../base/hash';
import { oneLine } from '../base/text';
import type { PageSession } from '../browser/page-session';
import type { Framing, Picture } from '../browser/picture';
import { Recorder } from '../browser/recorder';
import { hasTouch } from '../browser/views';
import type { Scene } from '../imaging/film';
import { extensionFor, mimeTypeOfFormat } from '../imaging/media-types';
import { affordableBytes } from '../imaging/unchanged';
import { madeFrom } from '../library/lineage';
import { rewrittenFirst } from './arguments';
import { type PageAddress, pathOf } from './pages/address';
import {
  ANNOTATION_ARGUMENTS,
  drawnOn,
  marksIn,
  redactionOf,
  redactionProblem,
  waitForMarks,
  withoutCovered,
} from './pages/annotations';
import {
  type CaptureFile,
  type CaptureFileFacts,
  describeCaptureFile,
  FILE_ARGUMENTS,
  type FilePlan,
  filmFile,
  planFile,
  stillFile,
} from './pages/capture-file';
import { Mapping } from './pages/mapping';
import { factsOfPage, type PageFacts, report } from './pages/report';
import { sheetOf } from './pages/sheet';
import {
  COLOR_SCHEME,
  DEVICE,
  type PreparedVisit,
  prepareVisit,
  VISIT_ARGUMENTS,
  VISIT_LIMITS,
  withStepsRun,
} from './pages/visit';
import { approvalToSave, reportSaved, type Saved, savePicture } from './saving';
import { defineTool, type Result, type Tool, type ToolContext, type ToolEffects } from './tool';

/** A list may also be written with commas. */
const oneOrSeveral = <Choice extends z.ZodEnum>(choice: Choice) =>
  rewrittenFirst(z.union([choice, z.array(choice)]), (given) =>
    typeof given === 'string' && /^\w+(\s*,\s*\w+)+$/.test(given) ? given.split(/\s*,\s*/) : given,
  ).optional();

const inputSchema = z.object({
  ...VISIT_ARGUMENTS,
  device: oneOrSeveral(DEVICE).describe('Several, or both colour schemes, give one sheet.'),
  colorScheme: oneOrSeveral(COLOR_SCHEME),
  fullPage: z.boolean().optional(),
  selector: z.string().max(2000).optional().describe('A target: capture only this element.'),
  ...ANNOTATION_ARGUMENTS,
  ...FILE_ARGUMENTS,
});
type Input = z.infer<typeof inputSchema>;

type CaptureFacts = PageFacts & Partial<Saved> & { file?: CaptureFileFacts };

export function capturePage(limits = VISIT_LIMITS): Tool<CaptureFacts> {
  return defineTool({
    name: 'capture_page',
    title: 'Capture Page',
    effect: 'reaches',
    offeredTo: 'everyone',
    summary: 'Take a picture of a web page or an HTML file, with its console errors.',
    icon: 'device-camera',
    command: {
      name: 'capture',
      arguments: ['url'],
      example: 'localhost:5173 --device phone --steps "click text=Menu" --path shots/menu.png',
      doing: 'Capturing',
    },
    description:
      'Screenshot a web page in a fresh headless browser, after optional steps. You see it, with its console errors and failed requests.',
    input: inputSchema,
    async prepare(input, context) {
      const visit = await prepareVisit(input, context, limits);
      if (input.record && (input.fullPage || input.selector !== undefined || visit.request.views.length > 1))
        throw new EaselError(
          'A recording shows one window. Leave out fullPage, selector, and further devices or colour schemes.',
        );
      const plan = await planFile(context, input);
      const capture = { input, context, visit, plan };
      return {
        approval: visit.approval,
        mayAsk: approvalToSave(plannedFile(capture)),
        run: async (effects) => keepCapture(capture, effects, await photograph(capture, effects)),
      };
    },
    report(result) {
      const { file, outcome } = result.facts;
      const what = file && describeCaptureFile(file);
      const saved =
        what &&
        (outcome ? reportSaved({ ...result, facts: { ...result.facts, outcome } }, what) : `Made ${what}`);
      return [report(result), saved].filter(Boolean).join('\n');
    },
    label: ({ text, isDone }) => (isDone ? t('Captured {0}', text('url')) : t('Capture {0}', text('url'))),
  });
}

interface Capture {
  input: Input;
  context: ToolContext;
  visit: PreparedVisit;
  plan: FilePlan;
}

/** What the browser gave, with its redactions and marks. With a problem, it is not what was asked for. */
interface Taken {
  facts: PageFacts;
  png?: Uint8Array;
  scenes?: Scene[];
  /** The map of its elements, for the file that it becomes. */
  mapFor: (file: Uint8Array) => Promise<Uint8Array | undefined>;
}

/** For the screenshots of a recording, beyond the time of its steps. */
const RECORDING_MS = 120_000;

async function photograph({ input, context, visit, plan }: Capture, effects: ToolEffects): Promise<Taken> {
  const { fullPage, selector, mark: wanted = [], record } = input;
  const redaction = redactionOf(context, input.redact);
  const { views } = visit.request;
  // A plain window's picture seldom needs the engine. For any other, it can start while the page loads.
  const startEngine = () => context.imaging.keepWarm().dispose();
  const isLarge = fullPage || views.length > 1 || views[0].scale > 1;
  if (isLarge || record || redaction || wanted.length > 0 || plan.target) startEngine();
  let recorder: Recorder | undefined;
  let scenes: Scene[] | undefined;
  const afterFailure: Picture[] = [];
  // Nobody points into a recording, or into a file that a build makes.
  const mapping = record || effects.canStay ? undefined : new Mapping(context, visit.request);
  const take = async (session: PageSession, framing?: Framing) => {
    const picture = await session.capture(framing);
    if (picture.png.length > affordableBytes(picture.shown)) startEngine();
    await mapping?.add(session, picture);
    return picture;
  };
  const onFailure = async (session: PageSession) => {
    await recorder?.stopLooking();
    return take(session);
  };
  const onPage = async (session: PageSession) => {
    await waitForMarks(session, wanted);
    const picture = await take(session, { fullPage, selector });
    const mark = await marksIn(session, picture, wanted);
    scenes = recorder?.finish(picture, mark);
    if (scenes || mark.length === 0) return picture;
    return { ...picture, png: await drawnOn(context, picture.png, { mark, markScale: session.view.scale }) };
  };
  const visited = await visit.run<Picture>(effects, {
    limitMs: record ? RECORDING_MS : 0,
    onOpen(session) {
      session.redaction = redaction;
      if (record) session.observers.push((recorder = new Recorder(session)));
    },
    onPage: (session) =>
      onPage(session).catch(async (error: unknown) => {
        if (error instanceof EaselError && (wanted.length > 0 || redaction))
          afterFailure.push(session.secrets.hideIn(await onFailure(session)));
        throw error;
      }),
    onFailure,
  });
  visited.results.push(...afterFailure);
  const { results } = visited;
  const sheet = results.length > 1 ? await sheetOf(context, views, results) : undefined;
  const png = (sheet ?? results[0])?.png;
  const hash = png && sha256(png);
  const same = scenes ? undefined : context.media().findLast((media) => media.hash === hash);
  const facts = factsOfPage({ ...visit.request, fullPage, selector }, visited, same?.id, sheet?.cells);
  const mapFor = async (file: Uint8Array) => mapping?.encode(file, sheet?.cells);
  if (!redaction) return { facts, png, scenes, mapFor };

  const covered = { ...withoutCovered(facts, redaction), request: facts.request, sameAs: facts.sameAs };
  const miss = redactionProblem(redaction);
  if (!miss) return { facts: covered, png, scenes, mapFor };
  // The title and the errors are left out, since nobody knows which of their words were to be covered.
  throw new EaselError(
    covered.problem === undefined
      ? withStepsRun(miss, visited.stepsRun)
      : [covered.problem, png && miss].filter(Boolean).join('\n'),
  );
}

const plannedFile = ({ input, plan }: Capture) => ({
  target: plan.target,
  sources: [],
  what: `a ${input.record ? 'recording' : 'capture'} of ${oneLine(input.url, 300)}`,
});

/** Steps cannot be run again, so a picture that cannot be written as it was asked for is still kept. */
async function keepCapture(
  capture: Capture,
  effects: ToolEffects,
  taken: Taken,
): Promise<Result<CaptureFacts>> {
  const { input, context, visit, plan } = capture;
  const { facts, png, scenes, mapFor } = taken;
  if (!png) return { facts, isError: true };
  if (context.isExcluded({ hash: sha256(png) }))
    throw new EaselError('The page looks exactly like a picture that the user excluded.');
  const path = plan.target?.relative;
  const show = async (bytes: Uint8Array, shown: CaptureFacts): Promise<Result<CaptureFacts>> => {
    const name = `${nameFor(visit.request)}.${bytes === png ? 'png' : extensionFor(mimeTypeOfFormat(plan.format))}`;
    const madeBy = madeFrom('capture_page', [], { ...input, path: undefined });
    const { part, notices } = await effects.keep({
      bytes,
      name,
      origin: 'tool',
      madeBy,
      elementMapBytes: await mapFor(bytes),
    });
    if (part.type === 'unsaved') return { facts: shown, made: [part], isError: true };
    return { facts: shown, made: [{ ...part, look: true }], notices, isError: shown.problem !== undefined };
  };
  const failing = (why: string | undefined) => ({
    ...facts,
    problem: [why, path !== undefined && `Nothing was written at ${oneLine(path, 300)}.`]
      .filter(Boolean)
      .join('\n'),
  });
  if (facts.problem !== undefined)
    return effects.canStay ? { facts, isError: true } : show(png, failing(facts.problem));
  if (!scenes && path === undefined && plan.maxBytes === undefined) return show(png, facts);

  let file: CaptureFile | undefined;
  try {
    const [view] = visit.request.views;
    file = await (scenes
      ? filmFile(context, { scenes, scale: view.scale, isTouch: hasTouch(view) }, plan)
      : stillFile(context, png, plan));
    const made = { ...facts, file: file.facts };
    if (path === undefined) return await show(file.bytes, made);
    const call = { operation: 'capture_page', input: { ...input, path } };
    const item = { bytes: file.bytes, elementMapBytes: await mapFor(file.bytes) };
    const picture = { ...plannedFile(capture), item, call, notices: [] };
    const saved = await savePicture(context, effects, picture, made);
    // A rebuild shows nobody a picture, and may be a check that stores nothing.
    if (effects.canStay) return saved;
    if (!saved.made) return { ...saved, ...(await show(file.bytes, saved.facts)) };
    return {
      ...saved,
      made: saved.made.map((part) => (part.type === 'media' ? { ...part, look: true } : part)),
    };
  } catch (error) {
    if (!(error instanceof EaselError) || context.signal.aborted || effects.canStay) throw error;
    return { ...(await show(file?.bytes ?? png, failing(error.message))), error };
  }
}

function nameFor({ url, file }: PageAddress): string {
  const words =
    (file?.path ?? `${url.host}/${pathOf(url)}`).replace(/\.\w+$/, '').match(/[\p{L}\p{N}]+/gu) ?? [];
  return [...words.slice(0, 8), 'capture'].join('-');
}
