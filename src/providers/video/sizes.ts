/** The sizes of clips, which providers name by a resolution and a ratio. */
import type { ImageLimits, Size } from '../../imaging/types';
import type { VideoSize } from '../backend';

/** Limits on a first frame that the common video models all take. */
export const FIRST_FRAME: ImageLimits = {
  mimeTypes: ['image/png', 'image/jpeg'],
  maxEdge: 3840,
  maxBytes: 10_000_000,
};

const SHORT_SIDES: Partial<Record<string, number>> = { '1k': 1024, '2k': 1440, '4k': 2160 };

export function shortSideOf(resolution: string): number {
  return SHORT_SIDES[resolution.toLowerCase()] ?? Number(/^(\d+)p$/i.exec(resolution)?.[1]);
}

/** Width over height, from "16:9". NaN for any other text. */
export function ratioOf(text: string): number {
  const [width = NaN, height = NaN] = text.split(':').map(Number);
  return width / height;
}

/** The first of those whose `measure` is the closest to `wanted`, as a factor. */
export function nearest<T>(all: readonly T[], measure: (each: T) => number, wanted: number): T | undefined {
  const distance = (each: T) => Math.abs(Math.log(measure(each) / wanted));
  return all.filter((each) => distance(each) < Infinity).sort((a, b) => distance(a) - distance(b))[0];
}

/** Each resolution at each ratio. A provider may round a side otherwise. */
export function sizesOf(resolutions: string[], ratios: string[]): VideoSize[] {
  const even = (side: number) => 2 * Math.round(side / 2);
  return resolutions
    .flatMap((resolution) =>
      ratios.map(ratioOf).map((ratio) => ({
        width: even(shortSideOf(resolution) * Math.max(1, ratio)),
        height: even(shortSideOf(resolution) / Math.min(1, ratio)),
        resolution,
      })),
    )
    .filter(({ width, height }) => Number.isFinite(width * height));
}

/** Some providers keep a resolution's short side at every ratio, and others its area. */
export function resolutionOf({ width, height }: Size, resolutions: string[]): string | undefined {
  return (
    resolutions.find((each) => shortSideOf(each) === Math.min(width, height)) ??
    nearest(resolutions, (each) => (shortSideOf(each) ** 2 * 16) / 9, width * height)
  );
}

export function nearestRatio({ width, height }: Size, ratios: string[]): string | undefined {
  return nearest(ratios, ratioOf, width / height);
}
