/** Gemini's video models, as background jobs of the Interactions API. */
import * as z from 'zod';
import { lenient, parseJson } from '../../base/json';
import { asBuffer } from '../../imaging/bytes';
import type { Cost } from '../../log/entries';
import type { JobStatus, MediaBackend, Order, VideoAbilities, VideoService } from '../backend';
import { FREE, sumOf, UNKNOWN_COST } from '../cost';
import type { Endpoint } from '../credentials';
import { Exchange } from '../exchange';
import { scrub } from '../failures';
import { ProviderError } from '../model';
import { dataOf, withoutData } from './inline-data';
import { FIRST_FRAME, nearestRatio, resolutionOf, sizesOf } from './sizes';

// Gemini's list of models has no lengths, sizes or prices. Rates are US dollars for a million tokens.
const PRICES_AS_OF = '2026-11-07';
const MODELS = [
  { id: 'gemini-omni-1.2-flash', label: 'Gemini Omni 1.2 Flash', longest: 15, videoRate: 12 },
  { id: 'gemini-omni-1.1-flash', label: 'Gemini Omni 1.1 Flash', longest: 10, videoRate: 17.5 },
];
const SHORTEST = 3;
const INPUT_RATE = 1.5;
const TEXT_RATE = 9;
const TOKENS_PER_SECOND: Record<string, number> = { '360p': 1931, '720p': 5792, '1080p': 8688, '4k': 17_376 };
const RESOLUTIONS = Object.keys(TOKENS_PER_SECOND);
const RATIOS = ['16:9', '9:16'];

/** Asked for a link, Gemini may still put the clip in its answer to a poll. Its link is then that answer's field. */
const INLINE = '#data-';

const acceptedSchema = z.object({ id: z.string().min(1).max(2000) });

const text = lenient(z.string());
const count = z.number().nonnegative().catch(0);
const errorSchema = z.object({ message: text });

const interactionSchema = z.object({
  status: z.string(),
  errors: z.array(errorSchema).catch([]),
  steps: z
    .array(
      z.object({
        type: text,
        content: z.array(z.object({ type: text, uri: text, data: text, text })).catch([]),
        error: lenient(errorSchema),
      }),
    )
    .default([]),
  usage: lenient(
    z.object({
      total_input_tokens: count,
      total_output_tokens: z.number().nonnegative(),
      total_thought_tokens: count,
      output_tokens_by_modality: z.array(z.object({ modality: text, tokens: count })).catch([]),
    }),
  ),
});
type Interaction = z.infer<typeof interactionSchema>;

export function geminiVideo(endpoint: Endpoint): VideoService {
  return {
    list: () => Promise.resolve(MODELS.map(abilitiesOf)),
    backend: (model): MediaBackend => ({
      async submit(order, onSent) {
        const body = bodyOf(model, order);
        return (await Exchange.ask(endpoint, '/interactions', acceptedSchema, { body, onSent })).id;
      },
      async poll(id, signal) {
        const address = `${endpoint.baseUrl}/interactions/${encodeURIComponent(id)}`;
        const json = await withoutData(Exchange.stream(endpoint, address, signal));
        const { data: interaction } = interactionSchema.safeParse(parseJson(json));
        if (!interaction)
          throw new ProviderError('server', `${endpoint.label} sent a reply that Easel could not read.`);
        const status = statusOf(interaction, address, endpoint, model);
        const [link] = status.state === 'done' ? status.links : [];
        return link !== undefined && (await isProcessing(endpoint, link, signal))
          ? { state: 'running' }
          : status;
      },
      download(link, signal) {
        const [address = link, field] = link.split(INLINE);
        const chunks = Exchange.stream(endpoint, address, signal);
        return field === undefined ? chunks : dataOf(chunks, Number(field));
      },
    }),
  };
}

/** A clip's file may not be ready when its job is. If that cannot be told, the download is tried. */
async function isProcessing(endpoint: Endpoint, link: string, signal: AbortSignal): Promise<boolean> {
  const [path] = /\/files\/[\w-]+/.exec(link) ?? [];
  if (path === undefined) return false;
  const file = await Exchange.ask(endpoint, path, z.object({ state: text }), { signal }).catch(
    () => undefined,
  );
  return file?.state === 'PROCESSING';
}

function abilitiesOf({ id, label, longest, videoRate }: (typeof MODELS)[number]): VideoAbilities {
  return {
    id,
    label,
    durations: Array.from({ length: longest - SHORTEST + 1 }, (_, index) => SHORTEST + index),
    sizes: sizesOf(RESOLUTIONS, RATIOS),
    source: FIRST_FRAME,
    mimeType: 'video/mp4',
    billed: true,
    asOf: PRICES_AS_OF,
    estimate({ seconds, size }) {
      const tokens = TOKENS_PER_SECOND[size?.resolution ?? ''];
      return tokens && seconds ? sumOf([{ usd: (tokens * seconds * videoRate) / 1e6 }]) : UNKNOWN_COST;
    },
  };
}

function bodyOf(model: string, { prompt, source, size, seconds }: Order) {
  const data = source && asBuffer(source.bytes).toString('base64');
  return {
    model,
    // Without the tag, the model may take the picture for a reference.
    input: source
      ? [
          { type: 'image', mime_type: source.mimeType, data },
          { type: 'text', text: `<FIRST_FRAME> ${prompt}` },
        ]
      : prompt,
    background: true,
    response_format: {
      type: 'video',
      delivery: 'uri',
      duration: seconds && `${seconds}s`,
      resolution: size && resolutionOf(size, RESOLUTIONS),
      aspect_ratio: size && nearestRatio(size, RATIOS),
    },
  };
}

function statusOf(
  { status, steps, errors, usage }: Interaction,
  address: string,
  endpoint: Endpoint,
  model: string,
): JobStatus {
  if (status === 'queued') return { state: 'waiting' };
  if (!['completed', 'failed', 'cancelled', 'incomplete', 'budget_exceeded'].includes(status))
    return { state: 'running' };
  const output = steps.filter(({ type }) => type === 'model_output');
  const content = output.flatMap((step) => step.content);
  const links = content.flatMap(({ type, uri, data }) => {
    if (type !== 'video') return [];
    if (uri) return /[?&]alt=media/.test(uri) ? uri : `${uri}${uri.includes('?') ? '&' : '?'}alt=media`;
    return data ? `${address}${INLINE}${data}` : [];
  });
  const cost = costOf(usage, model);
  if (links.length > 0) return { state: 'done', links, cost };
  const words = [...errors, ...output.map(({ error }) => error)].map((error) => error?.message);
  const said = scrub([...words, ...content.map((part) => part.text)].join(' '), endpoint.credentials.secrets);
  const what = status === 'cancelled' ? 'cancelled the job' : 'refused the job, or failed at it';
  return {
    state: 'failed',
    message: `${endpoint.label} ${what}.${said && ` It said: ${said}`}`,
    cost: cost ?? FREE,
  };
}

function costOf(usage: Interaction['usage'], model: string): Cost | undefined {
  const videoRate = MODELS.find(({ id }) => id === model)?.videoRate;
  if (!usage || videoRate === undefined) return undefined;
  const all = usage.total_output_tokens;
  const video = usage.output_tokens_by_modality.find(({ modality }) => modality === 'video')?.tokens ?? all;
  const other = Math.max(0, all - video) + usage.total_thought_tokens;
  return sumOf([
    { usd: (usage.total_input_tokens * INPUT_RATE + video * videoRate + other * TEXT_RATE) / 1e6 },
  ]);
}
