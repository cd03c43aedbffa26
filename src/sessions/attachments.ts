import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import { Serial } from '../base/waiting';
import { findDefect } from '../imaging/inspect';
import { kindOf } from '../imaging/media-types';
import { assertItemSize, type IncomingMedia } from '../library/intake';
import type { Library } from '../library/library';
import type { MediaPart, MediaRecord } from '../log/media';

/** A file that the user hands over. Its size is checked before it is read. */
export interface IncomingFile {
  name: string;
  size(): Promise<number>;
  read(): Promise<Uint8Array>;
}

export type FileOrigin = Pick<IncomingMedia, 'origin' | 'madeBy' | 'toWorkspace' | 'elementMapBytes'>;

export function fileOfBytes(name: string, bytes: Uint8Array): IncomingFile {
  return { name, size: () => Promise.resolve(bytes.length), read: () => Promise.resolve(bytes) };
}

/** The attachments of a session's next message. Each is in the store, held until it is logged or detached. */
export class DraftAttachments {
  attachments: MediaPart[] = [];

  /** A picture that was pasted just before Enter is part of that message. */
  private readonly drafting = new Serial();

  constructor(
    private readonly sessionId: string,
    private readonly library: Library,
    private readonly changed: () => void,
  ) {}

  /** Throws, naming the file and the cause, for one that is not whole media or cannot be stored. */
  async keepFile(file: IncomingFile, about: FileOrigin = { origin: 'attached' }): Promise<MediaPart> {
    const name = oneLine(file.name, 200);
    const unreadable = (cause: unknown): never => {
      throw new EaselError(`${name} could not be read.`, { cause });
    };
    assertItemSize(name, await file.size().catch(unreadable));
    const bytes = await file.read().catch(unreadable);
    const { part } = await this.library.intake.keep(this.sessionId, {
      bytes,
      ...about,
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

  /** Resolves to its record, which is the earlier one where the draft has these bytes already. */
  attach(file: IncomingFile, about?: FileOrigin): Promise<MediaRecord> {
    return this.drafting.run(async () => {
      const part = await this.keepFile(file, about);
      const { hash, elementMap } = part.media;
      const earlier = this.attachments.find(
        ({ media }) => media.hash === hash && (!elementMap || media.elementMap?.hash === elementMap.hash),
      );
      if (earlier) await this.release(part.media.id);
      else this.attachments.push(part);
      this.changed();
      return (earlier ?? part).media;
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
