/** The file that a capture becomes: a still or a recording, in the store or at a path. */
import * as z from 'zod';
import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';
import { describeFile, factsOf, type FileFacts } from '../../generation/file-facts';
import type { EncodedFilm, Film } from '../../imaging/film';
import { pixelWork } from '../../imaging/image-worker';
import { MAX_ITEM_BYTES } from '../../imaging/limits';
import { formatNamedBy } from '../../imaging/media-types';
import { IMAGE_FORMATS, type ImageFormat } from '../../imaging/types';
import { openTarget, type Target } from '../files/writing';
import { pathArgument } from '../path-arguments';
import type { ToolContext } from '../tool';

export const FILE_ARGUMENTS = {
  record: z.boolean().optional().describe('Animate the steps, as .gif or .webp.'),
  path: pathArgument().optional().describe('Save it here too.'),
  maxBytes: z.int().min(1).optional(),
};

export interface FilePlan {
  target?: Target;
  format: ImageFormat;
  maxBytes?: number;
}

export type CaptureFileFacts = FileFacts & Partial<Pick<EncodedFilm, 'durationMs' | 'reduced'>>;

export interface CaptureFile {
  bytes: Uint8Array;
  facts: CaptureFileFacts;
}

/** Throws for all that would keep the file from being written, since steps cannot be run again. */
export async function planFile(
  context: ToolContext,
  { record, path, maxBytes }: z.infer<z.ZodObject<typeof FILE_ARGUMENTS>>,
): Promise<FilePlan> {
  if (path === undefined) return { format: record ? 'gif' : 'png', maxBytes };
  const format = formatNamedBy(path);
  const formats: readonly ImageFormat[] = record ? ['gif', 'webp'] : IMAGE_FORMATS;
  if (!format || !formats.includes(format)) {
    const endings = formats.map((each) => `.${each}`).join(', ');
    throw new EaselError(
      `The path of a ${record ? 'recording' : 'capture'} must end in one of: ${endings}. It is ${oneLine(path, 300)}.`,
    );
  }
  return { target: await openTarget(context, path, MAX_ITEM_BYTES), format, maxBytes };
}

export async function stillFile(context: ToolContext, png: Uint8Array, plan: FilePlan): Promise<CaptureFile> {
  const { format, maxBytes } = plan;
  const work = (signal: AbortSignal) =>
    context.imaging.convert(png, { format, maxBytes, encodesAnew: true }, signal);
  const file = await pixelWork('The capture', work, context.signal);
  return { bytes: file.bytes, facts: { ...factsOf(file), isTransparent: undefined } };
}

export async function filmFile(
  context: ToolContext,
  film: Omit<Film, 'format' | 'maxBytes'>,
  { format, maxBytes }: FilePlan,
): Promise<CaptureFile> {
  const work = (signal: AbortSignal) =>
    context.imaging.encodeFilm({ ...film, format: format === 'webp' ? 'webp' : 'gif', maxBytes }, signal);
  const file = await pixelWork('The recording', work, context.signal);
  return {
    bytes: file.bytes,
    facts: { ...factsOf(file), durationMs: file.durationMs, reduced: file.reduced },
  };
}

const REDUCED = {
  colours: 'fewer colours',
  frames: 'fewer colours, and no frames of the page between its steps',
  size: 'fewer colours and frames, and is smaller than the viewport',
};

/** It continues "Saved". */
export function describeCaptureFile({ durationMs, reduced, ...file }: CaptureFileFacts): string {
  const what =
    durationMs === undefined ? 'the capture' : `a recording of ${(durationMs / 1000).toFixed(1)} s`;
  return `${what}: ${describeFile(file)}${reduced ? ` To keep to maxBytes it has ${REDUCED[reduced]}.` : ''}`;
}
