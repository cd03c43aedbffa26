import * as z from 'zod';
import { describeIssues } from '../base/json';
import { isLoopbackHost } from '../base/proxy';
import { oneLine } from '../base/text';

const apiSchema = z.enum(['gemini', 'openai-responses', 'openai-chat', 'anthropic', 'comfyui']);
export type Api = z.infer<typeof apiSchema>;

const count = z.int().positive();

const dollars = z.number().nonnegative();

/** US dollars for a million tokens, for `image` one picture, and for `second` that much video. */
const priceSchema = z
  .strictObject({
    input: dollars,
    output: dollars,
    cachedInput: dollars,
    cacheWrite: dollars,
    image: dollars,
    second: dollars,
  })
  .partial();

const inputName = z.union([z.string().trim().min(1), z.int()]).transform(String);
const inputNames = z.union(
  [inputName.transform((name) => [name]), z.array(inputName)],
  'must be like "6.text", or a list of such',
);

/** Where a ComfyUI workflow takes what a call gives. `size` names a node that has a width and a height. */
const inputsSchema = z
  .strictObject({
    prompt: inputNames,
    source: inputNames,
    size: inputNames,
    width: inputNames,
    height: inputNames,
    frames: inputNames,
  })
  .partial();
export type WorkflowInputs = z.infer<typeof inputsSchema>;

const modelSchema = z
  .object({
    imageInput: z.boolean(),
    imageOutput: z.boolean(),
    transparency: z.boolean(),
    masks: z.enum(['alpha', 'white', 'none']),
    tools: z.boolean(),
    contextWindow: count,
    maxImages: count,
    maxImageBytes: count,
    maxImageEdge: count,
    maxRequestBytes: count,
    maxOutputTokens: count,
    thinking: z.enum(['adaptive', 'budget', 'off']),
    kind: z.enum(['chat', 'images', 'speech']),
    price: priceSchema,
    workflow: z.string().trim().min(1),
    inputs: inputsSchema,
  })
  .partial();
export type ModelSettings = z.infer<typeof modelSchema>;

// Addresses appear in messages and logs, so they may hold nothing that could be a secret.
const baseUrlSchema = z
  .url({ protocol: /^https?$/, error: 'must be an http or https address', abort: true })
  .transform((text) => new URL(text))
  .refine(
    (url) => url.href === url.origin + url.pathname,
    'must have no user name, password or query. Use headers and query for those',
  )
  .transform((url) => url.href.replace(/\/+$/, ''));

/** Headers that Easel sets itself, and that settings may not override. */
const OWN_HEADERS = [
  'host',
  'connection',
  'content-length',
  'content-type',
  'transfer-encoding',
  'accept-encoding',
];
const isHeaderName = (name: string) =>
  /^[\w!#$%&'*+.^`|~-]+$/.test(name) && !OWN_HEADERS.includes(name.toLowerCase());

// No message quotes a name or a value, since a secret may have been typed in either place.
const textsSchema = z
  .record(z.string(), z.unknown(), 'must be an object of names and values')
  .refine(
    (texts) => Object.values(texts).every((value) => typeof value === 'string'),
    'must have only strings as values',
  )
  .pipe(z.record(z.string(), z.string()));

const COMMAND_FORM = 'must be a list of the program and its arguments';

const entrySchema = z.object({
  api: apiSchema.optional(),
  baseUrl: baseUrlSchema.optional(),
  apiKeyEnv: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, not a key')
    .optional(),
  apiKeyCommand: z
    .tuple([z.string(COMMAND_FORM).trim().min(1, COMMAND_FORM)], z.string(), COMMAND_FORM)
    .optional(),
  headers: textsSchema
    .refine(
      (headers) => Object.keys(headers).every(isHeaderName),
      `must have only valid header names, and none of ${OWN_HEADERS.join(', ')}`,
    )
    .optional(),
  query: textsSchema.optional(),
  models: z.record(z.string(), modelSchema).optional(),
});
export type ProviderEntry = z.infer<typeof entrySchema>;

/** Reads `easel.providers`. Each entry stands alone: a bad one becomes a description of its fault. */
export function readProviderSettings(raw: unknown): Map<string, ProviderEntry | { fault: string }> {
  const entries = z.record(z.string(), z.unknown()).safeParse(raw).data ?? {};
  return new Map(Object.entries(entries).map(([name, entry]) => [name, readEntry(name, entry)]));
}

function readEntry(name: string, raw: unknown): ProviderEntry | { fault: string } {
  if (name === '' || name.includes('/')) return { fault: 'its name must not be empty or hold a slash' };
  const { data, error } = entrySchema.safeParse(raw);
  return data ?? { fault: oneLine(describeIssues(error), 300) };
}

/** A well-known provider, an entry of `easel.providers`, or one laid over the other. */
export interface ProviderDefinition extends Pick<
  ProviderEntry,
  'apiKeyCommand' | 'headers' | 'query' | 'models'
> {
  name: string;
  label: string;
  api: Api;
  baseUrl: string;
  /** Where to look for a key, in order. A provider that names none may be called without one. */
  keyVariables: readonly string[];
  /** Where a person gets a key. */
  keyUrl?: string;
  /** The well-known provider that this is, by its name or its address. */
  service?: string;
  /** The models that are used by default once it has a key: for chat, for pictures and for clips. */
  chatModel?: string;
  imageModel?: string;
  videoModel?: string;
}

export const OFFICIAL_URLS: Record<Api, string> = {
  gemini: 'https://generativelanguage.googleapis.com/v1beta',
  'openai-responses': 'https://api.openai.com/v1',
  'openai-chat': 'https://api.openai.com/v1',
  anthropic: 'https://api.anthropic.com/v1',
  comfyui: 'http://127.0.0.1:8188',
};

export function isLoopback(baseUrl: string): boolean {
  return isLoopbackHost(new URL(baseUrl).hostname);
}

/** Vertex AI speaks Gemini's format under a publisher's path, with differences. */
export function isVertex({ api, baseUrl }: ProviderDefinition): boolean {
  return api === 'gemini' && baseUrl.includes('/publishers/');
}

export const ALIASES = new Map([['google', 'gemini']]);

export const WELL_KNOWN: readonly ProviderDefinition[] = [
  {
    name: 'gemini',
    label: 'Gemini',
    api: 'gemini',
    baseUrl: OFFICIAL_URLS.gemini,
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
    keyUrl: 'https://aistudio.google.com/apikey',
    chatModel: 'gemini-helium',
    imageModel: 'gemini-nano-banana-3',
    videoModel: 'gemini-omni-1.2-flash',
  },
  {
    name: 'openai',
    label: 'OpenAI',
    api: 'openai-responses',
    baseUrl: OFFICIAL_URLS['openai-responses'],
    keyVariables: ['OPENAI_API_KEY'],
    keyUrl: 'https://platform.openai.com/api-keys',
    chatModel: 'gpt-6.2-sol',
    imageModel: 'gpt-image-2.6-flare',
  },
  {
    name: 'anthropic',
    label: 'Anthropic',
    api: 'anthropic',
    baseUrl: OFFICIAL_URLS.anthropic,
    keyVariables: ['ANTHROPIC_API_KEY'],
    keyUrl: 'https://platform.claude.com/settings/keys',
    chatModel: 'claude-sonnet-5-6',
  },
  {
    name: 'openrouter',
    label: 'OpenRouter',
    api: 'openai-chat',
    baseUrl: 'https://openrouter.ai/api/v1',
    keyVariables: ['OPENROUTER_API_KEY'],
    keyUrl: 'https://openrouter.ai/keys',
    chatModel: 'anthropic/claude-sonnet-5.6',
    imageModel: 'google/gemini-nano-banana-3',
    videoModel: 'google/veo-3.1-fast',
  },
  {
    name: 'ollama',
    label: 'Ollama',
    api: 'openai-chat',
    baseUrl: 'http://localhost:11434/v1',
    keyVariables: [],
  },
  {
    name: 'lmstudio',
    label: 'LM Studio',
    api: 'openai-chat',
    baseUrl: 'http://localhost:1234/v1',
    keyVariables: [],
  },
];

/** The well-known providers, and the entries of `easel.providers` laid over them. */
export function defineProviders(raw: unknown): Map<string, ProviderDefinition | { fault: string }> {
  const wellKnown = WELL_KNOWN.map(({ name }): [string, ProviderEntry] => [name, {}]);
  const entries = [...wellKnown, ...readProviderSettings(raw)];
  return new Map(
    entries.map(([name, entry]) => [name, 'fault' in entry ? entry : defineProvider(name, entry)]),
  );
}

function defineProvider(name: string, entry: ProviderEntry): ProviderDefinition | { fault: string } {
  const known = WELL_KNOWN.find((candidate) => candidate.name === name);
  const api = entry.api ?? known?.api;
  if (!api) return { fault: `api must be one of ${Object.keys(OFFICIAL_URLS).join(', ')}` };
  const baseUrl = entry.baseUrl ?? known?.baseUrl ?? OFFICIAL_URLS[api];
  const service = known ?? WELL_KNOWN.find((candidate) => candidate.baseUrl === baseUrl);
  return {
    ...known,
    ...entry,
    name,
    label: known?.label ?? oneLine(name, 60),
    api,
    baseUrl,
    keyVariables: entry.apiKeyEnv ? [entry.apiKeyEnv] : (known?.keyVariables ?? []),
    service: service?.name,
  };
}

export const originOf = ({ baseUrl }: ProviderDefinition): string => new URL(baseUrl).origin;

/** A key that the user has entered. Finding it opens no keychain: only `read` does. */
export interface StoredKey {
  place: 'keychain' | 'editor';
  /** Rejects with a `ProviderError` that gives the cause and the fix. */
  read(): Promise<string>;
}

/** What the host lends to providers. Each function is asked afresh, so changes apply at once. */
export interface ProviderHost {
  storedKey: (providerName: string, origin: string) => Promise<StoredKey | undefined>;
  env: NodeJS.ProcessEnv;
  /** A key in `env` wins over a stored one, as a script that sets the variable for one call expects. */
  prefersVariables?: boolean;
  /** The longest silence to wait out. */
  timeoutMs: () => number;
  log: (line: string) => void;
}
