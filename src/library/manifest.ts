import * as z from 'zod';
import { Serial } from '../disk/serial';
import type { MediaRecord } from '../session/media';
import type { JournalEvent, JournalPosition } from './journal';
import type { Store } from './store';

/** The part of VS Code's `Memento` that Easel needs. */
export interface WorkspaceState {
  get(key: string): unknown;
  update(key: string, value: unknown): PromiseLike<void>;
}

export interface ManifestRow {
  /** Relative to the folder, with forward slashes. */
  path: string;
  mediaId: string;
  sessionId: string;
  mimeType: string;
  size: number;
  time: number;
}

// Tuples, because workspace state is written whole on every update.
const savedSchema = z.object({
  version: z.literal(1),
  position: z.tuple([z.string(), z.number()]).optional(),
  rows: z.array(z.tuple([z.string(), z.string(), z.string(), z.string(), z.number(), z.number()])),
});

/** The authority on which files in one folder are Easel's. It learns from the file journal alone. */
export class Manifest {
  private readonly byPath = new Map<string, ManifestRow>();
  private position: JournalPosition | undefined;
  private readonly reading = new Serial();
  private readonly writing = new Serial();
  private nextWrite: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly state: WorkspaceState,
  ) {
    const saved = savedSchema.safeParse(state.get(this.stateKey)).data;
    this.position = saved?.position;
    for (const [path, mediaId, sessionId, mimeType, size, time] of saved?.rows ?? []) {
      this.byPath.set(path, { path, mediaId, sessionId, mimeType, size, time });
    }
  }

  private get stateKey(): string {
    return `easel.manifest.${this.store.key}`;
  }

  rows(): ManifestRow[] {
    return [...this.byPath.values()];
  }

  /** The row that backs a record's claim to a workspace file. Without one, the claim is worth nothing. */
  rowOf(media: Pick<MediaRecord, 'id' | 'path'>): ManifestRow | undefined {
    const row = media.path === undefined ? undefined : this.byPath.get(media.path);
    return row?.mediaId === media.id ? row : undefined;
  }

  async record(event: JournalEvent): Promise<void> {
    await this.store.exclusively(() => this.store.journal.append(event));
    await this.catchUp();
  }

  /** Takes in what any window has added to the journal. */
  async catchUp(): Promise<void> {
    const changed = await this.reading.run(async () => {
      const { events, position } = await this.store.journal.readAfter(this.position);
      this.position = position;
      for (const event of events) this.apply(event);
      return events.length > 0;
    });
    if (changed) await this.write();
  }

  private apply(event: JournalEvent): void {
    if (event.event === 'released') {
      this.byPath.delete(event.path);
    } else {
      const { path, mediaId, sessionId, mimeType, size, at } = event;
      this.byPath.set(path, { path, mediaId, sessionId, mimeType, size, time: at });
    }
  }

  /** All changes made during one write share the next. */
  private write(): Promise<void> {
    this.nextWrite ??= this.writing.run(async () => {
      this.nextWrite = undefined;
      const saved: z.infer<typeof savedSchema> = {
        version: 1,
        position: this.position,
        rows: this.rows().map((row) => [
          row.path,
          row.mediaId,
          row.sessionId,
          row.mimeType,
          row.size,
          row.time,
        ]),
      };
      await this.state.update(this.stateKey, saved);
    });
    return this.nextWrite;
  }
}
