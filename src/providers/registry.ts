import { isDeepStrictEqual } from 'node:util';
import { Emitter } from '../base/events';
import { isObject, stringsOf } from '../base/json';
import { oneLine } from '../base/text';
import type { Imaging } from '../imaging/image-worker';
import type { MediaBackend, VideoModel } from './backend';
import { ComfyProvider } from './comfyui/provider';
import { variablesIn } from './credentials';
import { DEMO_MODEL, DemoProvider } from './demo/provider';
import { type Model, type ModelOptions, type Provider, ProviderError } from './model';
import { RemoteProvider } from './remote-provider';
import {
  ALIASES,
  defineProviders,
  originOf,
  type ProviderDefinition,
  type ProviderHost,
  type StoredKey,
  WELL_KNOWN,
} from './settings';

interface RegistryOptions extends ProviderHost {
  /** The raw value of `easel.providers`. */
  settings: () => unknown;
  /** Providers made elsewhere, such as the editor's own models. */
  extra: Provider[];
  /** Draws the demo's pictures. */
  imaging: Imaging;
}

export interface ProviderStatus {
  provider: Provider;
  /** Cannot be called without a key. */
  needsKey: boolean;
  /** Makes a free call with a key. Absent where a stored key would not be used. Rejects with a `ProviderError`. */
  tryKey?: (key: string, signal: AbortSignal) => Promise<void>;
  /** Makes that call with the key that it has. */
  tryOwnKey?: (signal: AbortSignal) => Promise<void>;
  hasKey: boolean;
  /** The variables in which its key is looked for. */
  keyVariables?: readonly string[];
  /** `stored`, `apiKeyCommand`, or the name of the environment variable that holds the key. */
  keySource?: string;
  /** The stored key, in use or not. `check` fetches it, and rejects with what is in the way. */
  stored?: { place: StoredKey['place']; check(): Promise<void> };
  /** Where its key goes. */
  origin?: string;
  keyUrl?: string;
  /** The models that are used by default once it has a key. */
  chatModel?: string;
  imageModel?: string;
  videoModel?: string;
}

interface ModelChoice {
  /** The ref of the user's model for the job, or of the default one. */
  chosen: string | undefined;
  /** What a call names instead: a ref, or a bare id. */
  named?: string;
  signal?: AbortSignal;
}

/** With several keys, the first of these that has a model for the job is the default. */
const PREFERRED = ['openai', 'anthropic', 'gemini', 'openrouter'];
const MAX_SUGGESTED = 12;

/** Every provider that the user can name. It follows the settings as they change. */
export class ProviderRegistry {
  /** Fires when a provider has said something about its models. */
  readonly changes = new Emitter();
  private readonly demo: DemoProvider;
  /** Each keeps its token and its lists for as long as its definition stays the same. */
  private readonly remotes = new Map<string, RemoteProvider>();

  constructor(private readonly options: RegistryOptions) {
    this.demo = new DemoProvider(options.imaging);
  }

  /** `ref` is `<provider>/<model id>`, and the id may hold slashes. Rejects with a `ProviderError`. */
  async model(ref: string, options?: ModelOptions): Promise<Model> {
    const { provider, id } = this.locate(ref);
    return provider.model(id, options);
  }

  /** Where a job of this model is asked about. Rejects with a `ProviderError`. */
  async backend(ref: string): Promise<MediaBackend> {
    const { provider, id } = this.locate(ref);
    const backend = (await provider.video?.())?.backend(id) ?? (await provider.model(id)).backend;
    if (backend) return backend;
    throw new ProviderError(
      'settings',
      `${provider.label} runs no jobs. Check its entry in the easel.providers setting.`,
    );
  }

  /**
   * The model behind one call of `generate_video`, as its provider lists it now. A `named` id is also looked for
   * at the provider of the chosen model. Rejects with a `ProviderError` that says what to set or to name.
   */
  async videoModel({ chosen, named, signal }: ModelChoice & { signal: AbortSignal }): Promise<VideoModel> {
    const home = chosen?.split('/')[0];
    const first = this.providers().get(named?.split('/')[0] ?? '');
    // OpenRouter's ids start with their maker, as in "openai/sora-2", and so look like refs.
    const isRef = first && (await first.video?.().catch(() => true));
    const ref = named !== undefined && home !== undefined && !isRef ? `${home}/${named}` : (named ?? chosen);
    if (ref === undefined) {
      throw new ProviderError(
        'settings',
        'No video model is set. The user can give OpenRouter or Gemini a key with "Easel: Set API Key", or run "Easel: Choose Video Model".',
      );
    }
    const { provider, id } = this.locate(ref);
    const service = await provider.video?.();
    const models = (await service?.list(signal)) ?? [];
    const model = models.find((each) => each.id === id) ?? models.find((each) => each.id.endsWith(`/${id}`));
    if (service && model)
      return { ...model, ref: `${provider.name}/${model.id}`, backend: service.backend(model.id) };
    const refs = models.slice(0, MAX_SUGGESTED).map((each) => `${provider.name}/${oneLine(each.id, 100)}`);
    throw new ProviderError(
      'unknown-model',
      refs.length > 0
        ? `${provider.label} has no video model "${oneLine(id, 100)}". It has ${refs.join(', ')}.`
        : `${provider.label} makes no video. OpenRouter, Gemini and ComfyUI do.`,
    );
  }

  private locate(ref: string): { provider: Provider; id: string } {
    const [, name, id] = /^([^/]+)\/(.+)$/.exec(ref.trim()) ?? [];
    if (!name || !id) {
      throw new ProviderError(
        'settings',
        `"${oneLine(ref, 100)}" is not of the form <provider>/<model id>. Run "Easel: Choose Model".`,
      );
    }
    const provider = this.providerNamed(name);
    if (!provider) {
      throw new ProviderError(
        'settings',
        `There is no provider named "${oneLine(name, 100)}". Run "Easel: Choose Model", or add it to the easel.providers setting.`,
      );
    }
    return { provider, id };
  }

  /** The model behind one call of `generate_image`. Rejects with a `ProviderError` that says what to set or to name. */
  async imageModel({ chosen, named, signal }: ModelChoice): Promise<Model> {
    const ref = named === undefined || named === chosen ? chosen : await this.imageModelNamed(named, chosen);
    if (ref !== undefined) return this.model(ref, { signal, isImageModel: ref === chosen });
    throw new ProviderError(
      'settings',
      'No image model is set. The user can run "Easel: Set API Key" or "Easel: Choose Image Model", or set easel.imageModel.',
    );
  }

  status(): Promise<ProviderStatus[]> {
    return Promise.all([...this.providers().values()].map(statusOf));
  }

  /** Every environment variable that is named for a key, in use or not, and in an entry that is broken too. */
  keyVariables(): string[] {
    const entries = Object.values(this.options.settings() ?? {}).filter(isObject);
    const written = entries.flatMap(({ apiKeyEnv }) => [...stringsOf(apiKeyEnv)]);
    const templates = entries.flatMap(({ headers, query }) => [...stringsOf([headers, query])]);
    return [
      ...templates.flatMap(variablesIn),
      ...WELL_KNOWN.flatMap(({ keyVariables }) => keyVariables),
      // Also as people write one by mistake: "$NAME", "${env:NAME}".
      ...written.flatMap((text) => [text, ...(text.match(/\w+/g) ?? [])]),
    ];
  }

  async defaultModel(): Promise<string> {
    return (await this.firstWithKey('chatModel')) ?? DEMO_MODEL;
  }

  defaultImageModel(): Promise<string | undefined> {
    return this.firstWithKey('imageModel');
  }

  defaultVideoModel(): Promise<string | undefined> {
    return this.firstWithKey('videoModel', ['openrouter', 'gemini']);
  }

  private async firstWithKey(
    job: 'chatModel' | 'imageModel' | 'videoModel',
    preferred = PREFERRED,
  ): Promise<string | undefined> {
    const keyed = (await this.status()).filter(({ hasKey }) => hasKey);
    return preferred.flatMap((name) => keyed.find(({ provider }) => provider.name === name)?.[job] ?? [])[0];
  }

  /** Models write a ref, a bare id, or OpenRouter's `<maker>/<id>`, which looks like a ref. */
  private async imageModelNamed(named: string, chosen: string | undefined): Promise<string> {
    const home = chosen?.split('/')[0];
    const usable = (await this.status())
      .filter(({ hasKey, needsKey }) => hasKey || !needsKey)
      .map(({ provider }) => provider)
      .sort((a, b) => Number(b.name === home) - Number(a.name === home));
    const provider = named.includes('/') ? this.providerNamed(named.slice(0, named.indexOf('/'))) : undefined;
    if (provider && usable.includes(provider)) return named;

    const known = await Promise.all(
      usable.filter((each) => each instanceof RemoteProvider).map((each) => each.mediaModels()),
    );
    const refs = [...new Set([...(chosen === undefined ? [] : [chosen]), ...known.flat()])];
    const match = refs.find((ref) => ref.toLowerCase().endsWith(`/${named.toLowerCase()}`));
    if (match !== undefined) return match;
    // The provider is known, so its own error will say what is missing.
    if (provider) return named;
    const choices = refs.length > 0 ? ` These are at hand: ${refs.slice(0, MAX_SUGGESTED).join(', ')}.` : '';
    throw new ProviderError(
      'unknown-model',
      `No image model is known as "${oneLine(named, 100)}". Leave out \`model\`, or give <provider>/<model id>.${choices}`,
    );
  }

  private providerNamed(name: string): Provider | undefined {
    const providers = this.providers();
    return providers.get(name) ?? providers.get(ALIASES.get(name) ?? name);
  }

  private providers(): Map<string, Provider> {
    const providers = new Map<string, Provider>();
    for (const [name, entry] of defineProviders(this.options.settings()))
      providers.set(name, 'fault' in entry ? brokenProvider(name, entry.fault) : this.remote(entry));
    // Last, so that no entry can pass itself off as one of these.
    for (const provider of [...this.options.extra, this.demo]) providers.set(provider.name, provider);
    return providers;
  }

  private remote(definition: ProviderDefinition): Provider {
    const { name } = definition;
    const kept = this.remotes.get(name);
    if (kept && isDeepStrictEqual(kept.definition, definition)) return kept;
    const Kind = definition.api === 'comfyui' ? ComfyProvider : RemoteProvider;
    const provider = new Kind(definition, this.options, this.changes.fire);
    this.remotes.set(name, provider);
    return provider;
  }
}

async function statusOf(provider: Provider): Promise<ProviderStatus> {
  if (!(provider instanceof RemoteProvider)) return { provider, needsKey: false, hasKey: false };
  const { name, keyVariables, keyUrl, apiKeyCommand, chatModel, imageModel, videoModel } =
    provider.definition;
  const [found, stored] = await Promise.all([provider.findKey(), provider.storedKey()]);
  return {
    provider,
    needsKey: keyVariables.length > 0,
    tryKey: apiKeyCommand ? undefined : (key, signal) => provider.tryKey(key, signal),
    tryOwnKey: (signal) => provider.tryKey(undefined, signal),
    hasKey: found !== undefined,
    keyVariables,
    keySource: found?.source,
    stored: stored && { place: stored.place, check: () => stored.read().then(() => undefined) },
    origin: originOf(provider.definition),
    keyUrl,
    chatModel: chatModel && `${name}/${chatModel}`,
    imageModel: imageModel && `${name}/${imageModel}`,
    videoModel: videoModel && `${name}/${videoModel}`,
  };
}

/** Stands in for a bad entry, so that a mistyped override never falls back to the provider's real address. */
function brokenProvider(name: string, fault: string): Provider {
  const label = oneLine(name, 60);
  const problem = `The entry "${label}" in the easel.providers setting cannot be used (${fault}). Correct it in your user settings.`;
  const refuse = () => Promise.reject(new ProviderError('settings', problem));
  return { name, label, listModels: refuse, model: refuse, video: refuse };
}
