import * as vscode from 'vscode';
import { explain } from '../../base/errors';
import { oneLine } from '../../base/text';
import type { ProviderStatus } from '../../providers/registry';
import { formatUsd } from '../../providers/cost';
import type { VideoAbilities } from '../../providers/backend';
import type { ListedPrice, ModelListing, Provider } from '../../providers/model';
import { ALIASES, WELL_KNOWN } from '../../providers/settings';
import type { Session } from '../../sessions/session';
import { secondsFor, sizeFor } from '../../tools/video-order';
import { type AgentStatus, type Installation, isAgent } from '../../turn/acp/agents';
import { estimateLabel } from '../labels';
import { count } from '../transcript/turn-end';
import { plainText, section } from '../user-actions';
import { startInstalling } from './agents';
import { type Accounts, setApiKey } from './keys';

interface Item extends vscode.QuickPickItem {
  ref?: string;
  /** Choosing it sets this provider's key, or asks it for its models. */
  status?: ProviderStatus;
  /** Choosing it starts on this. */
  install?: Installation;
}

interface PickOptions {
  title: string;
  current: string | undefined;
  kind: 'chat' | 'image' | 'video';
  agents?: AgentStatus[];
}

/** Lists what each usable provider offers as the answers come in, and takes any `<provider>/<id>` that is typed. */
export async function pickModel(accounts: Accounts, options: PickOptions): Promise<string | undefined> {
  const mayHaveKind = (status: ProviderStatus) =>
    options.kind !== 'video' ||
    status.videoModel !== undefined ||
    !WELL_KNOWN.some(({ name }) => name === status.provider.name);
  const choice = await showPicker((await accounts.registry.status()).filter(mayHaveKind), options);
  if (choice?.install !== undefined) startInstalling(choice.install);
  if (!choice?.status) return choice?.ref;
  return (await setApiKey(accounts, choice.status.provider.name)) ? pickModel(accounts, options) : undefined;
}

function showPicker(statuses: ProviderStatus[], options: PickOptions): Promise<Item | undefined> {
  const picker = vscode.window.createQuickPick<Item>();
  const closed = new AbortController();
  const listed = new Map<ProviderStatus, Item[]>();
  /** The ids of each provider whose list has come. */
  const ids = new Map<string, Set<string>>();
  let pricesAsOf: string | undefined;
  const usable =
    options.agents?.filter(({ install, lacksOnlyAdapter }) => install === undefined || lacksOnlyAdapter) ??
    [];
  const missing = options.agents?.filter((agent) => !usable.includes(agent)) ?? [];
  let asking = 0;

  const render = () => {
    const ofProviders = statuses.flatMap((status): Item[] =>
      section(status.provider.label, listed.get(status) ?? []),
    );
    const sections = [...agentSection(vscode.l10n.t('Your agents'), usable, options.current), ...ofProviders];
    const waiting = statuses.filter((status) => !listed.has(status)).map(unlistedItemFor);
    const more = { label: vscode.l10n.t('More providers'), kind: vscode.QuickPickItemKind.Separator };
    const typed = picker.value.trim();
    const isNew = /^[^/\s]+\/\S+$/.test(typed) && ![...sections, ...missing].some(({ ref }) => ref === typed);
    const own = isNew ? [typedItem(typed, statuses, ids)] : [];
    const toInstall = agentSection(vscode.l10n.t('Agents to install'), missing, options.current);
    picker.items = [...own, ...sections, ...toInstall, more, ...waiting];
    picker.busy = asking > 0;
    picker.title =
      pricesAsOf === undefined
        ? options.title
        : vscode.l10n.t('{0} (prices as of {1})', options.title, pricesAsOf);
  };
  // New items put the highlight back on the first, where Enter would then choose a model that the user never saw.
  // Until the user moves it, it belongs on the current model, and not on whichever list came first.
  let placed: Item | undefined;
  const renderInPlace = () => {
    const [active] = picker.activeItems;
    const isMoved = picker.value !== '' || (active !== undefined && !isSame(active, placed));
    render();
    const wanted = isMoved ? active : { label: '', ref: options.current };
    const choices = picker.items.filter(({ kind }) => kind !== vscode.QuickPickItemKind.Separator);
    const item = choices.find((each) => isSame(each, wanted)) ?? (isMoved ? undefined : choices[0]);
    placed = isMoved ? undefined : item;
    if (item) picker.activeItems = [item];
  };
  const ask = async (status: ProviderStatus) => {
    listed.set(status, []);
    asking++;
    renderInPlace();
    try {
      const models = await offersOf(status.provider, options.kind, closed.signal);
      ids.set(status.provider.name, new Set(models.map(({ id }) => id)));
      const offered = models.filter(({ icon }) => options.kind !== 'image' || icon === 'file-media');
      pricesAsOf ??= offered.find(({ asOf }) => asOf)?.asOf;
      listed.set(
        status,
        offered.map((model) => itemFor(status, model, options.current)),
      );
    } catch (error) {
      const label = `$(warning) ${vscode.l10n.t('{0} did not list its models', plainText(status.provider.label))}`;
      listed.set(status, [{ label, detail: plainText(explain(error)) }]);
    }
    asking--;
    if (!closed.signal.aborted) renderInPlace();
  };

  return new Promise((resolve) => {
    picker.placeholder = vscode.l10n.t('Choose a model, or type <provider>/<model id>');
    picker.matchOnDescription = true;
    picker.keepScrollPosition = true;
    picker.onDidChangeValue(render);
    picker.onDidAccept(() => {
      const [item] = picker.selectedItems;
      if (item?.status && !lacksKey(item.status)) void ask(item.status);
      else if (item?.ref ?? item?.status) {
        resolve(item);
        picker.hide();
      }
    });
    picker.onDidHide(() => {
      closed.abort();
      picker.dispose();
      resolve(undefined);
    });
    for (const status of statuses) if (!lacksKey(status) && !isLocalServer(status)) void ask(status);
    renderInPlace();
    picker.show();
  });
}

const keyOf = (item: Item | undefined) => item?.ref ?? item?.status ?? item?.label;
const isSame = (item: Item, other: Item | undefined) => keyOf(item) === keyOf(other);

const lacksKey = ({ needsKey, hasKey }: ProviderStatus) => needsKey && !hasKey;

/** Most people run neither Ollama nor LM Studio, so their ports are tried only when asked. */
const isLocalServer = ({ provider }: ProviderStatus) =>
  WELL_KNOWN.some(({ name, keyVariables }) => name === provider.name && keyVariables.length === 0);

function agentSection(label: string, agents: AgentStatus[], current: string | undefined): Item[] {
  const items = agents.map((agent): Item => {
    const { ref, install, problem } = agent;
    const lacks = agent.lacksOnlyAdapter
      ? vscode.l10n.t('Needs its adapter')
      : vscode.l10n.t('Not installed');
    const detail = install ? `${lacks}. ${install.advice}` : problem && `$(warning) ${plainText(problem)}`;
    return {
      ref,
      install,
      label: plainText(agent.label),
      description: plainText(ref) + (ref === current ? ` · ${vscode.l10n.t('current')}` : ''),
      detail: detail ?? vscode.l10n.t('Uses its own sign-in, and gets Easel’s media tools'),
      iconPath: new vscode.ThemeIcon(install ? 'cloud-download' : 'hubot'),
    };
  });
  return section(label, items);
}

function unlistedItemFor(status: ProviderStatus): Item {
  const description = lacksKey(status) ? vscode.l10n.t('Set an API key…') : vscode.l10n.t('List its models…');
  return { label: plainText(status.provider.label), description, status };
}

function typedItem(ref: string, statuses: ProviderStatus[], ids: Map<string, Set<string>>): Item {
  const typedName = ref.slice(0, ref.indexOf('/'));
  const provider = [typedName, ALIASES.get(typedName)].flatMap(
    (name) => statuses.find((status) => status.provider.name === name)?.provider ?? [],
  )[0];
  const unknown = isAgent(ref)
    ? vscode.l10n.t('There is no such agent. The easel.agents setting adds one.')
    : vscode.l10n.t('There is no provider named "{0}".', typedName);
  const isUnlisted = provider && ids.get(provider.name)?.has(ref.slice(typedName.length + 1)) === false;
  const warning = provider
    ? isUnlisted && vscode.l10n.t('{0} does not list this id. Check its spelling.', provider.label)
    : unknown;
  const detail = warning ? `$(warning) ${plainText(warning)}` : undefined;
  return { label: plainText(ref), description: vscode.l10n.t('Use this id'), detail, ref, alwaysShow: true };
}

/** A model as a row shows it. */
interface Offer extends Pick<ModelListing, 'id' | 'label'> {
  icon: 'comment' | 'file-media' | 'device-camera-video';
  detail: string | undefined;
  asOf: string | undefined;
}

async function offersOf(
  provider: Provider,
  kind: PickOptions['kind'],
  signal: AbortSignal,
): Promise<Offer[]> {
  if (kind === 'video') {
    const models = (await (await provider.video?.())?.list(signal)) ?? [];
    return models.map((model) => ({
      ...model,
      icon: 'device-camera-video',
      detail: videoDetailOf(model),
      asOf: model.asOf,
    }));
  }
  return (await provider.listModels(signal)).map((model) => ({
    ...model,
    icon: model.imageOutput ? 'file-media' : 'comment',
    detail: detailOf(model),
    asOf: model.price?.asOf,
  }));
}

function videoDetailOf(model: VideoAbilities): string {
  const { id: ref, durations = [], sizes = [], source } = model;
  const [seconds, size] = [secondsFor({ ...model, ref }, undefined), sizeFor({ ...model, ref })];
  const price = estimateLabel(model.estimate({ seconds, size, hasSource: false }));
  const facts = [
    seconds && model.billed ? vscode.l10n.t('{0} for {1} s', price, seconds) : price,
    durations.length > 1 && vscode.l10n.t('{0} to {1} s', Math.min(...durations), Math.max(...durations)),
    [...new Set(sizes.flatMap(({ resolution }) => resolution ?? []))].join(', '),
    source && vscode.l10n.t('animates a picture'),
  ];
  return plainText(facts.filter(Boolean).join(' · '));
}

function itemFor({ provider }: ProviderStatus, model: Offer, current: string | undefined): Item {
  const ref = `${provider.name}/${model.id}`;
  return {
    ref,
    label: plainText(oneLine(model.label ?? model.id, 200)),
    description: plainText(ref) + (ref === current ? ` · ${vscode.l10n.t('current')}` : ''),
    detail: model.detail,
    iconPath: new vscode.ThemeIcon(model.icon),
  };
}

/** What a model costs and can do. The demo and the editor's models tell neither. */
function detailOf(model: ModelListing): string | undefined {
  const { price, imageOutput, imageInput, contextWindow, warning } = model;
  const caution = warning && `$(warning) ${plainText(oneLine(warning, 200))}`;
  if (!price) return caution;
  const facts = [
    caution,
    priceLabel(price, imageOutput),
    price.next && vscode.l10n.t('from {0}: {1}', price.next.from, priceLabel(price.next, imageOutput)),
    model.tools && vscode.l10n.t('tools'),
    imageOutput && (imageInput ? vscode.l10n.t('makes and edits pictures') : vscode.l10n.t('makes pictures')),
    model.transparency && vscode.l10n.t('transparency'),
    model.speaks && vscode.l10n.t('speech'),
    !imageOutput && imageInput && vscode.l10n.t('sees pictures'),
    !imageOutput && contextWindow && vscode.l10n.t('{0} context', count(contextWindow)),
  ];
  return facts.filter(Boolean).join(' · ');
}

function priceLabel({ input, output, picture }: ListedPrice, draws: boolean): string {
  if (picture !== undefined) return vscode.l10n.t('about {0} a picture', formatUsd(picture));
  if (draws || input === undefined || output === undefined) return vscode.l10n.t('price unknown');
  if (input + output === 0) return vscode.l10n.t('free');
  return vscode.l10n.t('{0} in, {1} out per 1M tokens', formatUsd(input), formatUsd(output));
}

/** For the session, from its next turn, and for new sessions. */
export async function useModel(session: Session | undefined, ref: string): Promise<void> {
  const isWritable = session && !session.readOnly;
  await Promise.all([isWritable && session.chooseModel(ref), rememberModel('model', ref)]);
}

/** In the user's settings, unless the workspace has a value, which would hide it. */
export async function rememberModel(key: 'model' | 'imageModel' | 'videoModel', ref: string): Promise<void> {
  const configuration = vscode.workspace.getConfiguration('easel');
  const inWorkspace = configuration.inspect(key)?.workspaceValue !== undefined;
  await configuration.update(key, ref, !inWorkspace);
}
