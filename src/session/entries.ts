import * as z from 'zod';
import { hashSchema, mediaPartSchema, mediaRecordSchema, unsavedPartSchema } from './media';

export const FORMAT_VERSION = 1;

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
  cachedTokens: z.number().optional(),
});
export type Usage = z.infer<typeof usageSchema>;

const failureSchema = z.object({
  kind: z.enum([
    'no-key',
    'bad-key',
    'unknown-model',
    'settings',
    'refused',
    'rate-limit',
    'timeout',
    'connection',
    'context-full',
    'bad-request',
    'server',
    'storage',
    'internal',
  ]),
  message: z.string(),
});
export type Failure = z.infer<typeof failureSchema>;

const textPartSchema = z.object({ type: z.literal('text'), text: z.string() });

const replyPartSchema = z.discriminatedUnion('type', [
  textPartSchema,
  z.object({ type: z.literal('reasoning'), text: z.string(), signature: signatureSchema.optional() }),
  z.object({
    type: z.literal('tool-call'),
    callId: z.string(),
    name: z.string(),
    input: z.string(),
    signature: signatureSchema.optional(),
  }),
  mediaPartSchema,
  unsavedPartSchema,
]);
export type ReplyPart = z.infer<typeof replyPartSchema>;

const resultPartSchema = z.discriminatedUnion('type', [textPartSchema, mediaPartSchema, unsavedPartSchema]);
export type ResultPart = z.infer<typeof resultPartSchema>;

/** A workspace file that a tool wrote. `before` names a payload, and is absent for a new file. */
const fileChangeSchema = z.object({ path: z.string(), before: hashSchema.optional(), after: hashSchema });
export type FileChange = z.infer<typeof fileChangeSchema>;
