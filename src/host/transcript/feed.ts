import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import { type Diagnostics, explain } from '../../base/errors';
import type { Subscription } from '../../base/events';
import { QUICK_TO_LOAD_BYTES, type Thumbnails } from '../../library/thumbnails';
import { NO_EDIT, onlyDraws } from '../../sessions/edit-choice';
import type { Session } from '../../sessions/session';
import type { Live, Splice, ToPage } from '../../webview/protocol';
import { Cards } from './cards';
import { composerStatusOf, outlookOf } from './composer-status';
import type { Composing } from './composing';
import { EMPTY_DRAFT } from './draft';
import type { Drafts } from './drafts';
import { bounded, type SentRow, splicesBetween } from './message-size';
import { rowsOf } from './rows';
import {
  agentStatusOf,
  type ModelSources,
  type Setup,
  setupOf,
  type Shown,
  statusOf,
  type Summary,
  summaryOf,
} from './status';

/** Streaming is gathered into about 30 messages a second. */
const FRAME_MS = 30;
const FIRST_SCREEN_MS = 200;
const MISSING_AGENT_MS = 2000;
const SCREEN_ROWS = 12;

export interface FeedServices extends ModelSources {
  drafts: Drafts;
  thumbnails: Thumbnails;
  diagnostics: Diagnostics;
}

/** Keeps one loaded page in step with one session, by sending only what has changed. */
export class Feed implements vscode.Disposable {
  readonly cards: Cards | undefined;
  readonly thumbnails: ThumbnailRequests | undefined;
  private readonly session: Session | undefined;
  private summary: Summary = { status: {}, carried: NO_EDIT };
  private setup: Setup | undefined;
  private rows: SentRow[] = [];
  private rowsStamp: unknown[] = [];
  private status = '';
  private live: Live | undefined;
  private timer: NodeJS.Timeout | undefined;
  private missingAgentTimer: NodeJS.Timeout | undefined;
  private isStale = false;
  private isDisposed = false;

  constructor(
    private readonly services: FeedServices,
    private readonly shown: Shown & { composing: Composing },
    private readonly webview: vscode.Webview,
    isNew: boolean,
  ) {
    this.session = shown.session;
    if (this.session) {
      this.cards = new Cards(
        this.session,
        (path) => this.uriOf(path),
        () => this.update(),
      );
      this.thumbnails = new ThumbnailRequests(this.session, services.thumbnails, (id, path) =>
        this.post({ type: 'thumbnails', id, uri: path && this.uriOf(path) }),
      );
    }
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
        .catch((error: unknown) => this.services.diagnostics('Could not update the transcript', error))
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
    clearTimeout(this.missingAgentTimer);
    this.cards?.files.dispose();
    this.thumbnails?.dispose();
  }

  private async send(): Promise<void> {
    const { session, cards } = this;
    const setup = await setupOf(this.services, this.shown, this.setup);
    this.setup = setup;
    // It fails where the storage location cannot be used. The page then says why, and takes no text that it would lose.
    const [draft] = await Promise.all([this.services.drafts.of(session).catch(explain), cards?.look()]);
    if (this.isDisposed) return;
    // No event reports that an agent was installed, so one that cannot be started is looked for again.
    clearTimeout(this.missingAgentTimer);
    if (setup.agent && setup.model.problem)
      this.missingAgentTimer = setTimeout(() => this.refresh(), MISSING_AGENT_MS);
    // No await from here on: rows, streamed text and status then describe the same instant.
    const [newest, ...older] = session && cards ? this.changedRows(session, cards, setup) : [];
    // A page shows nothing before its status, and need not wait for more than its newest rows.
    const isFirst = this.status === '';
    for (const splices of [newest, ...(isFirst ? [] : older)])
      if (splices) this.post({ type: 'rows', splices });
    if (session) this.sendLive(this.liveOf(session));
    const hasDraft = typeof draft !== 'string';
    for (const message of hasDraft ? this.shown.composing.updatesFor(draft) : []) this.post(message);
    const { carried, latestId } = this.summary;
    const status = {
      ...statusOf(setup, session),
      ...this.summary.status,
      ...agentStatusOf(setup, session),
      ...(!hasDraft && { whyNot: { send: draft }, banner: { text: draft, remedy: 'openSettings' as const } }),
      ...composerStatusOf(hasDraft ? draft.value : EMPTY_DRAFT, {
        session,
        cards,
        latestId,
        rows: () => this.rows.map(({ row }) => row),
        outlook: outlookOf(session, carried, onlyDraws(setup.profile)),
        makesImages: setup.model.makesImages,
        prices: setup.prices,
      }),
    };
    const json = JSON.stringify(status);
    if (json !== this.status) this.post({ type: 'status', status });
    this.status = json;
    if (isFirst) await this.fillIn(older);
  }

  /** Paced, so that the newest screen is drawn and gets its pictures in between. */
  private async fillIn(older: Splice[][]): Promise<void> {
    const cards = this.rows.slice(-SCREEN_ROWS).flatMap(({ row }) => ('cards' in row ? row.cards : []));
    const large = cards.filter(({ isLarge }) => isLarge);
    // Making a thumbnail would slow an original that is loading. The page asks for the rest once it has that.
    const loadsOriginal = large.some(({ showsOriginalFirst }) => showsOriginalFirst);
    const ids = large.map(({ id }) => id);
    this.thumbnails?.want(ids.filter((id) => !loadsOriginal || this.thumbnails?.isCached(id)));
    for (const [index, splices] of older.entries()) {
      await sleep(index === 0 ? FIRST_SCREEN_MS : FRAME_MS);
      this.post({ type: 'rows', splices });
    }
  }

  private changedRows(session: Session, cards: Cards, setup: Setup): Splice[][] {
    const { history, unlogged } = session;
    const stamp = [
      history,
      history.entries.length,
      unlogged?.entries.length,
      cards.files.version,
      session.project.store.undos.all(),
      setup,
    ];
    if (stamp.every((value, index) => value === this.rowsStamp[index])) return [];
    this.rowsStamp = stamp;
    cards.see(setup.agent ? 'agent' : setup.profile);
    this.summary = summaryOf(session, setup);
    const before = this.rows;
    this.rows = rowsOf(session, cards, setup).map((row) => ({ row, json: JSON.stringify(row) }));
    return splicesBetween(before, this.rows);
  }

  private liveOf({ activity, jobs, late }: Session): Live | undefined {
    const { doing, drawing } = activity;
    if (!doing && late.arePending) return { doing: 'waiting', text: '', drawing: {} };
    if (!doing) return jobs.length > 0 ? { doing: 'waiting', text: '' } : undefined;
    return {
      doing: doing.type,
      text: 'text' in doing ? bounded(doing.text).text : 'lines' in doing ? doing.lines.join('\n') : '',
      status: activity.status,
      seconds: 'seconds' in doing ? doing.seconds : undefined,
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

  uriOf(path: string): string {
    return this.webview.asWebviewUri(vscode.Uri.file(path)).toString();
  }
}

/** The thumbnails that one page is waiting for. */
class ThumbnailRequests {
  private readonly waiting = new Map<string, AbortController>();
  private readonly incoming: Subscription;

  constructor(
    private readonly session: Session,
    private readonly thumbnails: Thumbnails,
    private readonly answer: (id: string, path: string | undefined) => void,
  ) {
    const { library, store } = session.project;
    this.incoming = library.intake.incoming.listen(({ media, bytes }) => {
      if (media.size > QUICK_TO_LOAD_BYTES) thumbnails.prepare(store, media, bytes);
    });
  }

  /** Drops what has scrolled away since the page last asked. */
  want(ids: string[]): void {
    for (const [id, request] of this.waiting) {
      if (ids.includes(id)) continue;
      request.abort();
      this.waiting.delete(id);
    }
    for (const id of ids) if (!this.waiting.has(id)) void this.make(id);
  }

  isCached(id: string): boolean {
    const media = this.session.record(id);
    return !!media && existsSync(this.thumbnails.pathOf(this.session.project.store, media, 'card'));
  }

  dispose(): void {
    this.incoming.dispose();
    this.want([]);
  }

  private async make(id: string): Promise<void> {
    const request = new AbortController();
    this.waiting.set(id, request);
    const media = this.session.record(id);
    const path =
      media && (await this.thumbnails.get(this.session.project.store, media, 'card', request.signal));
    if (request.signal.aborted) return;
    this.waiting.delete(id);
    this.answer(id, path);
  }
}
