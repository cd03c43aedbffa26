import { clampedTo, scaled } from '../geometry';
import { MAX_ENCODED_EDGE } from '../limits';
import { isLossy } from '../media-types';
import { isOpaque } from '../png';
import { layOutTiles } from '../tiles';
import {
  type EncodedImage,
  type FitOptions,
  type FittedCopy,
  ImageError,
  type ImageFormat,
  type Pixels,
  type Region,
  type Size,
} from '../types';
import {
  affordableBytes,
  COMPACT_ABOVE_BYTES,
  excessOver,
  MIN_SHORT_EDGE,
  unchangedCopy,
} from '../unchanged';
import { encode, type Encoding } from './encode';
import { colorAt, colorDistance, crop, drawOver, filled, meanColor, onBackground, WHITE } from './pixels';
import { openSource } from './open';
import { type FileSource, type InputImage, type Source, sourceOf } from './source';
import { bestBackground, inkLostOn } from './visible-background';

const QUALITIES = [85, 75, 65];
const EDIT_QUALITY = 95;
const COMPACT_QUALITIES = { webp: [90, 80], jpeg: [85, 80] };
/** A model can make nothing of a picture that had to shrink below this. */
const MIN_LONG_EDGE = 32;
/** A drawing has no resolution of its own, and is often stated at the size of an icon. */
const MIN_VECTOR_EDGE = 512;

export async function fit(input: InputImage, options: FitOptions): Promise<FittedCopy> {
  const source = await openSource(input);
  const { crop: part } = options;
  const copy = await (part
    ? fitSource(sourceOf(await source.read({ region: clampedTo(source, part, 'crop') })), options)
    : fitSource(source, options, source.file));
  return source.pages ? { ...copy, firstOf: source.pages.count } : copy;
}

/** Gives up, in this order and no more than the limits demand: the exact bytes, some quality, resolution. */
export async function fitSource(
  source: Source,
  options: FitOptions,
  file?: FileSource['file'],
): Promise<FittedCopy> {
  const maxEdge = Math.min(Math.floor(options.maxEdge), MAX_ENCODED_EDGE);
  const layout = layOutTiles(source, maxEdge, options.fullQuality ? 1 : options.maxTiles);
  const enlargement = layout.regions.length === 1 ? enlargementOf(source, maxEdge) : 1;
  let scale = layout.scale * enlargement;
  const kernel = enlargement > 1 && !source.isVector ? 'nearest' : undefined;
  const read = await source.read({ size: scaled(source, scale), kernel });
  const { pixels, background } = visibleWithoutAlpha(read, options);

  const opaque = isOpaque(pixels);
  const mayCompact = opaque && !options.fullQuality;
  const isWhole =
    scale === 1 && layout.regions.length === 1 && Math.min(source.width, source.height) >= MIN_SHORT_EDGE;
  const isAsItLooks = isWhole && source.isPlain && pixels === read;
  const unchanged = isAsItLooks && file && unchangedCopy({ ...file, ...scaled(source, 1) }, options);
  if (unchanged) {
    const tiles = [mayCompact ? await compact(unchanged, pixels, options) : unchanged];
    if (excessOver(options, tiles) <= 1) return { tiles, scale };
  }

  const encodings = encodingsFor(isLossy(file?.mimeType ?? ''), opaque, options);
  if (encodings.length === 0) throw new ImageError('cannot be converted to a format that the model takes');
  for (;;) {
    const whole = await sourceOf(pixels).read({ size: scaled(source, scale) });
    const parts = layout.regions.map((region) => tileOf(whole, region, scale));
    const tiles: EncodedImage[] = [];
    for (const encoding of encodings) {
      for (const [index, part] of parts.entries()) {
        let tile = await encode([part], encoding);
        if (mayCompact && encoding === encodings[0]) tile = await compact(tile, part, options);
        // A flat tile can be smaller as a PNG than at any lossy quality.
        if (tile.bytes.length < (tiles[index]?.bytes.length ?? Infinity)) tiles[index] = tile;
      }
      if (excessOver(options, tiles) <= 1) return { tiles, scale, background };
    }
    // Bytes go roughly with area.
    scale *= 0.95 / Math.sqrt(excessOver(options, tiles));
    if (!layout.regions.every(({ width, height }) => Math.max(width, height) * scale >= MIN_LONG_EDGE)) {
      throw new ImageError('cannot be made small enough for the model');
    }
  }
}

function enlargementOf({ width, height, isVector }: Source, maxEdge: number): number {
  const [short, long] = [Math.min(width, height), Math.max(width, height)];
  const wanted = Math.ceil(Math.max(MIN_SHORT_EDGE / short, isVector ? MIN_VECTOR_EDGE / long : 1));
  return Math.max(1, Math.min(wanted, Math.floor(maxEdge / long)));
}

/** A strip too long to be enlarged gets a margin below or beside it, so that its coordinates hold. */
function tileOf(whole: Pixels, region: Region, scale: number): Pixels {
  const { width, height } = scaled(region, scale);
  const x = Math.min(Math.round(region.x * scale), whole.width - width);
  const y = Math.min(Math.round(region.y * scale), whole.height - height);
  const tile = crop(whole, { x, y, width, height });
  if (Math.min(width, height) >= MIN_SHORT_EDGE) return tile;
  const size: Size = { width: Math.max(width, MIN_SHORT_EDGE), height: Math.max(height, MIN_SHORT_EDGE) };
  const padded = filled(size, WHITE);
  drawOver(padded, tile, 0, 0);
  return padded;
}

const SAMPLES = 50_000;

/**
 * Some servers drop alpha, which turns black ink on a clear background into a black square. So a picture is put on
 * the background that hides the least of it. An edit source keeps its alpha, with that background beneath.
 */
function visibleWithoutAlpha(
  image: Pixels,
  { fullQuality }: FitOptions,
): Pick<FittedCopy, 'background'> & { pixels: Pixels } {
  if (isOpaque(image)) return { pixels: image };
  const samples = samplePlaces(image).map((at) => colorAt(image, at));
  const ink = samples.filter((color) => color[3] >= 64);
  const clear = samples.filter((color) => color[3] === 0);
  const [background, color] = bestBackground(ink);
  if (!fullQuality) return { pixels: onBackground(image, color), background };
  if (clear.length === 0 || inkLostOn(meanColor(clear), ink) <= ink.length / 2) return { pixels: image };

  const rgba = Uint8Array.from(image.rgba);
  for (let at = 0; at < rgba.length; at += 4) if (rgba[at + 3] === 0) rgba.set(color.slice(0, 3), at);
  return { pixels: { ...image, rgba } };
}

/**
 * The smallest encoding that keeps text legible. Lossy formats make a model misread a few words in a hundred, so one is
 * used only if it saves a third of the bytes, as it does on photographs.
 */
async function compact(
  image: EncodedImage,
  pixels: Pixels,
  { mimeTypes }: FitOptions,
): Promise<EncodedImage> {
  const format = (['webp', 'jpeg'] as const).find((each) => mimeTypes.includes(`image/${each}`));
  if (!format || image.bytes.length <= COMPACT_ABOVE_BYTES) return image;
  const lossless = format === 'webp' && isMostlyFlat(pixels) ? await encode([pixels], { format }) : image;
  const exact = lossless.bytes.length < image.bytes.length ? lossless : image;
  let best = exact;
  for (const quality of COMPACT_QUALITIES[format]) {
    if (best.bytes.length <= affordableBytes(pixels)) break;
    const lossy = await encode([pixels], { format, quality });
    if (lossy.bytes.length <= (exact.bytes.length * 2) / 3) best = lossy;
  }
  return best;
}

/** Lossless WebP takes seconds on a photograph, and to no purpose. */
function isMostlyFlat(image: Pixels): boolean {
  const places = samplePlaces(image);
  const changes = places.filter((at) => colorDistance(colorAt(image, at), colorAt(image, at + 1)) > 0);
  return changes.length < places.length / 4;
}

function samplePlaces({ width, height }: Size): number[] {
  // An odd step does not fall into the same column of each row.
  const step = Math.ceil((width * height) / SAMPLES) | 1;
  return Array.from({ length: Math.ceil((width * height) / step) }, (_, index) => index * step);
}

/** Best first. An edit source gives up its alpha only for a model that takes nothing but JPEG. */
function encodingsFor(isPhoto: boolean, opaque: boolean, { mimeTypes, fullQuality }: FitOptions): Encoding[] {
  const takes = (format: ImageFormat) => mimeTypes.includes(`image/${format}`);
  const lossyFormats: ImageFormat[] =
    !opaque && takes('png') ? ['webp'] : opaque && fullQuality ? ['jpeg', 'webp'] : ['webp', 'jpeg'];
  const format = lossyFormats.find(takes);
  const qualities = fullQuality ? [EDIT_QUALITY, ...QUALITIES] : QUALITIES;
  const lossy = format ? qualities.map((quality) => ({ format, quality })) : [];
  // A photo gains nothing but bytes from becoming a PNG.
  const staysLossy = isPhoto && format !== undefined;
  return takes('png') && !staysLossy ? [{ format: 'png' }, ...lossy] : lossy;
}
