/** A strict stand-in for OpenRouter's Videos API and Gemini's Interactions API, with a file host on another origin. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { imageSize } from 'image-size';
import * as z from 'zod';
import { temporaryFolder } from '../../../scripts/teardown.mjs';
import { ffmpeg } from '../clips';
import { KEY } from '.';

export const VEO = 'openrouter/google/veo-3.1-fast';
export const OMNI = 'gemini/gemini-omni-1.2-flash';

const FRAMES = ['first_frame', 'last_frame'];
const MODELS = [
  {
    id: 'google/veo-3.1-fast',
    name: 'Google: Veo 3.1 Fast',
    supported_durations: [8, 4, 6],
    supported_resolutions: ['720p', '1080p', '4K'],
    supported_aspect_ratios: ['16:9', '9:16'],
    supported_sizes: ['1280x720', '720x1280', '1920x1080', '1080x1920', '3840x2160', '2160x3840'],
    supported_frame_images: FRAMES,
    generate_audio: true,
    pricing_skus: {
      duration_seconds_with_audio: '0.12',
      duration_seconds_with_audio_4k: '0.30',
      duration_seconds_with_audio_720p: '0.10',
      duration_seconds_without_audio: '0.10',
      duration_seconds_without_audio_720p: '0.08',
    },
  },
  {
    id: 'x-ai/grok-imagine-video-1.5',
    supported_durations: [1, 2, 3, 4, 5, 6],
    supported_resolutions: ['480p', '720p'],
    supported_aspect_ratios: ['16:9', '1:1'],
    supported_sizes: null,
    supported_frame_images: FRAMES,
    pricing_skus: {
      cents_per_image_input: '1',
      cents_per_video_output_second_480p: '8',
      cents_per_video_output_second_720p: '14',
    },
  },
  {
    id: 'openai/sora-2-pro',
    supported_durations: [4, 8],
    supported_sizes: ['1280x720'],
    supported_frame_images: null,
    pricing_skus: null,
  },
  { id: 'black-forest-labs/flux-video-upscale', upscale_factor: { min: 2, max: 4 } },
];

const openRouterBody = z.strictObject({
  model: z.string(),
  prompt: z.string().min(1),
  duration: z.int().optional(),
  size: z.string().optional(),
  resolution: z.string().optional(),
  aspect_ratio: z.string().optional(),
  frame_images: z
    .array(
      z.strictObject({
        type: z.literal('image_url'),
        image_url: z.strictObject({ url: z.string().regex(/^data:image\/(png|jpeg);base64,/) }),
        frame_type: z.enum(FRAMES),
      }),
    )
    .optional(),
});

const geminiBody = z.strictObject({
  model: z.literal('gemini-omni-1.2-flash'),
  background: z.literal(true),
  input: z.union([
    z.string(),
    z.tuple([
      z.strictObject({ type: z.literal('image'), mime_type: z.string(), data: z.base64() }),
      z.strictObject({ type: z.literal('text'), text: z.string() }),
    ]),
  ]),
  response_format: z.strictObject({
    type: z.literal('video'),
    delivery: z.literal('uri'),
    duration: z.string().regex(/^([3-9]|1[0-5])s$/),
    resolution: z.enum(['360p', '720p', '1080p', '4k']),
    aspect_ratio: z.enum(['16:9', '9:16']),
  }),
});

function checkOpenRouter(given) {
  const body = openRouterBody.parse(given);
  const model = MODELS.find(({ id }) => id === body.model);
  const asked = {
    supported_durations: body.duration,
    supported_sizes: body.size,
    supported_resolutions: body.resolution,
    supported_aspect_ratios: body.aspect_ratio,
    supported_frame_images: body.frame_images?.[0].frame_type,
  };
  for (const [list, value] of Object.entries(asked))
    if (value !== undefined && !model[list]?.includes(value)) throw new Error(`${value} is not in ${list}`);
  return body.frame_images?.[0].image_url.url.split(',')[1];
}

const made = new Map<string, Buffer>();

/** Four seconds at 1280x720, with its index at the end, as ffmpeg writes it by default. `source` is one of its own. */
export function sampleClip(source = 'testsrc2='): Buffer {
  if (!made.has(source)) {
    const folder = temporaryFolder();
    const path = join(folder.path, 'clip.mp4');
    const output = ['-pix_fmt', 'yuv420p', '-preset', 'ultrafast', '-crf', '45', path];
    ffmpeg(['-f', 'lavfi', '-i', `${source}size=1280x720:rate=2:duration=4`, ...output]);
    made.set(source, readFileSync(path));
    folder.remove();
  }
  return made.get(source);
}

/** The same, padded to a size. */
export function paddedClip(bytes: number): Buffer {
  const padding = Buffer.alloc(bytes - sampleClip().length, 1);
  padding.writeUInt32BE(padding.length);
  padding.write('mdat', 4);
  return Buffer.concat([sampleClip(), padding]);
}

type Stage = 'list' | 'submit' | 'poll' | 'download';

/** Stands in for the next answer at one stage. `usual` does the work that is due, and gives the answer. */
export type Fault = (response: ServerResponse, usual: () => object | Buffer) => unknown;

const send = (response: ServerResponse, status: number, body: object | Buffer, headers = {}) => {
  const isClip = Buffer.isBuffer(body);
  response.writeHead(status, { 'content-type': isClip ? 'video/mp4' : 'application/json', ...headers });
  response.end(isClip ? body : JSON.stringify(body));
};

export const faults = {
  /** Refuses, and does no work. */
  refuses:
    (status: number, message = 'Not now.'): Fault =>
    (response) =>
      send(response, status, { error: { code: status, message } }),
  /** Does the work, and says that it failed. */
  lies:
    (status: number): Fault =>
    (response, usual) => {
      usual();
      send(response, status, { error: { code: status, message: 'Internal error.' } });
    },
  /** Does the work, and hangs up. */
  drops: (): Fault => (response, usual) => {
    usual();
    response.destroy();
  },
  /** Does the work, and a hotel's sign-in page answers. */
  page: (): Fault => (response, usual) => {
    usual();
    response.writeHead(200, { 'content-type': 'text/html' }).end('<!doctype html><title>Sign in</title>');
  },
  /** Sends half of a clip. `honestly` it hangs up, and otherwise calls that the whole. */
  half:
    (honestly: boolean): Fault =>
    (response, usual) => {
      const clip = usual() as Buffer;
      const half = clip.subarray(0, clip.length >> 1);
      response.writeHead(200, { 'content-length': (honestly ? clip : half).length });
      response.write(half, () => (honestly ? response.destroy() : response.end()));
    },
  answers:
    (body: object | Buffer): Fault =>
    (response) =>
      send(response, 200, body),
};

export async function startVideoService() {
  const planned: Record<Stage, Fault[]> = { list: [], submit: [], poll: [], download: [] };
  const service = {
    /** Those that it took, and bills. */
    jobs: [] as { id: string; body; firstFrame?: { width: number; height: number }; isHeld: boolean }[],
    /** Of each stage, answered or not. */
    requests: { list: 0, submit: 0, poll: 0, download: 0 },
    /** The bytes of all bodies that it has received. */
    received: 0,
    /** Each thing that a real service would have refused, or should never have seen. */
    violations: [] as string[],
    /** While it is set, a new job stays in progress until `finish`. */
    holdsJobs: false,
    cost: 0.42,
    /** Gemini's guide says that a poll has the clip itself, whatever was asked for. */
    isInline: false,
    fileState: 'ACTIVE',
    clip: sampleClip(),
    finish: () => service.jobs.forEach((job) => (job.isHeld = false)),
    next: (stage: Stage, ...list: Fault[]) => void planned[stage].push(...list),
    heal: () => Object.values(planned).forEach((list) => list.splice(0)),
    env: { OPENROUTER_API_KEY: KEY, GEMINI_API_KEY: KEY },
    settings: {},
    async close() {
      for (const server of servers) server.close().closeAllConnections();
    },
  };

  function answer(stage: Stage, response: ServerResponse, usual: () => object | Buffer, status = 200) {
    service.requests[stage]++;
    const fault = planned[stage].shift();
    return fault ? fault(response, usual) : send(response, status, usual());
  }

  function take(id: string, body, frame: string | undefined) {
    const firstFrame = frame && imageSize(Buffer.from(frame, 'base64'));
    service.jobs.push({ id, body, firstFrame, isHeld: service.holdsJobs });
    return id;
  }

  async function serveApi(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url, api);
    const route = `${request.method} ${url.pathname}`;
    const raw = await text(request);
    service.received += Buffer.byteLength(raw);
    const key = route.includes('/v1beta/')
      ? request.headers['x-goog-api-key']
      : request.headers.authorization?.slice(7);
    if (key !== KEY)
      return send(response, 401, { error: { code: 401, message: 'No auth credentials found' } });
    const number = service.jobs.length + 1;
    const job = service.jobs.find(({ id }) => url.pathname.split(/[/:]/).includes(id));

    if (route === 'GET /api/v1/videos/models') return answer('list', response, () => ({ data: MODELS }));
    if (route === 'POST /api/v1/videos') {
      const [body, id] = [JSON.parse(raw), `gen-vid-${number}`];
      const frame = checkOpenRouter(body);
      // A poll that went there would bring the key to the file host.
      return answer(
        'submit',
        response,
        () => ({ id: take(id, body, frame), polling_url: `${host}/poll`, status: 'pending' }),
        202,
      );
    }
    if (route === 'POST /v1beta/interactions') {
      const body = geminiBody.parse(JSON.parse(raw));
      const frame = Array.isArray(body.input) ? body.input[0].data : undefined;
      return answer('submit', response, () => ({
        id: take(`v1_${number}`, body, frame),
        status: 'in_progress',
      }));
    }
    if (!job) return send(response, 404, { error: { code: 404, message: 'Not found' } });

    const { id } = job;
    if (route === `GET /api/v1/videos/${id}`) {
      const done = {
        status: 'completed',
        unsigned_urls: [`${api}/api/v1/videos/${id}/content?index=0`],
        usage: { cost: service.cost },
      };
      return answer('poll', response, () => ({
        id,
        polling_url: url.href,
        ...(job.isHeld ? { status: 'in_progress' } : done),
      }));
    }
    if (route === `GET /v1beta/interactions/${id}`) {
      const content = service.isInline
        ? { data: service.clip.toString('base64') }
        : { uri: `${api}/v1beta/files/${id}:download` };
      const video = { type: 'video', mime_type: 'video/mp4', ...content };
      const done = {
        status: 'completed',
        steps: [{ type: 'thought' }, { type: 'model_output', content: [video] }],
        usage: {
          total_input_tokens: 2000,
          total_output_tokens: 23_168,
          total_thought_tokens: 1000,
          output_tokens_by_modality: [{ modality: 'video', tokens: 23_168 }],
        },
      };
      return answer('poll', response, () => ({ id, ...(job.isHeld ? { status: 'in_progress' } : done) }));
    }
    if (route === `GET /v1beta/files/${id}`) return send(response, 200, { state: service.fileState });
    if (!['?index=0', '?alt=media'].includes(url.search))
      throw new Error(`${route}${url.search} is no download`);
    response.writeHead(302, { location: `${host}/${id}.mp4?signature=token` }).end();
  }

  function serveFiles(request: IncomingMessage, response: ServerResponse) {
    if (JSON.stringify([request.url, request.headers]).includes(KEY))
      throw new Error('the file host got the key');
    return answer('download', response, () => service.clip);
  }

  const servers = [serveApi, serveFiles].map((serve) =>
    createServer(async (request, response) => {
      try {
        await serve(request, response);
      } catch (error) {
        // A client that is killed leaves its request unfinished.
        if (error.code !== 'ECONNRESET') service.violations.push(error.message);
        send(response, 400, { error: { code: 400, message: error.message } });
      }
    }).listen(0, '127.0.0.1'),
  );
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const [api, host] = servers.map((server) => `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  service.settings = { openrouter: { baseUrl: `${api}/api/v1` }, gemini: { baseUrl: `${api}/v1beta` } };
  return service;
}

export type VideoService = Awaited<ReturnType<typeof startVideoService>>;
