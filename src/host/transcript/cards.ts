import type { Subscription } from '../../base/events';
import { oneLine } from '../../base/text';
import { formatShare } from '../../base/units';
import { isShownByBrowsers, kindOf } from '../../imaging/media-types';
import type { FileState, Library } from '../../library/library';
import { differingShareOf, matchOf, parentsOf } from '../../library/lineage';
import { measuresOf } from '../../library/media-facts';
import { needsThumbnail, QUICK_TO_LOAD_BYTES } from '../../library/thumbnails';
import type { MediaPart, MediaRecord } from '../../log/media';
import { mediaOf } from '../../log/turns';
import { DEMO_MODEL } from '../../providers/demo/provider';
import type { ModelProfile } from '../../providers/model';

import { picturesToSend } from '../../request/plan';
import type { Session } from '../../sessions/session';
import type { Card, Chip } from '../../webview/protocol';
import { matchViewOf } from './match-view';

const MAX_TREND = 12;

/** Turns a session's media records into cards. */
export class Cards {
  readonly files: FileStates;
  /** What the session had when it was opened, but for its newest. */
  private readonly earlier: Set<string>;
  private comparisons: MediaRecord[] | undefined;
  private willBeSent: Set<string> | undefined = new Set();

  constructor(
    private readonly session: Session,
    private readonly uriOf: (path: string) => string,
    changed: () => void,
  ) {
    this.files = new FileStates(session.project.library, changed);
    this.earlier = new Set(
      session.history
        .allRecords()
        .slice(0, -1)
        .map(({ id }) => id),
    );
  }

  look(): Promise<void> {
    const { history } = this.session;
    const unlogged = this.session.unloggedRecords.filter(({ id }) => !history.record(id));
    return this.files.look([...history.allRecords(), ...unlogged]);
  }

  see(profile: ModelProfile | 'agent' | undefined): void {
    const { history, project } = this.session;
    this.comparisons = undefined;
    if (profile === 'agent') this.willBeSent = undefined;
    else this.willBeSent = profile ? picturesToSend(history, profile, project.settings.budget) : new Set();
  }

  /** The comparisons up to this one that have the same goal, such as a mockup. */
  private trendOf(comparison: MediaRecord): Card['trend'] {
    const { history } = this.session;
    const goalOf = (media: MediaRecord) => {
      const match = matchOf(media);
      if (match) return history.record(match.mockup)?.hash;
      const compared = parentsOf(media).map((id) => history.record(id));
      // The goal is the first of the two, unless a model has put the capture there.
      return (compared.find((each) => each?.madeBy?.operation !== 'capture_page') ?? compared[0])?.hash;
    };
    const all = (this.comparisons ??= mediaOf(history).filter(
      (media) => differingShareOf(media) !== undefined,
    ));
    const place = all.findIndex(({ id }) => id === comparison.id);
    const earlier = place < 0 ? all : all.slice(0, place);
    const goal = goalOf(comparison);
    return [...earlier.filter((each) => goal !== undefined && goalOf(each) === goal), comparison]
      .slice(-MAX_TREND)
      .map((media) => differingShareOf(media) ?? 0)
      .map((share) => ({ share, label: formatShare(share) }));
  }

  chipOf(media: MediaRecord): Chip {
    const { history, project } = this.session;
    const isHeld = !history.isReleased(media.id) && this.files.of(media.id)?.hasOriginal !== false;
    return {
      id: media.id,
      kind: kindOf(media.mimeType),
      name: oneLine(project.library.nameOf(media), 255),
      uri: isHeld ? this.uriOf(project.store.originals.pathOf(media)) : undefined,
      isLarge: isHeld && needsThumbnail(media, 'card'),
    };
  }

  of({ media: logged, failure }: Pick<MediaPart, 'media' | 'failure'>): Card {
    const { history } = this.session;
    const media = history.record(logged.id) ?? logged;
    const file = this.files.of(media.id)?.file ?? { state: 'unknown' };
    const stillFailed = failure && !history.wasSavedLater(media.id);
    const match = history.isErased(media.id) ? undefined : matchOf(media);
    return {
      ...this.chipOf(media),
      width: media.width,
      height: media.height,
      facts: measuresOf(media).join(' · '),
      prompt: media.prompt && oneLine(media.prompt.slice(0, 400), 300),
      isDemo: media.model === DEMO_MODEL,
      file: 'path' in file ? { state: file.state, path: oneLine(file.path, 900) } : file,
      showsOriginalFirst:
        !this.earlier.has(media.id) && media.size <= QUICK_TO_LOAD_BYTES && isShownByBrowsers(media.mimeType),
      released: history.isErased(media.id)
        ? 'erased'
        : history.isReleased(media.id)
          ? 'cleaned-up'
          : undefined,
      failure: stillFailed
        ? { message: oneLine(failure.message, 512), canRetry: failure.reason !== 'no-folder' }
        : undefined,
      mark: history.marks.get(media.id) ?? 'none',
      willBeSent: this.willBeSent?.has(media.id),
      isAttached: media.origin === 'attached',
      trend: differingShareOf(media) === undefined ? undefined : this.trendOf(media),
      match: match && matchViewOf(match),
    };
  }
}

interface OnDisk {
  /** The path that the record claimed when this was looked up. */
  claimed: string | undefined;
  hasOriginal: boolean;
  file: FileState;
}

/** More than a screen shows. The rest of a long session is looked up behind it. */
const AWAITED = 24;

/** What is on disk for each record of a session, as last seen. */
class FileStates {
  /** Changes whenever what is known does. */
  version = 0;
  private readonly known = new Map<string, OnDisk>();
  private readonly current = new Set<string>();
  private readonly listener: Subscription;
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
    // Marked as current before the lookup, so that a change during it triggers another.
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
