import * as vscode from 'vscode';
import type { Session } from '../../agent/session';
import type { Live, ToPage } from '../../protocol';
import { takeBytes } from '../../text/clip';
import type { App } from '../app';
import { folderUri } from '../folders';
import { Cards } from './cards';
import { MAX_TEXT_BYTES, rowsOf } from './rows';
import { type SentRow, splicesBetween } from './splices';
import { type Setup, setupOf, statusOf } from './status';
import type { Transcript } from './transcript';

/** Streaming is gathered into about 30 messages a second. */
const FRAME_MS = 30;

/** Keeps one loaded page in step with one session, by sending only what has changed. */
export class Feed implements vscode.Disposable {
  private readonly session: Session | undefined;
  private readonly cards: Cards | undefined;
  private readonly watcher: vscode.Disposable | undefined;
  private setup: Setup | undefined;
  private rows: SentRow[] = [];
  private rowsStamp: unknown[] = [];
  private status = '';
  private live: Live | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isStale = false;
  private isDisposed = false;

  constructor(
    private readonly app: App,
    private readonly transcript: Transcript,
    private readonly webview: vscode.Webview,
    isNew: boolean,
  ) {
    this.session = transcript.session;
    this.cards = this.session && new Cards(this.session.scope, (path) => this.uriOf(path));
    this.watcher = this.watchFiles();
    this.post({ type: 'show', sessionId: this.session?.id, isNew });
    this.update(0);
  }

  post(message: ToPage): void {
    if (!this.isDisposed) void this.webview.postMessage(message);
  }

  update(delay = FRAME_MS): void {
    this.isStale = true;
    if (this.timer || this.isDisposed) return;
    this.timer = setTimeout(() => {
      this.isStale = false;
      void this.send()
        .catch((error: unknown) => this.app.services.diagnostics('Could not update the transcript', error))
        .finally(() => {
          this.timer = undefined;
          if (this.isStale) this.update();
        });
    }, delay);
  }

  /** After a change outside the session: settings, keys or the editor's models. */
  refresh(): void {
    this.setup = undefined;
    this.rowsStamp = [];
    this.update();
  }

  dispose(): void {
    this.isDisposed = true;
    clearTimeout(this.timer);
    this.watcher?.dispose();
  }

  private async send(): Promise<void> {
    const { session, cards } = this;
    const setup = await setupOf(this.app, this.transcript, this.setup);
    this.setup = setup;
    const looked = await cards?.look();
    // No await from here on: rows, streamed text and status then describe the same instant.
    if (session && cards) {
      const { log, writer } = session.scope;
      const stamp = [
        log.history,
        log.history.entries.length,
        writer.problem && writer.backlog.length,
        looked,
        setup,
      ];
      if (stamp.some((value, index) => value !== this.rowsStamp[index])) {
        cards.see(setup.profile);
        this.sendRows(rowsOf(session.scope, cards).map((row) => ({ row, json: JSON.stringify(row) })));
        this.rowsStamp = stamp;
      }
      this.sendLive(this.liveOf(session));
    }
    const status = statusOf(setup, session, cards);
    const json = JSON.stringify(status);
    if (json !== this.status) this.post({ type: 'status', status });
    this.status = json;
  }

  private sendRows(rows: SentRow[]): void {
    for (const splices of splicesBetween(this.rows, rows)) this.post({ type: 'rows', splices });
    this.rows = rows;
  }

  private liveOf({ scope }: Session): Live | undefined {
    const { doing, drawing } = scope.activity;
    if (!doing) return undefined;
    return {
      doing: doing.type,
      text: 'text' in doing ? takeBytes(doing.text, MAX_TEXT_BYTES) : '',
      drawing: drawing && { draft: drawing.draft && this.uriOf(drawing.draft) },
    };
  }

  private sendLive(live: Live | undefined): void {
    const before = this.live;
    this.live = live;
    const frameOf = (state?: Live) => JSON.stringify({ ...state, text: undefined });
    if (frameOf(before) !== frameOf(live) || (before && live && !live.text.startsWith(before.text))) {
      this.post({ type: 'live', live });
    } else if (before && live && live.text !== before.text) {
      this.post({ type: 'append', text: live.text.slice(before.text.length) });
    }
  }

  private uriOf(path: string): string {
    return this.webview.asWebviewUri(vscode.Uri.file(path)).toString();
  }

  private watchFiles(): vscode.Disposable | undefined {
    const folder = this.session?.scope.project.store.folder;
    if (folder === undefined) return undefined;
    const root = folderUri(folder);
    const watcher = vscode.workspace.createFileSystemWatcher(new vscode.RelativePattern(root, '**'));
    const changed = (uri: vscode.Uri) => {
      if (this.cards?.forgetFilesAt(uri.path.slice(root.path.length + 1))) this.update();
    };
    return vscode.Disposable.from(
      watcher,
      watcher.onDidCreate(changed),
      watcher.onDidChange(changed),
      watcher.onDidDelete(changed),
    );
  }
}
