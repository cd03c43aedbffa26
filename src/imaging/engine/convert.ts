import { asBuffer } from '../bytes';
import { areaOf, sameSize, scaled } from '../geometry';
import { formatOf, isIcon, isLossy } from '../media-types';
import { isOpaque } from '../png';
import { type ConvertedImage, ImageError, type ImageFormat, type Placement, type Size } from '../types';
import type { Frames } from './encode';
import { ICNS_SIDES } from './icns';
import { MAX_ICON_SIDE } from './ico';
import { layOutSource } from './layout';
import { openSource } from './open';
import { encodeFile } from './output';
import { CLEAR, onBackground } from './pixels';
import type { FileSource, InputImage } from './source';
import { applySteps, type Conversion, type StepFacts } from './steps';
import { assertFramesFit, comesToRest, during, frameCountOf, readFrames, stillOf } from './timeline';

const FAVICON_SIDES = [16, 32, 48];
const SOURCE_TYPES = ['trainedAlgorithmicMedia', 'compositeWithTrainedAlgorithmicMedia'] as const;

export type Converted = ConvertedImage & StepFacts;

export async function convert(input: InputImage, conversion: Conversion): Promise<Converted> {
  const whole = await openSource(input);
  const isCut = Boolean(conversion.start) || Boolean(conversion.end);
  const original = isCut ? { ...whole, ...during(whole, conversion) } : whole;
  const { bytes, mimeType } = original.file;
  const { format = formatOf(mimeType) ?? 'png', background, pixelArt, quick } = conversion;
  const count = frameCountOf(original);
  const kept = conversion.frame ?? (!quick && keepsFrames(original, format) ? 'all' : 'first');
  const start = kept === 'first' ? stillOf(original) : original;
  const {
    source,
    region: picture,
    isReworked,
    staysWhole,
    facts,
  } = await applySteps(start, isLossy(mimeType), conversion);

  // Cutting a side off an icon or a sprite is never meant.
  const keepsAll =
    staysWhole || isIcon(format) || conversion.padding || (pixelArt && !isOpaque(await source.read()));
  const placement: Placement = { ...conversion, fit: conversion.fit ?? (keepsAll ? 'contain' : 'cover') };
  const layout = layOutSource(source, picture, placement, pixelArt);
  const isSame =
    !isReworked &&
    !isCut &&
    !conversion.encodesAnew &&
    (!quick || original.isPlain) &&
    format === formatOf(mimeType) &&
    (count === 1 || conversion.frame === undefined) &&
    [layout.region, layout.size, layout.canvas].every((each) => sameSize(each, original));
  const same = isSame ? await asItIs(original, conversion) : undefined;
  // An icon's small sizes may be drawn by hand, and a gamma that is dropped changes the shades.
  const cannotShrink = isIcon(format) || original.unappliedGamma !== undefined;
  if (same && (conversion.quality === 'auto' ? cannotShrink : !conversion.quality)) return same;
  if (kept === 'first' && !quick) assertNoMovementLost(original, format);

  const kernel = pixelArt ? 'nearest' : quick ? 'linear' : undefined;
  let showsBackground = false;
  const draw = async ({ region, size, canvas }: typeof layout) => {
    if (source.animation) assertFramesFit(count, canvas);
    const frames = await readFrames(source, { region, size, kernel });
    const isFinished = sameSize(size, canvas) && (!background || frames.every(isOpaque));
    showsBackground ||= !isFinished;
    return isFinished ? frames : frames.map((frame) => onBackground(frame, background ?? CLEAR, canvas));
  };
  const iconLayouts = isIcon(format)
    ? (format === 'ico' ? icoPlacements : icnsPlacements)(placement).map((each) =>
        layOutSource(source, picture, each, pixelArt),
      )
    : undefined;
  const frames = (await Promise.all((iconLayouts ?? [layout]).map(draw))).flat() as Frames;

  // Converting drops a C2PA signature, which is where a file from elsewhere says that a model made it.
  const sourceType =
    conversion.sourceType ?? SOURCE_TYPES.find((type) => !quick && asBuffer(bytes).includes(type));
  const { animation } = source;
  const file = await encodeFile(frames, {
    ...conversion,
    format,
    sourceType,
    animation,
    isExact: pixelArt,
    unchanged: same,
  });
  if (file === same) return same;
  if (same && format === 'png' && bytes.length <= file.bytes.length) {
    return { ...same, noPalette: file.noPalette ?? 'no smaller' };
  }
  return {
    ...file,
    ...facts,
    shown: isReworked ? undefined : layout.region,
    shareCutOff: 1 - areaOf(layout.region) / areaOf(picture),
    frames:
      count > 1 && !(kept === 'first' && (isCut || comesToRest(original)))
        ? { inSource: count, kept }
        : undefined,
    iconSides: iconLayouts?.map(({ canvas }) => canvas.width),
    unappliedGamma: original.unappliedGamma,
    isBackgroundHidden: background && !showsBackground,
  };
}

/** A PNG is asked for to get a still, unless it is an animated PNG that is converted. */
function keepsFrames({ animation, file }: FileSource, format: ImageFormat): boolean {
  const moves = format === 'gif' || format === 'webp' || (format === 'png' && file.mimeType === 'image/png');
  return animation !== undefined && moves;
}

/** Refuses a conversion between animated formats that would give a still picture. */
function assertNoMovementLost({ pages, animation, file }: FileSource, format: ImageFormat): void {
  if (!pages || animation || file.mimeType === 'image/tiff' || !['gif', 'webp', 'avif'].includes(format))
    return;
  throw new ImageError(
    `has ${pages.count} frames, and in this format Easel can read only the first. For that one, give frame 1`,
  );
}

/** The source's own bytes, unless they exceed `maxBytes` or have transparency that a background must fill. */
async function asItIs(source: FileSource, { background, maxBytes = Infinity }: Conversion) {
  const { width, height, file } = source;
  if (file.bytes.length > maxBytes) return undefined;
  const frames = background ? await readFrames(source) : [await source.read()];
  const isTransparent = !frames.every(isOpaque);
  if (background && isTransparent) return undefined;
  return { ...file, width, height, isTransparent, flattened: false, isBackgroundHidden: background && true };
}

/** The size that was asked for, and the usual ones below it. */
function icoPlacements(placement: Placement): Placement[] {
  const { width, height = width } = placement.size ?? {};
  const largest = { width: width ?? height ?? 48, height: height ?? 48 };
  if (Math.max(largest.width, largest.height) > MAX_ICON_SIDE) {
    throw new ImageError(`cannot be an ICO of that size, which holds at most ${MAX_ICON_SIDE} pixels a side`);
  }
  return scaledTo(
    [...FAVICON_SIDES.filter((side) => side < largest.width), largest.width],
    largest,
    placement,
  );
}

/** The format's sizes, up to the one that was asked for. */
function icnsPlacements(placement: Placement): Placement[] {
  const { width, height } = placement.size ?? {};
  const largest = width ?? height ?? Math.max(...ICNS_SIDES);
  if (!ICNS_SIDES.includes(largest) || (height ?? largest) !== largest)
    throw new ImageError(
      `cannot be an ICNS of that size, which holds squares of ${ICNS_SIDES.join(', ')} pixels`,
    );
  return scaledTo(
    ICNS_SIDES.filter((side) => side <= largest),
    { width: largest, height: largest },
    placement,
  );
}

function scaledTo(sides: number[], largest: Size, { fit, padding = 0 }: Placement): Placement[] {
  return sides.map((side) => ({
    fit,
    size: scaled(largest, side / largest.width),
    padding: Math.floor((padding * side) / largest.width),
  }));
}
