/** A video as a file that ships: a still, a GIF, an animated WebP, or a silent MP4 or WebM. */
import { formatBytes, seconds } from '../base/units';
import { areaOf, clampedTo, layOut, sameSize, scaled, touchedBy, wholeOf } from '../imaging/geometry';
import type { Conversion, Converted, Imaging } from '../imaging/image-worker';
import { MAX_ITEM_BYTES, MAX_PIXELS } from '../imaging/limits';
import { formatName } from '../imaging/media-types';
import { msWithin } from '../imaging/time-range';
import { type ClipFacts, type Color, ImageError, type Size } from '../imaging/types';
import { evenSize } from '../imaging/video/track';
import { coloursAt, type Cut, type Encoder, type MovingFormat, type Video } from './video';

export interface VideoJob {
  conversion: Conversion;
  /** Absent for a still. */
  moving?: MovingFormat;
  /** As its record has it, which may be longer than its frames last, for its sound. */
  statedMs?: number;
  imaging: Imaging;
  signal: AbortSignal;
}

export async function convertVideo(video: Video, job: VideoJob): Promise<Converted> {
  const { conversion, moving, imaging, signal } = job;
  const range = msWithin(conversion, video.durationMs, job.statedMs);
  const { isHdr: wasHdr } = video;
  if (moving) {
    const file = await encodeMoving(video, { ...job, moving }, range);
    return { ...file, clip: { ...file.clip, wasHdr, isDamaged: video.isDamaged } };
  }
  const png = await video.still(range.startMs, (conversion.frame ?? 1) - 1);
  const steps = { ...conversion, frame: undefined, start: undefined, end: undefined, source: undefined };
  const file = await imaging.convert(png, { ...steps, encodesAnew: true }, signal);
  return { ...file, clip: { wasHdr, isDamaged: video.isDamaged } };
}

export const USUAL_QUALITY = 80;
/** An animation takes several times the bytes of a video, so by default it is smaller and has fewer frames. */
const ANIMATION = { side: 960, rate: 15 };

/** Shares of the quality, the size and the rate that it would have without a limit. */
type Level = [quality: number, zoom?: number, rate?: number];

/** What is tried for `maxBytes`, from the largest file to the smallest. Only a size that was not given is lowered. */
const LEVELS: Record<'video' | 'animation', Level[]> = {
  video: [
    ...[1, 0.92, 0.85, 0.77, 0.7, 0.62, 0.55].map((quality): Level => [quality]),
    ...[0.8, 0.65, 0.5, 0.4, 0.3].map((zoom): Level => [0.55, zoom]),
    ...[0.47, 0.4, 0.3, 0.15, 0].map((quality): Level => [quality, 0.3]),
  ],
  animation: [
    ...[1, 0.85, 0.7].map((quality): Level => [quality]),
    ...[1, 0.85, 0.7, 0.6, 0.5, 0.42, 0.35, 0.3].map((zoom): Level => [0.7, zoom, 2 / 3]),
    ...[0.5, 0.35, 0.2].map((quality): Level => [quality, 0.3, 1 / 2]),
    [0, 0.3, 1 / 3],
  ],
};

const CLEAR: Color = [0, 0, 0, 0];
const BLACK: Color = [0, 0, 0, 255];

async function encodeMoving(
  video: Video,
  job: VideoJob & { moving: MovingFormat },
  { startMs, endMs }: ReturnType<typeof msWithin>,
): Promise<Converted & { clip: ClipFacts }> {
  const { conversion, moving: format } = job;
  const { maxBytes, size: given, quality: asked } = conversion;
  if (endMs <= startMs) throw new ImageError(`has no frames after ${seconds(startMs)}`);
  const kind = format === 'gif' || format === 'webp' ? 'animation' : 'video';
  const encoder = video.encoderFor(format) ?? joiner(video, job, format === 'gif' ? 'gif' : 'webp');
  const hasAlpha = await video.hasTransparency(startMs, endMs);
  const { background, isFlattened } = backgroundFor(hasAlpha, conversion, encoder.keepsAlpha, kind);
  const framing = framingOf(video, conversion);
  const { canvas: wanted } = layOut(framing.picture, placementOf(conversion));
  const fitting =
    kind === 'animation' ? Math.min(1, ANIMATION.side / Math.max(wanted.width, wanted.height)) : 1;
  // Each frame then lasts equally many of the source's.
  const ownRate = await video.rate();
  const fullRate = kind === 'video' ? ownRate : ownRate / Math.ceil(ownRate / ANIMATION.rate);

  const attempt = async ([share, zoom = 1, slower = 1]: Level, limit: number) => {
    const quality = Math.max(1, Math.round(share * (typeof asked === 'number' ? asked : USUAL_QUALITY)));
    const size = given ?? (fitting * zoom < 1 ? { width: scaled(wanted, fitting * zoom).width } : undefined);
    const layout = layOut(framing.picture, { ...placementOf(conversion), size });
    const rate = fullRate * slower;
    const frameCount = Math.max(1, Math.round(((endMs - startMs) * rate) / 1000));
    const cut = {
      ...framing,
      ...(kind === 'video' ? evened(layout) : layout),
      startMs,
      frameCount,
      rate,
      background,
    };
    return { cut, quality, bytes: await encoder.encode(cut, quality, limit) };
  };
  const levels = maxBytes ? LEVELS[kind] : LEVELS[kind].slice(0, 1);
  const limit = Math.min(maxBytes ?? Infinity, MAX_ITEM_BYTES);
  const { cut, quality, bytes } = await firstThatFits(levels, limit, attempt);
  const mimeType = `${kind === 'video' ? 'video' : 'image'}/${format}`;
  if (bytes.length > limit) {
    const advice = `Give a shorter range or a smaller size${kind === 'video' ? '' : ', or save it as .mp4'}`;
    const least = `even at its lowest quality it takes ${bytes.length} bytes (${formatBytes(bytes.length)})`;
    throw new ImageError(
      maxBytes
        ? `does not fit in ${limit} bytes as ${formatName(mimeType)}: ${least}. ${advice}`
        : `would be over the limit of ${formatBytes(limit)} as ${formatName(mimeType)}. ${advice}`,
    );
  }

  const hasRoom = hasAlpha || !sameSize(cut.size, cut.canvas);
  const isTransparent = hasRoom && background[3] < 255;
  return {
    bytes,
    mimeType,
    ...cut.canvas,
    quality,
    isTransparent,
    flattened: hasRoom && isFlattened,
    hardened: format === 'gif' && hasAlpha && isTransparent,
    isBackgroundHidden: !hasRoom,
    shareCutOff: 1 - areaOf(cut.region) / areaOf(framing.picture),
    clip: {
      motion: {
        durationMs: Math.round((1000 * cut.frameCount) / cut.rate),
        framesPerSecond: Number(cut.rate.toFixed(2)),
      },
      lostSound: video.hasSound,
      resized: sameSize(cut.canvas, wanted)
        ? undefined
        : sameSize(cut.canvas, evenSize(wanted))
          ? 'even'
          : 'smaller',
    },
  };
}

/** By bisection, after the first has been tried. If none fits, it is the last. */
async function firstThatFits<File extends { bytes: Uint8Array }>(
  levels: Level[],
  limit: number,
  attempt: (level: Level, limit: number) => Promise<File>,
): Promise<File> {
  let [low, high, at] = [0, levels.length, 0];
  for (let best: File | undefined; ; at = (low + high) >> 1) {
    // The error tells how small it can be.
    const isLastResort = at > 0 && at === levels.length - 1;
    const file = await attempt(levels[at] as Level, isLastResort ? MAX_ITEM_BYTES : limit);
    if (file.bytes.length <= limit) [best, high] = [file, at];
    else low = at + 1;
    if (low >= high) return best ?? file;
  }
}

const placementOf = ({ size, fit, padding }: Conversion) => ({
  size,
  padding,
  fit: fit ?? (padding ? 'contain' : 'cover'),
});

function framingOf(video: Video, { redact = [], crop, rotate = 0, flip }: Conversion) {
  const quarterTurns = (((rotate / 90) % 4) + 4) % 4;
  const part = crop ? clampedTo(video, crop, 'crop') : wholeOf(video);
  const { width, height } = part;
  return {
    redact: redact.map((box) => clampedTo(video, touchedBy(box), 'box to redact')),
    crop: part,
    quarterTurns,
    flip,
    picture: wholeOf(quarterTurns % 2 === 1 ? { width: height, height: width } : part),
  };
}

/** An odd side loses its last pixel. Scaling by so little would blur all of them. */
function evened({ region, size, canvas: odd }: Pick<Cut, 'region' | 'size' | 'canvas'>) {
  const canvas = evenSize(odd);
  const sideOf = (side: keyof Size) => (size[side] === odd[side] ? canvas[side] : size[side]);
  const shown = (side: keyof Size) =>
    Math.max(1, Math.round(region[side] * Math.min(1, sideOf(side) / size[side])));
  return {
    region: { ...region, width: shown('width'), height: shown('height') },
    size: { width: sideOf('width'), height: sideOf('height') },
    canvas,
  };
}

/** Room around an opaque video is black, as a player would draw it. Transparency that cannot be kept becomes white. */
function backgroundFor(
  hasAlpha: boolean,
  conversion: Conversion,
  keepsAlpha: boolean,
  kind: keyof typeof LEVELS,
) {
  const wanted = conversion.background ?? (hasAlpha || kind === 'animation' ? CLEAR : BLACK);
  const isFlattened = !keepsAlpha && wanted[3] < 255;
  const onWhite = (channel: 0 | 1 | 2) => Math.round(255 - ((255 - wanted[channel]) * wanted[3]) / 255);
  const background: Color = isFlattened ? [onWhite(0), onWhite(1), onWhite(2), 255] : wanted;
  return { background, isFlattened };
}

/** Easel's own way to a GIF or WebP, which records pages. It is slower than ffmpeg's, and has no transparency. */
function joiner(video: Video, { imaging, signal }: VideoJob, format: 'gif' | 'webp'): Encoder {
  const encode: Encoder['encode'] = async (cut, quality) => {
    const { frameCount, canvas, rate } = cut;
    if (frameCount * areaOf(canvas) > MAX_PIXELS) {
      throw new ImageError(
        `would have ${frameCount} frames of ${canvas.width}x${canvas.height}, too many for Easel to join itself. ` +
          `Give a shorter range or a smaller size, or install an ffmpeg that writes ${formatName(`image/${format}`)}`,
      );
    }
    // A GIF counts in hundredths of a second.
    const timeOf = (frame: number) => 10 * Math.round((100 * frame) / rate);
    const scenes = (await video.pictures(cut)).map((png, at) => ({
      png,
      durationMs: timeOf(at + 1) - timeOf(at),
    }));
    const detail = { quality, colours: coloursAt(quality) };
    return (await imaging.encodeFilm({ scenes, scale: 1, isTouch: false, format, detail }, signal)).bytes;
  };
  return { keepsAlpha: false, encode };
}
