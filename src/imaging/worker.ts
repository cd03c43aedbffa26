/** The entry point of the thread behind `ImageWorker`. Only this bundle holds codecs. */
import { parentPort } from 'node:worker_threads';
import { codecMemoryBytes } from './pixels/codecs';
import { convert } from './pixels/convert';
import { fit } from './pixels/fit';
import { openSource } from './pixels/source';
import type { Job, Reply, Results, Task } from './jobs';
import { isOpaque } from './png';
import { ImageError } from './types';

/** Ordinary screenshots stay well under this, and one 4K image passes it. */
const MAX_CODEC_MEMORY_BYTES = 48 * 1024 * 1024;

async function perform({ bytes, mimeType, task }: Job): Promise<Results[Task['kind']]> {
  const source = await openSource(bytes, mimeType);
  switch (task.kind) {
    case 'fit':
      return fit(source, task.options);
    case 'convert':
      return convert(source, task.conversion);
    case 'hasTransparency':
      return !isOpaque(source.pixels);
  }
}

async function answer(job: Job): Promise<Reply> {
  try {
    return { result: await perform(job), spent: codecMemoryBytes() > MAX_CODEC_MEMORY_BYTES };
  } catch (error) {
    return error instanceof ImageError
      ? { failure: error.message, spent: true }
      : { failure: 'could not be processed', detail: String(error), spent: true };
  }
}

parentPort?.on('message', (job: Job) => {
  void answer(job).then((reply) => parentPort?.postMessage(reply));
});
