import * as z from 'zod';
import type { Store } from '../../library/store';
import { hashSchema } from '../../session/media';
import { EaselError } from '../../text/errors';
import { parseJson } from '../../text/json';
import { spell, spellingSchema } from './result/spelling';

const referenceSchema = z.object({ hash: hashSchema, mimeType: z.string(), spelling: spellingSchema });
export type Reference = z.infer<typeof referenceSchema>;

/** References sit between pieces of JSON text and never inside one, so no text can pass for a reference. */
const payloadSchema = z.object({
  type: z.literal('mcp-result'),
  version: z.literal(1),
  pieces: z.array(z.union([z.string(), referenceSchema])),
});
export type Piece = string | Reference;

export function storeResult(store: Store, pieces: Piece[]): Promise<string> {
  const payload: z.infer<typeof payloadSchema> = { type: 'mcp-result', version: 1, pieces };
  return store.exclusively(() => store.payloads.put(JSON.stringify(payload)));
}

/** The whole result as JSON text. Throws an `EaselError` where any of it is missing or damaged. */
export async function restoreResult(store: Store, payloadHash: string): Promise<string> {
  const pieces = await readPieces(store, payloadHash);
  if (!pieces)
    throw new EaselError(`The stored payload ${payloadHash.slice(0, 12)} is not a readable result.`);
  let json = '';
  for (const piece of pieces) json += typeof piece === 'string' ? piece : await resolve(store, piece);
  return json;
}

/** The originals that a payload needs: none if it is no MCP result. Throws if it is missing or damaged. */
export async function originalsOfPayload(store: Store, payloadHash: string): Promise<string[]> {
  const pieces = (await readPieces(store, payloadHash)) ?? [];
  return [...new Set(pieces.flatMap((piece) => (typeof piece === 'string' ? [] : piece.hash)))];
}

/** `text` as it stands between the quotes of a JSON string. */
export function escapeForJson(text: string): string {
  return JSON.stringify(text).slice(1, -1);
}

async function readPieces(store: Store, payloadHash: string): Promise<Piece[] | undefined> {
  const bytes = await store.payloads.read(payloadHash);
  return payloadSchema.safeParse(parseJson(bytes.toString())).data?.pieces;
}

async function resolve(store: Store, reference: Reference): Promise<string> {
  const bytes = await store.originals.read(reference);
  if (bytes) return escapeForJson(spell(bytes, reference.spelling));
  const original = reference.hash.slice(0, 12);
  throw new EaselError(`The result cannot be restored: its original ${original} is missing or damaged.`);
}
