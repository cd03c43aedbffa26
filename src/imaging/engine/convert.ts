import { asBuffer } from '../bytes';
import { formatOf, isLossy } from '../media-types';
import { clampedTo, completeSize, layOut, sameSize, scaled, wholeOf } from '../geometry';
import { isOpaque } from '../png';
import {
  type Conversion,
  type ConvertedImage,
  ImageError,
  type Pixels,
  type Placement,
  type Region,
  type Size,
} from '../types';
import { removeBackground, trim } from './background';
import { encodeFile, type Frames } from './encode';
import { MAX_ICON_SIDE } from './ico';
import { snapToGrid } from './pixel-art';
import { CLEAR, onGround } from './pixels';
import { openSource } from './open';
import { type InputImage, type Source, sourceOf } from './source';

const FAVICON_SIDES = [16, 32, 48];

export async function convert(input: InputImage, conversion: Conversion): Promise<ConvertedImage> {
  const original = await openSource(input);
  const { bytes, mimeType } = original.file;
  const { format = formatOf(mimeType) ?? 'png', background, pixelArt, quick } = conversion;
  const asked = conversion.crop ? clampedTo(original, conversion.crop, 'crop') : wholeOf(original);
  const reworked = await rework(original, asked, conversion, mimeType);
  const [source, picture] = reworked ? [sourceOf(reworked), wholeOf(reworked)] : [original, asked];

  // Cutting a side off an icon, a sprite or what was just trimmed is never meant.
  const keepsAll =
    format === 'ico' ||
    conversion.padding ||
    conversion.trim ||
    (pixelArt && reworked && !isOpaque(reworked));
  const placement: Placement = { ...conversion, fit: conversion.fit ?? (keepsAll ? 'contain' : 'cover') };
  const layout = layOut(picture, placement, pixelArt);
  const isSameShape =
    !reworked && [layout.region, layout.size, layout.canvas].every((each) => sameSize(each, original));
  const mayStay =
    isSameShape &&
    format === formatOf(mimeType) &&
    !conversion.quality &&
    bytes.length <= (conversion.maxBytes ?? Infinity);
  if (mayStay) {
    const isTransparent = !isOpaque(await source.read());
    const { width, height } = original;
    if (!background || !isTransparent)
      return { bytes, mimeType, width, height, isTransparent, flattened: false };
  }

  const animation = !quick && (format === 'gif' || format === 'webp') ? source.animation : undefined;
  const kernel = pixelArt ? 'nearest' : quick ? 'linear' : undefined;
  const draw = async ({ region, size, canvas }: typeof layout) => {
    const reading = { region, size, kernel } as const;
    const frames = animation ? await animation.read(reading) : [await source.read(reading)];
    const isFinished = !background && sameSize(size, canvas);
    return isFinished ? frames : frames.map((frame) => onGround(frame, background ?? CLEAR, canvas));
  };
  const iconLayouts =
    format === 'ico' ? iconPlacements(placement).map((each) => layOut(picture, each, pixelArt)) : undefined;
  const frames = (await Promise.all((iconLayouts ?? [layout]).map(draw))).flat() as Frames;

  // Converting drops a C2PA signature, which is where a file from elsewhere says that a model made it.
  const saysGenerated = !quick && asBuffer(bytes).includes('trainedAlgorithmicMedia');
  const sourceType = conversion.sourceType ?? (saysGenerated ? 'trainedAlgorithmicMedia' : undefined);
  return {
    ...(await encodeFile(frames, { ...conversion, format, sourceType, animation, isExact: pixelArt })),
    shareCutOff: 1 - areaOf(layout.region) / areaOf(picture),
    animation: original.animation && (animation ? 'kept' : 'first frame'),
    iconSides: iconLayouts?.map(({ canvas }) => canvas.width),
  };
}

const areaOf = ({ width, height }: Size) => width * height;

/** A trimmed drawing is scaled up afterwards by an unknown factor, so it is drawn at least this large. */
const VECTOR_SIDE = 2048;

/** The steps that look at the pixels. Undefined where none is asked for. */
async function rework(
  source: Source,
  region: Region,
  conversion: Conversion,
  mimeType: string,
): Promise<Pixels | undefined> {
  const { pixelArt, removeBackground: removal, size } = conversion;
  if (!pixelArt && !removal && !conversion.trim) return undefined;
  const wanted = size && completeSize(size, region);
  const side = wanted && Math.max(VECTOR_SIDE, wanted.width, wanted.height);
  const scale = source.isVector && side ? side / Math.max(region.width, region.height) : 1;
  let pixels = await source.read({ region, size: scaled(region, scale) });
  if (pixelArt) pixels = snapToGrid(pixels, wanted);
  if (removal)
    pixels = removeBackground(pixels, {
      ...removal,
      isLossy: !pixelArt && isLossy(mimeType),
      hardEdges: pixelArt,
    });
  return conversion.trim ? trim(pixels) : pixels;
}

/** The size that was asked for, and the usual ones below it. */
function iconPlacements(placement: Placement): Placement[] {
  const { width, height = width } = placement.size ?? {};
  const largest = { width: width ?? height ?? 48, height: height ?? 48 };
  if (Math.max(largest.width, largest.height) > MAX_ICON_SIDE) {
    throw new ImageError(`cannot be an ICO of that size, which holds at most ${MAX_ICON_SIDE} pixels a side`);
  }
  const sides = [...FAVICON_SIDES.filter((side) => side < largest.width), largest.width];
  return sides.map((side) => ({
    fit: placement.fit,
    size: scaled(largest, side / largest.width),
    padding: Math.floor(((placement.padding ?? 0) * side) / largest.width),
  }));
}
