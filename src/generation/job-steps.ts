/** What is done with one job, under its lock. Each step ends with the job's file saying how far it has come. */
import { existsSync } from 'node:fs';
import { EaselError, explain } from '../base/errors';
import type { HeldLock } from '../base/lock';
import type { Imaging } from '../imaging/image-worker';
import type { Ending, Job } from '../library/job-files';
import type { Library } from '../library/library';
import type { Cost } from '../log/entries';
import type { MediaBackend, Order } from '../providers/backend';
import { FREE } from '../providers/cost';
import type { Ledger } from '../providers/ledger';
import { ProviderError } from '../providers/model';
import { keepResults, writeDownload } from './job-results';
import type { Progress } from './job-state';

export interface JobServices {
  library: Library;
  imaging: Imaging;
  ledger: Ledger;
  backendOf: (model: string) => Promise<MediaBackend>;
}

interface Attempt {
  lock: HeldLock;
  signal: AbortSignal;
  isLastTry: boolean;
  tell: (progress: Progress) => void;
}

const CUT_OFF = 'Easel was closed while it sent the request';
const REPLY_CUT_OFF =
  'Easel was closed before the reply was complete, and the provider may have billed it. Easel does not send it again.';

/** Makes the job's one request. Only a failure that rules out any work counts as a refusal. */
export async function send(
  services: JobServices,
  intent: Job,
  backend: MediaBackend,
  order: Order,
  lock: HeldLock,
): Promise<void> {
  const { store, diagnostics } = services.library;
  const job = { ...intent, sent: { bytes: 0, images: 0 } };
  const onSent = (bytes: number) =>
    (job.sent = { bytes: job.sent.bytes + bytes, images: order.source ? 1 : 0 });
  let answer: string | Uint8Array[];
  try {
    answer = await backend.submit(order, onSent, job.remoteId);
  } catch (error) {
    if (job.sent.bytes === 0 || (error instanceof ProviderError && error.wasTurnedAway))
      await fail(services, job, explain(error, diagnostics), FREE);
    else await store.jobs.write(job.remoteId === undefined ? { ...job, doubt: doubtFrom(error) } : job);
    return;
  }
  if (typeof answer === 'string') {
    await store.jobs.write({ ...job, remoteId: answer }).catch((cause: unknown) => {
      throw new EaselError(
        `The provider took job ${job.id} as ${answer}, but Easel's store could not note that.`,
        { cause },
      );
    });
    return;
  }
  const notices = [];
  for (const [index, bytes] of answer.entries())
    notices.push(
      ...(await writeDownload(store, store.jobs.downloadPath(job, index), [bytes], {
        lock,
        isLastTry: true,
      })),
    );
  await store.jobs.write({ ...job, delivered: { files: answer.length, cost: job.estimate, notices } });
}

function doubtFrom(error: unknown): string {
  const { kind, status } = error instanceof ProviderError ? error : {};
  if (status !== undefined) return `The request was answered with HTTP ${status}`;
  if (kind === 'timeout') return 'The request was not answered in time';
  return kind === 'connection'
    ? 'The connection dropped after the request was sent'
    : 'The answer could not be read';
}

/** Whoever sends a job holds its lock. So with the lock, a job that has no answer has lost its sender. */
export async function withDoubt(services: JobServices, job: Job): Promise<Job> {
  if ((job.remoteId ?? job.doubt ?? job.delivered ?? job.ending) !== undefined) return job;
  // There is nothing to ask about, and so nothing for the user to decide.
  if (job.comesWithReply) return fail(services, job, REPLY_CUT_OFF, job.estimate);
  return services.library.store.jobs.write({ ...job, doubt: CUT_OFF });
}

/** Takes a job as far as it can go now. All of this is free, and may be tried again. */
export async function advance(services: JobServices, found: Job, attempt: Attempt): Promise<Job> {
  const { library, imaging } = services;
  let job = await withDoubt(services, found);
  if (job.remoteId !== undefined && !job.delivered && !job.ending)
    job = await ask(services, job, job.remoteId, attempt);
  if (!job.delivered || job.ending) return job;
  attempt.tell('downloading');
  const { files, cost } = job.delivered;
  const { parts, notices } = await keepResults(library, imaging, job, files);
  const ending = { parts, cost, notices: [...job.delivered.notices, ...notices] };
  const ended = await library.store.jobs.write({ ...job, ending });
  // Its session may be busy for long, and Erase knows only the originals.
  await library.store.jobs.removeDownloads(job);
  return ended;
}

async function ask(services: JobServices, job: Job, remoteId: string, attempt: Attempt): Promise<Job> {
  const { store } = services.library;
  const backend = await services.backendOf(job.model);
  const status = await backend.poll(remoteId, attempt.signal).catch((error: unknown) => {
    throw isGone(error)
      ? new EaselError(
          `The provider does not know the job (HTTP ${error.status}). It may have expired, or belong to another key.`,
        )
      : error;
  });
  if (status.state === 'failed') return fail(services, job, status.message, status.cost ?? job.estimate);
  attempt.tell(status.state === 'done' ? 'downloading' : status.state);
  if (status.state !== 'done') return job;

  const cost = status.cost ?? job.estimate;
  if (status.links.length === 0)
    return fail(services, job, 'The job ended without a clip or a picture.', cost);
  await settle(services, job, cost);
  const notices = [];
  for (const [index, link] of status.links.entries()) {
    const path = store.jobs.downloadPath(job, index);
    if (!existsSync(path))
      notices.push(...(await writeDownload(store, path, chunksOf(backend, link, attempt.signal), attempt)));
  }
  return store.jobs.write({ ...job, delivered: { files: status.links.length, cost, notices } });
}

async function* chunksOf(
  backend: MediaBackend,
  link: string,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  try {
    yield* backend.download(link, signal);
  } catch (error) {
    // The key has just served for the poll, so a refusal is about the link.
    throw isGone(error, [400, 401, 403])
      ? new EaselError(`Its link has expired, or is refused (HTTP ${error.status}).`)
      : error;
  }
}

function isGone(error: unknown, more: number[] = []): error is ProviderError & { status: number } {
  return error instanceof ProviderError && [404, 410, ...more].includes(error.status ?? 0);
}

export async function fail(services: JobServices, job: Job, failure: string, cost: Cost): Promise<Job> {
  await settle(services, job, cost);
  const ending: Ending = { parts: [], notices: [], failure, cost };
  return services.library.store.jobs.write({ ...job, ending });
}

/** The ledger keeps the last figure for an id, so a job counts once however often this runs. */
function settle({ ledger }: JobServices, { id, createdAt }: Job, { usd }: Cost): Promise<void> {
  return ledger.settle({ id, at: new Date(createdAt) }, usd);
}
