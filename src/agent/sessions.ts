import { rename, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { makePrivateDirectory } from '../disk/durable';
import { unlessMissing } from '../disk/errors';
import type { Entry, Header } from '../session/entries';
import { isSessionId, newSessionId } from '../session/ids';
import type { SessionSummary } from '../session/listing';
import { SessionLog, throwAsLogError } from '../session/log';
import { HEARTBEAT_MS } from '../session/ownership';
import { oneLine } from '../text/clip';
import { EaselError } from '../text/errors';
import { Emitter } from './emitter';
import { forkEntries } from './fork';
import type { Project } from './project';
import { Projects } from './projects';
import type { Services } from './services';
import { Session } from './session';

/** A session that nothing has used for this long is closed, which frees its memory and its log. */
const CLOSE_AFTER_MS = 30_000;

interface Open {
  session: Session;
  usedAt: number;
}

/** The sessions of one window, across its folders. There is one `Session` for an id at a time. */
export class Sessions {
  readonly projects: Projects;
  /** Fires when the list of sessions, or a title in it, may have changed. */
  readonly changes = new Emitter();
  private readonly opened = new Map<string, Open>();
  private readonly opening = new Map<string, Promise<Session>>();
  private readonly allowedTools = new Map<string, Set<string>>();
  private timer: NodeJS.Timeout | undefined;
  private disposed = false;

  constructor(private readonly services: Services) {
    this.projects = new Projects(services);
  }

  async create(
    project: Project,
    header: Pick<Header, 'model' | 'forkedFrom'> = {},
    entries: Entry[] = [],
  ): Promise<Session> {
    const { store } = project;
    const log = await store
      .exclusively(() => SessionLog.create(store.logPath(newSessionId()), header, entries))
      .catch(throwAsLogError);
    const session = await this.adopt(project, log);
    this.changes.fire();
    return session;
  }

  open(id: string): Promise<Session> {
    const open = this.opened.get(id);
    if (open && open.session.scope.log.readOnly?.reason !== 'deleted') {
      open.usedAt = Date.now();
      return Promise.resolve(open.session);
    }
    const loading = this.opening.get(id) ?? this.load(id).finally(() => this.opening.delete(id));
    this.opening.set(id, loading);
    return loading;
  }

  /** The sessions that are open in this window now. */
  get loaded(): Session[] {
    return [...this.opened.values()].map(({ session }) => session);
  }

  /** Newest first. */
  async list(): Promise<(SessionSummary & { project: Project })[]> {
    const lists = await Promise.all(
      (await this.projects.all()).map(async (project) =>
        (await project.listing.list()).map((summary) => ({ ...summary, project })),
      ),
    );
    return lists.flat().sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** `throughId` is the last turn or arrival to take along. */
  fork(session: Session, throughId?: string): Promise<Session> {
    return session.change(async ({ id, log, project }) => {
      const entries = forkEntries(log.history, throughId);
      // A point that is already gone leaves the user where they are.
      return entries ? this.create(project, { model: log.header.model, forkedFrom: id }, entries) : session;
    });
  }

  /** A new session with every entry of a damaged log that can be read. The damaged log is left as it is. */
  repair(session: Session): Promise<Session> {
    return session.read(({ id, log, project }) =>
      this.create(project, { model: log.header.model, forkedFrom: id }, log.history.entries),
    );
  }

  /** Moves the log to the store's trash. Workspace files and originals stay. */
  async delete(session: Session): Promise<void> {
    session.stop();
    await session.read(async ({ id, log, project: { store } }) => {
      await log.discard(async () => {
        const trash = join(store.trashDirectory, 'sessions');
        await makePrivateDirectory(trash);
        await unlessMissing(rename(log.path, join(trash, `${id}.jsonl`)));
      });
      for (const media of await store.held.heldBy(id)) await store.held.release(id, media.id);
    });
    this.opened.delete(session.id);
    session.changes.fire();
    this.changes.fire();
  }

  /** Stops every turn, keeping what has arrived, and lets go of every log. */
  async dispose(): Promise<void> {
    this.disposed = true;
    clearTimeout(this.timer);
    await Promise.allSettled([...this.loaded.map((session) => this.close(session)), this.projects.dispose()]);
  }

  private async load(id: string): Promise<Session> {
    for (const project of isSessionId(id) ? await this.projects.all() : []) {
      const path = project.store.logPath(id);
      if (await unlessMissing(stat(path))) return this.adopt(project, await SessionLog.open(path));
    }
    throw new EaselError(`There is no session with the id "${oneLine(id, 64)}" in this workspace.`);
  }

  private async adopt(project: Project, log: SessionLog): Promise<Session> {
    const allowed = this.allowedTools.get(log.header.id) ?? new Set<string>();
    this.allowedTools.set(log.header.id, allowed);
    const session = new Session(project, log, allowed);
    session.appends.listen((entries) => {
      if (entries.some(({ type }) => ['prompt', 'arrival', 'title', 'delete', 'select'].includes(type)))
        this.changes.fire();
    });
    const report = (error: unknown) =>
      this.services.diagnostics(`Could not resume session ${session.id}`, error);
    await project.library.manifest.catchUp().catch(report);
    await session.resume().catch(report);
    this.opened.set(session.id, { session, usedAt: Date.now() });
    this.keepTicking();
    return session;
  }

  private keepTicking(): void {
    if (this.timer || this.disposed || this.opened.size === 0) return;
    this.timer = setTimeout(() => {
      void this.tick()
        .catch((error: unknown) => this.services.diagnostics('Could not check the open sessions', error))
        .finally(() => {
          this.timer = undefined;
          this.keepTicking();
        });
    }, HEARTBEAT_MS).unref();
  }

  private async tick(): Promise<void> {
    // An extension host can outlive its window. It then stops here, and its sessions pass to the new one.
    await this.services.pingWindow();
    const checks = [...this.opened.values()].map(async (open) => {
      const { session } = open;
      if (session.isInUse) open.usedAt = Date.now();
      if (Date.now() - open.usedAt > CLOSE_AFTER_MS) return this.close(session);
      await session.refresh();
      await session.scope.log.heartbeat();
    });
    await Promise.all(checks);
  }

  private async close(session: Session): Promise<void> {
    this.opened.delete(session.id);
    session.stop();
    await session.read(({ log }) => log.release());
  }
}
