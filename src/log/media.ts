import * as z from 'zod';
import { IMAGE_FORMATS } from '../imaging/types';

/** Hashes become file names, so nothing else may pass for one. */
export const hashSchema = z.string().regex(/^[0-9a-f]{64}$/);

const originalSchema = z.object({
  hash: hashSchema,
  mimeType: z.string(),
  size: z.number(),
  width: z.number().optional(),
  height: z.number().optional(),
});
export type Original = z.infer<typeof originalSchema>;

const regionSchema = z.object({ x: z.number(), y: z.number(), width: z.number(), height: z.number() });

/** The part of a picture that the user marked to be changed, in its pixels. */
export const areaSchema = z.union([
  z.object({ box: regionSchema }),
  z.object({
    strokes: z.array(z.object({ radius: z.number(), points: z.array(z.tuple([z.number(), z.number()])) })),
  }),
]);

/** A call of a media tool, with the names of its sources in place of ids. */
export const stepSchema = z.looseObject({ tool: z.string(), sources: z.array(z.string()).optional() });
export type Step = z.infer<typeof stepSchema>;

/** How a log refers to an original. It never holds the bytes. */
export const mediaRecordSchema = z.object({
  id: z.string().regex(/^[\w-]{1,32}$/),
  ...originalSchema.shape,
  durationMs: z.number().optional(),
  origin: z.enum(['generated', 'attached', 'tool', 'frame']),
  name: z.string(),
  /** The workspace file as first saved. Only a claim: the manifest decides whether it is Easel's. */
  path: z.string().optional(),
  /** For a file that Easel replaced: where it was. */
  formerPath: z.string().optional(),
  prompt: z.string().optional(),
  revisedPrompt: z.string().optional(),
  model: z.string().optional(),
  parents: z.array(z.string()).optional(),
  /** How it came from its parents. */
  derivedBy: z.enum(['edit', 'crop', 'convert', 'compose']).optional(),
  /**
   * The generated picture at its full size, where this one is a sized or converted copy of that. `shown` is the part
   * of it that the copy shows: by default the middle that has the copy's ratio.
   */
  full: originalSchema.extend({ shown: regionSchema.optional() }).optional(),
  /** What the provider sent, where Easel then removed its key colour or pasted a part of it back. */
  delivered: originalSchema.optional(),
  /** An edit of an area, which has all other pixels of its first parent. */
  isPastedBack: z.boolean().optional(),
  /** For a picture of the differences between its parents: the share of their pixels that differ. */
  differingShare: z.number().optional(),
  /** The calls that led to it, oldest first. */
  steps: z.array(stepSchema).optional(),
});
export type MediaRecord = z.infer<typeof mediaRecordSchema>;

/** The originals that must stay for as long as a record is in use. */
export function originalsOf(media: MediaRecord): Original[] {
  return [media, media.full, media.delivered].filter((original) => original !== undefined);
}

const saveReasonSchema = z.enum([
  'no-folder',
  'not-writable',
  'disk-full',
  'folder-gone',
  'names-used-up',
  'path-refused',
  'not-recorded',
]);
export type SaveReason = z.infer<typeof saveReasonSchema>;

const saveFailureSchema = z.object({
  reason: saveReasonSchema,
  message: z.string(),
  /** Where the workspace file was meant to go, for Retry. */
  wantedPath: z.string().optional(),
});
export type SaveFailure = z.infer<typeof saveFailureSchema>;

/** The original is safe. With a `failure`, its workspace file is not. */
export const mediaPartSchema = z.object({
  type: z.literal('media'),
  media: mediaRecordSchema,
  failure: saveFailureSchema.optional(),
});
export type MediaPart = z.infer<typeof mediaPartSchema>;

/** The store could not take it. The bytes wait in memory, under `id`, for Save As. */
export const unsavedPartSchema = z.object({
  type: z.literal('unsaved'),
  id: z.string(),
  name: z.string(),
  /** The workspace file that was written in its place, for a picture that a provider delivered. */
  path: z.string().optional(),
  failure: saveFailureSchema,
});
export type UnsavedPart = z.infer<typeof unsavedPartSchema>;

/** A picture that was paid for and came as a link, which could not be downloaded. It has all that a retry needs. */
export const linkPartSchema = z.object({
  type: z.literal('link'),
  /** The picture's record gets this id. */
  id: z.string(),
  /** May hold a token, so it is never shown or sent. */
  url: z.string(),
  failure: z.object({ message: z.string() }),
  model: z.string(),
  prompt: z.string(),
  revisedPrompt: z.string().optional(),
  parents: z.array(z.string()),
  path: z.string().optional(),
  imageOptions: z
    .object({
      size: z.object({ width: z.int().optional(), height: z.int().optional() }).optional(),
      format: z.enum(IMAGE_FORMATS).optional(),
      background: z.enum(['transparent', 'opaque']).optional(),
      keyColor: z.enum(['magenta', 'green']).optional(),
    })
    .optional(),
  /** For an edit of an area of the first parent: that area, and how much of the parent the model was shown. */
  pasteBack: z
    .object({ area: z.union([areaSchema, z.object({ mask: originalSchema })]), shown: regionSchema })
    .optional(),
  steps: z.array(stepSchema).optional(),
});
export type LinkPart = z.infer<typeof linkPartSchema>;
