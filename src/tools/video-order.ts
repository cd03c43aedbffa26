/** What a call of generate_video orders, among all that its model can do. */
import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import type { Size } from '../imaging/types';
import type { VideoAbilities, VideoSize } from '../providers/backend';
import { nearest, ratioOf, shortSideOf, sizesOf } from '../providers/video/sizes';
import { parseSize } from './media-arguments';

const USUAL = { seconds: 5, resolution: '720p', ratio: '16:9' };
/** Sides are rounded to whole blocks, so 854x480 is 16:9 too. */
const SAME_RATIO = 1.04;
const MAX_LISTED = 30;

type Model = Pick<VideoAbilities, 'durations' | 'sizes'> & { ref: string };

export function secondsFor({ ref, durations }: Model, wanted: number | undefined): number | undefined {
  if (!durations) return wanted;
  if (wanted === undefined) return nearest(durations, (each) => 1 + Math.abs(each - USUAL.seconds), 1);
  if (durations.includes(wanted)) return wanted;
  const lengths =
    durations.length > 0 ? `It makes ${describeDurations(durations)}.` : 'It chooses the length itself.';
  throw new EaselError(`${ref} cannot make ${wanted} seconds, so nothing was sent. ${lengths}`);
}

function describeDurations(durations: number[]): string {
  const [first = 0, last = 0] = [durations[0], durations.at(-1)];
  const isRange = durations.length > 3 && durations.every((each, index) => each === first + index);
  return `${isRange ? `${first} to ${last} whole` : durations.join(', ')} seconds`;
}

/** `written` is pixels, a resolution, a ratio, or those two. What it leaves open follows the first frame. */
export function sizeFor(model: Model, written = '', source?: Partial<Size>): VideoSize | undefined {
  const [, resolution] = /\b(\d{3,4}p|[124]k)\b/i.exec(written) ?? [];
  const [, ratio] = /\b([1-9]\d?:[1-9]\d?)\b/.exec(written) ?? [];
  const isNamed =
    (resolution ?? ratio) !== undefined &&
    !/\w/.test(written.replace(resolution ?? '', '').replace(ratio ?? '', ''));
  const { width, height } = (isNamed ? undefined : parseSize(written)) ?? {};
  const isOpen = !isNamed && width === undefined && height === undefined;
  const shape = ratio ?? (source?.width && source.height ? `${source.width}:${source.height}` : USUAL.ratio);

  if (!model.sizes) {
    if (isOpen) return undefined;
    if (isNamed) return sizesOf([resolution ?? USUAL.resolution], [shape])[0];
    return {
      width: width ?? Math.round((height ?? 0) * ratioOf(shape)),
      height: height ?? Math.round((width ?? 0) / ratioOf(shape)),
    };
  }
  const possible = model.sizes.filter(
    (size) =>
      size.width === (width ?? size.width) &&
      size.height === (height ?? size.height) &&
      (resolution === undefined || shortSideOf(resolution) === classOf(size)) &&
      (ratio === undefined || hasRatio(size, ratioOf(ratio))),
  );
  const best = nearest(possible, shapeOf, ratioOf(shape));
  if (best)
    return nearest(
      possible.filter((size) => hasRatio(size, shapeOf(best))),
      classOf,
      shortSideOf(USUAL.resolution),
    );
  if (isOpen) return undefined;
  const all = model.sizes.slice(0, MAX_LISTED).map((size) => `${size.width}x${size.height}`);
  const sizes = all.length > 0 ? `It makes ${all.join(', ')}.` : 'It chooses the size itself.';
  throw new EaselError(
    `${model.ref} cannot make the size "${oneLine(written, 40)}", so nothing was sent. ${sizes} save_media can size a clip afterwards.`,
  );
}

const shapeOf = ({ width, height }: Size) => width / height;

const classOf = ({ width, height, resolution }: VideoSize) =>
  resolution === undefined ? Math.min(width, height) : shortSideOf(resolution);

export function hasRatio(size: Size, ratio: number): boolean {
  return Math.max(shapeOf(size) / ratio, ratio / shapeOf(size)) < SAME_RATIO;
}
