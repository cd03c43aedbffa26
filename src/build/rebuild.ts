/** Runs one recipe, as any other call of its tool, and decides whether the result takes the file's place. */
import { readFile } from 'node:fs/promises';
import { EaselError, FileProblem } from '../base/errors';
import { contentHash } from '../base/hash';
import { oneLine } from '../base/text';
import { SVG, typeNamedBy } from '../imaging/media-types';
import type { Dependencies } from '../library/dependencies';
import { isRebuilt, type Recipe } from '../library/recipe';
import { History } from '../log/history';
import type { Project } from '../sessions/project';
import type { Calls } from '../sessions/tool-session';
import { BUILT_IN_TOOLS } from '../tools/built-in';
import { capturePage } from '../tools/capture-page';
import { addressOf } from '../tools/pages/address';
import { describeStep, type GivenStep, stepsOf } from '../tools/pages/step-arguments';
import { noEffects, type ToolContext, type ToolEffects } from '../tools/tool';
import { type Caller, messagesOf, type Outcome, runOperation } from '../turn/operation';
import {
  allOf,
  assertGranted,
  type Grants,
  lacking,
  NotGranted,
  objectionTo,
  usedBy,
  wantedBy,
} from './consent';
import { isSamePicture, type Likeness } from './same-picture';
import { hasNewInput, isOfServer } from './status';

export interface Builder {
  project: Project;
  granted: Grants;
  signal: AbortSignal;
  /** Makes a call as a turn of a session, where it can be undone. Without it nothing is written or stored. */
  call?: (calls: Calls<unknown>) => Promise<Outcome>;
  /** The recipe has the consent that it is known to need, and is run now. */
  onStart?: () => void;
}

/** `differs` is what a check finds where a build would have written. */
export type Rebuilt = { verdict: 'written' | 'same' | 'differs' | 'edited'; notices: string[] };

/** Ends a call before it stores anything. */
class LeftAlone extends EaselError {
  constructor(
    readonly verdict: Rebuilt['verdict'],
    path: string,
  ) {
    super(`${oneLine(path, 300)} was ${verdict === 'edited' ? 'edited by hand, and is ' : ''}left alone.`);
  }
}

/** Rejects with `NotGranted` for a recipe that needs the user's consent, and with the cause if its call fails. */
export async function rebuild(builder: Builder, path: string, recipe: Recipe): Promise<Rebuilt> {
  const { project, granted, signal, call } = builder;
  const tool = BUILT_IN_TOOLS.find(({ name }) => isRebuilt(recipe) && name === recipe.operation);
  if (!tool) throw new Error(`${recipe.operation} cannot be run again.`);
  const origins = new Map(granted.origins.map((origin) => [origin, true]));
  const context = { ...project.contextByHand(() => new History(), signal), byHand: false, origins };
  const page = isOfServer(recipe) ? await addressOf(context, String(recipe.input.url)) : undefined;
  const server = page && !page.file ? [page.url.origin] : [];
  if (tool.effect === 'reaches') assertGranted({ ...usedBy(recipe), origins: server }, granted);
  builder.onStart?.();

  const canStay: ToolEffects['canStay'] = async (target, bytes, dependencies) => {
    if (target.relative !== path)
      throw new FileProblem(path, `is not the file that its recipe writes, ${oneLine(target.relative, 300)}`);
    assertComplete(recipe, dependencies, granted);
    const verdict = await verdictOn(context, recipe, target, bytes, dependencies);
    if (!call || verdict === 'edited') throw new LeftAlone(verdict, path);
    return verdict === 'same';
  };
  const input = { ...recipe.input, path };
  // A capture goes on after a refusal, and may then fail with words that do not name it.
  const refused: Grants[] = [];
  const approve: Caller['approve'] = (_tool, request) => {
    const needs = lacking(wantedBy(request), granted);
    if (needs) refused.push(needs);
    const refusal = needs ? new NotGranted(needs) : objectionTo(request);
    return refusal ? Promise.reject(refusal) : Promise.resolve(undefined);
  };
  const refuse = () => Promise.reject(new EaselError('A check stores nothing.'));
  const effects = noEffects(project.newMeter(), refuse);
  const outcome = await (call
    ? call({
        text: `Rebuild ${path}`,
        tool,
        inputs: [input],
        approve,
        signal,
        context: { origins },
        effects: { canStay },
      })
    : runOperation(tool, input, { context, approve, effects: { ...effects, canStay } }));

  const { error, isError, changes = [], notices = [] } = outcome;
  if (error instanceof LeftAlone) return { verdict: error.verdict, notices: [] };
  if (error instanceof EaselError) throw error;
  if (isError)
    throw refused.length > 0 ? new NotGranted(allOf(refused)) : new EaselError(messagesOf(outcome).join(' '));
  return { verdict: changes.length > 0 ? 'written' : 'same', notices };
}

/** The address and the numbered steps of a capture, read as the tool will read them. Whole, since the user consents to them. */
export async function describeCapture(project: Project, { input }: Recipe): Promise<string> {
  const context = project.contextByHand(() => new History(), new AbortController().signal);
  const read = await capturePage().changePaths?.(input, project.store.folder, (path) =>
    Promise.resolve(path),
  );
  const { url, steps = [] } = read as { url: string; steps?: GivenStep[] };
  const lines = (await stepsOf(steps, context, (await addressOf(context, url)).url)).map(describeStep);
  return [oneLine(url, Infinity), ...lines.map((line, index) => `${index + 1}. ${line}`)].join('\n');
}

/** A page is drawn even without its pictures or its fonts. That must not replace a picture that has them. */
function assertComplete(
  { sources = {}, blockedOrigins = [] }: Recipe,
  used: Dependencies,
  granted: Grants,
): void {
  const [missing] = [...used.files].find(([path, hash]) => hash === null && sources[path]) ?? [];
  if (missing !== undefined) throw new FileProblem(missing, 'is missing, and the page still loads it');
  assertGranted(
    { origins: [...used.blockedOrigins].filter((origin) => !blockedOrigins.includes(origin)) },
    granted,
  );
}

async function verdictOn(
  context: ToolContext,
  recipe: Recipe,
  { content, relative }: { content: Buffer | undefined; relative: string },
  bytes: Uint8Array,
  dependencies: Dependencies,
): Promise<'same' | 'differs' | 'edited'> {
  if (!content) return 'differs';
  const hash = contentHash(content);
  if (hash === contentHash(bytes)) return 'same';
  // However small an edit is, the file must not pass for Easel's again.
  if (recipe.hash !== undefined && recipe.hash !== hash) return 'edited';
  // A new input may ask for another quality, and an SVG is its text.
  const mayStay = !hasNewInput(recipe) && typeNamedBy(relative) !== SVG;
  const likeness = await likenessFor(context, recipe, dependencies);
  if (mayStay && (await isSamePicture(context.imaging, [content, bytes], likeness, context.signal)))
    return 'same';
  return recipe.hash === undefined ? 'edited' : 'differs';
}

/** Easel's own engine draws alike on every machine. A browser does not, and neither did what made the file before. */
async function likenessFor(
  { store }: ToolContext,
  recipe: Recipe,
  { files }: Dependencies,
): Promise<Likeness> {
  if (recipe.operation === 'capture_page' || recipe.inputHash === undefined) return 'looks';
  for (const path of files.keys()) {
    const drawing =
      typeNamedBy(path) === SVG ? await readFile(`${store.folder ?? ''}/${path}`, 'latin1') : '';
    if (/<(\w+:)?(text|foreignObject|filter)\b/.test(drawing)) return 'looks';
  }
  return 'pixels';
}
