import { resolve } from 'node:path';
import { parseEnv } from 'node:util';
import * as z from 'zod';
import { sha256 } from '../../../disk/hash';
import { isObject } from '../../../providers/wire/tool-specs';
import { oneLine } from '../../../text/clip';
import { EaselError } from '../../../text/errors';
import type { Declared } from './sources';
import { readTextFile } from './text-file';
import { expand, inputIdsIn, type Surroundings } from './variables';

const scalar = z.union([z.string(), z.number(), z.boolean()], 'expected text').transform(String);
const timeoutSeconds = z.number().positive().max(86_400).default(120);

const stdioSchema = z.object({
  type: z.literal('stdio').default('stdio'),
  command: z.string('expected a command, or else a "url"').min(1),
  args: z.array(scalar).default([]),
  env: z.record(z.string(), scalar.nullable()).default({}),
  envFile: z.string().optional(),
  cwd: z.string().optional(),
  sandboxEnabled: z.literal(false, 'Easel has no sandbox to run the server in').optional(),
  timeoutSeconds,
});

const httpSchema = z.object({
  type: z.enum(['http', 'streamable-http', 'sse']).default('http'),
  url: z.string().min(1),
  headers: z.record(z.string(), scalar).default({}),
  timeoutSeconds,
});

const optionSchema = z.union([z.string(), z.object({ value: z.string() }).transform(({ value }) => value)]);
const inputSchema = z.object({
  type: z.enum(['promptString', 'pickString']).default('promptString'),
  id: z.string(),
  description: z.string().optional(),
  password: z.boolean().default(false),
  default: scalar.optional(),
  options: z.array(optionSchema).optional(),
});

export interface InputRequest {
  id: string;
  description: string;
  password: boolean;
  default?: string;
  options?: string[];
}

/** A checked entry with all that it draws on, read once: what the user agrees to is what runs. */
export interface Entry extends Declared {
  fields: z.infer<typeof stdioSchema> | z.infer<typeof httpSchema>;
  requests: InputRequest[];
  envFile: NodeJS.Dict<string>;
  /** Changes with any part of it, but not with the layout or the order of keys. */
  fingerprint: string;
}

export async function checkEntry(declared: Declared, surroundings: Surroundings): Promise<Entry> {
  const { entry, inputs, source, prefix } = declared;
  const isHttp = isObject(entry) && (entry.type === undefined ? 'url' in entry : entry.type !== 'stdio');
  const fields = isHttp ? check(httpSchema, entry, 'entry') : check(stdioSchema, entry, 'entry');

  const used = inputIdsIn(fields).map((id) => ({
    id,
    definition: inputs.find((input) => isObject(input) && input.id === id),
  }));
  const requests = used.map(({ id, definition = { id, password: true } }): InputRequest => {
    const { description = id, password, options, ...input } = check(inputSchema, definition, `input "${id}"`);
    return { id, description, password, default: input.default, options };
  });

  const envText =
    fields.type === 'stdio' && fields.envFile ? await readEnvFile(fields.envFile, surroundings) : '';
  const fingerprint = sha256(JSON.stringify([source, prefix, entry, used, envText], withSortedKeys));
  return { ...declared, fields, requests, envFile: parseEnv(envText), fingerprint };
}

function check<Schema extends z.ZodType>(schema: Schema, value: unknown, subject: string): z.infer<Schema> {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const causes = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `"${path.join('.')}": ${message}` : message,
  );
  throw new EaselError(oneLine(`Its ${subject} is not valid (${causes.join('; ')}).`, 500));
}

async function readEnvFile(path: string, surroundings: Surroundings): Promise<string> {
  if (inputIdsIn(path).length > 0) throw new EaselError('The path of its envFile cannot use an input.');
  const title = `Its envFile ${oneLine(path, 200)}`;
  const absolute = resolve(surroundings.folder ?? surroundings.home, expand(path, surroundings));
  const text = await readTextFile(absolute, title);
  if (text === undefined) throw new EaselError(`${title} does not exist.`);
  return text;
}

function withSortedKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}
