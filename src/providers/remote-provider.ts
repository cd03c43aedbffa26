import { withTimeLimit } from '../base/waiting';
import type { Abilities, Facts, Price } from './abilities';
import type { VideoAbilities, VideoService } from './backend';
import { dayOf, sumOf, UNKNOWN_COST } from './cost';
import { Credentials, type Endpoint, TokenCache } from './credentials';
import {
  type FileStore,
  type ListedPrice,
  type Model,
  type ModelListing,
  type ModelOptions,
  type Provider,
  ProviderError,
} from './model';
import { picturePrice, priceAt, pricingOf } from './pricing';
import { isVertex, originOf, type ProviderDefinition, type ProviderHost, type StoredKey } from './settings';

type Key = string | TokenCache;

interface FoundKey {
  /** `stored`, `apiKeyCommand`, or the name of the environment variable. */
  source: string;
  read(): Promise<Key>;
}

/** How long OpenRouter's lists are kept, and how long a request waits for them. */
const LIST_AGE_MS = 3_600_000;
const LIST_WAIT_MS = 5000;

/** A wire format at an address. The catalogue and the network code are loaded when they are first used. */
export class RemoteProvider implements Provider {
  readonly name: string;
  readonly label: string;
  private readonly namedIds: string[];
  private readonly tokens: TokenCache | undefined;
  /** What the provider has said of its models, by id. */
  private live = new Map<string, Facts>();
  private listedAt = new Date(0);
  private readonly pricesAsked = new Set<string>();

  constructor(
    readonly definition: ProviderDefinition,
    private readonly host: ProviderHost,
    private readonly didLearn: () => void,
  ) {
    const { name, label, apiKeyCommand } = definition;
    this.name = name;
    this.label = label;
    this.namedIds = Object.keys(definition.models ?? {});
    this.tokens =
      apiKeyCommand &&
      new TokenCache(async () =>
        (await import('./key-command')).runKeyCommand(apiKeyCommand, label, host.env),
      );
  }

  async listModels(signal: AbortSignal): Promise<ModelListing[]> {
    try {
      await this.fetchList(await this.endpoint(), signal);
    } catch (error) {
      // Many gateways have no list. The settings' own models are then all there is.
      const hasNoList = error instanceof ProviderError && error.kind === 'settings' && error.status !== 401;
      if (!hasNoList || this.namedIds.length === 0) throw error;
    }
    return this.describe();
  }

  /** The refs of the models that make media, as far as the settings, the catalogue and an earlier list tell. */
  async mediaModels(): Promise<string[]> {
    const { knownIds } = await import('./abilities');
    const models = await this.describe(knownIds(this.definition));
    // A retired one can still be named, and its error then names its successor.
    return models
      .filter(({ imageOutput, speaks }) => imageOutput || speaks)
      .sort((a, b) => Number(a.warning !== undefined) - Number(b.warning !== undefined))
      .map(({ id }) => `${this.name}/${id}`);
  }

  async model(id: string, { signal, isImageModel }: ModelOptions = {}): Promise<Model> {
    const { definition } = this;
    const endpoint = await this.endpoint();
    // If the provider does not answer, the catalogue's facts are used. The request that follows reports the failure.
    if (signal) await this.askAbout(endpoint, id, signal).catch(() => undefined);
    const { abilitiesOf, profileOf, withHostedImageTool } = await import('./abilities');
    const { download, streamReply } = await import('./remote-reply');
    const { checkedReply } = await import('./reply');
    const own = abilitiesOf(definition, id, this.live.get(id));
    const chosen = definition.models?.[id];
    const usesHostedTool =
      isImageModel &&
      definition.api === 'openai-responses' &&
      own.kind === 'chat' &&
      chosen?.imageOutput !== false;
    const abilities = usesHostedTool ? withHostedImageTool(own, chosen) : own;
    return {
      profile: profileOf(definition, id, abilities),
      pricing: pricingOf(abilities),
      stream: (request, signal, onSent) =>
        checkedReply(streamReply({ endpoint, id, abilities, request }, signal, onSent), signal),
      download: (url, signal) => download(endpoint, url, signal),
      files: abilities.kind === 'chat' ? fileStoreAt(endpoint) : undefined,
    };
  }

  /** A gateway for Chat Completions is asked for OpenRouter's list of video models. */
  async video(): Promise<VideoService | undefined> {
    const { definition } = this;
    const isGemini = definition.api === 'gemini' && !isVertex(definition);
    const isLikeOpenRouter =
      definition.api === 'openai-chat' && (definition.service ?? 'openrouter') === 'openrouter';
    if (!isGemini && !isLikeOpenRouter) return undefined;
    const endpoint = await this.endpoint();
    const service = isGemini
      ? (await import('./video/gemini')).geminiVideo(endpoint)
      : (await import('./video/openrouter')).openRouterVideo(endpoint);
    const priced = (model: VideoAbilities) =>
      withUserPrice(model, definition.models?.[model.id]?.price?.second);
    return { ...service, list: async (signal) => (await service.list(signal)).map(priced) };
  }

  /** Makes one free call with a key that is not stored yet, or else with its own. Rejects with a `ProviderError`. */
  async tryKey(key: string | undefined, signal: AbortSignal): Promise<void> {
    const { tryKey } = await import('./model-list');
    await tryKey(key === undefined ? await this.endpoint() : this.endpointWith(key), signal);
  }

  /** The entry's own command wins over a stored key and the environment. */
  async findKey(): Promise<FoundKey | undefined> {
    const { tokens, host } = this;
    if (tokens) return { source: 'apiKeyCommand', read: () => Promise.resolve(tokens) };
    const inVariable = this.keyInVariable();
    const stored = inVariable && host.prefersVariables ? undefined : await this.storedKey();
    return stored ? { source: 'stored', read: () => stored.read() } : inVariable;
  }

  storedKey(): Promise<StoredKey | undefined> {
    return this.host.storedKey(this.name, originOf(this.definition)).catch(() => {
      this.host.log(`${this.name}: the stored key could not be read`);
      return undefined;
    });
  }

  private keyInVariable(): FoundKey | undefined {
    for (const source of this.definition.keyVariables) {
      const key = this.host.env[source]?.trim();
      if (key) return { source, read: () => Promise.resolve(key) };
    }
    return undefined;
  }

  protected async endpoint(): Promise<Endpoint> {
    const found = await this.findKey();
    const [variable] = this.definition.keyVariables;
    if (!found && variable) {
      throw new ProviderError(
        'no-key',
        `${this.label} needs an API key. Run "Easel: Set API Key", or set ${variable} and restart the editor.`,
      );
    }
    return this.endpointWith(await found?.read());
  }

  protected endpointWith(key: Key | undefined): Endpoint {
    const { env, timeoutMs, log } = this.host;
    return { ...this.definition, credentials: new Credentials(this.definition, key, env), timeoutMs, log };
  }

  private async fetchList(endpoint: Endpoint, signal: AbortSignal): Promise<void> {
    const { fetchModels } = await import('./model-list');
    const listed = await fetchModels(endpoint, signal);
    this.live = new Map([...listed].map(([id, facts]) => [id, { ...this.live.get(id), ...facts }]));
    this.pricesAsked.clear();
    this.didLearn();
  }

  /** Asks OpenRouter or Ollama about a model, since their models change too often for the catalogue. */
  private async askAbout(endpoint: Endpoint, id: string, signal: AbortSignal): Promise<void> {
    if (endpoint.service !== 'ollama' && endpoint.service !== 'openrouter') return;
    const { fetchOllamaFacts, fetchPicturePrice } = await import('./model-list');
    if (endpoint.service === 'ollama') {
      this.learn(id, await fetchOllamaFacts(endpoint, id, signal));
      return;
    }

    const briefly = withTimeLimit(signal, LIST_WAIT_MS);
    const now = new Date();
    // Prices change at the start of a day.
    if (now.getTime() - this.listedAt.getTime() > LIST_AGE_MS || dayOf(now) !== dayOf(this.listedAt)) {
      await this.fetchList(endpoint, briefly);
      this.listedAt = now;
    }
    if (!this.live.get(id)?.imagesApi || this.pricesAsked.has(id)) return;
    const price = await fetchPicturePrice(endpoint, id, briefly);
    this.pricesAsked.add(id);
    if (price) this.learn(id, { price });
  }

  private learn(id: string, facts: Facts): void {
    this.live.set(id, { ...this.live.get(id), ...facts });
    this.didLearn();
  }

  /** The models named in the settings, then `more`, then those that the provider has listed. */
  private async describe(more: string[] = []): Promise<ModelListing[]> {
    const { abilitiesOf, retirementOf } = await import('./abilities');
    return [...new Set([...this.namedIds, ...more, ...this.live.keys()])].map((id) => {
      const live = this.live.get(id);
      const abilities = abilitiesOf(this.definition, id, live);
      return { id, ...listingOf(abilities, live), warning: retirementOf(this.definition, id, abilities) };
    });
  }
}

function withUserPrice(model: VideoAbilities, perSecond: number | undefined): VideoAbilities {
  if (perSecond === undefined) return model;
  const estimate: VideoAbilities['estimate'] = ({ seconds }) =>
    seconds === undefined ? UNKNOWN_COST : sumOf([{ usd: seconds * perSecond }]);
  return { ...model, estimate, asOf: undefined };
}

/** Chat Completions cannot name a picture, and Vertex has no file store. */
function fileStoreAt(endpoint: Endpoint): FileStore | undefined {
  if (endpoint.api === 'openai-chat' || isVertex(endpoint)) return undefined;
  return {
    account: endpoint.credentials.account,
    upload: async (...args) => (await import('./file-store')).uploadFile(endpoint, ...args),
    delete: async (...args) => (await import('./file-store')).deleteFile(endpoint, ...args),
  };
}

/** What Easel only assumes of an unknown chat model is left out. */
function listingOf(abilities: Abilities, live: Facts = {}): Omit<ModelListing, 'id'> {
  const { label, kind, imageInput, imageOutput, tools, transparency, contextWindow } = abilities;
  const today = priceAt(abilities.price, new Date());
  const listed = (price: Price): ListedPrice => ({
    input: price.input,
    output: price.output,
    picture: picturePrice({ ...abilities, price }),
  });
  const isKnown = abilities.hasStatedWindow || imageOutput;
  return {
    label,
    imageInput: isKnown ? imageInput : live.imageInput,
    imageOutput,
    tools: isKnown ? tools : live.tools,
    speaks: kind === 'speech',
    transparency: imageOutput && transparency,
    contextWindow: kind === 'chat' && abilities.hasStatedWindow ? contextWindow : undefined,
    price: {
      ...listed(today),
      asOf: today.asOf,
      next: today.next && { ...listed(today.next), from: today.next.from },
    },
  };
}
