import * as z from 'zod';
import { parseJson } from '../../text/json';

export class HttpRejection extends Error {
  constructor(
    readonly status: number,
    readonly body: string,
    readonly retryAfter: string | undefined,
  ) {
    super(`HTTP ${status}`);
  }
}

export class Silence extends Error {
  constructor(readonly ms: number) {
    super(`silent for ${ms} ms`);
  }
}

/** The stream ended without the event that closes a reply. */
export class Unfinished extends Error {}

/** An error that the provider itself reported, as a status or inside a stream. Not yet scrubbed. */
export interface Complaint {
  status: number;
  message: string;
  /** The message with its codes and details, for matching. */
  clues: string;
  waitMs?: number;
}

const MAX_CLUES = 8000;

const messageSchema = z.union([
  z.string(),
  // OpenRouter wraps the real provider's words.
  z.object({ metadata: z.object({ raw: z.string() }) }).transform(({ metadata }) => metadata.raw),
  z.object({ message: z.string() }).transform(({ message }) => message),
]);
const bodySchema = z.union([
  z.object({ error: messageSchema }).transform(({ error }) => error),
  z.tuple([z.object({ error: messageSchema })]).transform(([{ error }]) => error),
  z.object({ detail: z.string() }).transform(({ detail }) => detail),
  messageSchema,
]);

const streamErrorSchema = z.object({
  message: z.string(),
  statusCode: z.number().nullish(),
  code: z.union([z.string(), z.number()]).nullish(),
  type: z.string().nullish(),
  responseBody: z.string().nullish(),
});

export function complaintOf(error: unknown): Complaint | undefined {
  if (error instanceof HttpRejection) {
    const plain = error.body.trimStart().startsWith('<') ? '' : error.body;
    const message = bodySchema.safeParse(parseJson(error.body)).data ?? plain;
    const clues = `${message.slice(0, MAX_CLUES)} ${plain.slice(0, MAX_CLUES)}`;
    return { status: error.status, message, clues, waitMs: waitIn(error.retryAfter, clues) };
  }
  const { data } = streamErrorSchema.safeParse(error);
  // Of real `Error`s, only the SDK's reports of an error event carry a status.
  if (!data || (error instanceof Error && (data.statusCode ?? 0) < 400)) return undefined;
  const clues = [data.code, data.type, data.message, data.responseBody].join(' ').slice(0, MAX_CLUES);
  const status = data.statusCode ?? (/^[45]\d\d$/.test(String(data.code)) ? Number(data.code) : 500);
  return { status, message: data.message, clues, waitMs: waitIn(undefined, clues) };
}

function waitIn(header: string | undefined, clues: string): number | undefined {
  if (header) {
    const ms = /^[\d.]+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
    if (Number.isFinite(ms)) return Math.max(0, ms);
  }
  const [, amount, unit] =
    /(?:retry in|try again in|retryDelay\W+) ?(\d+(?:\.\d+)?) ?(ms|s)/i.exec(clues) ?? [];
  return amount === undefined ? undefined : Number(amount) * (unit === 'ms' ? 1 : 1000);
}

/** The error and what caused it, outermost first: the SDK wraps what it did not throw itself. */
export function chainOf(error: unknown): Error[] {
  const chain: Error[] = [];
  for (let link = error; link instanceof Error && chain.length < 8; link = link.cause) chain.push(link);
  return chain;
}
