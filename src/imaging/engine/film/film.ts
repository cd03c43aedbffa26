import { formatBytes } from '../../../base/units';
import type { Detail, EncodedFilm, Film, Scene } from '../../film';
import { magnified, scaled } from '../../geometry';
import { mimeTypeOfFormat } from '../../media-types';
import { ImageError, type Pixels, type Point, type Size } from '../../types';
import { drawMarks } from '../marks';
import { openRaster } from '../raster';
import { changeBetween, FORMATS, type Patch } from './patches';
import { drawPointer, posesIn } from './pointer';

interface Level extends Detail, Pick<EncodedFilm, 'reduced'> {
  zoom: number;
}

/** What is tried for `maxBytes`, in order. Size goes last, since it costs the legibility of text. */
const LEVELS: Level[] = [
  { colours: 256, quality: 85, zoom: 1 },
  { colours: 64, quality: 60, zoom: 1, reduced: 'colours' },
  { colours: 64, quality: 60, zoom: 1, reduced: 'frames' },
  { colours: 16, quality: 30, zoom: 1, reduced: 'frames' },
  ...[0.75, 0.6, 0.5, 0.4].map((zoom) => ({ colours: 16, quality: 30, zoom, reduced: 'size' as const })),
];

/** A frame between two steps is left out if it would take more, as each does while photographs scroll by. */
const MAX_PASSING_BYTES = 250_000;

export async function encodeFilm(film: Film): Promise<EncodedFilm> {
  const { maxBytes = Infinity } = film;
  let least = Infinity;
  for (const level of film.detail ? [{ ...film.detail, zoom: 1 }] : LEVELS) {
    const file = await encodeAt(film, level, level === LEVELS.at(-1) ? Infinity : maxBytes);
    if (file && file.bytes.length <= maxBytes) return file;
    least = file?.bytes.length ?? least;
  }
  throw new ImageError(
    `does not fit in ${maxBytes} bytes: even at less than half its size it takes ${least} bytes ` +
      `(${formatBytes(least)}). Use fewer steps or a smaller viewport${film.format === 'gif' ? ', or .webp' : ''}`,
  );
}

/** Gives up as soon as it has more than `maxBytes`. */
async function encodeAt(film: Film, level: Level, maxBytes: number): Promise<EncodedFilm | undefined> {
  const { encode, join } = FORMATS[film.format];
  const patches: Patch[] = [];
  let shown: Pixels | undefined;
  let length = 0;
  for await (const { frame, durationMs, scene } of framesOf(film, level)) {
    const change = changeBetween(shown, frame);
    const isTooLarge = scene.isPassing && (change?.share ?? 0) * scene.png.length > MAX_PASSING_BYTES;
    if (!change || isTooLarge) {
      (patches.at(-1) as Patch).durationMs += durationMs;
      continue;
    }
    shown = frame;
    const file = await encode(change, level);
    patches.push({ ...change.box, file, durationMs });
    length += file.length;
    if (length > maxBytes) return undefined;
  }
  const { width, height } = shown as Pixels;
  return {
    bytes: join(patches, { width, height }),
    mimeType: mimeTypeOfFormat(film.format),
    width,
    height,
    durationMs: patches.reduce((sum, { durationMs }) => sum + durationMs, 0),
    reduced: level.reduced,
  };
}

/** One at a time, so that a long recording is never in memory whole. */
async function* framesOf(film: Film, { zoom, reduced }: Level) {
  const keepsPassing = reduced === undefined || reduced === 'colours';
  const scale = film.scale * zoom;
  const hasPointer = film.scenes.some(({ pointer }) => pointer);
  let size: Size | undefined;
  let at: Point | undefined;
  for (const scene of film.scenes.filter(({ isPassing }) => keepsPassing || !isPassing)) {
    const screenshot = await openRaster(scene.png, 'image/png');
    size ??= scaled(screenshot, zoom);
    const picture = await screenshot.read({ size });
    const marks = scene.mark?.map((mark) => ({ ...mark, ...magnified(mark, zoom) }));
    if (marks) await drawMarks([picture], marks, Math.max(1, scale));

    at ??= { x: size.width * 0.6, y: size.height * 0.7 };
    for (const pose of posesIn(zoomed(scene, zoom), at, scale)) {
      if (pose.durationMs === 0) continue;
      const frame = { ...size, rgba: new Uint8Array(picture.rgba) };
      if (hasPointer && !marks) await drawPointer(frame, pose, { ...film, scale: Math.max(0.75, scale) });
      at = pose;
      yield { frame, durationMs: pose.durationMs, scene };
    }
  }
}

function zoomed({ pointer, ...scene }: Scene, zoom: number): Scene {
  return { ...scene, pointer: pointer && { ...pointer, x: pointer.x * zoom, y: pointer.y * zoom } };
}
