import { join } from 'node:path';
import { Serial } from '../disk/serial';
import type { Entry } from '../session/entries';
import { newEntryId } from '../session/ids';
import type { SessionLog } from '../session/log';
import type { MediaRecord } from '../session/media';
import { Activity } from './activity';
import { Approvals } from './approvals';
import { compact } from './compact';
import { Emitter } from './emitter';
import { deliver, keepFiles, type Message, type TurnResult } from './message';
import type { Project } from './project';
import { needsRecovery, recover, recoverDraft } from './recovery';
import { type IncomingFile, SessionMedia } from './session-media';
import type { SessionScope } from './turn-scope';
import { Writer } from './writer';

export interface Job {
  id: string;
  /** Empty for a compaction. */
  text: string;
  started: boolean;
  stop: AbortController;
}

/** An open session. Turns, arrivals and history changes all take its one lock, in the order they were asked. */
export class Session {
  /** Fires on every change, streaming included. */
  readonly changes = new Emitter();
  /** Fires once entries are durable. */
  readonly appends = new Emitter<Entry[]>();
  readonly scope: SessionScope;
  /** What can be stopped: the turn that runs, then the messages that wait behind it. */
  readonly jobs: Job[] = [];
  private readonly lock = new Serial();
  private rememberedTitle: string | undefined;

  constructor(project: Project, log: SessionLog, allowedTools: Set<string>) {
    const { id } = log.header;
    const changed = () => this.changes.fire();
    this.scope = {
      id,
      project,
      log,
      writer: new Writer(log, project.store, (entries) => this.didAppend(entries)),
      media: new SessionMedia(id, project.library, changed),
      activity: new Activity(join(project.store.previewDirectory, 'drafts', id), changed),
      approvals: new Approvals(allowedTools, () => project.settings.autoApprove, changed),
    };
  }

  get id(): string {
    return this.scope.id;
  }

  get isIdle(): boolean {
    return this.lock.idle;
  }

  /** Whether closing it would lose something that lives only in memory. */
  get isInUse(): boolean {
    const { approvals, writer, media } = this.scope;
    return !this.isIdle || approvals.hasPanel || writer.backlog.length > 0 || media.unsaved.size > 0;
  }

  async model(): Promise<string> {
    const { log, project } = this.scope;
    return log.history.chosenModel ?? log.header.model ?? (await project.defaultModel());
  }

  /** Runs `work` as the session's writer, with nothing else under way. Rejects while it is read-only. */
  change<T>(work: (scope: SessionScope) => Promise<T>, options: { takeOver?: boolean } = {}): Promise<T> {
    return this.lock.run(async () => {
      try {
        await this.scope.log.claim(options);
        await this.scope.writer.flush();
        await recover(this.scope);
        return await work(this.scope);
      } finally {
        this.changes.fire();
      }
    });
  }

  /** Runs `work` between changes, writing nothing to this session. */
  read<T>(work: (scope: SessionScope) => Promise<T>): Promise<T> {
    return this.lock.run(() => work(this.scope));
  }

  /** Resolves when the turn is over, also after a provider's error. Rejects if the prompt was not logged. */
  send(message: Message): Promise<TurnResult> {
    const files = keepFiles(this.scope, message.files ?? []);
    return this.runJob(message.text, { retracted: true, entries: [] }, async (signal) => {
      const model = message.model ?? (await this.model());
      return deliver(this.scope, { ...message, model }, await files, signal);
    });
  }

  /** False when there was nothing to summarise. */
  compact(): Promise<boolean> {
    return this.runJob('', false, async (signal) => {
      const model = await this.scope.project.services.catalog.model(await this.model());
      return compact({ ...this.scope, model, signal }, 'always').finally(() =>
        this.scope.activity.set(undefined),
      );
    });
  }

  /** Stops one job, or the turn and every message that waits behind it. */
  stop(jobId?: string): void {
    for (const job of [...this.jobs]) if (jobId === undefined || job.id === jobId) job.stop.abort();
  }

  /** Stores the picture now, and logs it once all that was asked before is done. */
  async addImage(file: IncomingFile): Promise<MediaRecord> {
    const kept = this.scope.media.keepFile(file);
    const landed = this.change(async ({ writer }) => writer.append([{ type: 'arrival', part: await kept }]));
    // A file that is refused says so at once, not after the turn.
    const [{ media }] = await Promise.all([kept, landed]);
    return media;
  }

  /** Picks up where a crashed or replaced window left off, unless the session is read-only here. */
  async resume(options: { takeOver?: boolean } = {}): Promise<void> {
    await this.rememberTitle();
    if (!options.takeOver && (this.scope.log.readOnly || !(await needsRecovery(this.scope)))) return;
    await this.change(recoverDraft, options);
  }

  /** Follows another window's writing, and resumes when that window has let go. */
  async refresh(): Promise<void> {
    const { log } = this.scope;
    const stateOf = () => [log.readOnly?.reason, log.history.leafId, log.history.entries.length].join();
    const before = stateOf();
    const wasHeld = log.readOnly?.reason === 'another-window';
    await log.refresh();
    if (stateOf() !== before) this.changes.fire();
    if (wasHeld && !log.readOnly && this.isIdle) await this.resume();
  }

  private runJob<T>(text: string, ifNeverStarted: T, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const job: Job = { id: newEntryId(), text, started: false, stop: new AbortController() };
    const { signal } = job.stop;
    this.jobs.push(job);
    this.changes.fire();
    const withdrawn = new Promise<T>((resolve) => {
      signal.addEventListener('abort', () => !job.started && resolve(ifNeverStarted));
    });
    const done = this.change(async () => {
      if (signal.aborted) return ifNeverStarted;
      job.started = true;
      return work(signal);
    });
    return Promise.race([done, withdrawn]).finally(() => {
      this.jobs.splice(this.jobs.indexOf(job), 1);
      this.changes.fire();
    });
  }

  private async didAppend(entries: Entry[]): Promise<void> {
    // Streamed text gives way to its entry in the same instant, so that it never shows twice.
    const { activity } = this.scope;
    if (activity.doing && 'text' in activity.doing) activity.doing = { type: 'waiting' };
    this.changes.fire();
    if (
      entries.some(
        ({ type }) => type === 'prompt' || type === 'title' || type === 'delete' || type === 'select',
      )
    ) {
      await this.rememberTitle();
    }
    this.appends.fire(entries);
  }

  private async rememberTitle(): Promise<void> {
    const { title } = this.scope.log.history;
    if (title === this.rememberedTitle) return;
    this.rememberedTitle = title;
    await this.scope.project.listing.remember(this.id, title);
  }
}
