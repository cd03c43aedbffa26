import type { SessionScope } from '../../agent/turn-scope';
import { placeholderOf } from '../../context/placeholder';
import { picturesInSight } from '../../context/sight';
import { kindOf } from '../../imaging/media-types';
import type { Card } from '../../protocol';
import type { ModelProfile } from '../../providers/model';
import { DEMO_MODEL } from '../../providers/demo/demo-provider';
import { mediaPartsIn } from '../../session/history';
import type { MediaPart, MediaRecord } from '../../session/media';
import { oneLine } from '../../text/clip';
import { formatBytes } from '../../text/units';

interface OnDisk {
  /** The path that the record claimed when this was looked up. */
  claimed: string | undefined;
  hasOriginal: boolean;
  file: string | undefined;
}

/** Turns a session's media records into cards, remembering what it has found on disk. */
export class Cards {
  private readonly onDisk = new Map<string, OnDisk>();
  private inSight = new Set<string>();
  private looks = 0;

  constructor(
    private readonly scope: SessionScope,
    private readonly uriOf: (path: string) => string,
  ) {}

  /** Looks up the files of media that it does not know yet. The result changes whenever it did. */
  async look(): Promise<number> {
    const { library, store } = this.scope.project;
    // More may arrive during a look, and a card must not show as missing for want of one.
    for (let unknown = this.unknown(); unknown.length > 0; unknown = this.unknown()) {
      this.looks++;
      await library.manifest.catchUp().catch(() => undefined);
      const lookUps = unknown.map(async (media) => {
        const [hasOriginal, file] = await Promise.all([
          store.originals.has(media).catch(() => false),
          library.fileOf(media),
        ]);
        this.onDisk.set(media.id, { claimed: media.path, hasOriginal, file: file?.relative });
      });
      await Promise.all(lookUps);
    }
    return this.looks;
  }

  /** `path` is a file or directory of the folder that has changed. False when no card has to do with it. */
  forgetFilesAt(path: string): boolean {
    const touched = [...this.onDisk].filter(([, { claimed }]) => `${claimed ?? ''}/`.startsWith(`${path}/`));
    for (const [id] of touched) this.onDisk.delete(id);
    return touched.length > 0;
  }

  see(profile: ModelProfile | undefined): void {
    const { log, project } = this.scope;
    this.inSight = profile ? picturesInSight(log.history, profile, project.settings.budget) : new Set();
  }

  of({ media: logged, failure }: Pick<MediaPart, 'media' | 'failure'>): Card {
    const { history } = this.scope.log;
    const media = history.record(logged.id) ?? logged;
    const { hasOriginal, file } = this.onDisk.get(media.id) ?? {};
    const stillFailed = failure && !history.wasSavedLater(media.id);
    return {
      id: media.id,
      kind: kindOf(media.mimeType),
      name: oneLine(media.name, 255),
      uri: hasOriginal ? this.uriOf(this.scope.project.store.originals.pathOf(media)) : undefined,
      width: media.width,
      height: media.height,
      facts: factsOf(media),
      prompt: media.prompt && oneLine(media.prompt, 300),
      isDemo: media.model === DEMO_MODEL,
      file:
        file === undefined
          ? { state: media.path === undefined ? 'none' : 'unavailable' }
          : { state: 'present', path: file },
      failure: stillFailed
        ? { message: oneLine(failure.message, 512), canRetry: failure.reason !== 'no-folder' }
        : undefined,
      mark: history.marks.get(media.id) ?? 'none',
      inSight: this.inSight.has(media.id),
      placeholder: placeholderOf(logged),
    };
  }

  private unknown(): MediaRecord[] {
    const { log, writer, media } = this.scope;
    const unlogged = [...media.attachments, ...writer.backlog.flatMap(mediaPartsIn)].map(
      (part) => part.media,
    );
    const records = new Map([...unlogged, ...log.history.allRecords()].map((record) => [record.id, record]));
    return [...records.values()].filter(
      ({ id, path }) => !this.onDisk.has(id) || this.onDisk.get(id)?.claimed !== path,
    );
  }
}

function factsOf({ width, height, durationMs, size }: MediaRecord): string {
  const extent =
    width && height ? `${width}×${height}` : durationMs ? `${(durationMs / 1000).toFixed(1)} s` : undefined;
  return [extent, formatBytes(size)].filter(Boolean).join(' · ');
}
