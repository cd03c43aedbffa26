/** Which plain background a picture can be made out on, and how much of it the picture covers. */
import { areaOf, scaled } from '../geometry';
import { isOpaque } from '../png';
import type { Color, PlainBackground, Size } from '../types';
import { openSource } from './open';
import { BLACK, colorAt, colorDistance, WHITE } from './pixels';
import type { InputImage } from './source';

const BACKGROUNDS: [PlainBackground, Color][] = [
  ['white', WHITE],
  ['black', BLACK],
  ['grey', [128, 128, 128, 255]],
];
/** Ink this close to a background cannot be made out on it. */
const MIN_CONTRAST = 48;
/** Of the ink, what may be lost on a background before another is looked for. */
const TOLERATED_SHARE = 0.02;

export function inkLostOn(background: Color, ink: Color[]): number {
  const lost = ink.filter((color) => colorDistance(color, background) < MIN_CONTRAST).length;
  return Math.max(lost, ink.length * TOLERATED_SHARE);
}

/** White, unless another hides less of the ink. */
export function bestBackground(ink: Color[]): [PlainBackground, Color] {
  return BACKGROUNDS.reduce((best, next) =>
    inkLostOn(next[1], ink) < inkLostOn(best[1], ink) ? next : best,
  );
}

const SAMPLED_SIDE = 256;
/** What compression and shading leave of a flat colour. */
const FLAT_TOLERANCE = 12;

interface Surroundings {
  /** A CSS colour on which it shows. For an opaque picture, that of its border. */
  background: string;
  isOpaque: boolean;
  /** How far from the middle its ink goes. At 1 it touches the circle that spans the longer side. */
  reach: number;
}

export async function surroundingsOf(input: InputImage): Promise<Surroundings> {
  const source = await openSource(input);
  const size = scaled(source, SAMPLED_SIDE / Math.max(source.width, source.height));
  const image = await source.read({ size });
  const colors = Array.from({ length: areaOf(image) }, (_, index) => colorAt(image, index));
  if (!isOpaque(image)) {
    const reach = reachOf(size, colors, (color) => color[3] > FLAT_TOLERANCE);
    return { background: backgroundOfOutline(size, colors), isOpaque: false, reach };
  }
  const border = borderColorOf(size, colors);
  const reach = reachOf(size, colors, (color) => colorDistance(color, border) > FLAT_TOLERANCE);
  return { background: `rgb(${border.slice(0, 3).join(' ')})`, isOpaque: true, reach };
}

/** Only the outline counts, since white letters inside a blue disc show on any background. */
function backgroundOfOutline({ width }: Size, colors: Color[]): PlainBackground {
  // Faint ink, such as a watermark's, is measured against the most solid there is.
  const solid = colors.reduce((most, color) => Math.max(most, color[3]), 0) / 2;
  const isInk = (index: number) => (colors[index]?.[3] ?? 0) > solid;
  const isOutline = (index: number) =>
    isInk(index) && [-1, 1, -width, width].some((by) => !isInk(index + by));
  return bestBackground(colors.filter((_, index) => isOutline(index)))[0];
}

/** The median, so that ink which touches the border does not tint it. */
function borderColorOf({ width }: Size, colors: Color[]): Color {
  const border = colors.filter(
    (_, index) => index < width || index >= colors.length - width || (index + 1) % width < 2,
  );
  const median = (channel: 0 | 1 | 2) =>
    border.map((color) => color[channel]).sort((a, b) => a - b)[border.length >> 1] ?? 0;
  return [median(0), median(1), median(2), 255];
}

function reachOf({ width, height }: Size, colors: Color[], isInk: (color: Color) => boolean): number {
  const toFarEdge = (place: number, length: number) => Math.abs(place + 0.5 - length / 2) + 0.5;
  const distanceOf = (index: number) =>
    Math.hypot(toFarEdge(index % width, width), toFarEdge(Math.floor(index / width), height));
  const farthest = colors.reduce(
    (most, color, at) => (isInk(color) ? Math.max(most, distanceOf(at)) : most),
    0,
  );
  return (2 * farthest) / Math.max(width, height);
}
