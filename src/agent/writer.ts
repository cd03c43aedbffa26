import type { Store } from '../library/store';
import type { Entry, NewEntry } from '../session/entries';
import { recordsIn } from '../session/history';
import type { SessionLog } from '../session/log';
import { messageOf } from '../text/errors';

/** Appends for one session, and keeps what a reply brought while the log could not be written. */
export class Writer {
  /** Has happened but is not in the log. It is shown as such, and goes in before anything else. */
  backlog: NewEntry[] = [];
  private lastFailure: string | undefined;
  private backlogFollows: string | null = null;

  constructor(
    private readonly log: SessionLog,
    private readonly store: Store,
    private readonly appended: (entries: Entry[]) => Promise<void>,
  ) {}

  /** Why there is a backlog, once a write of it has failed. */
  get problem(): string | undefined {
    return this.backlog.length > 0 ? this.lastFailure : undefined;
  }

  /** For what has not happened until it is logged. Rejects, and changes nothing, when the write fails. */
  async append(drafts: NewEntry[], parentId?: string | null): Promise<Entry[]> {
    await this.flush();
    return this.write(drafts, parentId);
  }

  /** For what has happened already, such as a picture that was paid for. Never rejects. */
  async record(...drafts: NewEntry[]): Promise<void> {
    if (this.backlog.length === 0) this.backlogFollows = this.log.history.leafId;
    this.backlog.push(...drafts);
    await this.flush().catch((error: unknown) => (this.lastFailure = messageOf(error)));
  }

  async flush(): Promise<void> {
    if (this.backlog.length === 0) return;
    // The history has gone on without these, or has them after all. Their media is held, and is recovered.
    if (this.log.isWriter && this.log.history.leafId !== this.backlogFollows) this.backlog = [];
    else await this.write(this.backlog);
  }

  private async write(drafts: NewEntry[], parentId?: string | null): Promise<Entry[]> {
    const entries = await this.log.append(drafts, parentId);
    this.backlog = [];
    this.lastFailure = undefined;
    const told = this.appended(entries);
    const releases = entries
      .flatMap(recordsIn)
      .map(({ id }) => this.store.held.release(this.log.header.id, id));
    // A hold that stays behind is harmless, and goes when the session is next opened.
    await Promise.allSettled([told, ...releases]);
    return entries;
  }
}
