import * as z from 'zod';
import { IMAGE_FORMATS } from '../imaging/types';
import { matchSchema } from './match';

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

/** A call of a media tool as the history of a picture lists it, with the paths or names of its sources. */
export const stepSchema = z.looseObject({ tool: z.string(), sources: z.array(z.string()).optional() });
export type Step = z.infer<typeof stepSchema>;

/** A picture that an operation was given. */
const givenSourceSchema = z.object({
  /** Absent where the store could not take it. */
  id: z.string().optional(),
  /** Its path in the folder at the time, or else its name. */
  path: z.string().optional(),
  /** A model changed only an area of it, and the result has all of its other pixels. */
  role: z.literal('pasted-into').optional(),
  /** How it was made, where a migrated log has no record of it to tell that. */
  steps: z.array(stepSchema).optional(),
});
export type GivenSource = z.infer<typeof givenSourceSchema>;

/** An earlier state of the result. It has no record, so that the result is one item to every reader. */
const originalSourceSchema = originalSchema.extend({
  /**
   * `full`: the generated picture, before it was sized or converted. `delivered`: what the provider sent, before its
   * key colour was removed or a part of it was pasted back.
   */
  role: z.enum(['full', 'delivered']),
  /** The part of it that the result shows. By default the middle that has the result's ratio. */
  shown: regionSchema.optional(),
});
export type OriginalSource = z.infer<typeof originalSourceSchema>;

/** How a picture came to be. Read it through library/lineage.ts. */
const madeBySchema = z.object({
  /**
   * A tool's name, or one of these:
   * - `reply`: a model or an agent drew it in its reply
   * - `attach-part`: the user attached a part of a picture
   * - `edit-file`: the user changed a picture's workspace file in another program
   * - `embed-links`: an SVG, with the files that it links put inside it
   * - `remove-position`: a workspace file that Easel wrote without its position, and that came in again
   * - `replace-file`: what was at `input.path` before Easel replaced it
   */
  operation: z.string(),
  /** The call's arguments, less its sources. */
  input: z.record(z.string(), z.unknown()),
  sources: z.array(z.union([originalSourceSchema, givenSourceSchema])),
  /** The `contentHash` of each file of the folder that the call read. Null for one that a page asked for in vain. */
  files: z.record(z.string(), hashSchema.nullable()).optional(),
  /** The origins that its page was not let use. */
  blockedOrigins: z.array(z.string()).optional(),
  /** What the operation measured. */
  facts: z.object({ differingShare: z.number().optional(), match: matchSchema.optional() }).optional(),
});
export type MadeBy = z.infer<typeof madeBySchema>;

/** How a log refers to an original. It never holds the bytes. */
export const mediaRecordSchema = z.object({
  id: z.string().regex(/^[\w-]{1,32}$/),
  ...originalSchema.shape,
  durationMs: z.number().optional(),
  origin: z.enum(['generated', 'attached', 'tool', 'frame']),
  name: z.string(),
  /** The workspace file as first saved. Only a claim: the manifest decides whether it is Easel's. */
  path: z.string().optional(),
  prompt: z.string().optional(),
  revisedPrompt: z.string().optional(),
  model: z.string().optional(),
  /** Absent for what came from outside as it is, such as an attachment. */
  madeBy: madeBySchema.optional(),
  /** Of a capture of a page: which element is where. See library/element-maps.ts. */
  elementMap: originalSchema.optional(),
});
export type MediaRecord = z.infer<typeof mediaRecordSchema>;

const saveReasonSchema = z.enum([
  'no-folder',
  'not-writable',
  'disk-full',
  'folder-gone',
  'names-used-up',
  'path-refused',
  'not-recorded',
  'too-large',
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
  madeBy: madeBySchema,
  path: z.string().optional(),
  imageOptions: z
    .object({
      size: z.object({ width: z.int().optional(), height: z.int().optional() }).optional(),
      format: z.enum(IMAGE_FORMATS).optional(),
      background: z.enum(['transparent', 'opaque']).optional(),
      keyColor: z.enum(['magenta', 'green']).optional(),
    })
    .optional(),
  /** For an edit of an area of the first source: that area, and how much of the source the model was shown. */
  pasteBack: z
    .object({
      area: z.union([
        areaSchema,
        z.object({ areas: z.array(areaSchema) }),
        z.object({ mask: originalSchema }),
      ]),
      shown: regionSchema,
    })
    .optional(),
});
export type LinkPart = z.infer<typeof linkPartSchema>;
