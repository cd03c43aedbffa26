/**
 * The steps of a conversion, in the order in which they apply. The schema of `save_media` is made of these, and so are
 * its flags, its help and its recipes. A step's pixel work is in `imaging/engine/steps.ts`, which is another bundle.
 */
import * as z from 'zod';
import { formatBytes, plural } from '../base/units';
import { hasSizeAndFormat, isIcon, kindOf } from '../imaging/media-types';
import type { Conversion, Converted } from '../imaging/image-worker';
import {
  boxArgument,
  labelArgument,
  MAX_MARKS,
  outputArguments,
  parseColor,
  parseSize,
  sizeArgument,
} from './media-arguments';
import type { Source } from './media-source';

/** Only a converted file has all the facts. */
export type SavedFile = Partial<Converted> & { bytes: Uint8Array };

export interface Outcome {
  source: Source;
  conversion: Conversion;
  file: SavedFile;
}

/**
 * What a step leaves of the picture: all of it, a part of it, only its shape, or nothing certain. While no step leaves
 * less than a part, a copy of a generated picture can be made again from its full picture.
 */
export type Kept = 'all' | 'part' | 'shape' | 'nothing';

/** A step is passed over if its option is absent, false or 0, except for its `remarks`. */
export interface Step<Schema extends z.ZodType = z.ZodType, Value = NonNullable<z.infer<Schema>>> {
  option: Schema;
  /** What the engine is asked for. Throws for a value that cannot be used. */
  ask(value: Value): Conversion;
  keeps(conversion: Conversion): Kept;
  /** Later steps that would spoil its work. */
  excludes?: (keyof Conversion)[];
  /** Whether it has no meaning for the frames of a video together, or no way to be done to them. */
  needsStill?(conversion: Conversion): boolean;
  /** Whether the source's own bytes will do. By default they will not. */
  isMet?(source: Source, conversion: Conversion): boolean;
  /** What was decided for the caller, and how to have it otherwise. */
  remarks?(outcome: Outcome): (string | false | undefined)[];
  /** Why the option had no effect, if it had none. */
  whyUnused?(outcome: Outcome): string | false | undefined;
}

const step = <Schema extends z.ZodType>(declaration: Step<Schema>) => declaration;

export const STEPS = {
  start: step({
    option: z.number().min(0).optional().describe('Seconds into a video.'),
    ask: (start) => ({ start }),
    keeps: () => 'nothing',
    remarks: ({ file: { clip }, conversion: { start, frame } }) => [
      clip && !clip.motion && !start && !frame && 'It is the first frame. Pick another with start.',
    ],
  }),

  end: step({
    option: z.number().min(0).optional(),
    ask: (end) => ({ end }),
    keeps: () => 'nothing',
    whyUnused: ({ file: { clip, frames } }) =>
      !clip?.motion && frames?.kept !== 'all' && 'the file has only the frame at start',
  }),

  frame: step({
    option: z.int().min(1).optional().describe('Take one frame or page, from 1.'),
    ask: (frame) => ({ frame }),
    needsStill: () => true,
    keeps: () => 'all',
    remarks({ file, source, conversion }) {
      const canMove = source.info.durationMs && !isIcon(conversion.format);
      const advice = `Pick another with frame${canMove ? ', or keep it moving as .gif or .webp' : ''}.`;
      return [file.frames?.kept === 'first' && advice];
    },
  }),

  redact: step({
    option: z.array(boxArgument).min(1).max(200).optional().describe('Cover with solid blocks.'),
    ask: (redact) => ({ redact }),
    keeps: () => 'shape',
  }),

  crop: step({
    option: boxArgument.optional(),
    ask: (crop) => ({ crop }),
    keeps: () => 'part',
    remarks({ conversion: { crop }, source }) {
      const { width = 0, height = 0 } = source.info;
      const passesEdge = crop && (crop.x + crop.width > width + 1 || crop.y + crop.height > height + 1);
      return [passesEdge && `The crop passes the edge of the source, which is ${width}x${height}.`];
    },
  }),

  mark: step({
    option: z
      .array(boxArgument.extend({ label: labelArgument }))
      .min(1)
      .max(MAX_MARKS)
      .optional()
      .describe("Outline and number. All boxes are in the source's pixels."),
    ask: (mark) => ({ mark }),
    needsStill: () => true,
    keeps: () => 'shape',
    excludes: ['pixelArt', 'removeBackground', 'rotate', 'flip'],
  }),

  pixelArt: step({
    option: z.boolean().optional().describe('Snap to its grid: hard edges, few colours.'),
    ask: (pixelArt) => ({ pixelArt }),
    needsStill: () => true,
    keeps: () => 'nothing',
  }),

  removeBackground: step({
    option: z
      .union([z.literal(true), z.string()])
      .optional()
      .describe('Make a flat background clear: true, or its colour.'),
    ask: (color) => ({ removeBackground: color === true ? {} : { color: parseColor(color) } }),
    needsStill: () => true,
    keeps: () => 'shape',
    whyUnused: ({ file }) => !file.holes && 'the background is clear already',
  }),

  holes: step({
    option: z
      .enum(['clear', 'keep'])
      .optional()
      .describe('Enclosed background. Default: clear in lettering.'),
    ask: (holes) => ({ holes }),
    keeps: () => 'all',
    isMet: () => true,
    remarks({ file: { holes: { cleared = 0, kept = 0 } = {} } }) {
      const areas = (count: number) => `${plural(count, 'enclosed area')} of the background's colour`;
      return [
        cleared > 0 && `Cleared ${areas(cleared)}, such as holes of letters; holes "keep" leaves them.`,
        kept > 0 && `Kept ${areas(kept)} as part of the drawing; holes "clear" removes them.`,
      ];
    },
    whyUnused: ({ conversion }) => !conversion.removeBackground && 'it goes with removeBackground',
  }),

  trim: step({
    option: z.boolean().optional().describe('Cut off an even or clear border.'),
    ask: (trim) => ({ trim }),
    needsStill: () => true,
    keeps: () => 'nothing',
  }),

  rotate: step({
    option: z.number().optional().describe('Degrees clockwise.'),
    ask: (rotate) => ({ rotate }),
    needsStill: ({ rotate = 0 }) => rotate % 90 !== 0,
    keeps: () => 'nothing',
    isMet: (_, { rotate = 0 }) => rotate % 360 === 0,
    whyUnused: ({ conversion: { rotate = 0 } }) => rotate % 360 === 0 && 'it is a whole turn',
  }),

  flip: step({
    option: z.enum(['horizontal', 'vertical']).optional(),
    ask: (flip) => ({ flip }),
    keeps: () => 'shape',
  }),

  size: step({
    option: sizeArgument,
    ask: (size) => ({ size: parseSize(size) }),
    keeps: ({ size }) => (size ? 'part' : 'all'),
    isMet: (source, { size }) => !isVideo(source) && hasSizeAndFormat(source.info, { size }),
    remarks: ({ file: { clip }, conversion: { maxBytes } }) => [
      clip?.resized === 'even' && 'An odd side lost a pixel, since players need even ones.',
      clip?.resized === 'smaller' &&
        `It was scaled down${maxBytes ? ' to fit' : ', since an animation is large'}; size chooses otherwise.`,
    ],
  }),

  fit: step({
    option: z.enum(['cover', 'contain']).optional().describe('cover crops evenly; contain keeps all.'),
    ask: (fit) => ({ fit }),
    keeps: ({ fit }) => (fit === 'contain' ? 'shape' : 'all'),
    isMet: () => true,
    remarks: ({ file: { shareCutOff = 0 }, conversion }) => [
      shareCutOff > 0.02 &&
        !conversion.fit &&
        `To fill that shape ${Math.round(shareCutOff * 100)}% was cut off; fit "contain" keeps all.`,
    ],
    whyUnused: ({ conversion: { size, format } }) =>
      !(size?.width && size.height) && !isIcon(format) && 'it needs a size with width and height',
  }),

  padding: step({
    option: z.int().min(0).optional().describe('Pixels on each side, inside size.'),
    ask: (padding) => ({ padding }),
    keeps: () => 'nothing',
  }),

  background: step({
    option: z.string().optional().describe('CSS colour behind it.'),
    ask: (color) => ({ background: parseColor(color) }),
    keeps: () => 'shape',
    whyUnused: ({ file }) => file.isBackgroundHidden && 'the picture covers all of it',
  }),

  format: step({
    option: outputArguments.format,
    ask: (format) => ({ format }),
    keeps: ({ format }) => (isIcon(format) ? 'shape' : 'all'),
    isMet: ({ info }, { format }) => hasSizeAndFormat(info, { format }),
  }),

  quality: step({
    option: outputArguments.quality,
    ask: (quality) => ({ quality }),
    keeps: () => 'all',
    isMet: (source, { quality, format }) => quality === 'auto' && !format && !isVideo(source),
    remarks({ file, source: { info, bytes }, conversion }) {
      const { quality, format } = conversion;
      if (file.clip)
        return [
          quality === 'auto' &&
            file.clip.motion &&
            '"auto" measures only pictures, so it has the usual quality.',
        ];
      if (quality === 'auto') return [format && !isIcon(format) && outcomeOfAuto(file, bytes)];
      const grew = !!file.quality && file.mimeType === info.mimeType && file.bytes.length > bytes.length;
      return [grew && `It is larger than the source, which has ${bytes.length} bytes.`];
    },
    whyUnused: ({ conversion: { format }, file }) =>
      format
        ? isIcon(format) && `an ${format.toUpperCase()} is lossless`
        : !file.clip && 'Easel cannot write this format',
  }),

  maxBytes: step({
    option: outputArguments.maxBytes,
    ask: (maxBytes) => ({ maxBytes }),
    keeps: () => 'all',
    isMet: (source, { maxBytes = Infinity }) => !isVideo(source) && source.bytes.length <= maxBytes,
  }),
};

/** With a size, a quality or a limit it is meant to ship, so it is made silent and quick to start even if it has them. */
const isVideo = ({ info }: Source) => kindOf(info.mimeType) === 'video';

function outcomeOfAuto(file: SavedFile, source: Uint8Array): string {
  if (file.bytes === source) return 'No file that looks the same is much smaller, so it stays as it is.';
  const share = Math.round((100 * file.bytes.length) / source.length);
  const size = share <= 100 ? ` It has ${share}% of the source's ${formatBytes(source.length)}.` : '';
  return `${file.looksSame ? 'It looks the same.' : 'No file that small looks quite the same.'}${size}`;
}
