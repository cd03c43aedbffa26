import { blocksOf } from '../../imaging/blocks';
import { areaOf } from '../../imaging/geometry';
import type { Imaging } from '../../imaging/image-worker';
import { formatName } from '../../imaging/media-types';
import { ImageError, type Size } from '../../imaging/types';
import { mp4Of } from '../../imaging/video/mp4';
import { evenSize, MATRIX } from '../../imaging/video/track';
import { webmOf } from '../../imaging/video/webm';
import { ProviderError } from '../model';
import { zoomAsH264 } from './h264';
import { paintScene } from './paint';
import { sceneFor } from './scene';

const FRAME_MS = 50;
const ZOOM_PER_SECOND = 1.015;
/** A larger clip would take minutes. */
const LARGEST = { mp4: { width: 1920, height: 1080 }, webm: { width: 1280, height: 720 } };

export interface DemoClip extends Size {
  prompt: string;
  seconds: number;
  firstFrame?: Uint8Array;
  /** An MP4 has even sides. */
  format: 'mp4' | 'webm';
}

/** A silent clip that zooms slowly into the first frame, or else into the demo's drawing of the prompt. */
export async function demoClip(
  { prompt, seconds, width, height, firstFrame, format }: DemoClip,
  imaging: Imaging,
  signal?: AbortSignal,
): Promise<Uint8Array> {
  const size = format === 'mp4' ? evenSize({ width, height }) : { width, height };
  const largest = LARGEST[format];
  if (areaOf(size) > areaOf(largest) || Math.max(width, height) > largest.width)
    throw new ProviderError(
      'bad-request',
      `The demo makes ${formatName(`video/${format}`)} of at most ${largest.width}x${largest.height}.`,
    );
  const picture = firstFrame ?? Buffer.from(paintScene(sceneFor(prompt, 0), size, false));
  const length = Math.max(1, Math.round((seconds * 1000) / FRAME_MS));
  const zooms = Array.from({ length }, (_, frame) => ZOOM_PER_SECOND ** ((frame * FRAME_MS) / 1000));
  const trackOf = (frames: Uint8Array[]) => ({
    ...size,
    frames: frames.map((bytes, at) => ({
      bytes,
      timeMs: at * FRAME_MS,
      isKey: format === 'webm' || at === 0,
    })),
    durationMs: length * FRAME_MS,
    matrix: MATRIX.bt601,
  });
  try {
    const pixels = await imaging.opaquePixels(picture, size, signal);
    if (format === 'webm')
      return webmOf(trackOf((await imaging.zoomedFrames(pixels, zooms, signal)).map(vp8In)), 'V_VP8');
    const { frames, configuration } = await zoomAsH264(pixels, zooms);
    return mp4Of(trackOf(frames), configuration);
  } catch (error) {
    throw error instanceof ImageError
      ? new ProviderError('internal', `The first frame of the demo's clip ${error.message}.`)
      : error;
  }
}

/** A lossy WebP holds one key frame of VP8. */
function vp8In(webp: Uint8Array): Buffer {
  const chunks = [...blocksOf(webp, 'image/webp')].filter(({ type }) => type === 'VP8 ');
  return Buffer.concat(chunks.map(({ payload }) => payload));
}
