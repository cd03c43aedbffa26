import type { SessionScope } from '../../agent/turn-scope';
import { placeholderOf } from '../../context/placeholder';
import { picturesInSight } from '../../context/sight';
import { kindOf } from '../../imaging/media-types';
import { needsThumbnail, QUICK_TO_LOAD_BYTES } from '../../library/thumbnails';
import type { Card, Chip } from '../../protocol';
import type { ModelProfile } from '../../providers/model';
import { DEMO_MODEL } from '../../providers/demo/demo-provider';
import type { MediaPart, MediaRecord } from '../../session/media';
import { oneLine } from '../../text/clip';
import { formatBytes } from '../../text/units';
import { unloggedRecords } from '../media/records';
import { FileStates } from './file-states';

/** Turns a session's media records into cards. */
export class Cards {
  readonly files: FileStates;
  private readonly earlier: Set<string>;
  private inSight = new Set<string>();

  constructor(
    private readonly scope: SessionScope,
    private readonly uriOf: (path: string) => string,
    changed: () => void,
  ) {
    this.files = new FileStates(scope.project.library, changed);
    this.earlier = new Set(scope.log.history.allRecords().map(({ id }) => id));
  }

  look(): Promise<void> {
    const { history } = this.scope.log;
    const unlogged = unloggedRecords(this.scope).filter(({ id }) => !history.record(id));
    return this.files.look([...history.allRecords(), ...unlogged]);
  }

  see(profile: ModelProfile | undefined): void {
    const { log, project } = this.scope;
    this.inSight = profile ? picturesInSight(log.history, profile, project.settings.budget) : new Set();
  }

  chipOf(media: MediaRecord): Chip {
    const { log, project } = this.scope;
    const isHeld = !log.history.isReleased(media.id) && this.files.of(media.id)?.hasOriginal !== false;
    return {
      id: media.id,
      kind: kindOf(media.mimeType),
      name: oneLine(media.name, 255),
      uri: isHeld ? this.uriOf(project.store.originals.pathOf(media)) : undefined,
      isLarge: isHeld && needsThumbnail(media, 'card'),
    };
  }

  of({ media: logged, failure }: Pick<MediaPart, 'media' | 'failure'>): Card {
    const { history } = this.scope.log;
    const media = history.record(logged.id) ?? logged;
    const file = this.files.of(media.id)?.file ?? { state: 'unknown' };
    const stillFailed = failure && !history.wasSavedLater(media.id);
    return {
      ...this.chipOf(media),
      width: media.width,
      height: media.height,
      facts: factsOf(media),
      prompt: media.prompt && oneLine(media.prompt.slice(0, 400), 300),
      isDemo: media.model === DEMO_MODEL,
      file: 'path' in file ? { state: file.state, path: oneLine(file.path, 900) } : file,
      showsOriginalFirst: !this.earlier.has(media.id) && media.size <= QUICK_TO_LOAD_BYTES,
      isReleased: history.isReleased(media.id),
      failure: stillFailed
        ? { message: oneLine(failure.message, 512), canRetry: failure.reason !== 'no-folder' }
        : undefined,
      mark: history.marks.get(media.id) ?? 'none',
      inSight: this.inSight.has(media.id),
      placeholder: placeholderOf(logged),
    };
  }
}

function factsOf({ width, height, durationMs, size }: MediaRecord): string {
  const extent =
    width && height ? `${width}×${height}` : durationMs ? `${(durationMs / 1000).toFixed(1)} s` : undefined;
  return [extent, formatBytes(size)].filter(Boolean).join(' · ');
}
