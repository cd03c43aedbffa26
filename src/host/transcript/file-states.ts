import type { Library, FileState } from '../../library/library';
import type { MediaRecord } from '../../session/media';

export interface OnDisk {
  /** The path that the record claimed when this was looked up. */
  claimed: string | undefined;
  hasOriginal: boolean;
  file: FileState;
}

/** More than a screen shows. The rest of a long session is looked up behind it. */
const AWAITED = 24;

/** What is on disk for each record of a session, as last seen. */
export class FileStates {
  /** Changes whenever what is known does. */
  version = 0;
  private readonly known = new Map<string, OnDisk>();
  private readonly current = new Set<string>();
  private readonly listener: { dispose(): void };
  private isCatchingUp = false;
  private isDisposed = false;

  constructor(
    private readonly library: Library,
    private readonly changed: () => void,
  ) {
    this.listener = library.changes.listen(() => {
      this.current.clear();
      changed();
    });
  }

  of(id: string): OnDisk | undefined {
    return this.known.get(id);
  }

  /** Waits only for the newest records that it knows nothing of. `records` come oldest first. */
  async look(records: MediaRecord[]): Promise<void> {
    const isNew = ({ id, path }: MediaRecord) => !this.known.has(id) || this.of(id)?.claimed !== path;
    const urgent = records.slice(-AWAITED).filter(isNew);
    if (urgent.length > 0) await this.library.manifest.catchUp().catch(() => undefined);
    await Promise.all(urgent.map((media) => this.lookUp(media)));
    const rest = records.filter((media) => isNew(media) || !this.current.has(media.id));
    if (rest.length > 0 && !this.isCatchingUp) void this.catchUp(rest.reverse());
  }

  dispose(): void {
    this.isDisposed = true;
    this.listener.dispose();
  }

  private async catchUp(records: MediaRecord[]): Promise<void> {
    this.isCatchingUp = true;
    for (const media of records) if (!this.isDisposed) await this.lookUp(media);
    this.isCatchingUp = false;
    this.changed();
  }

  private async lookUp(media: MediaRecord): Promise<void> {
    // Marked first, so that a change during the look leads to another.
    this.current.add(media.id);
    const [hasOriginal, file] = await Promise.all([
      this.library.store.originals.has(media).catch(() => false),
      this.library.stateOf(media).catch((): FileState => ({ state: 'unavailable' })),
    ]);
    const found = { claimed: media.path, hasOriginal, file };
    if (JSON.stringify(found) !== JSON.stringify(this.of(media.id))) this.version++;
    this.known.set(media.id, found);
  }
}
