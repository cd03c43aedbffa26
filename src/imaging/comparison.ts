import type { Color, EncodedImage, Region, Size } from './types';

export interface ChangedRegion extends Region {
  /** How many of its pixels differ. */
  pixels: number;
  /** What most of those are in the first picture and in the second. */
  colors: [Color, Color];
  /** The second picture has the same here, shifted by this. */
  moved?: { x: number; y: number };
}

/** All in the pixels of the narrower picture. Its size holds both pictures, from their top left. */
export interface Comparison extends Size {
  /** Of each picture, after it was divided by its factor. */
  sizes: readonly [Size, Size];
  factors: [number, number];
  /** Pixels, with those that only one picture has. */
  differing: number;
  /** The largest first. */
  regions: ChangedRegion[];
  moreRegions: number;
  picture: EncodedImage;
}
