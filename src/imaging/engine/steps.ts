/** The pixel work of a conversion's steps. Their options are declared, in the same order, in `tools/conversion-steps.ts`. */
import { areaOf, clampedTo, completeSize, intersection, magnified, scaled, wholeOf } from '../geometry';
import { MAX_PIXELS } from '../limits';
import type { TimeRange } from '../time-range';
import {
  type Color,
  ImageError,
  type Mark,
  type Output,
  type Pixels,
  type Placement,
  type Region,
  type Size,
} from '../types';
import { type BackgroundRemoval, type Holes, removeBackground, trim } from './background';
import type { Frames } from './encode';
import { exactRegion, layOutSource } from './layout';
import { drawMarks, likelyScaleOf } from './marks';
import { snapToGrid } from './pixel-art';
import { CLEAR, crop, onBackground } from './pixels';
import { redacted } from './redact';
import { pixelsFrom, rawImage, type Reading, type Source, sourceOf } from './source';
import { assertFramesFit, frameCountOf, frameOf, readFrames, sourceOfFrames } from './timeline';

/** The steps come first. Their result is then placed, put on `background` and written. */
export interface Conversion extends TimeRange, Placement, Output, Pick<BackgroundRemoval, 'holes'> {
  /** One frame of an animation, or one page, counted from 1. */
  frame?: number;
  /** In the upright original's pixels, as are `crop` and `mark`. */
  redact?: Region[];
  crop?: Region;
  mark?: Mark[];
  /** The original's pixels to a CSS pixel, which sizes the marks. By default it is guessed from the picture's size. */
  markScale?: number;
  pixelArt?: boolean;
  removeBackground?: Omit<BackgroundRemoval, 'holes'>;
  trim?: boolean;
  /** Degrees clockwise. */
  rotate?: number;
  /** `horizontal` swaps left and right. */
  flip?: 'horizontal' | 'vertical';
  background?: Color;
  /** The source was encoded in a hurry, so its own bytes will not do. */
  encodesAnew?: boolean;
  /** For a page to show: one frame, always upright, several times as fast, and a little softer. */
  quick?: boolean;
}

/** What the steps found, for their remarks. */
export interface StepFacts {
  /** Absent if the background was clear already. */
  holes?: Holes;
}

/** What one step hands to the next. A step that only selects decodes nothing. */
interface Picture {
  source: Source;
  region: Region;
  /** It has the noise of lossy compression. */
  isLossy: boolean;
  /** `source` is no longer the file's own picture. */
  isReworked?: boolean;
  /** A size of another shape leaves room around it by default, because cutting off a side is never meant. */
  staysWhole?: boolean;
  facts?: StepFacts;
}

type Work<Option> = (
  picture: Picture,
  option: Option,
  conversion: Conversion,
) => Partial<Picture> | Promise<Partial<Picture>>;

/** `work` runs if the option is given, and returns what it changes. */
function step<Name extends keyof Conversion>(name: Name, work: Work<NonNullable<Conversion[Name]>>) {
  return async (picture: Picture, conversion: Conversion): Promise<Picture> => {
    const option = conversion[name];
    return option ? { ...picture, ...(await work(picture, option, conversion)) } : picture;
  };
}

const STEPS = [
  step('frame', async ({ source }, number) => whole(await frameOf(source, number))),

  step('redact', ({ source }, boxes) => ({ source: redacted(source, boxes), isReworked: true })),

  step('crop', ({ source }, box) => ({ region: clampedTo(source, box, 'crop') })),

  // Marks are drawn at the final size, so that they are sharp and can be read.
  step('mark', async (picture, marks, { size: wanted, fit = 'contain', padding, markScale }) => {
    const { source } = picture;
    const { region, size } = layOutSource(source, picture.region, { size: wanted, fit, padding });
    const factor = size.width / region.width;
    const placed = marks.map((mark, index) => {
      const box = magnified({ ...mark, x: mark.x - region.x, y: mark.y - region.y }, factor);
      const shown = intersection(box, wholeOf(size));
      if (!shown)
        throw new ImageError(`does not show the box of mark ${index + 1} in the part that is saved`);
      return { ...mark, ...shown };
    });
    if (source.animation) assertFramesFit(frameCountOf(source), size);
    const frames = (await readFrames(source, { region, size })) as Frames;
    await drawMarks(frames, placed, Math.max(1, (markScale ?? likelyScaleOf(source)) * factor));
    return { ...withFrames(picture, frames), staysWhole: true };
  }),

  step('pixelArt', async (picture, _, conversion) => {
    const wanted = conversion.size && completeSize(conversion.size, picture.region);
    const snapped = (await framesOf(picture, conversion)).map((frame) => snapToGrid(frame, wanted));
    // A frame with little in it shows a coarser grid than the others.
    const size = snapped.reduce((finest, frame) => (areaOf(frame) > areaOf(finest) ? frame : finest));
    const frames = await Promise.all(
      snapped.map((frame) => sourceOf(frame).read({ size, kernel: 'nearest' })),
    );
    return { ...withFrames(picture, frames), isLossy: false };
  }),

  step('removeBackground', async (picture, removal, conversion) => {
    const { frames, holes } = removeBackground(await framesOf(picture, conversion), {
      ...removal,
      holes: conversion.holes,
      isLossy: picture.isLossy,
      hardEdges: conversion.pixelArt,
    });
    return { ...withFrames(picture, frames), facts: { ...picture.facts, holes } };
  }),

  step('trim', async (picture, _, conversion) => ({
    ...withFrames(picture, trim(await framesOf(picture, conversion))),
    staysWhole: true,
  })),

  step('rotate', async (picture, degrees, conversion) => {
    const angle = ((degrees % 360) + 360) % 360;
    if (angle === 0) return {};
    if (angle % 90 === 0)
      return reoriented(picture, { flop: angle > 90, flip: angle > 90, turn: angle !== 180 });
    const frames = await tilted(await framesOf(picture, conversion), angle, conversion.pixelArt);
    // The corners of a trimmed subject may be clear, and tilting them gives it a border again.
    return { ...withFrames(picture, conversion.trim ? trim(frames) : frames), staysWhole: true };
  }),

  step('flip', (picture, way) =>
    reoriented(picture, { flop: way === 'horizontal', flip: way === 'vertical', turn: false }),
  ),
];

export async function applySteps(source: Source, isLossy: boolean, conversion: Conversion): Promise<Picture> {
  let picture: Picture = { ...whole(source), isLossy };
  for (const apply of STEPS) picture = await apply(picture, conversion);
  return picture;
}

const whole = (source: Source) => ({ source, region: wholeOf(source) });

/** A drawing that is reworked is scaled afterwards by an unknown factor, so it is drawn at least this large. */
const VECTOR_SIDE = 2048;

function framesOf({ source, region }: Picture, { size }: Conversion): Promise<Pixels[]> {
  const wanted = size && completeSize(size, region);
  const side = wanted && Math.max(source.animation ? 0 : VECTOR_SIDE, wanted.width, wanted.height);
  const scale = source.isVector && side ? side / Math.max(region.width, region.height) : 1;
  return readFrames(source, { region, size: scaled(exactRegion(source, region), scale) });
}

function withFrames({ source }: Picture, frames: Pixels[]): Partial<Picture> {
  return { ...whole(sourceOfFrames(frames as Frames, source.animation)), isReworked: true };
}

/**
 * The picture mirrored left to right (`flop`) and top to bottom (`flip`), and then turned a quarter clockwise. It is
 * still read only at the size that is wanted, so a drawing stays sharp and a large photo is never in memory whole.
 */
function reoriented(
  { source, region }: Picture,
  { flop, flip, turn }: Record<'flop' | 'flip' | 'turn', boolean>,
) {
  const sides = ({ width, height }: Size) => (turn ? { width: height, height: width } : { width, height });
  const within = exactRegion(source, region);
  const own = { ...sides(region), exactSize: source.exactSize && sides(within) };
  const inSource = ({ region: wanted = wholeOf(own), size = wanted, kernel }: Reading = {}): Reading => {
    const part = exactRegion(own, wanted);
    const { width, height } = sides(part);
    const [left, top] = turn ? [part.y, within.height - height - part.x] : [part.x, part.y];
    const x = within.x + (flop ? within.width - width - left : left);
    const y = within.y + (flip ? within.height - height - top : top);
    return { region: { x, y, width, height }, size: sides(size), kernel };
  };
  const degrees = turn ? 90 : 0;
  const apply = (frame: Pixels) => pixelsFrom(rawImage(frame).flop(flop).flip(flip).rotate(degrees), frame);
  const { isVector, animation } = source;
  const result: Source = {
    ...own,
    isVector,
    read: async (reading) => apply(await source.read(inSource(reading))),
    animation: animation && {
      ...animation,
      read: async (reading) => Promise.all((await animation.read(inSource(reading))).map(apply)),
    },
  };
  return { ...whole(result), isReworked: true };
}

/** Each frame in the middle of a clear canvas that holds all of it. */
function tilted(frames: Pixels[], degrees: number, hardEdges = false): Promise<Pixels[]> {
  const [cos, sin] = [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
  const tilt = async (frame: Pixels) => {
    const width = Math.ceil(frame.width * Math.abs(cos) + frame.height * Math.abs(sin));
    const height = Math.ceil(frame.width * Math.abs(sin) + frame.height * Math.abs(cos));
    if (frames.length * width * height > MAX_PIXELS) {
      throw new ImageError(
        `would be ${width}x${height} when rotated, over the limit of ${MAX_PIXELS / 1e6} megapixels in all`,
      );
    }
    // libvips leaves the edge of its input jagged, so that edge must be clear.
    const input = onBackground(frame, CLEAR, { width: frame.width + 4, height: frame.height + 4 });
    // Its output starts at the rounded corner of what it turned. The offsets move the centre to that of the canvas.
    const start = (across: number, down: number) =>
      -Math.round(Math.max(0, -across * input.width) + Math.max(0, -down * input.height));
    const image = rawImage(input).affine([cos, -sin, sin, cos], {
      idx: (1 - input.width) / 2,
      idy: (1 - input.height) / 2,
      odx: start(cos, -sin) + (width - 1) / 2,
      ody: start(sin, cos) + (height - 1) / 2,
      background: 'transparent',
      interpolator: hardEdges ? 'nearest' : 'bicubic',
    });
    return crop(await pixelsFrom(image, input), wholeOf({ width, height }));
  };
  return Promise.all(frames.map(tilt));
}
