import { join } from 'node:path';
import { EaselError } from '../base/errors';
import { Emitter } from '../base/events';
import { Serial } from '../base/waiting';
import type { Entry, Header, NewEntry } from '../log/entries';
import { type History, mediaPartsIn } from '../log/history';
import { newEntryId } from '../log/ids';
import { LogError, type ReadOnly, type SessionLog } from '../log/log';
import type { MediaRecord } from '../log/media';
import { agentLabel, isAgent } from '../turn/acp/agents';
import type { AgentDriver, AgentServices } from '../turn/acp/driver';
import { Approvals, type Consent } from '../turn/approvals';
import { compact } from '../turn/compact';
import { Activity } from './activity';
import { DraftAttachments } from './attachments';
import { LatePictures } from './late-pictures';
import { Lifecycle } from './lifecycle';
import { deliver, keepFiles, type Message, type TurnResult } from './message';
import type { Project } from './project';
import { recover, releaseLeftovers } from './recovery';
import { logEvents } from './run-turn';
import { SessionAgent } from './session-agent';
import type { SessionState } from './state';
import { Writer } from './writer';

interface Job {
  id: string;
  /** Empty for a compaction. */
  text: string;
  message?: Message;
  started: boolean;
  stop: AbortController;
}

const MAY_CHANGE_TITLE = new Set<Entry['type']>(['prompt', 'title', 'delete', 'select']);

/** After these, the next request may go without a picture that the last one had. */
const MAY_DROP_PICTURES = new Set<Entry['type']>([
  'end',
  'mark',
  'delete',
  'select',
  'release',
  'compaction',
]);

/** Makes a session's driver for outside agents. It comes from above, since it serves them Easel's tools. */
export type AgentDrivers = (
  project: Project,
  session: Pick<AgentServices, 'isShown' | 'changed'>,
) => AgentDriver;

/**
 * An open session: what it shows, and the order of its work. Turns and changes all take its one lock, in the order
 * they were asked, and reject while it is read-only.
 */
export class Session {
  readonly id: string;
  readonly header: Header;
  /** Fires on every change, streaming included. */
  readonly changes = new Emitter();
  /** Fires once entries are durable. */
  readonly appends = new Emitter<Entry[]>();
  readonly draft: DraftAttachments;
  readonly activity: Readonly<Pick<Activity, 'doing' | 'status' | 'drawing'>>;
  readonly approvals: Readonly<
    Pick<Approvals, 'pending' | 'answer' | 'addPanel' | 'origins' | 'remembered' | 'forget'>
  >;
  readonly late: Pick<LatePictures, 'arePending' | 'settled'>;
  readonly agent: SessionAgent;
  readonly lifecycle: Lifecycle;
  /** What can be stopped: the turn that runs, then the messages that wait behind it. */
  readonly jobs: Job[] = [];
  /** Watches on files. They keep the session open, and end with it. */
  readonly watches = new Set<{ stop(): void }>();

  private readonly state: SessionState;
  private readonly lock = new Serial();
  /** While a job runs, the changes that do not wait for it. */
  private besideJob: Serial | undefined;
  /** Choices of a model that wait for the lock, oldest first. */
  private readonly waitingModels: string[] = [];

  constructor(
    readonly project: Project,
    private readonly log: SessionLog,
    consent: Consent,
    agentDrivers: AgentDrivers | undefined,
  ) {
    const { id } = log.header;
    const draft = new DraftAttachments(id, project.library, this.changes.fire);
    const activity = new Activity(join(project.store.previewDirectory, 'drafts', id), this.changes.fire);
    const approvals = new Approvals(consent, () => project.settings.autoApprove, this.changes.fire);
    const writer = new Writer(log, project.store, (entries) => this.didAppend(entries));
    const agent = agentDrivers?.(project, {
      isShown: () => approvals.hasPanel,
      changed: this.changes.fire,
    });
    this.changes.listen(() => approvals.followMode(agent?.controls));
    const { diagnostics } = project.services;
    const late = new LatePictures({
      log,
      writer,
      diagnostics,
      changed: this.changes.fire,
      change: (work) => this.change(work),
    });
    this.state = { id, project, log, writer, draft, activity, approvals, agent, late, unsaved: new Map() };
    this.id = id;
    this.header = log.header;
    this.draft = draft;
    this.activity = activity;
    this.approvals = approvals;
    this.late = late;
    this.agent = new SessionAgent(this.state, this);
    this.lifecycle = new Lifecycle(this.state, this.lock, this, () => this.stopEverything());
  }

  /** A new object whenever the log was replaced. */
  get history(): History {
    return this.log.history;
  }

  get readOnly(): ReadOnly | undefined {
    return this.log.readOnly;
  }

  /** What has happened and could not be logged yet, and why. */
  get unlogged(): { entries: readonly NewEntry[]; problem: string } | undefined {
    const { backlog, problem } = this.state.writer;
    return problem === undefined ? undefined : { entries: backlog, problem };
  }

  /** Bytes that the store refused, by the id of their `unsaved` part. */
  get unsaved(): ReadonlyMap<string, { name: string; bytes: Uint8Array }> {
    return this.state.unsaved;
  }

  /** The draft's attachments, and the media of entries that are on their way into the log. */
  get unloggedRecords(): MediaRecord[] {
    return [...this.draft.attachments, ...this.state.writer.backlog.flatMap(mediaPartsIn)].map(
      ({ media }) => media,
    );
  }

  record(mediaId: string): MediaRecord | undefined {
    return this.history.record(mediaId) ?? this.unloggedRecords.find(({ id }) => id === mediaId);
  }

  /** The model that a message sent now would go to. */
  async model(): Promise<string> {
    return this.waitingModels.at(-1) ?? this.currentModel();
  }

  get isIdle(): boolean {
    return this.lock.idle;
  }

  /** Deleted, or moved with its store. */
  get isGone(): boolean {
    return this.log.isGone;
  }

  /** Whether closing it would lose something that lives only in memory. */
  get isInUse(): boolean {
    const { approvals, writer, unsaved } = this.state;
    const isBusy = !this.isIdle || this.late.arePending;
    return isBusy || approvals.hasPanel || writer.backlog.length + unsaved.size + this.watches.size > 0;
  }

  /** Refuses at once what a change would refuse later, before anything is stored for it. */
  assertWritable(): void {
    if (this.readOnly) throw new LogError(this.readOnly.message);
  }

  /** Resolves when the turn is over, also after a provider's error. Rejects if the prompt was not logged. */
  async send(message: Message, onLogged?: () => void): Promise<TurnResult> {
    // A message with a driver of its own is one call of a tool, whose caller knows better what that needs.
    const warmEngine = message.driver ? undefined : this.project.services.imaging.keepWarm();
    const files = keepFiles(this.draft, message.files ?? []);
    try {
      return await this.runJob(message, { retracted: true, entries: [] }, async (signal) => {
        const current = await this.currentModel();
        const model = message.model ?? current;
        // The model of this one turn would otherwise become the session's.
        if (model !== current && this.explicitModel === undefined) await logModel(this.state, current);
        const listener = this.appends.listen((entries) => entries[0]?.type === 'prompt' && onLogged?.());
        try {
          return await deliver(this.state, { ...message, model }, await files, signal);
        } finally {
          listener.dispose();
        }
      });
    } finally {
      warmEngine?.dispose();
      // The caller still has the files. If their holds stayed, they would reappear in a later draft.
      await Promise.allSettled((await files).parts.map(({ media }) => this.draft.release(media.id)));
    }
  }

  /** False when there was nothing to summarise, or on Stop. */
  compact(): Promise<boolean> {
    return this.runJob('', false, async (signal) => {
      const before = this.history.entries.length;
      const ref = await this.currentModel();
      if (isAgent(ref))
        throw new EaselError(`${agentLabel(ref)} keeps its own history, which Easel cannot compact.`);
      const model = await this.project.services.registry.model(ref, { signal });
      const events = compact(
        { history: () => this.history, model, meter: this.project.newMeter(), signal },
        'always',
      );
      await logEvents(this.state, events).finally(() => this.state.activity.set(undefined));
      return this.history.entries.slice(before).some(({ type }) => type === 'compaction');
    });
  }

  /** Stops one job, or the turn and every message that waits behind it. */
  stop(jobId?: string): void {
    for (const job of [...this.jobs]) if (jobId === undefined || job.id === jobId) job.stop.abort();
  }

  /** Messages that were sent before it still go to the earlier model. */
  chooseModel(ref: string): Promise<void> {
    this.waitingModels.push(ref);
    this.changes.fire();
    return this.change((state) => logModel(state, ref)).finally(() => {
      this.waitingModels.shift();
      this.changes.fire();
    });
  }

  /** Runs `work` as the session's writer, with nothing else under way. */
  change<T>(work: (state: SessionState) => Promise<T>, options: { takeOver?: boolean } = {}): Promise<T> {
    const { log, writer } = this.state;
    return this.lock.run(async () => {
      try {
        await log.claim(options);
        await writer.flush();
        await recover(this.state);
        return await work(this.state);
      } finally {
        if (!log.isWriter) writer.abandon();
        this.changes.fire();
      }
    });
  }

  /** Like `change`, but runs beside a turn. Only for entries that hold on every branch and that no model reads. */
  async changeNow<T>(work: (state: SessionState) => Promise<T>): Promise<T> {
    while (this.jobs.length > 0 && !this.besideJob) await this.changes.next();
    return this.besideJob?.run(() => work(this.state)) ?? this.change(work);
  }

  /** Like `change`, for long work: it shows as running, and Stop aborts it. */
  runJob<T>(
    what: string | Message,
    ifNeverStarted: T,
    work: (signal: AbortSignal, state: SessionState) => Promise<T>,
  ): Promise<T> {
    // A message that was on its way when the window closed must not start a turn that nobody sees.
    if (this.lifecycle.isClosed && !this.isGone) return Promise.resolve(ifNeverStarted);
    const [text, message] = typeof what === 'string' ? [what] : [what.text, what];
    const job: Job = {
      id: message?.id ?? newEntryId(),
      text,
      message,
      started: false,
      stop: new AbortController(),
    };
    const { signal } = job.stop;
    this.jobs.push(job);
    this.changes.fire();
    const withdrawn = new Promise<T>((resolve) => {
      signal.addEventListener('abort', () => !job.started && resolve(ifNeverStarted));
    });
    const done = this.change(async () => {
      if (signal.aborted) return ifNeverStarted;
      job.started = true;
      const beside = (this.besideJob = new Serial());
      this.changes.fire();
      try {
        const result = await work(signal, this.state);
        await releaseLeftovers(this.state).catch(() => undefined);
        return result;
      } finally {
        this.besideJob = undefined;
        await beside.run(() => Promise.resolve());
      }
    });
    return Promise.race([done, withdrawn]).finally(() => {
      this.jobs.splice(this.jobs.indexOf(job), 1);
      this.changes.fire();
    });
  }

  private get explicitModel(): string | undefined {
    return this.history.chosenModel ?? this.header.model;
  }

  /** A session follows the setting only until its first turn. */
  private async currentModel(): Promise<string> {
    return this.explicitModel ?? this.history.lastUsedModel ?? this.project.defaultModel();
  }

  private stopEverything(): void {
    for (const watch of [...this.watches]) watch.stop();
    this.stop();
  }

  private async didAppend(entries: Entry[]): Promise<void> {
    // Streamed text gives way to its entry in the same instant, so that it never shows twice.
    const { activity } = this.state;
    const isReply = entries.some(({ type }) => type === 'reply');
    if (isReply && activity.doing && 'text' in activity.doing) activity.doing = { type: 'waiting' };
    this.changes.fire();
    if (entries.some(({ type }) => MAY_CHANGE_TITLE.has(type))) await this.lifecycle.rememberTitle();
    if (entries.some(({ type }) => MAY_DROP_PICTURES.has(type)))
      await this.project.uploads.follow(this.history, this.id, this.project.settings.budget);
    this.appends.fire(entries);
  }
}

async function logModel({ log, writer }: SessionState, model: string): Promise<void> {
  if (model !== log.history.chosenModel) await writer.append([{ type: 'model', model }]);
}
