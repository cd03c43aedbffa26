import * as vscode from 'vscode';
import { Emitter } from '../../base/events';
import type { Project } from '../../sessions/project';
import type { Session } from '../../sessions/session';
import { type ToHost, toHostSchema, type ToPage } from '../../webview/protocol';
import { workspaceFolders } from '../folders';
import type { LoadPage } from '../page';
import { storageChanges } from '../settings';
import { Composing } from './composing';
import { Feed, type FeedServices } from './feed';
import { handle, type RequestServices } from './requests';

/** What a sidebar view and an editor tab have in common. */
interface Surface {
  webview: vscode.Webview;
  isVisible(): boolean;
  setTitle(title: string): void;
  onDidDispose: vscode.Event<void>;
  onDidChangeVisibility: vscode.Event<unknown>;
}

export interface TranscriptServices extends FeedServices, RequestServices {
  loadPage: LoadPage;
  extensionUri: vscode.Uri;
  secrets: vscode.SecretStorage;
}

/** A page sends these without the user doing anything. */
const SENT_UNPROMPTED = new Set<ToHost['type']>(['thumbnails', 'paths', 'oldDrafts']);

/** One place that shows a session. A new session exists only once something is put into it. */
export class Transcript implements vscode.Disposable {
  session: Session | undefined;
  /** Fires when it shows another session. */
  readonly switches = new Emitter();
  /** Fires when the user does something in it. */
  readonly uses = new Emitter();
  private surface: Surface | undefined;
  /** Lives as long as the page does, which is destroyed whenever it is hidden. */
  feed: Feed | undefined;
  private readonly undelivered: ToPage[] = [];
  private creating: Promise<Session> | undefined;
  readonly composing: Composing;
  private ofSession: vscode.Disposable[] = [];
  private ofSurface: vscode.Disposable[] = [];

  constructor(private readonly services: TranscriptServices) {
    this.composing = new Composing(services.drafts, this);
  }

  async attach(surface: Surface): Promise<void> {
    const load = () => this.services.loadPage(surface.webview, 'main');
    const refresh = () => this.feed?.refresh();
    this.surface = surface;

    this.ofSurface = [
      surface.webview.onDidReceiveMessage((raw) => this.receive(raw)),
      surface.onDidDispose(() => this.detach()),
      surface.onDidChangeVisibility(() => surface.isVisible() || this.endFeed()),
      vscode.workspace.onDidChangeWorkspaceFolders(load),
      storageChanges.listen(() => void load()),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('easel') && refresh()),
      this.services.drafts.changes.listen(() => this.feed?.update()),
      this.services.secrets.onDidChange(refresh),
      this.services.registry.changes.listen(refresh),
      this.services.editorModels.onDidChangeModels(refresh),
      vscode.workspace.onDidGrantWorkspaceTrust(refresh),
    ];
    this.follow();
    await load();
  }

  show(session: Session | undefined, isNew = false): void {
    if (session === this.session && session) return;
    this.session = session;
    this.creating = undefined;
    this.follow();
    if (this.feed) this.startFeed(isNew);
    this.switches.fire();
  }

  /** `folder` is where a new session should go, if that is known. */
  ensureSession(folder?: vscode.WorkspaceFolder): Promise<Session> {
    if (this.session) return Promise.resolve(this.session);
    return (this.creating ??= this.createSession(folder).finally(() => (this.creating = undefined)));
  }

  async model(): Promise<string> {
    return this.session ? this.session.model() : (await this.project()).defaultModel();
  }

  /** The session's project, or the one that a new session would join. */
  async project(folder = this.likelyFolder()): Promise<Project> {
    return this.session?.project ?? this.services.sessions.projects.of(folder?.uri.fsPath);
  }

  /** Waits for the page if it is hidden or still loading. */
  post(message: ToPage): void {
    if (this.feed) this.feed.post(message);
    else this.undelivered.push(message);
  }

  get isVisible(): boolean {
    return this.surface?.isVisible() ?? false;
  }

  dispose(): void {
    this.detach();
  }

  private likelyFolder(): vscode.WorkspaceFolder | undefined {
    const editing = vscode.window.activeTextEditor?.document.uri;
    const folders = workspaceFolders();
    return (
      folders.find((folder) => editing && vscode.workspace.getWorkspaceFolder(editing) === folder) ??
      folders[0]
    );
  }

  private async createSession(known?: vscode.WorkspaceFolder): Promise<Session> {
    const placeHolder = vscode.l10n.t('Which folder is this session for?');
    const mustAsk = !known && workspaceFolders().length > 1;
    const folder = mustAsk ? await vscode.window.showWorkspaceFolderPick({ placeHolder }) : known;
    if (mustAsk && !folder) throw new vscode.CancellationError();
    const project = await this.project(folder);
    const session = await this.services.sessions.create(project, { model: await project.defaultModel() });
    const draft = await this.services.drafts.of(undefined);
    if (this.session) return session;
    this.services.drafts.assign(draft, session);
    this.show(session, true);
    return session;
  }

  private receive(raw: unknown): void {
    const { data: message, error } = toHostSchema.safeParse(raw);
    if (!message) {
      this.services.diagnostics('Ignored a malformed message from the transcript', error);
    } else if (message.type === 'ready') {
      this.composing.pageLoaded();
      this.startFeed(false);
    } else {
      if (!SENT_UNPROMPTED.has(message.type)) this.uses.fire();
      void this.services.guard(() => handle(this.services, this, message));
    }
  }

  private startFeed(isNew: boolean): void {
    this.endFeed();
    if (!this.surface) return;
    this.feed = new Feed(this.services, this, this.surface.webview, isNew);
    for (const message of this.undelivered.splice(0)) this.feed.post(message);
    if (!this.session) void this.services.guard(() => this.services.drafts.collectDeleted());
  }

  private endFeed(): void {
    this.feed?.dispose();
    this.feed = undefined;
  }

  private follow(): void {
    const { session, surface } = this;
    const previous = this.ofSession;
    this.ofSession =
      session && surface
        ? [
            session.approvals.addPanel(),
            session.changes.listen(() => this.didChange(session)),
            session.project.jobs.changes.listen(() => this.feed?.update()),
          ]
        : [];
    vscode.Disposable.from(...previous).dispose();
    surface?.setTitle(session?.history.title ?? '');
  }

  private didChange({ readOnly, history }: Session): void {
    if (readOnly?.reason === 'deleted') {
      this.show(undefined);
      return;
    }
    this.surface?.setTitle(history.title);
    this.feed?.update();
  }

  private detach(): void {
    this.endFeed();
    this.surface = undefined;
    vscode.Disposable.from(...this.ofSurface.splice(0)).dispose();
    this.follow();
  }
}
