import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { writeAtomically } from '../disk/durable';
import { unlessMissing } from '../disk/errors';
import { type MediaRecord, mediaRecordSchema } from '../session/media';
import { parseJson } from '../text/json';

/**
 * Media that has an original and no log entry yet: attachments of a draft, and results on their way to the
 * log. A hold keeps cleanup away, and lets a session that crashed find a picture that it had paid for.
 */
export class HeldMedia {
  constructor(readonly directory: string) {}

  hold(sessionId: string, media: MediaRecord): Promise<void> {
    return writeAtomically(this.pathOf(sessionId, media.id), JSON.stringify(media));
  }

  release(sessionId: string, mediaId: string): Promise<void> {
    return rm(this.pathOf(sessionId, mediaId), { force: true });
  }

  async heldBy(sessionId: string): Promise<MediaRecord[]> {
    const names = (await unlessMissing(readdir(this.directory))) ?? [];
    const texts = await Promise.all(
      names
        .filter((name) => name.startsWith(`${sessionId}.`))
        .map((name) => unlessMissing(readFile(join(this.directory, name), 'utf8'))),
    );
    return texts.flatMap((text) => mediaRecordSchema.safeParse(parseJson(text ?? '')).data ?? []);
  }

  private pathOf(sessionId: string, mediaId: string): string {
    return join(this.directory, `${sessionId}.${mediaId}.json`);
  }
}
