import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { secondsFor, sizeFor } from '../../src/tools/video-order';
import { assertColor, frameOf, probe } from '../support/clips';
import { pixelAt, png } from '../support/images';
import type { Access, Check } from './checks';

const LONGEST_JOB_MS = 1_200_000;
const RED = [200, 30, 30];

async function defaultModel({ video }: Access, signal: AbortSignal) {
  const { service, videoModel } = await video();
  const models = await service.list(signal);
  const model = models.find(({ id }) => id === videoModel);
  assert.ok(model, `${videoModel} is not among ${models.map(({ id }) => id)}`);
  return { ...model, ref: model.id, models, backend: service.backend(model.id) };
}

/** The shortest clip that the default model makes, from a flat red picture. */
async function animate(access: Access) {
  const signal = AbortSignal.timeout(LONGEST_JOB_MS);
  const model = await defaultModel(access, signal);
  const [seconds, size] = [secondsFor(model, model.durations[0]), sizeFor(model)];
  const source = { type: 'image', mimeType: 'image/png', bytes: png({ ...size, color: RED }) } as const;
  const id = await model.backend.submit(
    { prompt: 'A white ball rolls in from the left.', source, seconds, size },
    () => {},
  );
  assert.equal(typeof id, 'string');

  let status = await model.backend.poll(id as string, signal);
  for (; ['waiting', 'running'].includes(status.state); await sleep(5000))
    status = await model.backend.poll(id as string, signal);
  assert.ok(status.state === 'done', JSON.stringify(status));
  // Easel asks again after a restart, and takes a new link from the answer.
  const again = await model.backend.poll(id as string, signal);
  assert.ok(again.state === 'done', 'a second poll gives no link');
  const path = join(temporaryFolder().path, 'clip.mp4');
  writeFileSync(path, await buffer(model.backend.download(again.links[0], signal)));

  const clip = probe(path);
  assert.deepEqual([clip.width, clip.height, Math.round(clip.seconds)], [size.width, size.height, seconds]);
  assertColor(pixelAt(frameOf(path), size.width >> 1, 20), RED, 30);
  const estimate = model.estimate({ seconds, size, hasSource: true }).usd;
  const off = Math.abs(status.cost.usd / estimate - 1);
  assert.ok(off < 0.15, `it cost $${status.cost.usd}, and the estimate was $${estimate}`);
  return `$${status.cost.usd}`;
}

export const VIDEO_CHECKS: Check[] = [
  {
    provider: 'openrouter',
    claim: 'the default video model is listed with a price',
    async run(access) {
      const { models, ...model } = await defaultModel(access, AbortSignal.timeout(60_000));
      const isUnpriced = (each) =>
        each.estimate({ seconds: secondsFor(each, undefined), size: sizeFor(each), hasSource: false })
          .unknown;
      assert.ok(!isUnpriced(model));
      return `without a price: ${
        models
          .filter(isUnpriced)
          .map(({ id }) => id)
          .join(', ') || 'none'
      }`;
    },
  },
  ...['openrouter', 'gemini'].flatMap((provider): Check[] => [
    {
      provider,
      claim:
        'a clip starts from its first frame, has the length, size and price that were ordered, and can be fetched later',
      run: animate,
    },
    {
      provider,
      claim: 'a job that does not exist is turned away, and not left in progress',
      async run(access) {
        const signal = AbortSignal.timeout(60_000);
        const { backend } = await defaultModel(access, signal);
        await assert.rejects(backend.poll('gen-vid-1700000000-00000000000000000000', signal), {
          wasTurnedAway: true,
        });
      },
    },
  ]),
];
