/** The arguments that several media tools have, and what they mean. */
import { rgb } from 'culori/css';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import { MAX_ENCODED_EDGE, MAX_PIXELS } from '../imaging/limits';
import { formatNamedBy, mimeTypeOfFormat, typeNamedBy } from '../imaging/media-types';
import { readSize } from '../imaging/size';
import { type Color, IMAGE_FORMATS, type ImageFormat, type Size } from '../imaging/types';
import { looksLikeMediaId } from '../log/ids';
import { pathArgument } from './path-arguments';

export const sourceArgument = pathArgument(
  z.string().min(1),
  (text, exists) => exists || !looksLikeMediaId(text),
);

export const boxArgument = z.object({
  x: z.number().min(0),
  y: z.number().min(0),
  width: z.number().min(1),
  height: z.number().min(1),
});

export const MAX_MARKS = 50;
export const labelArgument = z.string().trim().max(120).optional();

export const sizeArgument = z
  .string()
  .optional()
  .describe('Pixels: "1200x630", or "400" (width) or "x300" (height) at the same ratio.');

export const formatArgument = z
  .preprocess(
    (name) => (typeof name === 'string' ? name.toLowerCase().replace(/^jpg$/, 'jpeg') : name),
    z.enum(IMAGE_FORMATS),
  )
  .optional()
  .describe("Default: the path's extension.");

export const outputArguments = {
  format: formatArgument,
  quality: z
    .union([z.int().min(1).max(100), z.literal('auto')])
    .optional()
    .describe('auto: the smallest file that looks the same.'),
  maxBytes: z.int().min(1).optional().describe('Finds the best quality that fits.'),
};

export const generationArguments = {
  path: pathArgument()
    .optional()
    .describe('A file or a directory. Default: the media folder. Never overwrites.'),
  model: z
    .string()
    .trim()
    .min(1)
    .max(300)
    .optional()
    .describe('Only if the user names one: <provider>/<model id>.'),
};

export function formatFor({
  format,
  path = '',
}: {
  format?: ImageFormat;
  path?: string;
}): ImageFormat | undefined {
  const named = typeNamedBy(path);
  if (format && named && named !== mimeTypeOfFormat(format)) {
    throw new EaselError(`The format is ${format}, but the path's extension is that of ${named}.`);
  }
  return format ?? formatNamedBy(path);
}

export function parseSize(given: string | undefined): Partial<Size> | undefined {
  const text = given?.trim() ?? '';
  if (/^(auto)?$/i.test(text)) return undefined;
  const read = readSize(text);
  if ('size' in read) return read.size;
  const why =
    read.problem === 'factor' ? 'is unclear: a width, or a factor? Easel takes no factor' : 'cannot be used';
  throw new EaselError(
    `The size "${oneLine(text, 40)}" ${why}. Give width and height in pixels, such as "1200x630", or ` +
      `one of them, as "400" or "x300": at most ${MAX_ENCODED_EDGE} a side and ${MAX_PIXELS / 1e6} megapixels.`,
  );
}

/** As CSS writes it, and clipped to sRGB as a browser does. The `#` may be missing. */
export function parseColor(text: string): Color {
  const color = readColor(text.trim().toLowerCase());
  if (!color) {
    throw new EaselError(
      `"${oneLine(text, 40)}" is not a colour. Write it as in CSS, such as "#0f172a" or "white".`,
    );
  }
  const byte = (share = 0) => Math.round(Math.min(1, Math.max(0, share)) * 255);
  return [byte(color.r), byte(color.g), byte(color.b), byte(color.alpha ?? 1)];
}

/** culori throws for some malformed colours, such as one with a unit on its alpha. */
function readColor(text: string) {
  try {
    return rgb(text);
  } catch {
    return undefined;
  }
}
