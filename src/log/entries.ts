import * as z from 'zod';
import {
  areaSchema,
  hashSchema,
  linkPartSchema,
  mediaPartSchema,
  mediaRecordSchema,
  unsavedPartSchema,
} from './media';

export const FORMAT_VERSION = 3;

export const headerSchema = z.object({
  type: z.literal('easel-session'),
  version: z.int(),
  id: z.string(),
  createdAt: z.number(),
  model: z.string().optional(),
  forkedFrom: z.string().optional(),
});
export type Header = z.infer<typeof headerSchema>;

/** A provider's proof of its own thinking, by provider. Kept exactly or dropped, never cut. */
const signatureSchema = z.record(z.string(), z.record(z.string(), z.string()));
export type Signature = z.infer<typeof signatureSchema>;

const usageSchema = z.object({
  inputTokens: z.number(),
  outputTokens: z.number(),
  /** Of the input: read from the provider's cache, written to it, and in pictures. */
  cachedTokens: z.number().optional(),
  cacheWriteTokens: z.number().optional(),
  inputImageTokens: z.number().optional(),
  /** Of the output. */
  outputImageTokens: z.number().optional(),
  /** The provider's own figure for the request. */
  usd: z.number().optional(),
});
export type Usage = z.infer<typeof usageSchema>;

/** With `unknown`, `usd` is only the part that has a price. */
export const costSchema = z.object({ usd: z.number(), unknown: z.boolean().optional() });
export type Cost = z.infer<typeof costSchema>;

const failureSchema = z.object({
  kind: z.enum([
    'no-key',
    'bad-key',
    'unknown-model',
    'settings',
    'refused',
    'rate-limit',
    'account',
    'spending-limit',
    'timeout',
    'connection',
    'context-full',
    'bad-request',
    'server',
    'agent-missing',
    'agent-signed-out',
    'agent-failed',
    'untrusted',
    'storage',
    'internal',
  ]),
  message: z.string(),
});
export type Failure = z.infer<typeof failureSchema>;

const textPartSchema = z.object({ type: z.literal('text'), text: z.string() });

const replyPartSchema = z.discriminatedUnion('type', [
  textPartSchema.extend({ signature: signatureSchema.optional() }),
  z.object({ type: z.literal('reasoning'), text: z.string(), signature: signatureSchema.optional() }),
  z.object({
    type: z.literal('tool-call'),
    callId: z.string(),
    name: z.string(),
    input: z.string(),
    /** An outside agent's own words for the call. */
    title: z.string().optional(),
    signature: signatureSchema.optional(),
  }),
  mediaPartSchema,
  unsavedPartSchema,
  linkPartSchema,
]);

const resultPartSchema = z.discriminatedUnion('type', [
  textPartSchema,
  // `look` marks a picture that the model is meant to see. The others go as placeholders.
  mediaPartSchema.extend({
    look: z.boolean().optional(),
    /** Of a recording, how many to show. */
    frames: z.int().min(1).optional(),
  }),
  unsavedPartSchema,
  linkPartSchema,
]);
export type ResultPart = z.infer<typeof resultPartSchema>;

/** A workspace file that a tool wrote. `before` names a payload, and is absent for a new file. */
const fileChangeSchema = z.object({
  path: z.string(),
  before: hashSchema.optional(),
  after: hashSchema,
  /** The directories, and the recipes file, that did not exist until it was written. */
  created: z.array(z.string()).optional(),
  /** Its recipe changed. `replaced` is the text of the one before, and `hash` is the one in the new recipe. */
  recipe: z.object({ replaced: z.string().optional(), hash: hashSchema.optional() }).optional(),
});
export type FileChange = z.infer<typeof fileChangeSchema>;

/** One appearance of a picture in the history. A picture that is viewed twice appears twice. */
const appearanceSchema = z.object({ entryId: z.string(), mediaId: z.string() });

const withheldSchema = appearanceSchema.extend({
  reason: z.enum(['aged', 'excluded', 'rejected', 'missing', 'unusable']),
  detail: z.string().optional(),
});
export type Withheld = z.infer<typeof withheldSchema>;

/** What the user set in the composer for the pictures of one turn. */
const composerOptionsSchema = z.object({
  size: z.object({ width: z.int().positive(), height: z.int().positive() }).partial().optional(),
  count: z.int().positive().optional(),
  transparent: z.boolean().optional(),
});
export type ComposerOptions = z.infer<typeof composerOptionsSchema>;

export type MarkedArea = z.infer<typeof areaSchema>;

/** A part of a source that the user marked. Nothing else of that source may change. */
export const markedPartSchema = z.object({
  mediaId: z.string(),
  number: z.int().positive(),
  area: areaSchema,
});
export type MarkedPart = z.infer<typeof markedPartSchema>;

/** Text that came with a prompt: a file, the selection, the Problems list. */
const contextSchema = z.object({ label: z.string(), text: z.string() });
export type PromptContext = z.infer<typeof contextSchema>;

/** What the model was told has become of a workspace file. `path` is absent once it has left the workspace. */
const fileStateSchema = z.object({
  mediaId: z.string(),
  path: z.string().optional(),
  edited: z.boolean().optional(),
});
export type ToldFile = z.infer<typeof fileStateSchema>;

/** What a request goes without, because a provider refused it otherwise. */
const restrictionsSchema = z.object({
  /** Hashes of pictures. */
  rejected: z.array(z.string()),
  maxImages: z.number().optional(),
  /** Of images, as base64. */
  maxBytes: z.number().optional(),
  /** Earlier thinking and signatures. */
  thinking: z.boolean().optional(),
  maxTextBytes: z.number().optional(),
  /** The conversation up to this entry. */
  through: z.string().optional(),
});
export type Restrictions = z.infer<typeof restrictionsSchema>;

const markSchema = z.enum(['pinned', 'excluded', 'none']);
export type Mark = z.infer<typeof markSchema>;

function entry<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.object({
    id: z.string(),
    parentId: z.string().nullable(),
    at: z.number(),
    type: z.literal(type),
    ...shape,
  });
}

/** docs/storage.md describes each entry. */
export const entrySchema = z.discriminatedUnion('type', [
  // A turn, from its prompt to its end.
  entry('prompt', {
    text: z.string(),
    model: z.string(),
    attachments: z.array(mediaPartSchema),
    sources: z.array(mediaRecordSchema),
    markedParts: z.array(markedPartSchema).optional(),
    path: z.string().optional(),
    imageOptions: composerOptionsSchema.optional(),
    context: z.array(contextSchema).optional(),
    /** No message began the turn. An outside agent went on by itself, and `text` says so. */
    unprompted: z.literal(true).optional(),
  }),
  entry('show-again', { media: mediaRecordSchema }),
  entry('request', { model: z.string(), digest: z.string(), images: z.array(z.string()) }),
  entry('reply', { part: replyPartSchema }),
  entry('usage', {
    bytes: z.number(),
    images: z.number(),
    bytesLeftBehind: z.number(),
    tokens: usageSchema.optional(),
    cost: costSchema.optional(),
    paidPictures: z.number().optional(),
  }),
  entry('tool-result', {
    callId: z.string(),
    name: z.string(),
    isError: z.boolean(),
    /** Set if the call failed because the user declined or stopped it. */
    endedBy: z.enum(['declined', 'stopped']).optional(),
    parts: z.array(resultPartSchema),
    payload: hashSchema.optional(),
    changes: z.array(fileChangeSchema).optional(),
    /** What an outside agent says that it changed. Easel cannot undo that. */
    diff: z.string().optional(),
    paidPictures: z.number().optional(),
  }),
  /** With `kind`, it tells of a failure that the user can remedy. */
  entry('notice', { text: z.string(), kind: failureSchema.shape.kind.optional() }),
  /** The prompt went to this conversation of an outside agent's. */
  entry('agent-session', { model: z.string(), sessionId: z.string() }),
  entry('plan', {
    steps: z.array(z.object({ text: z.string(), status: z.enum(['pending', 'in_progress', 'completed']) })),
  }),
  entry('end', {
    outcome: z.enum(['done', 'stopped', 'failed', 'step-limit', 'interrupted']),
    failure: failureSchema.optional(),
  }),

  // Between turns.
  entry('added', { part: mediaPartSchema, watched: z.string().optional() }),
  entry('note', {
    text: z.string(),
    files: z.array(fileStateSchema).optional(),
    /** The model was told that these edits of that turn were undone. */
    undone: z.object({ promptId: z.string(), paths: z.array(z.string()) }).optional(),
  }),

  // Changes to what the model is sent.
  entry('cut', {
    withheld: z.array(withheldSchema),
    restored: z.array(appearanceSchema),
    droppedThinking: z.array(z.string()),
  }),
  entry('refusal', {
    model: z.string(),
    ...restrictionsSchema.shape,
    /** Names the retry step that helped, where that may have been chance. The entry then holds only for its own turn. */
    unconfirmed: z.string().optional(),
    /** An outage was ruled out as the cause. Absent in the logs of versions that did not check. */
    isChecked: z.boolean().optional(),
  }),
  entry('reset-limits', { model: z.string() }),
  entry('compaction', { summary: z.string(), through: z.string(), isExcerpt: z.boolean().optional() }),

  // These hold on every branch.
  entry('mark', { mediaId: z.string(), mark: markSchema }),
  entry('saved', { mediaId: z.string(), path: z.string() }),
  entry('release', { mediaIds: z.array(z.string()), isErased: z.boolean().optional() }),
  entry('undo', { target: z.string() }),
  entry('delete', { target: z.string() }),
  entry('title', { title: z.string() }),
  entry('model', { model: z.string() }),
  entry('agent-options', {
    model: z.string(),
    values: z.record(z.string(), z.string()),
    /** The mode and the model in the agent's words, to show while it is not running. */
    main: z.array(z.object({ id: z.string(), name: z.string(), value: z.string() })).optional(),
  }),
  /** No agent's conversation from before this entry goes on. */
  entry('agent-reset', {}),

  // Has no content. Its `parentId` makes another branch the current one.
  entry('select', {}),
]);

export type Entry = z.infer<typeof entrySchema>;
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;

type WithoutPosition<E> = E extends Entry ? Omit<E, 'id' | 'parentId' | 'at'> : never;
/** An entry before the log has given it a place. */
export type NewEntry = WithoutPosition<Entry>;
