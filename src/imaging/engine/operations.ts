import type { MessagePort } from 'node:worker_threads';
import { isOpaque } from '../png';
import { areaInput, pasteBack } from './area';
import { compare } from './compare';
import { compose } from './compose';
import { convert } from './convert';
import { encodeFilm } from './film/film';
import { fit } from './fit';
import { animationFrames } from './frames';
import { isCopy } from './is-copy';
import * as matching from './matching/jobs';
import { readMockup } from './matching/pictures';
import { mainColors } from './main-colors';
import { openSource } from './open';
import type { InputImage } from './source';
import { surroundingsOf } from './visible-background';
import { opaquePixels, zoomedFrames } from './zoom';

/** All that the thread can be asked. Arguments and results are plain data. */
export const operations = {
  fit,
  convert,
  compose,
  encodeFilm,
  areaInput,
  pasteBack,
  animationFrames,
  opaquePixels,
  zoomedFrames,
  compare,
  isCopy,
  readMockup,
  ...matching,
  mainColors,
  surroundingsOf,
  hasTransparency: async (input: InputImage) => !isOpaque(await (await openSource(input)).read()),
};
export type Operations = typeof operations;

export interface Job {
  operation: keyof Operations;
  args: unknown[];
  /** For what an SVG needs of the browser. */
  browser: MessagePort;
}

/** From the thread, one for each job. After a failure that is not `isClean`, the thread is not to be trusted. */
export type Reply =
  { result: unknown } | { failure: string; subject?: string; detail?: string; isClean?: boolean };
