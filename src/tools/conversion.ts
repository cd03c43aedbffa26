/** What file a source and the options of `conversion-steps.ts` give. Nothing here writes. */
import type * as z from 'zod';
import { EaselError, FileProblem } from '../base/errors';
import { transparencyOf } from '../generation/file-facts';
import { type Conversion, pixelWork } from '../imaging/image-worker';
import { findDefect } from '../imaging/inspect';
import {
  extensionFor,
  formatName,
  isDecodable,
  kindOf,
  mimeTypeOfFormat,
  SVG,
  typeNamedBy,
  UNKNOWN_TYPE,
} from '../imaging/media-types';
import { IMAGE_FORMATS } from '../imaging/types';
import { fullPictureOf, sourceTypeOf } from '../library/lineage';
import type { OriginalSource } from '../log/media';
import { isRecording } from '../recordings/recordings';
import type { MovingFormat } from '../recordings/video';
import { type Kept, type Outcome, type SavedFile, type Step, STEPS } from './conversion-steps';
import { openFullPicture } from './full-picture';
import { formatFor } from './media-arguments';
import { recordingOf, type Source } from './media-source';
import type { ToolContext } from './tool';

type StepName = keyof typeof STEPS;
const steps = Object.entries(STEPS) as [StepName, Step][];

/** To be spread into a tool's schema. */
export const conversionOptions = Object.fromEntries(steps.map(([name, { option }]) => [name, option])) as {
  [Name in StepName]: (typeof STEPS)[Name]['option'];
};
export type ConversionInput = z.infer<z.ZodObject<typeof conversionOptions>> & { path: string };

export interface CheckedConversion {
  source: Source;
  conversion: Conversion;
  /** The steps whose options were given. */
  asked: [StepName, Step][];
  /** Set where the source's movement goes through ffmpeg or the browser. */
  moving?: MovingFormat;
  /** The file will be the source's own bytes. A conversion may find that too, where only the pixels can tell. */
  isExact: boolean;
}

/** Throws for what the options and the source's header rule out. It decodes nothing. */
export function checkConversion(source: Source, input: ConversionInput): CheckedConversion {
  const options = { ...input, format: formatFor(input) };
  const { mimeType, width = 0, height = 0 } = source.info;
  const asked = steps.filter(([name]) => options[name]);
  const conversion = asked.reduce<Conversion>(
    (all, [name, step]) => ({ ...all, ...step.ask(options[name] as never) }),
    {
      sourceType: sourceTypeOf([source.record]) ?? source.sourceType,
      source: mimeType === SVG ? undefined : { bytes: source.bytes.length, pixels: width * height },
    },
  );
  for (const [name, { excludes }] of asked) {
    const other = excludes?.find((each) => conversion[each]);
    if (other)
      throw new EaselError(
        `${other} would spoil ${name}. Save with ${other} first, and then ${name} that file.`,
      );
  }
  const { start = 0, end = 0 } = conversion;
  if (end > 0 && end <= start)
    throw new EaselError(`end must be after start. Both are seconds from the beginning.`);
  const unmet = asked.filter(([, step]) => !step.isMet?.(source, conversion)).map(([name]) => name);
  const isCopy = unmet.length === 0 && typeNamedBy(input.path) === mimeType;
  if (!isCopy && involvesVideo(source, input.path))
    return {
      source,
      conversion,
      asked,
      moving: movingFormatOf(source, input.path, conversion, asked),
      isExact: false,
    };
  assertSavable(source, input.path, unmet, conversion);
  return { source, conversion, asked, isExact: unmet.length === 0 };
}

const VIDEO_FORMATS: Partial<Record<string, MovingFormat>> = { 'video/mp4': 'mp4', 'video/webm': 'webm' };

function involvesVideo({ info }: Source, path: string): boolean {
  return kindOf(info.mimeType) === 'video' || (isRecording(info) && !!VIDEO_FORMATS[typeNamedBy(path) ?? '']);
}

/** Undefined for a still. Throws for what cannot be made of a video, or into one. */
function movingFormatOf(
  { label, info: { mimeType } }: Source,
  path: string,
  conversion: Conversion,
  asked: CheckedConversion['asked'],
): MovingFormat | undefined {
  const { format, frame } = conversion;
  const named = typeNamedBy(path);
  const animated = (format === 'gif' || format === 'webp') && !frame ? format : undefined;
  const moving = VIDEO_FORMATS[named ?? ''] ?? animated;
  if (!named || !(moving ?? format)) {
    const own = VIDEO_FORMATS[mimeType] ? '' : ` Only an unchanged copy can be .${extensionFor(mimeType)}`;
    const endings =
      'so the path must end in .mp4, .webm, .gif or .webp, or for a still in .png, .jpg or .avif';
    throw new FileProblem(label, `is a video, ${endings}${own && `.${own}`}`);
  }
  if (mimeType === 'image/webp')
    throw new FileProblem(label, 'is a WebP, which ffmpeg cannot play. Save it as .gif first');
  const unfit = asked.filter(([, step]) => step.needsStill?.(conversion)).map(([name]) => name);
  if (moving && unfit.length > 0) {
    const what = unfit.map((name) => (name === 'rotate' ? 'rotate by other than quarter turns' : name));
    throw new EaselError(
      `A moving file that is made from or into a video cannot have: ${what.join(', ')}. A still can, and so can a GIF or WebP of it afterwards.`,
    );
  }
  return moving;
}

export interface ConversionResult {
  file: SavedFile;
  /** The full picture that the file is a sized copy of. */
  full?: OriginalSource;
  /** For the caller: what was decided for it, and which of its options had no effect. */
  remarks: string[];
}

export async function runConversion(
  context: ToolContext,
  checked: CheckedConversion,
): Promise<ConversionResult> {
  const isOfVideo = checked.moving !== undefined || kindOf(checked.source.info.mimeType) === 'video';
  const { file, full } = await (checked.isExact ? unchanged : isOfVideo ? ofVideo : converted)(
    context,
    checked,
  );
  const outcome: Outcome = { ...checked, file };
  const remarks = steps.flatMap(([, step]) => step.remarks?.(outcome) ?? []);
  const unused = checked.asked.map(([name, step]) => {
    const reason = step.whyUnused?.(outcome);
    return reason && `${name} had no effect: ${reason}.`;
  });
  return { file, full, remarks: [...remarks, ...unused].filter((remark) => typeof remark === 'string') };
}

async function unchanged({ imaging, signal }: ToolContext, { source }: CheckedConversion) {
  const { bytes, info, record } = source;
  const isTransparent = await transparencyOf(imaging, bytes, info, signal);
  return { file: { ...info, bytes, isTransparent }, full: fullPictureOf(record) };
}

async function ofVideo(
  { recordings, signal }: ToolContext,
  { source, conversion, moving }: CheckedConversion,
) {
  const { info, clip, label } = source;
  const job = { conversion, moving, statedMs: clip?.isCutShort ? 0 : info.durationMs };
  const work = (signal: AbortSignal) => recordings.convert(recordingOf(source), { ...job, signal });
  const file = await pixelWork(label, work, signal);
  return { file: { ...file, clip: { ...file.clip, isCutShort: clip?.isCutShort } }, full: undefined };
}

async function converted(context: ToolContext, { source, conversion, asked }: CheckedConversion) {
  const { bytes, info, record, label } = source;
  const keepsOnly = (...kinds: Kept[]) => asked.every(([, step]) => kinds.includes(step.keeps(conversion)));
  // Without a size, a PNG or a part of the picture keeps the source's own pixels.
  // So does one that is to shrink, which may stay as it is.
  const wantsDetail =
    conversion.size ?? (keepsOnly('all') && info.mimeType !== 'image/png' && conversion.quality !== 'auto');
  const full = wantsDetail ? await openFullPicture(context, source) : undefined;
  const job = full?.conversionFor(conversion, keepsOnly('all', 'part', 'shape')) ?? conversion;
  const work = (signal: AbortSignal) => context.imaging.convert(full?.bytes ?? bytes, job, signal);
  const file = await pixelWork(label, work, context.signal);
  if (keepsOnly('all')) return { file, full: fullPictureOf(record) };
  return { file, full: keepsOnly('all', 'part') && file.shown ? full?.showing(file.shown) : undefined };
}

/** The name must be true to the bytes. That also keeps this tool from writing code without an approval. */
function assertSavable(
  { label, bytes, info, record }: Source,
  path: string,
  unmet: StepName[],
  { format }: Conversion,
): void {
  const { mimeType } = info;
  const named = typeNamedBy(path);
  if (mimeType === UNKNOWN_TYPE) {
    if (record && named === undefined) return;
    throw new FileProblem(label, findDefect(bytes, info) ?? 'is not media');
  }
  const defect = kindOf(mimeType) === 'image' && !record ? findDefect(bytes, info) : undefined;
  if (defect) throw new FileProblem(label, defect);
  const changes = unmet.filter((name) => name !== 'format');
  const isChanged = named === mimeType && changes.length > 0;
  if (isDecodable(mimeType) && format && named) return;
  if (named === mimeType && !isChanged) return;
  if (isChanged && !isDecodable(mimeType)) {
    const what = `is ${formatName(mimeType)}, which Easel can only save unchanged`;
    throw new FileProblem(label, `${what}, so it cannot meet: ${changes.join(', ')}`);
  }
  const types = isDecodable(mimeType) ? IMAGE_FORMATS.map(mimeTypeOfFormat) : [];
  const choices = [...new Set(isChanged ? types : [mimeType, ...types])].map(
    (type) => `.${extensionFor(type)}`,
  );
  const why = `is ${formatName(mimeType)}${isChanged ? ', which Easel can only save unchanged' : ''}`;
  throw new FileProblem(label, `${why}, so the path must end in one of: ${choices.join(', ')}`);
}
