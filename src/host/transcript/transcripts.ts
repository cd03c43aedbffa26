import * as vscode from 'vscode';
import * as z from 'zod';
import { mediaPartsIn } from '../../log/history';
import { bringOntoBranch } from '../../sessions/changes';
import type { Session } from '../../sessions/session';
import type { Target } from '../../webview/protocol';
import { listOf, titleOrDefault } from '../labels';
import { tabIcon } from '../page';
import { followSessions } from '../sessions/follow';
import { offer } from '../user-actions';
import { CHAT_VIEW, TRANSCRIPT_TAB } from '../view-ids';
import type { Choosing } from './composing';
import { Drafts } from './drafts';
import { importUnsent } from './old-drafts';
import { SidebarSession } from './sidebar-session';
import { Transcript, type TranscriptServices } from './transcript';

const tabStateSchema = z.object({ sessionId: z.string() });

/** `quietly` leaves the focus where it is, and brings up no tab, which could cover the one in use. */
type Manner = 'focus' | 'quietly';

/** The places that show a session: the sidebar, and any number of editor tabs. */
export class Transcripts implements vscode.Disposable {
  private readonly sidebarSession: SidebarSession;
  private readonly sidebar: Transcript;
  private readonly tabs = new Map<Transcript, vscode.WebviewPanel>();
  private lastUsed: Transcript;
  private restoring: Promise<unknown> | undefined;
  private readonly services: TranscriptServices;
  private readonly approvals: vscode.Disposable;
  private view: vscode.WebviewView | undefined;

  constructor(services: Omit<TranscriptServices, 'drafts'>, state: vscode.Memento) {
    this.sidebarSession = new SidebarSession(services.sessions, state);
    this.services = { ...services, drafts: new Drafts(services.sessions, services.diagnostics) };
    void services.guard(() => importUnsent(this.services, state));
    this.approvals = followSessions(
      services.sessions,
      ({ approvals }) => approvals.pending,
      (session) => this.announceApproval(session),
    );
    this.sidebar = this.lastUsed = this.create();
    this.sidebar.switches.listen(() => {
      this.sidebarSession
        .write(this.sidebar.session?.id ?? '')
        .catch((error: unknown) => services.diagnostics('Could not store which session is shown', error));
    });
  }

  /** The one that commands act on. */
  get active(): Transcript {
    return this.lastUsed;
  }

  get drafts(): Drafts {
    return this.services.drafts;
  }

  get all(): Transcript[] {
    return [this.sidebar, ...this.tabs.keys()];
  }

  async adoptView(view: vscode.WebviewView): Promise<void> {
    this.view = view;
    view.onDidDispose(() => (this.view = undefined));
    this.updateBadge();
    await this.restoreSidebar();
    await this.sidebar.attach({
      webview: view.webview,
      isVisible: () => view.visible,
      onDidDispose: view.onDidDispose,
      onDidChangeVisibility: view.onDidChangeVisibility,
      setTitle: (title) => (view.description = title),
    });
  }

  async restoreTab(panel: vscode.WebviewPanel, state: unknown): Promise<void> {
    const id = tabStateSchema.safeParse(state).data?.sessionId;
    await this.adoptTab(
      panel,
      id === undefined ? undefined : await this.services.guard(() => this.services.sessions.open(id)),
    );
  }

  openTab(session: Session | undefined): void {
    const open = session && this.tabShowing(session);
    if (open) open[1].reveal();
    else
      void this.services.guard(() =>
        this.adoptTab(
          vscode.window.createWebviewPanel(TRANSCRIPT_TAB, 'Easel', vscode.ViewColumn.Active),
          session,
        ),
      );
  }

  /** In the tab that has it, else in the sidebar. Scrolls to `target`, switching to its revision if need be. */
  async show(session: Session, target?: Target): Promise<void> {
    const transcript = await this.bringUp(session);
    if (!target) return;
    if (await bringOntoBranch(session, target))
      transcript.post({ type: 'reveal', target: asShown(session, target) });
    else
      void vscode.window.showInformationMessage(
        vscode.l10n.t(
          'That is in a deleted turn, or in a revision that a read-only session cannot switch to.',
        ),
      );
  }

  /** Changes the session's draft, and readies its message box. */
  async compose(session: Session, choosing?: Choosing, manner: Manner = 'focus'): Promise<void> {
    const transcript = await this.bringUp(session, manner);
    if (choosing) await transcript.composing.choose(choosing, session);
    if (manner === 'focus') transcript.post({ type: 'focus' });
  }

  /** The session in view, which is made in the folder of `file` if there is none yet. */
  async sessionFor(file?: vscode.Uri, manner?: Manner): Promise<Session> {
    return (await this.reveal(manner)).ensureSession(file && vscode.workspace.getWorkspaceFolder(file));
  }

  async showNew(manner?: Manner): Promise<void> {
    this.lastUsed = this.showInSidebar(undefined);
    await this.reveal(manner);
  }

  /** Brings the active one into view. */
  private async reveal(manner: Manner = 'focus'): Promise<Transcript> {
    const transcript = this.active;
    const panel = this.tabs.get(transcript);
    const preserveFocus = manner === 'quietly';
    if (!panel)
      await Promise.all([
        this.restoreSidebar(),
        vscode.commands.executeCommand(`${CHAT_VIEW}.focus`, { preserveFocus }),
      ]);
    else if (!preserveFocus) panel.reveal();
    return transcript;
  }

  /** Resolves once all that a reload needs is on disk. */
  async flush(): Promise<void> {
    await Promise.all([this.services.drafts.flush(), this.sidebarSession.flush()]);
  }

  dispose(): void {
    this.approvals.dispose();
    for (const transcript of this.all) transcript.dispose();
  }

  private announceApproval(session: Session): void {
    this.updateBadge();
    if (!session.approvals.pending || this.all.some((each) => each.session === session && each.isVisible))
      return;
    offer(this.services.guard, vscode.l10n.t('Easel is waiting for your approval.'), {
      [vscode.l10n.t('Show')]: () => this.show(session),
    });
  }

  private updateBadge(): void {
    const waiting = this.services.sessions.loaded.filter(({ approvals }) => approvals.pending);
    const titles = waiting.map(({ history }) => titleOrDefault(history.title));
    const tooltip = vscode.l10n.t('Waiting for your approval: {0}', listOf(titles));
    // The editor hides a badge of 0, and leaves the last one up when it is given none.
    if (this.view) this.view.badge = { value: titles.length, tooltip: titles.length > 0 ? tooltip : '' };
  }

  private bringUp(session: Session, manner?: Manner): Promise<Transcript> {
    this.lastUsed = this.tabShowing(session)?.[0] ?? this.showInSidebar(session);
    return this.reveal(manner);
  }

  private create(): Transcript {
    const transcript = new Transcript(this.services);
    transcript.uses.listen(() => (this.lastUsed = transcript));
    return transcript;
  }

  private showInSidebar(session: Session | undefined): Transcript {
    this.restoring = Promise.resolve();
    this.sidebar.show(session);
    return this.sidebar;
  }

  private tabShowing(session: Session) {
    return [...this.tabs].find(([transcript]) => transcript.session === session);
  }

  /** Goes back to the session that it showed, or to the newest where that is not known. */
  private restoreSidebar(): Promise<unknown> {
    const restoring: Promise<unknown> = (this.restoring ??= this.services.guard(async () => {
      const shown = await this.sidebarSession.read();
      const sessions = await this.services.sessions.list();
      const listed = shown === undefined ? sessions[0] : sessions.find(({ id }) => id === shown);
      const session = listed && (await this.services.sessions.open(listed.id));
      if (this.restoring === restoring) this.sidebar.show(session);
    }));
    return restoring;
  }

  private async adoptTab(panel: vscode.WebviewPanel, session: Session | undefined): Promise<void> {
    const transcript = this.create();
    this.tabs.set(transcript, panel);
    this.lastUsed = transcript;
    panel.iconPath = tabIcon(this.services.extensionUri, 'paintcan');
    panel.onDidChangeViewState(() => panel.active && (this.lastUsed = transcript));
    panel.onDidDispose(() => {
      this.tabs.delete(transcript);
      if (this.lastUsed === transcript) this.lastUsed = this.sidebar;
      transcript.dispose();
    });
    transcript.show(session);
    await transcript.attach({
      webview: panel.webview,
      isVisible: () => panel.visible,
      onDidDispose: panel.onDidDispose,
      onDidChangeVisibility: panel.onDidChangeViewState,
      setTitle: (title) => (panel.title = titleOrDefault(title)),
    });
  }
}

/** The pictures of one reply share a row, so the page knows them by their own ids. */
function asShown({ history }: Session, target: Target): Target {
  const entry = 'entryId' in target ? history.get(target.entryId) : undefined;
  const [part] = entry && entry.type !== 'prompt' ? mediaPartsIn(entry) : [];
  return part ? { mediaId: part.media.id } : target;
}
