import { Serial } from '../disk/serial';
import { findDefect } from '../imaging/inspect';
import { kindOf } from '../imaging/media-types';
import { assertItemSize, type IncomingMedia, type KeptMedia } from '../library/intake';
import type { Library } from '../library/library';
import type { MediaPart } from '../session/media';
import { oneLine } from '../text/clip';
import { EaselError } from '../text/errors';

/** A file that the user hands over. Its size is checked before it is read. */
export interface IncomingFile {
  name: string;
  size(): Promise<number>;
  read(): Promise<Uint8Array>;
}

export function fileOfBytes(name: string, bytes: Uint8Array): IncomingFile {
  return { name, size: () => Promise.resolve(bytes.length), read: () => Promise.resolve(bytes) };
}

/** A session's media that is not in its log: the draft's attachments, and bytes that the store refused. */
export class SessionMedia {
  attachments: MediaPart[] = [];
  /** By the id of their `unsaved` part. They stay for Save As until the window closes. */
  readonly unsaved = new Map<string, { name: string; bytes: Uint8Array }>();
  /** A picture that was pasted just before Enter is part of that message. */
  private readonly drafting = new Serial();

  constructor(
    private readonly sessionId: string,
    private readonly library: Library,
    private readonly changed: () => void,
  ) {}

  async keep(item: IncomingMedia): Promise<KeptMedia> {
    const kept = await this.library.intake.keep(this.sessionId, item);
    if (kept.part.type === 'unsaved')
      this.unsaved.set(kept.part.id, { name: kept.part.name, bytes: item.bytes });
    return kept;
  }

  /** Throws, naming the file and the cause, for one that is not whole media or cannot be stored. */
  async keepFile(file: IncomingFile, origin: 'attached' | 'frame' = 'attached'): Promise<MediaPart> {
    const name = oneLine(file.name, 200);
    const unreadable = (cause: unknown): never => {
      throw new EaselError(`${name} could not be read.`, { cause });
    };
    assertItemSize(name, await file.size().catch(unreadable));
    const bytes = await file.read().catch(unreadable);
    const { part } = await this.library.intake.keep(this.sessionId, {
      bytes,
      origin,
      name: file.name,
      check: (info) => {
        const defect = ['audio', 'video'].includes(kindOf(info.mimeType))
          ? undefined
          : findDefect(bytes, info);
        if (defect) throw new EaselError(`${name} ${defect}.`);
      },
    });
    if (part.type === 'unsaved') throw new EaselError(part.failure.message);
    return part;
  }

  attach(file: IncomingFile): Promise<void> {
    return this.drafting.run(async () => {
      const part = await this.keepFile(file);
      const isTwin = this.attachments.some(({ media }) => media.hash === part.media.hash);
      if (isTwin) await this.release(part.media.id);
      else this.attachments.push(part);
      this.changed();
    });
  }

  async detach(mediaId: string): Promise<void> {
    this.attachments = this.attachments.filter(({ media }) => media.id !== mediaId);
    this.changed();
    await this.release(mediaId);
  }

  /** Hands the draft's attachments to a message. They stay held until its prompt is logged. */
  takeAttachments(): Promise<MediaPart[]> {
    return this.drafting.run(() => {
      const taken = this.attachments.splice(0);
      this.changed();
      return Promise.resolve(taken);
    });
  }

  /** Puts attachments back into the draft, after a message was retracted or could not be logged. */
  async giveBack(parts: MediaPart[]): Promise<void> {
    const absent = parts.filter(({ media }) => !this.attachments.some((part) => part.media.id === media.id));
    this.attachments = [...absent, ...this.attachments];
    this.changed();
    await Promise.allSettled(absent.map(({ media }) => this.library.store.held.hold(this.sessionId, media)));
  }

  release(mediaId: string): Promise<void> {
    return this.library.store.held.release(this.sessionId, mediaId);
  }
}
