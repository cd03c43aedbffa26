/** The frames of a source, and when each shows. */
import { plural } from '../../base/units';
import { MAX_PIXELS } from '../limits';
import { msWithin, type TimeRange } from '../time-range';
import { ImageError, type Pixels, type Size } from '../types';
import { type Animation, type Reading, type Source, sourceOf } from './source';

export function frameCountOf({ pages, animation }: Source): number {
  return pages?.count ?? animation?.delaysMs.length ?? 1;
}

export function assertFramesFit(count: number, { width, height }: Size): void {
  if (count * width * height <= MAX_PIXELS) return;
  throw new ImageError(
    `has ${count} frames of ${width}x${height}, over the limit of ${MAX_PIXELS / 1e6} megapixels in all`,
  );
}

export const stillOf = (source: Source): Source => ({ ...source, pages: undefined, animation: undefined });

/** Whether it is an SVG whose animation ends, such as a logo that fades in. Its final state is a complete still. */
export const comesToRest = ({ isVector, animation }: Source) => isVector && animation?.loops === 1;

/** One frame or page as a still picture. `number` starts at 1. */
export async function frameOf(source: Source, number: number): Promise<Source> {
  if (number === 1 && !comesToRest(source)) return stillOf(source);
  const count = frameCountOf(source);
  if (number > count) throw new ImageError(`has ${plural(count, 'frame')}, so there is no frame ${number}`);
  const pixels = source.pages ? await source.pages.read(number - 1) : (await readFrames(source))[number - 1];
  return sourceOf(pixels as Pixels);
}

export async function readFrames(source: Source, reading?: Reading): Promise<Pixels[]> {
  return (await source.animation?.read(reading)) ?? [await source.read(reading)];
}

export function sourceOfFrames(frames: [Pixels, ...Pixels[]], animation: Animation | undefined): Source {
  const read = (reading?: Reading) => Promise.all(frames.map((frame) => sourceOf(frame).read(reading)));
  return { ...sourceOf(frames[0]), animation: animation && { ...animation, read } };
}

export function startsOf(delaysMs: number[]): number[] {
  let end = 0;
  return delaysMs.map((delay) => (end += delay) - delay);
}

export function frameAtTime(starts: number[], timeMs: number): number {
  return starts.findLastIndex((start) => start <= timeMs);
}

export const durationOf = ({ delaysMs }: Animation) => delaysMs.reduce((sum, delay) => sum + delay, 0);

/** The part of an animation that shows in a range of time. Its first and last frames are shortened to fit. */
export function during(source: Source, range: TimeRange): Source {
  const { animation, pages } = source;
  if (!animation) throw new ImageError('is a still picture, so leave out start and end');
  const { startMs, endMs } = msWithin(range, durationOf(animation));
  const starts = startsOf(animation.delaysMs);
  const first = frameAtTime(starts, startMs);
  const kept = [startMs, ...starts.slice(first + 1).filter((start) => start < endMs)];
  const delaysMs = kept.map((start, index) => (kept[index + 1] ?? endMs) - start);
  const read = async (reading?: Reading) => (await animation.read(reading)).slice(first, first + kept.length);
  return {
    ...source,
    read: async (reading) =>
      pages ? sourceOf(await pages.read(first)).read(reading) : ((await read(reading))[0] as Pixels),
    pages: pages && { count: kept.length, read: (index) => pages.read(first + index) },
    animation: { ...animation, delaysMs, read },
  };
}

/** An animation starts again until it has played its loops, and then keeps its last frame. */
export function frameShownAt(animation: Animation, timeMs: number): number {
  const { delaysMs, loops } = animation;
  const hasEnded = loops > 0 && timeMs >= loops * durationOf(animation);
  return hasEnded ? delaysMs.length - 1 : frameAtTime(startsOf(delaysMs), timeMs % durationOf(animation));
}

/** Browsers slow down a frame that is much shorter. */
const SHORTEST_DELAY_MS = 20;

/** A GIF counts in hundredths of a second. Rounding the times, and not each delay, keeps its length. */
export function gifDelaysOf(delaysMs: number[]): number[] {
  let [wanted, written] = [0, 0];
  return delaysMs.map((delay) => {
    wanted += delay;
    const rounded = Math.max(SHORTEST_DELAY_MS, 10 * Math.round((wanted - written) / 10));
    written += rounded;
    return rounded;
  });
}

/** Several animations played together, for as long as the longest. `frameIn` says which frame one of them shows. */
export function playedTogether(animations: Animation[]) {
  const length = Math.max(...animations.map(durationOf));
  const playsOf = (animation: Animation) =>
    Math.min(animation.loops || Infinity, Math.ceil(length / durationOf(animation)));
  const changes = animations.flatMap((animation) =>
    Array.from({ length: playsOf(animation) }, (_, play) =>
      startsOf(animation.delaysMs).map((start) => play * durationOf(animation) + start),
    ).flat(),
  );
  const shortest = Math.min(SHORTEST_DELAY_MS, ...animations.flatMap(({ delaysMs }) => delaysMs));
  const starts = [0];
  for (const time of changes.sort((a, b) => a - b)) {
    if (time - (starts.at(-1) ?? 0) >= shortest && length - time >= shortest) starts.push(time);
  }
  const delaysMs = starts.map((start, index) => (starts[index + 1] ?? length) - start);
  const loops = animations.some((each) => each.loops === 0)
    ? 0
    : Math.max(...animations.map((each) => each.loops));
  // Changes that follow each other too closely share a frame.
  const frameIn = (animation: Animation, index: number) =>
    frameShownAt(animation, (starts[index] ?? 0) + shortest - 1);
  return { delaysMs, loops, frameIn };
}
