import { dayOf } from './cost';
import knownModels from './known-models.json';
import type { ModelProfile, Quality } from './model';
import { type Api, isLoopback, type ModelSettings, type ProviderDefinition } from './settings';

type PriceSettings = NonNullable<ModelSettings['price']>;

/** US dollars for a million tokens, but for `image` and `megapixel`. What is absent is unknown. */
export interface Price extends PriceSettings {
  imageInput?: number;
  imageOutput?: number;
  megapixel?: number;
  /** The rates of a request with more input tokens than `above`. */
  longContext?: PriceSettings & { above: number };
  /** The catalogue's date. Absent for a price that the provider or the user gave. */
  asOf?: string;
  /** The price that replaces this one, and its first day. */
  next?: Price & { from: string };
}

/** The pictures that a model can make. A tier, such as `2K`, is about the side of a square of the same area. */
export type Sizes =
  | { type: 'ratios'; ratios: string[]; tiers: string[] }
  | { type: 'fixed'; sizes: string[] }
  | { type: 'free'; step: number; maxEdge: number; maxRatio: number; minPixels: number; maxPixels: number };

/** All that Easel assumes about a model. Byte limits count base64. */
export interface Abilities extends Required<Omit<ModelSettings, 'price' | 'workflow' | 'inputs'>> {
  label?: string;
  /** False while `contextWindow` is only assumed. */
  hasStatedWindow: boolean;
  mimeTypes: readonly string[];
  /** On Gemini, whether a tool's result may hold images. */
  imagesInResults: boolean;
  /** A chat model that OpenRouter's Images API serves too. */
  imagesApi?: boolean;
  sizes?: Sizes;
  qualities?: Quality[];
  price: Price;
  /** What a picture counts in tokens: by its tier, or by a grid with `cells` along its longer side. */
  tokensByTier?: Record<string, number>;
  tokenGrids?: Partial<Record<Quality, { cells: number; factor?: number }>>;
  isRetired?: boolean;
  /** The day of its shutdown, as `2027-02-10`. */
  retiresOn?: string;
  successor?: string;
}

/** What one source says of a model. */
export type Facts = Partial<Abilities>;

/** The catalogue, which `npm run models` writes. Both tables are by well-known provider. */
export interface KnownModels {
  date: string;
  source: string;
  models: Record<string, Record<string, Facts>>;
  /** Facts for an id that `models` lacks. The first key that occurs in the id applies. */
  families: Record<string, Record<string, Facts>>;
}

const { date: CATALOGUE_DATE, models: MODELS, families: FAMILIES } = knownModels as KnownModels;

/** The sizes assumed for a Gemini model that the catalogue lacks, when the settings say that it makes pictures. */
const GEMINI_SIZES = FAMILIES.gemini?.['-image']?.sizes;

const MB = 1_000_000;

/** An unknown model is assumed to accept images. If it refuses them, the request is retried without. */
const UNKNOWN_MODEL: Abilities = {
  kind: 'chat',
  imageInput: true,
  imageOutput: false,
  transparency: false,
  masks: 'none',
  tools: true,
  thinking: 'off',
  contextWindow: 128_000,
  hasStatedWindow: false,
  maxOutputTokens: 16_000,
  mimeTypes: ['image/png', 'image/jpeg'],
  imagesInResults: false,
  maxImages: 20,
  maxImageBytes: 5 * 1024 * 1024,
  maxImageEdge: 4096,
  maxRequestBytes: 18 * MB,
  price: {},
};

const API_LIMITS: Record<Api, Facts> = {
  gemini: { maxImages: 14, maxImageBytes: 7 * MB },
  'openai-responses': { maxImages: 100, maxImageBytes: 20 * MB, maxRequestBytes: 45 * MB },
  'openai-chat': {},
  anthropic: { maxRequestBytes: 28 * MB },
  comfyui: {},
};

/** Whose models a gateway or a cloud may serve in each wire format. */
const MAKERS: Record<Api, string[]> = {
  gemini: ['gemini'],
  'openai-responses': ['openai'],
  'openai-chat': ['openai', 'gemini', 'anthropic'],
  anthropic: ['anthropic'],
  comfyui: [],
};

/** The context window assumed for a local server until it states one. Ollama's is its usual default. */
const LOCAL_WINDOWS: Partial<Record<string, number>> = { ollama: 4096, lmstudio: 32_768 };

/**
 * Merges three sources. The user's settings win over what the provider has said (`live`), and that over the catalogue.
 */
export function abilitiesOf(provider: ProviderDefinition, id: string, live: Facts = {}): Abilities {
  const { api, service = '', models = {} } = provider;
  const { price, ...chosen } = own(models, id) ?? {};
  const known = knownFacts(provider, id);
  const stated = { ...known, ...live, ...chosen };
  const found: Abilities = {
    ...UNKNOWN_MODEL,
    ...API_LIMITS[api],
    ...stated,
    hasStatedWindow: stated.contextWindow !== undefined,
    contextWindow: stated.contextWindow ?? LOCAL_WINDOWS[service] ?? UNKNOWN_MODEL.contextWindow,
    price: withUserPrice(live.price ?? { ...known.price, asOf: CATALOGUE_DATE }, price),
  };

  if (found.kind === 'images') return { ...found, imageOutput: true, tools: false };
  if (found.kind === 'speech') return { ...found, imageInput: false, imageOutput: false, tools: false };
  if (api === 'anthropic') return { ...found, imageOutput: false };
  if (!found.imageOutput) return found;
  if (api === 'openai-responses') return withHostedImageTool(found, chosen);
  // Outside the Responses API, models that make pictures mostly refuse function declarations.
  return { sizes: api === 'gemini' ? GEMINI_SIZES : undefined, ...found, tools: chosen.tools ?? false };
}

/** A chat model on the Responses API makes pictures through a hosted tool. OpenAI picks the image model. */
export function withHostedImageTool(abilities: Abilities, chosen: ModelSettings = {}): Abilities {
  const { transparency = true, masks = 'alpha' } = chosen;
  return { ...abilities, imageOutput: true, transparency, masks, qualities: ['low', 'medium', 'high'] };
}

/** Well-known services and their models accept WebP. An unknown server may be llama.cpp, which does not. */
const TAKES_WEBP: Facts = { mimeTypes: ['image/png', 'image/jpeg', 'image/webp'] };

function knownFacts({ api, service = '', baseUrl }: ProviderDefinition, id: string): Facts {
  if (Object.hasOwn(LOCAL_WINDOWS, service)) {
    const isOnThisMachine = isLoopback(baseUrl) && !id.endsWith('cloud');
    return { price: isOnThisMachine ? { input: 0, output: 0 } : {} };
  }
  const listed = own(own(MODELS, service) ?? {}, id);
  if (listed) return { ...TAKES_WEBP, ...listed };
  const ofMaker = makersFacts(MAKERS[api], id);
  const facts = { ...((ofMaker ?? own(MODELS, service)) && TAKES_WEBP), ...ofMaker };
  // Chat Completions has no field for a mask or a background, and OpenRouter has prices of its own and no masks.
  if (service === 'openrouter') return { ...facts, transparency: false, masks: 'none', price: {} };
  return api === 'openai-chat' && facts.kind !== 'images'
    ? { ...facts, kind: 'chat', transparency: false, masks: 'none' }
    : facts;
}

function makersFacts(makers: string[], id: string): Facts | undefined {
  const name = makersId(id);
  const names = [name, name.replace(/-preview$/, '')];
  const [model] = names.flatMap((each) => makers.flatMap((maker) => own(MODELS[maker] ?? {}, each) ?? []));
  const families = makers.flatMap((maker) => Object.entries(FAMILIES[maker] ?? {}));
  return model ?? families.find(([word]) => name.includes(word))?.[1];
}

/** An id without what gateways, clouds and snapshots add: `us.anthropic.claude-haiku-4-5-20251001-v1:0`. */
function makersId(id: string): string {
  const name = id
    .toLowerCase()
    .replace(/^.*(\/|anthropic\.|openai\.)/, '')
    .replace(/([-@]\d{8}|-\d{4}-\d\d-\d\d)?(-v\d)?(:.*)?$/, '');
  return name.startsWith('claude') ? name.replaceAll('.', '-') : name;
}

/**
 * The user's price per picture replaces all listed rates. Their input rate keeps the listed discount for cached tokens.
 */
function withUserPrice(listed: Price, chosen: PriceSettings | undefined): Price {
  if (!chosen) return listed;
  if (chosen.image !== undefined) return chosen;
  const scale = chosen.input !== undefined && listed.input ? chosen.input / listed.input : 1;
  return {
    ...listed,
    cachedInput: listed.cachedInput && listed.cachedInput * scale,
    cacheWrite: listed.cacheWrite && listed.cacheWrite * scale,
    longContext: undefined,
    asOf: undefined,
    next: listed.next && { ...withUserPrice(listed.next, chosen), from: listed.next.from },
    ...chosen,
  };
}

/** The ids in the catalogue, for a well-known provider. */
export function knownIds({ service = '' }: ProviderDefinition): string[] {
  return Object.keys(own(MODELS, service) ?? {});
}

export function retirementOf(
  { name }: ProviderDefinition,
  id: string,
  abilities: Abilities,
): string | undefined {
  const { isRetired, retiresOn, successor } = abilities;
  const next = successor === undefined ? '' : ` Its successor is ${name}/${successor}.`;
  if (isRetired || (retiresOn !== undefined && retiresOn < dayOf(new Date())))
    return `${name}/${id} is retired.${next}`;
  return retiresOn && `${name}/${id} is served only until ${retiresOn}.${next}`;
}

/** Below this, the tools' definitions leave little room for work. */
const SMALL_WINDOW = 16_000;

function smallWindowOf(
  { name, service }: ProviderDefinition,
  id: string,
  { tools, contextWindow, hasStatedWindow }: Abilities,
): string | undefined {
  if (service !== 'ollama' || !tools || !hasStatedWindow || contextWindow >= SMALL_WINDOW) return undefined;
  return `${name}/${id} has a window of only ${contextWindow} tokens, which leaves little room beside its tools. Raise the context length in Ollama's settings, or with OLLAMA_CONTEXT_LENGTH.`;
}

export function profileOf(provider: ProviderDefinition, id: string, abilities: Abilities): ModelProfile {
  const { imageInput, imageOutput, tools, contextWindow, maxImages, maxRequestBytes, mimeTypes } = abilities;
  return {
    ref: `${provider.name}/${id}`,
    imageInput,
    imageOutput,
    transparency: imageOutput && abilities.transparency,
    masks: imageOutput && abilities.masks !== 'none' ? abilities.masks : undefined,
    tools,
    readsHistory: abilities.kind === 'chat',
    billed: true,
    contextWindow,
    image: { mimeTypes, maxEdge: abilities.maxImageEdge, maxBytes: abilities.maxImageBytes },
    maxImages,
    maxRequestBytes,
    warning: retirementOf(provider, id, abilities) ?? smallWindowOf(provider, id, abilities),
  };
}

function own<Value>(table: Record<string, Value>, key: string): Value | undefined {
  return Object.hasOwn(table, key) ? table[key] : undefined;
}
