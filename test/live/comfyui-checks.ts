import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { sniff } from '../../src/imaging/sniff';
import type { MediaBackend } from '../../src/providers/backend';
import { png } from '../support/images';
import type { Check } from './checks';

const workflow = (name: string) => `${process.cwd()}/test/live/workflows/${name}.json`;

/** They need no checkpoint: the prompt is the name of the file that is saved. */
export const COMFYUI_MODELS = {
  copy: { workflow: workflow('copy'), inputs: { prompt: '2.filename_prefix', source: '1' } },
  clip: { workflow: workflow('clip'), inputs: { prompt: '3.filename_prefix', size: '1' } },
};

async function resultOf(backend: MediaBackend, order: Parameters<MediaBackend['submit']>[0]) {
  const [id, signal] = [backend.newId(), AbortSignal.timeout(300_000)];
  assert.equal(await backend.submit(order, () => {}, id), id, 'the job has another id than it was given');
  let status = await backend.poll(id, signal);
  for (; ['waiting', 'running'].includes(status.state); await sleep(200))
    status = await backend.poll(id, signal);
  assert.ok(status.state === 'done', JSON.stringify(status));
  return sniff(await buffer(backend.download(status.links[0], signal)));
}

export const COMFYUI_CHECKS: Check[] = [
  {
    provider: 'comfyui',
    claim: 'a job keeps its id and loads an upload, and a second one that is cached still lists its file',
    async run(access) {
      const { backend } = await access.model('copy');
      const source = { type: 'image', mimeType: 'image/png', bytes: png({ width: 64, height: 64 }) } as const;
      for (let run = 0; run < 2; run++)
        assert.deepEqual(await resultOf(backend, { prompt: 'easel', source }), {
          mimeType: 'image/png',
          width: 64,
          height: 64,
        });
    },
  },
  {
    provider: 'comfyui',
    claim: 'Save Video lists an MP4, which can be fetched from its subfolder',
    async run(access) {
      const backend = (await access.video()).service.backend('clip');
      assert.equal((await resultOf(backend, { prompt: 'easel/clip' })).mimeType, 'video/mp4');
    },
  },
  {
    provider: 'comfyui',
    claim: 'a refusal names the node and its input, and an unknown job is in neither queue nor history',
    async run(access) {
      const backend = (await access.video()).service.backend('clip');
      const order = { prompt: 'easel', size: { width: 32_000, height: 64 } };
      await assert.rejects(
        backend.submit(order, () => {}),
        /node 1 \(EmptyImage\).*width/,
      );
      assert.equal((await backend.poll(randomUUID(), AbortSignal.timeout(60_000))).state, 'failed');
    },
  },
];
