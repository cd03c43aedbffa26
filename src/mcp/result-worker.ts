/** The entry point of the thread behind `ResultThread`. It is sent one message of a server's, a chunk at a time. */

import { parentPort } from 'node:worker_threads';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { parseJson } from '../base/json';
import { type KeptItem, ResultReader, type ResultSource } from './result-reader';

/** Only the answer to a tool's call stays on this thread. */
const answerSchema = z.object({
  id: z.union([z.string(), z.number()]),
  result: z
    .looseObject({ resultType: z.literal('complete').optional() })
    .refine((result) => 'content' in result || 'structuredContent' in result),
});

/** What the client needs of an answer, or the very bytes of any other message. */
export type Parsed = { id: string | number; resultType?: string } | { bytes: Uint8Array };

const chunks: Uint8Array[] = [];
let raw: unknown;
/** Made by the first step that may refuse the result. */
let reader: ResultReader | undefined;
const readerOfResult = () => (reader ??= new ResultReader(raw));
/** Handed over with the next reply, which then costs the other thread no copy. */
const outgoing: ArrayBuffer[] = [];

function handOver(bytes: Uint8Array): Uint8Array {
  const copy = new Uint8Array(bytes);
  outgoing.push(copy.buffer);
  return copy;
}

const steps = {
  /** `skip` bytes stand before the JSON. */
  parse(skip: number): Parsed {
    const bytes = Buffer.concat(chunks.splice(0));
    const answer = answerSchema.safeParse(parseJson(bytes.toString('utf8', skip))).data;
    if (!answer) return { bytes: handOver(bytes) };
    const { resultType, ...result } = answer.result;
    raw = result;
    return { id: answer.id, resultType };
  },
  async findMedia(source: ResultSource) {
    return (await readerOfResult().findMedia(source)).map((item) => ({
      ...item,
      bytes: handOver(item.bytes),
    }));
  },
  finish(kept: KeptItem[], source: ResultSource) {
    const { payload, ...rest } = readerOfResult().finish(kept, source);
    return { ...rest, payload: payload && handOver(payload) };
  },
};
export type Steps = typeof steps;

export interface Request {
  step: keyof Steps;
  args: unknown[];
}
export type Reply = { result: unknown } | { failure: string };

async function answer({ step, args }: Request): Promise<Reply> {
  try {
    return { result: await (steps[step] as (...args: unknown[]) => unknown)(...args) };
  } catch (error) {
    if (error instanceof EaselError) return { failure: error.message };
    throw error;
  }
}

parentPort?.on('message', (message: Uint8Array | Request) => {
  if (message instanceof Uint8Array) chunks.push(message);
  else void answer(message).then((reply) => parentPort?.postMessage(reply, outgoing.splice(0)));
});
