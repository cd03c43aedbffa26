import { stat } from 'node:fs/promises';
import { EaselError, unlessMissing } from '../base/errors';
import { Emitter } from '../base/events';
import { oneLine } from '../base/text';
import type { Job } from '../library/job-files';
import type { Entry, Header } from '../log/entries';
import { isSessionId, newSessionId } from '../log/ids';
import type { SessionSummary } from '../log/listing';
import { SessionLog, throwAsLogError } from '../log/log';
import { Consent } from '../turn/approvals';
import { forkEntries, repairedEntries } from './fork';
import { OpenSessions } from './open-sessions';
import { type Project, Projects, type Services } from './project';
import { type AgentDrivers, Session } from './session';
import { logEndedJobs } from './session-jobs';
import type { SessionState } from './state';

const SHOWS_IN_LIST = new Set<Entry['type']>(['prompt', 'added', 'title', 'delete', 'undo', 'select']);

type NewHeader = Pick<Header, 'model' | 'forkedFrom'>;

export type ListedSession = SessionSummary & { project: Project };

/** The sessions of one window, across its folders. There is one `Session` for an id at a time. */
export class Sessions {
  readonly projects: Projects;
  /** Fires when the list of sessions, or a title in it, may have changed. */
  readonly changes = new Emitter();
  /** Fires once any open session's entries are durable. */
  readonly appends = new Emitter<Entry[]>();
  readonly opened: OpenSessions;
  private readonly opening = new Map<string, Promise<Session | undefined>>();
  private readonly consents = new Map<string, Consent>();
  private isMoving = false;

  constructor(
    private readonly services: Services,
    private readonly agentDrivers?: AgentDrivers,
  ) {
    this.projects = new Projects(services, (project, job) => this.deliver(project, job));
    this.opened = new OpenSessions(services);
  }

  async create(project: Project, header: NewHeader = {}, entries: Entry[] = []): Promise<Session> {
    return this.adopt(project, await this.createLog(project, header, entries));
  }

  async open(id: string): Promise<Session> {
    const session = await this.find(id);
    if (session) return session;
    throw new EaselError(`There is no session with the id "${oneLine(id, 64)}" in this workspace.`);
  }

  /** Like `open`, for a session that may have been deleted. */
  find(id: string, project?: Project): Promise<Session | undefined> {
    const loading = this.opening.get(id) ?? this.load(id, project).finally(() => this.opening.delete(id));
    this.opening.set(id, loading);
    return loading;
  }

  /** The sessions that are open in this window now. */
  get loaded(): Session[] {
    return this.opened.all;
  }

  /** Newest first. */
  async list(): Promise<ListedSession[]> {
    const lists = await Promise.all(
      (await this.projects.all()).map(async (project) =>
        (await project.listing.list()).map((summary) => ({ ...summary, project })),
      ),
    );
    return lists.flat().sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** `throughId` is the last turn or added media to take along. */
  async fork(session: Session, throughId?: string): Promise<Session> {
    const { project } = session;
    const copy = async ({ log }: SessionState) => {
      const entries = forkEntries(log.history, throughId);
      return entries && this.createLog(project, { model: log.header.model, forkedFrom: session.id }, entries);
    };
    // As its writer, so that the session holds the originals until the fork does. A running turn only adds to its end.
    const fork = await (throughId === undefined ? session.change(copy) : session.changeNow(copy));
    // A point that is already gone leaves the user where they are.
    return fork ? this.adopt(project, fork) : session;
  }

  /** A new session with every entry of a damaged log that can be read. The damaged log is left as it is. */
  repair({ id, project, header, history }: Session): Promise<Session> {
    return this.create(project, { model: header.model, forkedFrom: id }, repairedEntries(history));
  }

  /** Moves the log to the store's trash. Workspace files and originals stay. */
  async delete(session: Session): Promise<void> {
    await session.lifecycle.moveToTrash();
    this.changes.fire();
    session.project.uploads.deleteInBackground();
  }

  /** Closes every session for good, and opens none until `move` is over. */
  async whileMoving<T>(move: () => Promise<T>): Promise<T> {
    this.assertNotMoving();
    if (
      this.loaded.some(
        ({ isIdle, late, unlogged, unsaved }) => !isIdle || late.arePending || unlogged || unsaved.size > 0,
      )
    )
      throw new EaselError(
        'A session is at work, or has something unsaved. Move the stores when it is done.',
      );
    if (this.projects.loaded.some(({ jobs }) => jobs.open.length > 0))
      throw new EaselError(
        'A clip or a picture is still being made. Move the stores when its job has ended.',
      );
    this.isMoving = true;
    try {
      await Promise.allSettled(this.opening.values());
      await Promise.all(this.loaded.map((session) => session.lifecycle.retire()));
      return await move();
    } finally {
      this.isMoving = false;
      this.changes.fire();
    }
  }

  /** Stops every turn, keeping what has arrived, and lets go of every log. */
  async dispose(): Promise<void> {
    await Promise.allSettled([this.opened.dispose(), this.projects.dispose()]);
  }

  /** The result of a session that was deleted stays held, and comes back with it. */
  private async deliver(project: Project, job: Job): Promise<void> {
    const session = await this.find(job.sessionId, project);
    if (!session) return project.jobs.close(job);
    await session.change(logEndedJobs);
    // The program holds a log only during a call.
    await session.lifecycle.releaseLog();
  }

  private assertNotMoving(): void {
    if (this.isMoving) throw new EaselError("Easel's stores are being moved. Try again when that is done.");
  }

  private createLog({ store }: Project, header: NewHeader, entries: Entry[]): Promise<SessionLog> {
    this.assertNotMoving();
    return store
      .exclusively(() => SessionLog.create(store.logPath(newSessionId()), header, entries))
      .catch(throwAsLogError);
  }

  private async load(id: string, own?: Project): Promise<Session | undefined> {
    this.assertNotMoving();
    const known = this.opened.get(id);
    if (known) await this.opened.wake(known);
    if (known && !known.isGone) return known;
    if (!isSessionId(id)) return undefined;
    for (const project of own ? [own] : await this.projects.all()) {
      const path = project.store.logPath(id);
      if (await unlessMissing(stat(path))) return this.adopt(project, await SessionLog.open(path));
    }
    return undefined;
  }

  private async adopt(project: Project, log: SessionLog): Promise<Session> {
    const { id } = log.header;
    // A new log is in the list from the moment that it is written, and may have been opened from there.
    const known = this.opened.get(id);
    if (known) return known;
    const consent = this.consents.get(id) ?? new Consent();
    this.consents.set(id, consent);
    const session = new Session(project, log, consent, this.agentDrivers);
    this.opened.add(session);
    session.appends.listen((entries) => {
      this.appends.fire(entries);
      if (entries.some(({ type }) => SHOWS_IN_LIST.has(type))) this.changes.fire();
    });
    const report = (error: unknown) => this.services.diagnostics(`Could not resume session ${id}`, error);
    await project.library.manifest.catchUp().catch(report);
    await session.lifecycle.resume().catch(report);
    this.changes.fire();
    return session;
  }
}
