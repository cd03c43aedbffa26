import * as vscode from 'vscode';
import { explain } from '../../base/errors';
import { clip, oneLine } from '../../base/text';
import { formatBytes } from '../../base/units';
import { unlessAborted } from '../../base/waiting';
import type { Restrictions } from '../../log/entries';
import type { ProviderRegistry } from '../../providers/registry';
import { DEMO_MODEL } from '../../providers/demo/provider';
import { type ModelProfile, ProviderError } from '../../providers/model';
import { contextUse } from '../../request/plan';
import { learnedLimits } from '../../request/refusals';
import { unavailableActions } from '../../sessions/availability';
import { carriedEdit, type Edit, latestPicture, onlyDraws } from '../../sessions/edit-choice';
import type { Project } from '../../sessions/project';
import type { Session } from '../../sessions/session';
import { type AgentRegistry, isAgent } from '../../turn/acp/agents';
import { mainOptions } from '../../turn/acp/options';
import { savedMainOptions } from '../../turn/acp/saved-options';
import type { PendingApproval, Remembered } from '../../turn/approvals';
import type { Status } from '../../webview/protocol';
import { workspaceFolders } from '../folders';
import { listOf } from '../labels';
import type { EditorProvider } from '../models/editor-provider';
import { describeRemembered } from '../sessions/allowed';
import type { ComposerStatus } from './composer-status';
import { jobCardsOf } from './job-cards';
import { bounded } from './message-size';
import { approvalText, MAX_TITLE_BYTES } from './opening';
import { Prices } from './prices';
import { count, modelLabel, remedyFor, sessionTotals } from './turn-end';

/** The part of the status that takes asking around, and changes only with the model, settings or keys. */
export interface Setup extends Pick<Status, 'model' | 'imageModel' | 'offers'> {
  /** The session's model, uncut. */
  sessionModel: string | undefined;
  profile?: ModelProfile;
  /** Of the session's model where it draws or speaks with every message, and of the image model that its tools use. */
  prices: { own?: Prices; imageModel?: Prices };
  /** The ref of the model, where that is an outside agent. */
  agent?: string;
}

const MAX_EDITOR_OFFERS = 2;
const MAX_AGENT_OFFERS = 4;

/** An extension that offers models may be slow to start. It says so when it has. */
const EDITOR_MODELS_WAIT_MS = 300;

export interface ModelSources {
  registry: ProviderRegistry;
  agents: AgentRegistry;
  editorModels: EditorProvider;
}

/** What a page shows: a session, or a new one that does not exist yet. */
export interface Shown {
  readonly session: Session | undefined;
  model(): Promise<string>;
  project(): Promise<Project>;
}

export async function setupOf(sources: ModelSources, shown: Shown, known: Setup | undefined): Promise<Setup> {
  const history = shown.session?.history;
  const sessionModel = await shown.session?.model().catch(() => undefined);
  if (known && known.sessionModel === sessionModel) return known;
  const offers = history?.entries.length ? [] : await usableModels(sources);
  let ref = '';
  let profile: ModelProfile | undefined;
  let drawer: ImageModel | undefined;
  let own: Prices | undefined;
  let problem: string | undefined;
  let remedy: Status['model']['remedy'];
  try {
    ref = await shown.model();
    if (isAgent(ref)) {
      const project = await shown.project();
      await sources.agents.launch(ref, project.store.folder);
      drawer = await imageModelOf(sources, project, undefined);
    } else {
      const found = await sources.registry.model(ref);
      ({ profile } = found);
      if (onlyDraws(profile) || !profile.readsHistory) own = new Prices(found);
      problem = profile.warning && clip(profile.warning, 1000);
      if (profile.tools) drawer = await imageModelOf(sources, await shown.project(), profile);
    }
  } catch (error) {
    problem = clip(explain(error), 1000);
    if (isAgent(ref) && error instanceof ProviderError) remedy = remedyFor(error.kind, ref);
  }
  const model = {
    ref: oneLine(ref, 300),
    label: modelLabel(ref),
    isDemo: ref === DEMO_MODEL,
    makesImages: profile?.imageOutput ?? false,
    problem,
    remedy,
  };
  return {
    sessionModel,
    profile,
    agent: isAgent(ref) ? ref : undefined,
    model,
    imageModel: drawer && { label: drawer.label, problem: drawer.problem },
    prices: { own, imageModel: drawer?.prices },
    offers: offers.filter((offer) => offer.ref !== ref),
  };
}

type ImageModel = NonNullable<Status['imageModel']> & { prices?: Prices };

async function imageModelOf(
  { registry }: ModelSources,
  project: Project,
  chat: ModelProfile | undefined,
): Promise<ImageModel> {
  const ref = (await project.imageModel()) ?? (chat?.imageOutput ? chat.ref : undefined);
  if (ref === undefined) return {};
  // Without the provider, which in a sidebar would leave no room for the model.
  const label = modelLabel(ref).replace(/^.*\/(?=.)/, '');
  try {
    const model = await registry.model(ref, { isImageModel: true });
    const { profile } = model;
    if (!profile.imageOutput)
      return {
        label,
        problem: profile.readsHistory ? vscode.l10n.t('This model makes no pictures.') : undefined,
      };
    return { label, prices: new Prices(model), problem: profile.warning && clip(profile.warning, 1000) };
  } catch (error) {
    return { label, problem: clip(explain(error), 1000) };
  }
}

async function usableModels({ registry, agents, editorModels }: ModelSources): Promise<Status['offers']> {
  const listing = editorModels.listModels().catch(() => []);
  const [statuses, editors = []] = await Promise.all([
    registry.status(),
    unlessAborted(listing, AbortSignal.timeout(EDITOR_MODELS_WAIT_MS)),
  ]);
  const keyed = statuses.flatMap(({ provider, hasKey, chatModel: ref }) =>
    hasKey && ref ? [{ ref, label: provider.label }] : [],
  );
  const { name } = editorModels;
  const ofEditor = editors
    .slice(0, MAX_EDITOR_OFFERS)
    .map(({ id, label }) => ({ ref: `${name}/${id}`, label: oneLine(label ?? id, 80) }));
  const installed = (await agents.list(workspaceFolders()[0]?.uri.fsPath)).flatMap(
    ({ ref, label, problem, lacksOnlyAdapter }) =>
      problem === undefined || lacksOnlyAdapter ? { ref, label } : [],
  );
  return [...installed.slice(0, MAX_AGENT_OFFERS), ...keyed, ...ofEditor];
}

/** The part of the status that takes a pass over the history, and so is not worked out again for streaming. */
export interface Summary {
  status: Pick<Status, 'totals' | 'context' | 'limits'>;
  carried: Edit;
  latestId?: string;
}

export function summaryOf({ history }: Session, { profile, sessionModel }: Setup): Summary {
  const learned = sessionModel === undefined ? undefined : learnedLimits(history.entries, sessionModel);
  const use = profile && history.entries.length > 0 ? contextUse(history, profile) : undefined;
  return {
    carried: carriedEdit(history, onlyDraws(profile)),
    latestId: latestPicture(history)?.id,
    status: {
      totals: sessionTotals(history),
      limits: learned && describeLimits(learned),
      context: use && contextOf(use.tokens, use.window, true),
    },
  };
}

function contextOf(tokens: number, window: number, canCompact: boolean): Status['context'] {
  if (!(tokens > 0 && window > 0)) return undefined;
  return {
    percent: Math.min(100, Math.ceil((100 * tokens) / window)),
    detail: vscode.l10n.t('About {0} of {1} tokens', count(tokens), count(window)),
    canCompact,
  };
}

/** What an outside agent reports of itself. It changes with no entry being logged. */
export function agentStatusOf(
  { agent, model }: Setup,
  session: Session | undefined,
): Pick<Status, 'agent' | 'context'> {
  if (agent === undefined) return {};
  const { options, commands = [], context } = session?.agent.controlsOf(agent) ?? {};
  const saved = session && !options ? savedMainOptions(session.history, agent) : [];
  const shown = options ? mainOptions(options) : saved;
  const hasOthers = !options || options.length > shown.length;
  const others = !options && shown.length === 0 ? 'unknown' : hasOthers ? 'some' : 'none';
  return {
    // One that cannot be started has nothing to choose from.
    agent: {
      isStarting: session?.agent.isStarting ?? false,
      options: model.problem === undefined ? shown : [],
      others: model.problem === undefined ? others : 'none',
    },
    context:
      context &&
      contextOf(
        context.used,
        context.size,
        commands.some(({ name }) => name === 'compact'),
      ),
  };
}

function describeLimits({
  rejected,
  maxImages,
  maxBytes,
  maxTextBytes,
  through,
}: Restrictions): string | undefined {
  const limits = [
    maxImages === 0 && vscode.l10n.t('no pictures'),
    maxImages === 1 && vscode.l10n.t('one picture at most'),
    maxImages !== undefined && maxImages > 1 && vscode.l10n.t('at most {0} pictures', maxImages),
    maxBytes !== undefined &&
      maxImages !== 0 &&
      vscode.l10n.t('at most {0} of pictures', formatBytes(maxBytes)),
    maxTextBytes !== undefined && vscode.l10n.t('at most {0} of text', formatBytes(maxTextBytes)),
    rejected.length === 1 && vscode.l10n.t('all but 1 picture that it refused'),
    rejected.length > 1 && vscode.l10n.t('all but {0} pictures that it refused', rejected.length),
    through !== undefined && vscode.l10n.t('a shorter history'),
  ].filter(Boolean);
  return limits.length > 0
    ? vscode.l10n.t('After a refusal, this model is sent {0}.', limits.join(', '))
    : undefined;
}

export function statusOf(
  { model, imageModel, offers }: Setup,
  session: Session | undefined,
): Omit<Status, keyof ComposerStatus> {
  const idle = { model, imageModel, offers, whyNot: {}, busy: false, jobs: [] };
  if (!session) return { ...idle, hasFolder: workspaceFolders().length > 0 };

  const { project, jobs, approvals } = session;
  const { pending, remembered } = approvals;
  return {
    ...idle,
    hasFolder: project.store.folder !== undefined,
    banner: bannerOf(session),
    whyNot: unavailableActions(session),
    busy: jobs.length > 0,
    jobs: jobCardsOf(session),
    allowed: allowedOf(remembered),
    approval: pending && approvalOf(pending),
  };
}

function allowedOf(remembered: Remembered[]): Status['allowed'] {
  if (remembered.length === 0) return undefined;
  const granted = remembered.filter(({ isAllowed }) => isAllowed).length;
  return {
    label:
      granted > 0
        ? vscode.l10n.t('Allowed for session: {0}', granted)
        : vscode.l10n.t('Declined for session: {0}', remembered.length),
    detail: listOf(remembered.map(describeRemembered)),
  };
}

function approvalOf(pending: PendingApproval): Status['approval'] {
  const { id, format, forSession } = pending;
  const { text: detail, clipped } = bounded(approvalText(pending));
  return {
    id,
    format,
    title: oneLine(pending.title, MAX_TITLE_BYTES),
    detail,
    clipped,
    forSession: listOf(forSession.map(describeRemembered)),
    choices: pending.choices ?? [],
  };
}

function bannerOf({ readOnly, unlogged }: Session): Status['banner'] {
  if (readOnly)
    return {
      text: clip(readOnly.message, 2000),
      remedy: readOnly.reason === 'damaged' ? 'repair' : 'takeOver',
    };
  if (!unlogged) return undefined;
  const consequence = vscode.l10n.t(
    'The end of this transcript is not saved yet. Easel tries again with your next action.',
  );
  return { text: `${unlogged.problem} ${consequence}`, remedy: 'showLog' };
}
