import type { Color, EncodedImage, Region, Size } from './types';

export interface ChangedRegion extends Region {
  /** How many of its pixels differ. */
  pixels: number;
  /** What most of those are in the first picture and in the second. */
  colors: [Color, Color];
  /** The second picture has the same here, shifted by this. */
  moved?: { x: number; y: number };
}

/** Pixels that are not the same, and do not count as differing. */
export interface Tolerated {
  /** Those that are off by no more than rounding or compression makes of a flat colour. */
  faint?: {
    pixels: number;
    /** The most that one of them is off, of 255. */
    levels: number;
    /** The flat colour among them that is furthest off, and a place that has it. */
    shade?: { x: number; y: number; colors: readonly [Color, Color] };
  };
  /** Those that are off by more, where antialiasing or compression explains it. */
  onEdges: number;
}

export interface Playback {
  frames: number;
  durationMs: number;
  /** 0 is for ever. */
  loops: number;
}

export interface ComparedFrames {
  playbacks: readonly [Playback, Playback];
  timing: 'same' | 'different' | 'the only difference';
  /** Pairs of frames. */
  compared: number;
  differing: number;
  /** The pair that differs most, counted from 0. The rest of the comparison is about it. */
  shown: readonly [number, number];
}

/** All in the pixels of the narrower picture. Its size holds both pictures, from their top left. */
export interface Comparison extends Size {
  /** Of each picture, after it was divided by its factor. */
  sizes: readonly [Size, Size];
  factors: [number, number];
  /** One of the files is, so more was tolerated. */
  isLossy: boolean;
  /** Pixels, with those that only one picture has. */
  differing: number;
  tolerated: Tolerated;
  /** The largest first. */
  regions: ChangedRegion[];
  moreRegions: number;
  /** Present where either is an animation. */
  frames?: ComparedFrames;
  picture: EncodedImage;
}
