import * as z from 'zod';
import { messageOf } from '../base/errors';
import { lenient } from '../base/json';
import type { Facts, Price } from './abilities';
import type { Endpoint } from './credentials';
import { Exchange } from './exchange';
import { QUALITIES } from './model';

// What providers say about their models, free of charge. Each function rejects with a `ProviderError`.

const text = lenient(z.string());
const strings = lenient(z.array(z.string()));
const tokens = lenient(z.int().positive());
const day = lenient(
  z
    .string()
    .regex(/^\d{4}-\d\d-\d\d/)
    .transform((date) => date.slice(0, 10)),
);
const supported = lenient(z.object({ supported: z.boolean() }).transform((each) => each.supported));

/** Drops undefined fields, so that they do not override the catalogue. */
function stated(facts: Facts): Facts {
  return Object.fromEntries(Object.entries<unknown>(facts).filter(([, value]) => value !== undefined));
}

/** Makes one call and checks its reply. With a body it is a POST. */
type Ask = <Answer>(path: string, schema: z.ZodType<Answer>, body?: object) => Promise<Answer>;

function askingAt(endpoint: Endpoint, signal: AbortSignal, base = endpoint.baseUrl): Ask {
  return (path, schema, body) =>
    Exchange.ask({ ...endpoint, baseUrl: base }, path, schema, { body, signal }).catch((error: unknown) => {
      if (!signal.aborted) endpoint.log(`${endpoint.name}: asking about models: ${messageOf(error)}`);
      throw error;
    });
}

const NOT_FOR_SESSIONS =
  /embed|whisper|transcribe|moderation|realtime|rerank|-audio|^(tts|sora|davinci|babbage)|^gpt-.*-tts|:batch$/;

/** The models that the provider lists and a session can use, by id. */
export async function fetchModels(endpoint: Endpoint, signal: AbortSignal): Promise<Map<string, Facts>> {
  const { api, service } = endpoint;
  const ask = askingAt(endpoint, signal);
  const models = new Map(
    api === 'gemini'
      ? await ask('/models?pageSize=1000', geminiListSchema)
      : (await ask(api === 'anthropic' ? '/models?limit=1000' : '/models', listSchema)).data?.map((model) => [
          model.id,
          listedFacts(model, service === 'openrouter'),
        ]),
  );
  // If the list of image models fails, the chat models are still offered.
  const images = service === 'openrouter' ? await fetchImageModels(ask).catch(() => []) : [];
  for (const [id, facts] of images) {
    const chat = models.get(id);
    models.set(id, { ...chat, ...facts, kind: chat?.kind ?? 'images' });
  }
  return new Map([...models].filter(([id]) => !NOT_FOR_SESSIONS.test(id)));
}

/** Rejects unless the provider takes the endpoint's key. OpenRouter's lists are public, and so prove nothing. */
export async function tryKey(endpoint: Endpoint, signal: AbortSignal): Promise<void> {
  await askingAt(endpoint, signal)(endpoint.service === 'openrouter' ? '/key' : '/models', z.unknown());
}

const geminiListSchema = z
  .object({
    models: z.array(
      z.object({
        name: z.string(),
        displayName: text,
        inputTokenLimit: tokens,
        supportedGenerationMethods: strings,
      }),
    ),
  })
  .transform(({ models }) =>
    models
      .filter((model) => model.supportedGenerationMethods?.includes('generateContent') !== false)
      .map(({ name, displayName, inputTokenLimit }): [string, Facts] => [
        name.replace(/^models\//, ''),
        stated({ label: displayName, contextWindow: inputTokenLimit }),
      ]),
  );

/** OpenRouter gives dollars for one token, as text, and -1 for a price that varies. */
const rate = lenient(
  z
    .union([z.string().min(1), z.number()])
    .transform(Number)
    .pipe(z.number().nonnegative()),
);
const perMillion = (usd: number | undefined) => usd && Number((usd * 1e6).toPrecision(10));

/** The fields of OpenAI's, Anthropic's and OpenRouter's lists. Gateways copy one or another. */
const listedSchema = z.object({
  id: z.string(),
  name: text,
  display_name: text,
  context_length: tokens,
  max_input_tokens: tokens,
  shutdown_date: day,
  retires_at: day,
  expiration_date: day,
  lifecycle: text,
  capabilities: lenient(
    z.object({
      image_input: supported,
      thinking: lenient(z.object({ types: z.object({ adaptive: supported, enabled: supported }) })),
    }),
  ),
  architecture: lenient(z.object({ input_modalities: strings, output_modalities: strings })),
  supported_parameters: strings,
  pricing: lenient(
    z.object({
      prompt: rate,
      completion: rate,
      input_cache_read: rate,
      input_cache_write: rate,
      image_output: rate,
    }),
  ),
});
// Ollama says null when it has none.
const listSchema = z.object({ data: z.array(listedSchema).nullable() });

/** Only OpenRouter's prices and parameters have a known meaning. */
function listedFacts(model: z.infer<typeof listedSchema>, isOpenRouter: boolean): Facts {
  const { capabilities, architecture, pricing, supported_parameters: parameters } = model;
  const thinking = capabilities?.thinking?.types;
  const outputs = architecture?.output_modalities;
  const common: Facts = {
    label: model.display_name ?? model.name,
    contextWindow: model.max_input_tokens ?? model.context_length,
    imageInput: capabilities?.image_input ?? architecture?.input_modalities?.includes('image'),
    // OpenRouter's routers can reach an image model, and are chat models all the same.
    imageOutput: outputs && outputs.includes('image') && !model.id.startsWith('openrouter/'),
    thinking: thinking && (thinking.adaptive ? 'adaptive' : thinking.enabled ? 'budget' : 'off'),
    isRetired: model.lifecycle === undefined ? undefined : model.lifecycle === 'retired',
    retiresOn: model.shutdown_date ?? model.retires_at ?? model.expiration_date,
  };
  if (!isOpenRouter) return stated(common);
  return stated({
    ...common,
    kind: outputs && (outputs.includes('image') && !outputs.includes('text') ? 'images' : 'chat'),
    tools: parameters?.includes('tools'),
    thinking: parameters && (parameters.includes('reasoning') ? 'adaptive' : 'off'),
    price: pricing && {
      input: perMillion(pricing.prompt),
      output: perMillion(pricing.completion),
      cachedInput: perMillion(pricing.input_cache_read),
      cacheWrite: perMillion(pricing.input_cache_write),
      ...pictureRate(pricing.image_output),
    },
  });
}

/** A rate below this is per token, and one above it per picture. */
const MIN_PICTURE_USD = 0.001;

/** OpenRouter documents `image_output` as a price per picture, but for some models lists a price per token. */
function pictureRate(usd: number | undefined): Price {
  if (!usd) return {};
  return usd < MIN_PICTURE_USD ? { imageOutput: perMillion(usd) } : { image: usd };
}

const parameter = lenient(z.object({ values: strings, max: lenient(z.int().nonnegative()) }));
const imageListSchema = z.object({
  data: z.array(
    z.object({
      id: z.string(),
      name: text,
      architecture: lenient(z.object({ input_modalities: strings })),
      supported_parameters: z
        .object({
          aspect_ratio: parameter,
          resolution: parameter,
          quality: parameter,
          background: parameter,
          input_references: parameter,
        })
        .catch({}),
    }),
  ),
});

async function fetchImageModels(ask: Ask): Promise<[string, Facts][]> {
  const { data } = await ask('/images/models', imageListSchema);
  return data.map(({ id, name, architecture, supported_parameters: takes }): [string, Facts] => {
    const ratios = takes.aspect_ratio?.values?.filter((ratio) => /^[\d.]+:[\d.]+$/.test(ratio));
    const tiers = takes.resolution?.values?.filter((tier) => /^[\d.]+k?$/i.test(tier)) ?? [];
    const facts: Facts = {
      label: name,
      imagesApi: true,
      imageOutput: true,
      imageInput: architecture?.input_modalities?.includes('image'),
      maxImages: takes.input_references?.max,
      transparency: takes.background?.values?.includes('transparent') ?? false,
      qualities: QUALITIES.filter((quality) => takes.quality?.values?.includes(quality)),
      sizes: ratios && { type: 'ratios', ratios, tiers },
    };
    return [id, stated(facts)];
  });
}

const hostsSchema = z.object({
  endpoints: z.array(
    z.object({
      pricing: z.array(
        z.object({ billable: z.string(), unit: z.string(), cost_usd: z.number().nonnegative() }),
      ),
    }),
  ),
});

/** The price of an image model at OpenRouter. Of several hosts and variants it is the highest, so that an estimate errs upwards. */
export async function fetchPicturePrice(
  endpoint: Endpoint,
  id: string,
  signal: AbortSignal,
): Promise<Price | undefined> {
  const path = id.split('/').map(encodeURIComponent).join('/');
  const { endpoints } = await askingAt(endpoint, signal)(`/images/models/${path}/endpoints`, hostsSchema);
  const lines = endpoints.flatMap(({ pricing }) => pricing).sort((a, b) => b.cost_usd - a.cost_usd);
  const usd = (billable: string, ...units: string[]) =>
    lines.find((line) => line.billable === billable && units.includes(line.unit))?.cost_usd;
  const image = usd('output_image', 'image', 'request');
  const megapixel = usd('output_image', 'megapixel');
  return (image ?? megapixel) === undefined ? undefined : { image, megapixel };
}

const shownSchema = z.object({
  capabilities: strings,
  parameters: text,
  remote_host: text,
  model_info: z.record(z.string(), z.unknown()).catch({}),
});
const loadedSchema = z.object({
  models: z.array(z.object({ name: text, model: text, context_length: tokens })),
});

/** Ollama picks a window by the machine's memory as it loads a model, and tells it only for one that is loaded. */
export async function fetchOllamaFacts(endpoint: Endpoint, id: string, signal: AbortSignal): Promise<Facts> {
  const ask = askingAt(endpoint, signal, `${endpoint.baseUrl.replace(/\/v1$/, '')}/api`);
  const names = [id, `${id}:latest`].map((name) => name.toLowerCase());
  const { capabilities, parameters, remote_host, model_info } = await ask('/show', shownSchema, {
    model: id,
  });
  const loadedWindow = async () => {
    const { models } = await ask('/ps', loadedSchema);
    return models.find(({ name, model }) => names.includes((model ?? name ?? '').toLowerCase()))
      ?.context_length;
  };
  // A request with no prompt only loads the model, as the one that follows would.
  const load = () => ask('/generate', z.unknown(), { model: id, stream: false }).then(loadedWindow);
  const inModelfile = tokens.parse(Number(/^num_ctx\s+(\d+)/m.exec(parameters ?? '')?.[1]));
  const largest = tokens.parse(
    Object.entries(model_info).find(([key]) => key.endsWith('.context_length'))?.[1],
  );
  const contextWindow =
    remote_host !== undefined || id.endsWith('cloud')
      ? largest
      : ((await loadedWindow().catch(() => undefined)) ??
        inModelfile ??
        (await load().catch(() => undefined)));
  return stated({
    contextWindow: contextWindow && Math.min(contextWindow, largest ?? Infinity),
    imageInput: capabilities?.includes('vision'),
    tools: capabilities?.includes('tools'),
  });
}
