/** Work that takes minutes, and so must outlive the call and the process that asked for it. */
import { DISK_PROBLEMS, diskProblemOf, EaselError, errorCode, explain } from '../base/errors';
import { Emitter } from '../base/events';
import { type HeldLock, LockLost } from '../base/lock';
import { oneLine } from '../base/text';
import { unlessAborted } from '../base/waiting';
import { isResultOf, type Job, type JobFiles } from '../library/job-files';
import { newMediaId } from '../log/ids';
import type { MediaBackend, Order } from '../providers/backend';
import { UNKNOWN_COST } from '../providers/cost';
import { ProviderError } from '../providers/model';
import { type JobView, needsUser, type Observed, type OpenJob, type Progress, viewOf } from './job-state';
import { advance, fail, type JobServices, send, withDoubt } from './job-steps';

export type Intent = Omit<
  Job,
  'version' | 'id' | 'createdAt' | 'sent' | 'remoteId' | 'doubt' | 'delivered' | 'ending'
>;

interface Options extends JobServices {
  /** Logs a job that has ended in its session, and then calls `close`. Rejects if that session is not to be had now. */
  deliver: (job: Job) => Promise<void>;
  /** Resolves while this process is the one that should work. */
  whenWanted: () => Promise<void>;
}

interface Waiting {
  signal: AbortSignal;
  /** As `Date.now()` counts. */
  until: number;
  tell?: (view: JobView) => void;
  /** The session that will log what this wait finds. */
  sessionId?: string;
}

interface Followed extends Observed {
  job: Job;
  /** Failures in a row, and how many of them waiting will not cure. */
  failures: number;
  strikes: number;
  isReported?: boolean;
  wake: Emitter;
  done?: Promise<void>;
}

const FIRST_PAUSE_MS = 1000;
const LONGEST_POLL_PAUSE_MS = 10_000;
const LONGEST_BACKOFF_MS = 60_000;
const LONGEST_RETRY_AFTER_MS = 600_000;
/** A provider may not know a job for a moment after it took it, and a new poll may bring a new link. */
const MAX_STRIKES = 3;
/** A call waits this much longer for a job that is being sent or saved, so that it can report a refusal. */
const GRACE_MS = 10_000;

const UNTROUBLED = { failures: 0, strikes: 0, problem: undefined, isBlocked: false };

const PASSING: ProviderError['kind'][] = ['timeout', 'connection', 'server', 'rate-limit'];

/** The jobs of one store. Any number of processes may follow the same job, and its lock lets one act at a time. */
export class Jobs {
  readonly changes = new Emitter();
  private readonly followed = new Map<string, Followed>();
  /** The ids of those whose request this process is making. */
  private readonly sending = new Set<string>();
  private readonly closing = new AbortController();
  private readonly files: JobFiles;

  constructor(private readonly options: Options) {
    this.files = options.library.store.jobs;
  }

  /** Those that this process follows, oldest first. */
  get open(): OpenJob[] {
    return [...this.followed.values()].map((followed) => ({
      ...viewOf(followed.job, followed),
      isReported: followed.isReported,
    }));
  }

  /** Resolves to the job's id once its intent is on disk. A job that is open and would pay for the same stands in. */
  submit(backend: MediaBackend, order: Order, intent: Intent): Promise<string> {
    const { library, ledger } = this.options;
    const job = { ...newJob(intent), remoteId: backend.newId?.() };
    return new Promise((resolve, reject) => {
      const sending = this.whileSending(job, async (lock) => {
        const { id } = await library.store.exclusively(
          async () => (await this.files.twinOf(job)) ?? this.files.write(job),
        );
        if (id !== job.id) {
          resolve(id);
          return;
        }
        await ledger
          .reserve(job.estimate, { id, at: new Date(job.createdAt) })
          .catch(async (error: unknown) => {
            await this.files.remove(job);
            throw error;
          });
        this.follow(job, sending);
        resolve(id);
        await send(this.options, job, backend, order, lock);
      });
      sending.catch(reject);
    });
  }

  /**
   * For a picture that comes with the reply to its request. Its job is on disk until the result is called, so that
   * the user hears of it if this process is killed. Neither rejects: a picture is kept even where the store fails.
   */
  begin(intent: Omit<Intent, 'kind' | 'estimate'>): Promise<() => Promise<void>> {
    const job = newJob({ ...intent, kind: 'image', estimate: UNKNOWN_COST, comesWithReply: true });
    const replied = new Emitter();
    return new Promise((resolve) => {
      const end = () => {
        replied.fire();
        return sending;
      };
      const sending = this.whileSending(job, async () => {
        await this.files.write(job);
        resolve(end);
        await replied.next();
        await this.files.remove(job);
      }).catch(() => resolve(end));
    });
  }

  /** Follows every job that is on disk. */
  async resume(): Promise<void> {
    for (const job of await this.files.all()) if (!this.sending.has(job.id)) this.follow(job);
  }

  /** The jobs on disk, as far as that tells without asking a provider. */
  async list(): Promise<JobView[]> {
    const look = async (job: Job) => {
      const isSending = viewOf(job).state === 'sending';
      const now = isSending ? await this.withJob(job.id, (found) => withDoubt(this.options, found)) : job;
      return viewOf(now ?? job);
    };
    return Promise.all((await this.files.all()).map(look));
  }

  /** Until the job has ended or needs the user, the time is up, or the signal aborts. The job goes on regardless. */
  async wait(id: string, { signal, until, tell, sessionId }: Waiting): Promise<JobView> {
    const job = await this.files.read(id);
    if (job && this.follow(job).isBlocked) this.checkAgain(id);
    for (;;) {
      const followed = this.followed.get(id);
      if (!followed) return this.closedView(id);
      const view = viewOf(followed.job, followed);
      const left = until + (['sending', 'downloading'].includes(view.state) ? GRACE_MS : 0) - Date.now();
      if (view.ending && view.job.sessionId === sessionId) followed.isReported = true;
      if (view.ending || needsUser(view) || left <= 0 || signal.aborted) return view;
      tell?.(view);
      await pause(Math.min(left, LONGEST_BACKOFF_MS), this.changes, signal);
    }
  }

  /** Asks the provider now, also after Easel had given that up. */
  checkAgain(id: string): void {
    const followed = this.followed.get(id);
    if (!followed) return;
    Object.assign(followed, UNTROUBLED).wake.fire();
    this.changes.fire();
  }

  /** For a job that the user has found at the provider, after the answer to its request was lost. */
  claim(id: string, remoteId: string): Promise<void> {
    return this.decide(id, (job) => {
      if (job.doubt === undefined) throw new EaselError(`Job ${id} has its id at the provider already.`);
      return this.files.write({ ...job, remoteId });
    });
  }

  /** Gives a job up. Whatever it may have cost still counts. */
  dismiss(id: string): Promise<void> {
    const mayBeFree = (job: Job) => job.remoteId === undefined && job.estimate.usd > 0;
    return this.decide(id, (job) =>
      fail(
        this.options,
        job,
        'The user gave it up.',
        mayBeFree(job) ? { ...job.estimate, unknown: true } : job.estimate,
      ),
    );
  }

  /** For a job whose ending is in its session. */
  async close(job: Job): Promise<void> {
    await this.files.remove(job);
    this.followed.get(job.id)?.wake.fire();
    this.followed.delete(job.id);
    this.changes.fire();
  }

  /** Stops asking, and leaves the jobs on disk. A request that is on its way is waited for. */
  async dispose(): Promise<void> {
    this.closing.abort();
    await Promise.all([...this.followed.values()].flatMap(({ done }) => done ?? []));
  }

  private whileSending({ id }: Job, work: (lock: HeldLock) => Promise<void>): Promise<void> {
    this.sending.add(id);
    return this.files
      .lockOf(id)
      .run(work)
      .finally(() => this.sending.delete(id));
  }

  private async decide(id: string, change: (job: Job) => Promise<Job>): Promise<void> {
    const unknown = new EaselError(`There is no open job with the id "${oneLine(id, 40)}".`);
    if (!(await this.files.read(id))) throw unknown;
    const job = await this.withJob(id, async (found) =>
      found.ending ? found : change(await withDoubt(this.options, found)),
    );
    if (!job) throw new EaselError(`Job ${id} is being sent or saved, or has just ended. Look at it again.`);
    this.follow(job).job = job;
    this.checkAgain(id);
  }

  /** Undefined if the job is gone, or another process is at work on it. */
  private withJob(id: string, work: (job: Job, lock: HeldLock) => Promise<Job>): Promise<Job | undefined> {
    return this.files.lockOf(id).runIfFree(async (lock) => {
      const job = await this.files.read(id);
      return job && work(job, lock);
    });
  }

  private follow(job: Job, sending?: Promise<void>): Followed {
    const known = this.followed.get(job.id);
    if (known) return known;
    const followed: Followed = { ...UNTROUBLED, job, wake: new Emitter() };
    this.followed.set(job.id, followed);
    followed.done = this.keepFollowing(followed, sending);
    this.changes.fire();
    return followed;
  }

  private async keepFollowing(followed: Followed, sending?: Promise<void>): Promise<void> {
    const { signal } = this.closing;
    const { id } = followed.job;
    followed.progress = sending && 'sending';
    await sending?.catch((error: unknown) => (followed.problem = this.explain(error)));
    followed.progress = undefined;
    for (let round = 0; ; round++) {
      let pauseMs = Math.min(FIRST_PAUSE_MS * 1.3 ** round, LONGEST_POLL_PAUSE_MS);
      try {
        const job = await this.files.read(id);
        if (job) await this.step(Object.assign(followed, { job }));
        else this.followed.delete(id);
      } catch (error) {
        if (!signal.aborted) pauseMs = this.noteFailure(followed, error);
      }
      this.changes.fire();
      if (signal.aborted || !this.followed.has(id)) return;
      await pause(pauseMs, followed.wake, signal);
    }
  }

  private async step(followed: Followed): Promise<void> {
    const { signal } = this.closing;
    const tell = (progress: Progress) => {
      followed.progress = progress;
      this.changes.fire();
    };
    this.changes.fire();
    await unlessAborted(this.options.whenWanted(), signal);
    if (!followed.job.ending && !needsUser(viewOf(followed.job, followed)) && !signal.aborted) {
      const isLastTry = followed.strikes === MAX_STRIKES - 1;
      const job = await this.withJob(followed.job.id, (found, lock) =>
        advance(this.options, found, { lock, signal, isLastTry, tell }),
      );
      if (job) Object.assign(followed, UNTROUBLED, { job });
      this.changes.fire();
    }
    if (followed.job.ending) await this.options.deliver(followed.job);
  }

  /** Returns how long to pause. */
  private noteFailure(followed: Followed, error: unknown): number {
    const { kind, waitMs = 0, wasTurnedAway } = error instanceof ProviderError ? error : {};
    const isPassing =
      kind !== undefined && PASSING.includes(kind) && (!wasTurnedAway || kind === 'rate-limit');
    followed.progress = undefined;
    followed.problem = this.explain(error);
    if (!isPassing && !(error instanceof LockLost)) followed.strikes++;
    // A download that is too large would be so again.
    followed.isBlocked = followed.strikes >= MAX_STRIKES || kind === 'storage';
    const backoff = Math.min(FIRST_PAUSE_MS * 2 ** followed.failures++, LONGEST_BACKOFF_MS);
    return Math.max(backoff, Math.min(waitMs, LONGEST_RETRY_AFTER_MS));
  }

  private explain(error: unknown): string {
    return errorCode(error) === undefined
      ? explain(error, this.options.library.diagnostics)
      : `Easel's store could not take it: ${DISK_PROBLEMS[diskProblemOf(error)]}.`;
  }

  private async closedView(id: string): Promise<JobView> {
    const items = await this.options.library.mediaIndex.items();
    const made = new Map(
      items.filter(({ media }) => isResultOf({ id }, media)).map(({ media }) => [media.id, media]),
    );
    const receipt = await this.files.receiptOf(id);
    if (!receipt) throw new EaselError(`There is no job with the id "${oneLine(id, 40)}" in this folder.`);
    const parts = [...made.values()].reverse().map((media) => ({ type: 'media' as const, media }));
    const { failure } = receipt;
    return {
      id,
      state: failure === undefined ? 'done' : 'failed',
      problem: failure,
      ending: { ...receipt, parts },
    };
  }
}

const newJob = (intent: Intent): Job => ({ version: 1, id: newMediaId(), createdAt: Date.now(), ...intent });

function pause(ms: number, wake: Emitter, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      listener.dispose();
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    const listener = wake.listen(end);
    signal.addEventListener('abort', end);
  });
}
