/** What holds for every request that is billed for a picture: it has room to be kept, and it is never abandoned. */
import { statfs } from 'node:fs/promises';
import { type Diagnostics, explain } from '../base/errors';
import { formatBytes } from '../base/units';
import { unlessAborted } from '../base/waiting';
import type { Store } from '../library/store';
import type { NewEntry } from '../log/entries';
import { UNKNOWN_COST } from '../providers/cost';
import type { Meter } from '../providers/meter';
import {
  imageOptionsOf,
  type Model,
  type ModelRequest,
  ProviderError,
  type ReplyEvent,
} from '../providers/model';
import type { DeliveredMedia, Generated, Generation } from './generation';
import type { Intent } from './jobs';

/** The largest picture that models make when no size is given. */
const USUAL_PIXELS = 1536 * 1024;
const BYTES_PER_PIXEL = 4;

/** Whether the request is made for its picture or speech, and billed for that. */
function paysForMedia({ profile }: Model, { pictures, tools }: ModelRequest): boolean {
  const makesMedia = profile.imageOutput || !profile.readsHistory;
  return profile.billed && makesMedia && pictures !== 'none' && tools.length === 0;
}

/** Throws unless the store's disk can take what `count` such requests bring. */
export async function assertDiskRoom(store: Store, model: Model, request: ModelRequest, count = 1) {
  if (!paysForMedia(model, request)) return;
  const { width = 0, height = 0 } = imageOptionsOf(request)?.size ?? {};
  await assertFreeBytes(store, count * Math.max(USUAL_PIXELS, width * height) * BYTES_PER_PIXEL);
}

export async function assertFreeBytes(store: Store, needed: number): Promise<void> {
  const disk = await statfs(store.directory).catch(() => undefined);
  // Some network file systems report no size.
  const free = disk?.blocks ? disk.bavail * disk.bsize : Infinity;
  if (free >= needed) return;
  throw new ProviderError(
    'storage',
    `Nothing was sent: the disk of Easel's store is too full to keep the result. It has ${formatBytes(free)} free, and ${formatBytes(needed)} may be needed. Free some space, or set easel.storageLocation.`,
  );
}

export type ReceivedEvent =
  | Exclude<ReplyEvent, DeliveredMedia>
  | ({ type: 'kept' } & Generated)
  /** The last event after Stop, where the request goes on without its caller. */
  | { type: 'goes-on' };

/** Resolves once a picture's intent is on disk, to what removes it. */
export type BeginJob = (
  intent: Pick<Intent, 'model' | 'prompt' | 'madeBy' | 'path'>,
) => Promise<() => Promise<void>>;

interface Receiving {
  meter: Meter;
  signal: AbortSignal;
  diagnostics: Diagnostics;
  generation: Generation;
  /** The place of its picture among those of the call. */
  number?: number;
  jobs: { begin: BeginJob };
  finishLater?: (rest: Promise<NewEntry[]>) => void;
}

/**
 * Makes a request, and keeps the media of its reply. Stop aborts it, unless it has left and is billed for a picture.
 * It then goes on: through `finishLater` where there is that, so that the caller is free at once.
 */
export async function* receiveReply(
  context: Receiving,
  model: Model,
  request: ModelRequest,
): AsyncGenerator<ReceivedEvent> {
  const { meter, signal, generation, number, jobs, finishLater } = context;
  const transfer = new AbortController();
  const progress = { isPaid: false };

  async function* receive(): AsyncGenerator<ReceivedEvent, void> {
    const onSent = () => (progress.isPaid = paysForMedia(model, request));
    for await (const event of meter.stream(model, request, transfer.signal, onSent)) {
      // A model with tools announces a picture. Until it does, Stop aborts the request, since only text is being
      // billed.
      if (event.type === 'progress') progress.isPaid = model.profile.billed;
      if (event.type !== 'media' && event.type !== 'link') {
        yield event;
        continue;
      }
      const kept = await generation.keep(event, { number });
      if (kept) yield { type: 'kept', ...kept };
    }
  }

  async function* receiveAsJob(): AsyncGenerator<ReceivedEvent, void> {
    const { prompt, madeBy, path } = generation.request;
    const end = await jobs.begin({ model: model.profile.ref, prompt, madeBy, path });
    try {
      yield* receive();
    } finally {
      await end();
    }
  }

  if (signal.aborted) return;
  const events = paysForMedia(model, request) ? receiveAsJob() : receive();
  let isHandedOver = false;
  try {
    for (;;) {
      const next = events.next();
      const isStopped = !(await unlessAborted(next, signal));
      if (isStopped && !progress.isPaid) transfer.abort();
      if (isStopped && !transfer.signal.aborted && finishLater) {
        isHandedOver = true;
        finishLater(finish(context, model, request, resume(next, events)));
        yield { type: 'goes-on' };
        return;
      }
      const { done, value } = await next;
      if (done) return;
      yield value;
    }
  } finally {
    if (!isHandedOver) await events.return();
  }
}

async function* resume<T>(next: Promise<IteratorResult<T, void>>, rest: AsyncGenerator<T, void>) {
  const { done, value } = await next;
  if (done) return;
  yield value;
  yield* rest;
}

/** What to log for the rest of a reply. Its text is dropped, as Stop asked. */
async function finish(
  { meter, diagnostics }: Receiving,
  model: Model,
  request: ModelRequest,
  events: AsyncIterable<ReceivedEvent>,
): Promise<NewEntry[]> {
  // The turn that was stopped shows the estimate, and the last entry corrects the session's total.
  const estimate = model.pricing?.estimate(request) ?? UNKNOWN_COST;
  meter.countCost(estimate);
  const entries: NewEntry[] = [];
  const tell = (text: string) => entries.push({ type: 'notice', text });
  let paidPictures = 0;
  try {
    for await (const event of events) {
      if (event.type === 'notice') tell(event.text);
      if (event.type !== 'kept') continue;
      const { part, notices } = event;
      paidPictures++;
      entries.push(entryOutsideReply(part));
      notices.forEach(tell);
    }
  } catch (error) {
    tell(`The request that went on after Stop failed. ${explain(error, diagnostics)}`);
  }
  meter.countCost({ usd: -estimate.usd });
  return [...entries, { type: 'usage', ...meter.take(), bytesLeftBehind: 0, paidPictures }];
}

/** For media that belongs to no reply. As a reply it could end the next request with the model's words, which providers refuse. */
export function entryOutsideReply(part: Generated['part']): NewEntry {
  return part.type === 'media' ? { type: 'added', part } : { type: 'reply', part };
}
