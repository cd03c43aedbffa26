/** OpenRouter's Videos API. */
import * as z from 'zod';
import { lenient } from '../../base/json';
import { asBuffer } from '../../imaging/bytes';
import type { JobStatus, MediaBackend, Order, VideoAbilities, VideoService } from '../backend';
import { FREE } from '../cost';
import type { Endpoint } from '../credentials';
import { Exchange } from '../exchange';
import { scrub } from '../failures';
import { estimateBy } from './openrouter-prices';
import { FIRST_FRAME, nearestRatio, resolutionOf, sizesOf } from './sizes';

const strings = z.array(z.string()).catch([]);

const modelSchema = z.object({
  id: z.string(),
  name: lenient(z.string()),
  supported_durations: z.array(z.number().positive()).catch([]),
  supported_sizes: strings,
  supported_resolutions: strings,
  supported_aspect_ratios: strings,
  supported_frame_images: strings,
  generate_audio: z.boolean().catch(false),
  upscale_factor: z.unknown().optional(),
  pricing_skus: z.record(z.string(), z.coerce.number().nonnegative().catch(NaN)).catch({}),
});
type ListedModel = z.infer<typeof modelSchema>;

const listSchema = z.object({ data: z.array(lenient(modelSchema)) });

const acceptedSchema = z.object({ id: z.string().min(1).max(500) });

const jobSchema = z.object({
  status: z.string(),
  unsigned_urls: strings,
  error: lenient(
    z.union([z.string(), z.object({ message: z.string() }).transform(({ message }) => message)]),
  ),
  usage: lenient(z.object({ cost: z.number().nonnegative() })),
});

export function openRouterVideo(endpoint: Endpoint): VideoService {
  const listed = new Map<string, ListedModel>();
  return {
    async list(signal) {
      const { data } = await Exchange.ask(endpoint, '/videos/models', listSchema, { signal });
      // An upscaler takes a clip, and no prompt.
      const models = data.filter(
        (model): model is ListedModel => model !== undefined && !model.upscale_factor,
      );
      for (const model of models) listed.set(model.id, model);
      return models.map(abilitiesOf);
    },
    backend: (model): MediaBackend => ({
      async submit(order, onSent) {
        const body = bodyOf(model, order, listed.get(model));
        return (await Exchange.ask(endpoint, '/videos', acceptedSchema, { body, onSent })).id;
      },
      // Not at the job's `polling_url`: the key goes only to the address in the user's settings.
      async poll(id, signal) {
        const path = `/videos/${encodeURIComponent(id)}`;
        return statusOf(await Exchange.ask(endpoint, path, jobSchema, { signal }), endpoint, path);
      },
      download: (link, signal) => Exchange.stream(endpoint, link, signal),
    }),
  };
}

function abilitiesOf(model: ListedModel): VideoAbilities {
  const { supported_resolutions: resolutions, supported_aspect_ratios: ratios } = model;
  const exact = model.supported_sizes.flatMap((text) => {
    const [width, height] = text.split('x').map(Number);
    return width && height ? { width, height, resolution: resolutionOf({ width, height }, resolutions) } : [];
  });
  return {
    id: model.id,
    label: model.name,
    durations: model.supported_durations.toSorted((a, b) => a - b),
    sizes: exact.length > 0 ? exact : sizesOf(resolutions, ratios.length > 0 ? ratios : ['16:9']),
    source: model.supported_frame_images.includes('first_frame') ? FIRST_FRAME : undefined,
    mimeType: 'video/mp4',
    billed: true,
    estimate: estimateBy(model.pricing_skus, model.generate_audio),
  };
}

function bodyOf(model: string, { prompt, source, size, seconds }: Order, listed: ListedModel | undefined) {
  const isNamed = listed?.supported_sizes.length === 0;
  const url = source && `data:${source.mimeType};base64,${asBuffer(source.bytes).toString('base64')}`;
  return {
    model,
    prompt,
    duration: seconds,
    ...(size &&
      (isNamed
        ? {
            resolution: resolutionOf(size, listed.supported_resolutions),
            aspect_ratio: nearestRatio(size, listed.supported_aspect_ratios),
          }
        : { size: `${size.width}x${size.height}` })),
    frame_images: url && [{ type: 'image_url', image_url: { url }, frame_type: 'first_frame' }],
  };
}

function statusOf(job: z.infer<typeof jobSchema>, endpoint: Endpoint, path: string): JobStatus {
  const { label, baseUrl, credentials } = endpoint;
  const cost = job.usage && { usd: job.usage.cost };
  const said = job.error ? ` It said: ${scrub(job.error, credentials.secrets)}` : '';
  switch (job.status) {
    case 'completed': {
      const links = job.unsigned_urls.length > 0 ? job.unsigned_urls : [`${baseUrl}${path}/content?index=0`];
      return { state: 'done', links, cost };
    }
    case 'failed':
      return {
        state: 'failed',
        message: `${label} refused the job, or failed at it.${said}`,
        cost: cost ?? FREE,
      };
    case 'cancelled':
      return { state: 'failed', message: `The job was cancelled at ${label}.${said}`, cost: cost ?? FREE };
    case 'expired':
      return { state: 'failed', message: `The job has expired at ${label}.${said}`, cost };
    default:
      return { state: job.status === 'pending' ? 'waiting' : 'running' };
  }
}
