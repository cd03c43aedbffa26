import type { Imaging } from '../../imaging/image-worker';
import { ImageError, type Size } from '../../imaging/types';
import { ProviderError } from '../model';
import { paintScene } from './paint';
import { sceneFor } from './scene';
import { webmOf } from './webm';

const FRAME_MS = 50;
const ZOOM_PER_SECOND = 1.03;

export interface DemoClip extends Size {
  prompt: string;
  seconds: number;
  firstFrame?: Uint8Array;
}

/** A silent WebM that zooms slowly into the first frame, or else into the demo's drawing of the prompt. */
export async function demoClip(
  { prompt, seconds, width, height, firstFrame }: DemoClip,
  imaging: Imaging,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const size = { width, height };
  const picture = firstFrame ?? Buffer.from(paintScene(sceneFor(prompt, 0), size, false));
  const length = Math.max(1, Math.round((seconds * 1000) / FRAME_MS));
  const zooms = Array.from({ length }, (_, frame) => ZOOM_PER_SECOND ** ((frame * FRAME_MS) / 1000));
  try {
    const { bytes } = await imaging.convert(picture, { format: 'png', size, quick: true }, signal);
    return webmOf(await imaging.zoomedFrames(bytes, zooms, signal), size, FRAME_MS);
  } catch (error) {
    throw error instanceof ImageError
      ? new ProviderError('internal', `The first frame of the demo's clip ${error.message}.`)
      : error;
  }
}
