import assert from 'node:assert/strict';
import { wavDurationMs } from '../../src/imaging/wav';
import { imageSize } from 'image-size';
import type { VideoService } from '../../src/providers/backend';
import type { Model, ModelOptions } from '../../src/providers/model';
import { jpeg, png } from '../support/images';
import { encodePng } from '../support/png';
import {
  answer,
  assistant,
  call,
  gather,
  requestOf,
  resultsFor,
  tool,
  user,
} from '../support/provider/client';

export interface Access {
  model(id: string, options?: ModelOptions): Promise<Model>;
  /** With the id of the default model. */
  video(): Promise<{ service: VideoService; videoModel: string }>;
  tryKey(key?: string): Promise<void>;
  /** The ids in the provider's list, and the ones that Easel takes by default. */
  ids(): Promise<{ listed: string[]; defaults: string[] }>;
  /** Goes round the adapters, to send what they never would or to see what they hide. */
  post(path: string, body: object): Promise<{ status: number; text: string }>;
  get(path: string): Promise<{ status: number; text: string }>;
}

export interface Check {
  provider: string;
  claim: string;
  /** Throws if the claim is false. May return something that it observed. */
  run(access: Access, ids: ModelIds): Promise<string | void>;
}

export const MODEL_IDS = {
  GEMINI_MODEL: 'gemini-helium',
  GEMINI_IMAGE_MODEL: 'gemini-nano-banana-3',
  GEMINI_MASK_MODEL: 'gemini-nano-banana-3',
  GEMINI_SPEECH_MODEL: 'gemini-3.8-flash-tts',
  OPENAI_MODEL: 'gpt-6.2-sol',
  OPENAI_IMAGE_MODEL: 'gpt-image-2.6-flare',
  ANTHROPIC_MODEL: 'claude-sonnet-5-6',
  OPENROUTER_MODEL: 'anthropic/claude-sonnet-5.6',
  OPENROUTER_IMAGE_MODEL: 'google/gemini-nano-banana-3',
  OPENROUTER_IMAGES_API_MODEL: 'openai/gpt-image-2.6-flare',
  GATEWAY_IMAGE_MODEL: 'gemini-nano-banana-3',
};
export type ModelIds = typeof MODEL_IDS;

const DRAW = 'Draw a red circle on white.';
const withoutThinking = (message) => ({
  ...message,
  parts: message.parts.filter(({ type }) => type !== 'reasoning'),
});

async function drawOne(model: Model) {
  const reply = await answer(model, { messages: [user(DRAW)] });
  assert.ok(reply.media.length > 0, 'no picture came');
  assert.doesNotMatch(reply.text, /;base64,/);
  return reply;
}

/** The picture is replayed as a placeholder, and comes back as the user's image. */
async function drawThenEdit(model: Model) {
  const { message, media } = await drawOne(model);
  const edited = await answer(model, {
    messages: [user(DRAW), message, user(media[0], 'Edit this image: draw the circle blue.')],
  });
  assert.ok(edited.media.length > 0, 'the edit gave no picture');
}

/** Two screenshots, then the first ages and the thinking after it is dropped. */
async function ageInToolLoop(model: Model) {
  const request = { tools: [tool()], pictures: 'none' };
  const task = user(
    'Call look, then in a later turn call look once more. Before each call, think about what the last screenshot showed and how many primes lie below 200. Then name the two colours.',
  );
  const screenshot = (color) => png({ width: 256, height: 256, color });
  const step = async (messages) => {
    const { message, all } = await answer(model, { ...request, messages });
    assert.ok(all('tool-call').length > 0, 'the model made no tool call, so nothing was shown');
    return message;
  };
  const first = await step([task]);
  const second = await step([task, first, resultsFor(first, screenshot([255, 0, 0]))]);
  const aged = (turn) => [
    task,
    first,
    resultsFor(first, '[image m1: no longer shown]'),
    turn,
    resultsFor(second, screenshot([0, 0, 255])),
  ];

  await answer(model, { ...request, messages: aged(withoutThinking(second)) });
  if (!second.parts.some(({ type, signature }) => type === 'reasoning' && signature))
    return 'no signed thinking came after the image';
  const { error } = await gather(model, { ...request, messages: aged(second) });
  if (error && !error.staleThinking) throw error;
  return `with that thinking kept, the request is ${error ? 'refused' : 'accepted too'}`;
}

/** Makes a picture, then replays the reply's items as `replay` says, and returns the status of that. */
async function replayStatus({ post }: Access, model: string, replay: (output) => object[]) {
  const input = [{ role: 'user', content: `Think about the composition first. ${DRAW}` }];
  const common = { model, store: false, stream: true, include: ['reasoning.encrypted_content'] };
  const { text } = await post('/responses', {
    ...common,
    input,
    tools: [{ type: 'image_generation', quality: 'low' }],
  });
  const completed = text
    .split('\n')
    .find((line) => line.startsWith('data:') && line.includes('"response.completed"'));
  assert.ok(completed, `the first request did not complete: ${text.slice(0, 300)}`);
  const items = replay(JSON.parse(completed.slice('data:'.length)).response.output);
  assert.ok(items.length > 0, 'the reply had no item to replay');
  const later = [
    { role: 'assistant', content: '[image]' },
    { role: 'user', content: 'Say OK.' },
  ];
  return (await post('/responses', { ...common, input: [...input, ...items, ...later] })).status;
}

/** A lone prompt, as `generate_image` sends it. The estimate must be within a factor of two of the cost. */
async function drawBanner(model: Model, width: number, height: number, content: unknown[] = [DRAW]) {
  const request = {
    system: '',
    messages: [user(...content)],
    pictures: { size: { width, height }, quality: 'low' },
  };
  const { media, all } = await answer(model, request);
  assert.ok(media.length > 0, 'no picture came');
  const made = imageSize(media[0]);
  const shape = `${made.width}x${made.height}`;
  assert.ok(Math.abs(made.width / made.height / (width / height) - 1) < 0.3, `it is ${shape}`);
  const estimate = model.pricing.estimate(requestOf(request));
  const cost = model.pricing.costOf(requestOf(request), {
    usage: all('usage')[0]?.usage,
    pictures: 1,
    sentAt: new Date(),
  });
  const figures = `${shape}, estimated $${estimate.usd}, cost $${cost.usd}`;
  assert.ok(!cost.unknown && cost.usd < estimate.usd * 2 && estimate.usd < cost.usd * 2, figures);
  return figures;
}

async function editWithMask(model: Model) {
  const [width, height] = [1024, 1024];
  const rgba = new Uint8Array(width * height * 4).fill(255);
  // The top half is the edit: transparent for one convention, and for the other white above black.
  if (model.profile.masks === 'alpha') rgba.fill(0, 0, rgba.length / 2);
  else for (let at = rgba.length / 2; at < rgba.length; at += 4) rgba.fill(0, at, at + 3);
  const mask = { type: 'image', bytes: encodePng({ width, height, rgba }), mimeType: 'image/png' };
  const messages = [user(png({ width, height, noiseRows: 0 }), 'Add a yellow sun.')];
  const { media } = await answer(model, { system: '', messages, mask, pictures: { quality: 'low' } });
  assert.ok(media.length > 0, 'no picture came');
}

/** Two steps of a tool loop, after a system prompt that is long enough to be cached. */
async function twoSteps(model: Model) {
  const request = { system: 'Answer briefly, and use the tool when asked. '.repeat(600), tools: [tool()] };
  const task = user('Work out how many primes lie below 200. Say what you will do next, and then call look.');
  const first = await answer(model, { ...request, messages: [task] });
  const { parts } = first.message;
  assert.ok(
    parts.some(({ type }) => type === 'tool-call'),
    'the model made no tool call',
  );
  assert.ok(
    parts.some(({ type, signature }) => type === 'reasoning' && signature),
    'no signed thinking came',
  );
  const second = await answer(model, {
    ...request,
    messages: [task, first.message, resultsFor(first.message, 'A cat.')],
  });
  return { parts, usage: second.all('usage')[0]?.usage };
}

/** What `easel.uploadOnce` relies on. The model must tell the colours, or it was not shown the files. */
async function nameUploads(model: Model) {
  const { signal } = new AbortController();
  const named = [];
  let wasDeleted: boolean[];
  const ask = () => {
    const looked = assistant(call('call_1'));
    const task = user(named[0], 'Call look. Then name the colour of my picture, and that of the screenshot.');
    return gather(model, {
      tools: [tool()],
      pictures: 'none',
      messages: [task, looked, resultsFor(looked, named[1])],
    });
  };
  try {
    for (const color of [
      [255, 0, 0],
      [0, 0, 255],
    ] as [number, number, number][]) {
      const image = {
        type: 'image',
        bytes: png({ width: 256, height: 256, color, noiseRows: 0 }),
        mimeType: 'image/png',
      } as const;
      named.push({ ...image, fileId: (await model.files.upload(image, signal, () => {})).id });
    }
    const { error, text } = await ask();
    assert.ifError(error);
    assert.match(text, /red.*blue/is);
  } finally {
    wasDeleted = await Promise.all(named.map(({ fileId }) => model.files.delete(fileId, signal)));
  }
  assert.deepEqual(wasDeleted, [true, true]);
  assert.equal(await model.files.delete(named[0].fileId, signal), false, 'a second deletion found the file');
  const { error } = await ask();
  assert.ok(error?.wasTurnedAway, error?.message ?? 'a deleted file was still read');
  return `a deleted file is a ${error.status}`;
}

const keyCheck = (provider: string): Check => ({
  provider,
  claim: 'the free check takes this key and refuses a wrong one, and the default models are listed',
  async run({ tryKey, ids }) {
    await tryKey();
    await assert.rejects(tryKey('not-a-key'), { kind: 'bad-key' });
    const { listed, defaults } = await ids();
    assert.deepEqual(
      defaults.filter((id) => !listed.includes(id)),
      [],
      'a default model is not listed',
    );
  },
});

const BANNER = 'a banner comes in about its shape, at about the estimated price';
const MASK = 'an edit with a mask is taken';
const AGEING = 'an image can age inside a tool loop once the thinking after it is dropped';

export const CHECKS: Check[] = [
  ...['gemini', 'openai', 'anthropic', 'openrouter'].map(keyCheck),
  ...(['gemini', 'openai', 'anthropic'] as const).map((provider): Check => ({
    provider,
    claim:
      'an uploaded picture can be named in a message and for a tool result, and is refused once it is deleted',
    run: async ({ model }, ids) => nameUploads(await model(ids[`${provider.toUpperCase()}_MODEL`])),
  })),
  {
    provider: 'gemini',
    claim: BANNER,
    run: async ({ model }, ids) => drawBanner(await model(ids.GEMINI_IMAGE_MODEL), 1600, 400),
  },
  {
    provider: 'gemini',
    claim: `${BANNER}, on the model that takes masks`,
    run: async ({ model }, ids) => drawBanner(await model(ids.GEMINI_MASK_MODEL), 1600, 400),
  },
  {
    provider: 'gemini',
    claim: MASK,
    run: async ({ model }, ids) => editWithMask(await model(ids.GEMINI_MASK_MODEL)),
  },
  {
    provider: 'openai',
    claim: BANNER,
    run: async ({ model }, ids) => drawBanner(await model(ids.OPENAI_IMAGE_MODEL), 1500, 500),
  },
  {
    provider: 'openai',
    claim: MASK,
    run: async ({ model }, ids) => editWithMask(await model(ids.OPENAI_IMAGE_MODEL)),
  },
  {
    provider: 'openai',
    claim: 'reasoning that led to a message can go back with no item ids, and the message with its phase',
    async run({ model }, ids) {
      const { parts } = await twoSteps(await model(ids.OPENAI_MODEL));
      return (
        parts.find(({ type }) => type === 'text')?.signature?.openai.phase ?? 'no message with a phase came'
      );
    },
  },
  {
    provider: 'openrouter',
    claim: 'Claude takes its thinking back, reads from the cache, and the reply gives its cost',
    async run({ model }, ids) {
      const { usage } = await twoSteps(await model(ids.OPENROUTER_MODEL));
      assert.ok(usage?.cachedTokens > 0 && usage.usd > 0, JSON.stringify(usage));
    },
  },
  {
    provider: 'openrouter',
    claim: `through the Images API and from a reference, ${BANNER}`,
    run: async ({ model }, ids) =>
      drawBanner(await model(ids.OPENROUTER_IMAGES_API_MODEL), 1600, 900, [
        png({ width: 512, height: 512 }),
        DRAW,
      ]),
  },
  {
    provider: 'ollama',
    claim: 'a request with no prompt loads a model, and the server then tells its window',
    async run({ model, ids, get }) {
      const [id] = (await ids()).listed;
      const { contextWindow } = (await model(id)).profile;
      const { models } = JSON.parse((await get('/../api/ps')).text);
      assert.equal(contextWindow, models.find(({ name }) => name === id)?.context_length);
      return `${id}: ${contextWindow} tokens`;
    },
  },
  {
    provider: 'gemini',
    claim:
      'an image model takes the stand-in signature on a replayed turn, and an edit source as a user image',
    run: async ({ model }, ids) => drawThenEdit(await model(ids.GEMINI_IMAGE_MODEL)),
  },
  {
    provider: 'gemini',
    claim: 'speech, with or without a header, becomes a WAV of plausible length',
    async run({ model }, ids) {
      const { media } = await answer(await model(ids.GEMINI_SPEECH_MODEL), {
        messages: [user('Say: one, two, three, four.')],
      });
      assert.equal(media.length, 1);
      const ms = wavDurationMs(media[0]);
      assert.ok(ms > 500 && ms < 10_000, `it lasts ${ms} ms`);
      return `${ms} ms`;
    },
  },
  {
    provider: 'gemini',
    claim: AGEING,
    run: async ({ model }, ids) => ageInToolLoop(await model(ids.GEMINI_MODEL)),
  },
  {
    provider: 'openai',
    claim: 'with store: false, replaying an image call by id is a 404',
    async run(access, ids) {
      const byId = (output) =>
        output.filter(({ type }) => type === 'image_generation_call').map(({ type, id }) => ({ type, id }));
      assert.equal(await replayStatus(access, ids.OPENAI_MODEL, byId), 404);
    },
  },
  {
    provider: 'openai',
    claim: 'a reasoning item without the item that followed it is a 400',
    async run(access, ids) {
      assert.equal(
        await replayStatus(access, ids.OPENAI_MODEL, (output) =>
          output.filter(({ type }) => type === 'reasoning'),
        ),
        400,
      );
    },
  },
  {
    provider: 'openai',
    claim: 'a placeholder can stand for an image call, and an edit source can be a user image',
    run: async ({ model }, ids) => drawThenEdit(await model(ids.OPENAI_MODEL, { isImageModel: true })),
  },
  {
    provider: 'openai',
    claim: 'the Images API generates and edits',
    run: async ({ model }, ids) => drawThenEdit(await model(ids.OPENAI_IMAGE_MODEL)),
  },
  {
    provider: 'openai',
    claim: AGEING,
    run: async ({ model }, ids) => ageInToolLoop(await model(ids.OPENAI_MODEL)),
  },
  {
    provider: 'anthropic',
    claim: 'a media type that disagrees with the bytes is refused, in words that Easel recognises',
    async run({ model }, ids) {
      const mislabelled = { type: 'image', bytes: jpeg({ width: 256, height: 256 }), mimeType: 'image/png' };
      const { error } = await gather(await model(ids.ANTHROPIC_MODEL), {
        messages: [user(mislabelled, 'What is this?')],
      });
      assert.equal(error?.imageRefusal?.reason, 'unreadable', error?.message ?? 'it was accepted');
    },
  },
  {
    provider: 'anthropic',
    claim: AGEING,
    run: async ({ model }, ids) => ageInToolLoop(await model(ids.ANTHROPIC_MODEL)),
  },
  {
    provider: 'openrouter',
    claim: 'an image model generates and edits',
    run: async ({ model }, ids) => drawThenEdit(await model(ids.OPENROUTER_IMAGE_MODEL)),
  },
  {
    provider: 'gateway',
    claim: 'a picture comes out as media, also from a gateway that writes it into the text',
    run: async ({ model }, ids) => void (await drawOne(await model(ids.GATEWAY_IMAGE_MODEL))),
  },
];
