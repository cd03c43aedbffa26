/** A recording of a page as it is handed to the engine, which adds the pointer and writes the file. */
import type { EncodedImage, Mark, Point } from './types';

/** A screenshot, and what happens on it. Places are in its pixels. */
export interface Scene {
  png: Uint8Array;
  mark?: Mark[];
  /** How long it stays, before the pointer moves. */
  durationMs: number;
  /** The page is on its way to another state, so a smaller file can do without this one. */
  isPassing?: boolean;
  /** Where the pointer goes next, and whether it presses there. */
  pointer?: Point & { presses: boolean };
}

export interface Detail {
  /** Of each patch of a GIF. */
  colours: number;
  /** Of a WebP's patches that show photographs. */
  quality: number;
}

export interface Film {
  scenes: Scene[];
  /** The screenshots' pixels to a CSS pixel. */
  scale: number;
  /** The pointer is a fingertip. */
  isTouch: boolean;
  format: 'gif' | 'webp';
  maxBytes?: number;
  /** In place of the best that fits. */
  detail?: Detail;
}

export interface EncodedFilm extends EncodedImage {
  durationMs: number;
  /** What was given up to keep to `maxBytes`. */
  reduced?: 'colours' | 'frames' | 'size';
}
