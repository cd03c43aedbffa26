import sharp from 'sharp';
import { KeyFrames, SAMPLE } from '../key-frames';
import { frameDelaysOf } from '../metadata';
import { type Frames, type FramesWanted, ImageError } from '../types';
import { openSource } from './open';
import { copyOut, type InputImage } from './source';

/** Frames are scaled as they are decoded, so these limits are for time and not for memory. */
const MAX_FRAMES = 3000;
const MAX_TOTAL_PIXELS = 2e9;
const ROW_BYTES = SAMPLE.width * 4;
const SAMPLE_BYTES = ROW_BYTES * SAMPLE.height;

/** Of an animated GIF or WebP. */
export async function animationFrames(input: InputImage, wanted: FramesWanted): Promise<Frames> {
  const { width, height, file } = await openSource(input);
  const starts: number[] = [];
  let durationMs = 0;
  for (const delay of frameDelaysOf(file.bytes, file.mimeType)) {
    starts.push(durationMs);
    durationMs += delay;
  }
  if (starts.length > MAX_FRAMES || starts.length * width * height > MAX_TOTAL_PIXELS) {
    throw new ImageError(`has ${starts.length} frames of ${width}x${height}, too many to decode`);
  }
  const load = (pages: { page: number } | { animated: true }) =>
    sharp(file.bytes, { ...pages, failOn: 'error', limitInputPixels: false }).ensureAlpha();

  const chosenTimes = async (count: number) => {
    const kernel = height > SAMPLE.height ? 'linear' : 'nearest';
    const strip = load({ animated: true }).resize({ ...SAMPLE, fit: 'fill', kernel });
    const all = copyOut(await strip.raw().toBuffer());
    const keyFrames = new KeyFrames();
    for (const [page, timeMs] of starts.entries()) {
      const sample = all.subarray(page * SAMPLE_BYTES, (page + 1) * SAMPLE_BYTES);
      // The frames are scaled as one tall picture, so the first and last rows hold some of their neighbours.
      keyFrames.add(timeMs, sample.fill(0, 0, ROW_BYTES).fill(0, -ROW_BYTES));
    }
    return keyFrames.choose(count, durationMs);
  };
  try {
    const frames: Frames['frames'] = [];
    for (const timeMs of 'count' in wanted ? await chosenTimes(wanted.count) : [wanted.timeMs]) {
      const page = starts.findLastIndex((start) => start <= timeMs);
      frames.push({ timeMs, bytes: copyOut(await load({ page }).png({ compressionLevel: 3 }).toBuffer()) });
    }
    return { durationMs, frames };
  } catch (cause) {
    // A trap goes on up, and ends the thread.
    if (cause instanceof Error && cause.name === 'RuntimeError') throw cause;
    throw new ImageError('is damaged: not all of its frames can be read', { cause });
  }
}
