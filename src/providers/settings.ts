import * as z from 'zod';
import { oneLine } from '../text/clip';

const apiSchema = z.enum(['gemini', 'openai-responses', 'openai-chat', 'anthropic']);
export type Api = z.infer<typeof apiSchema>;

const count = z.int().positive();

const modelSchema = z
  .object({
    imageInput: z.boolean(),
    imageOutput: z.boolean(),
    tools: z.boolean(),
    contextWindow: count,
    maxImages: count,
    maxImageBytes: count,
    maxImageEdge: count,
    maxRequestBytes: count,
    maxOutputTokens: count,
    thinking: z.enum(['adaptive', 'budget', 'off']),
    kind: z.enum(['chat', 'images', 'speech']),
  })
  .partial();
export type ModelSettings = z.infer<typeof modelSchema>;

// Addresses appear in messages and logs, so they may hold nothing that could be a secret.
const baseUrlSchema = z
  .url({ protocol: /^https?$/, error: 'must be an http or https address', abort: true })
  .transform((text) => new URL(text))
  .refine((url) => url.href === url.origin + url.pathname, 'must have no user name, password or query')
  .transform((url) => url.href.replace(/\/+$/, ''));

const entrySchema = z.object({
  api: apiSchema.optional(),
  baseUrl: baseUrlSchema.optional(),
  apiKeyEnv: z
    .string()
    .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, not a key')
    .optional(),
  models: z.record(z.string(), modelSchema).optional(),
});
export type ProviderEntry = z.infer<typeof entrySchema>;

/** Reads `easel.providers`. Each entry stands alone: a bad one becomes a description of its fault. */
export function readProviderSettings(raw: unknown): Map<string, ProviderEntry | { fault: string }> {
  const entries = z.record(z.string(), z.unknown()).safeParse(raw).data ?? {};
  return new Map(Object.entries(entries).map(([name, entry]) => [name, readEntry(name, entry)]));
}

function readEntry(name: string, raw: unknown): ProviderEntry | { fault: string } {
  if (name === '' || name.includes('/')) return { fault: 'its name must not be empty or hold a slash' };
  const { data, error } = entrySchema.safeParse(raw);
  if (data) return data;
  const faults = error.issues.map(({ path, message }) =>
    [path.join('.'), message].filter(Boolean).join(': '),
  );
  return { fault: oneLine(faults.join('; '), 300) };
}
