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
    return (await this.all(`${sessionId}.`)).map(({ media }) => media);
  }

  async all(prefix = ''): Promise<{ sessionId: string; media: MediaRecord }[]> {
    const holds = [];
    for (const name of (await unlessMissing(readdir(this.directory))) ?? []) {
      if (!name.startsWith(prefix) || !name.endsWith('.json')) continue;
      const text = await unlessMissing(readFile(join(this.directory, name), 'utf8'));
      const media = mediaRecordSchema.safeParse(parseJson(text ?? '')).data;
      if (media) holds.push({ sessionId: name.slice(0, name.indexOf('.')), media });
    }
    return holds;
  }

  private pathOf(sessionId: string, mediaId: string): string {
    return join(this.directory, `${sessionId}.${mediaId}.json`);
  }
}
