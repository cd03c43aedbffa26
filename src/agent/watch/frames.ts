import { readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { makePrivateDirectory, PRIVATE_FILE } from '../../disk/durable';
import { unlessMissing } from '../../disk/errors';
import type { EntryOf } from '../../session/entries';
import { newEntryId } from '../../session/ids';
import { throwAsLogError } from '../../session/log';
import { liveEntries } from '../../session/turns';
import type { Session } from '../session';
import { fileOfBytes } from '../session-media';
import type { SessionScope } from '../turn-scope';
import type { Version } from './versions';

/** `lost` is a frame whose waiting copy went with the cache. */
export type Landing = 'landed' | 'replaced' | 'unchanged' | 'lost';

/**
 * Frames on their way into a session. One that waits is a private copy in the cache and becomes an original
 * only as it lands, so replacing it frees bytes that nothing else can refer to.
 */
export class Frames {
  /** The copy that waits for each watched file. */
  private readonly waiting = new Map<string, string>();

  constructor(private readonly session: Session) {}

  /** Resolves once the frame has its place in the session's queue. */
  async offer(watched: string, { bytes, hash }: Version): Promise<{ landing: Promise<Landing> }> {
    const copy = join(this.session.scope.project.store.cacheDirectory, 'frames', newEntryId());
    try {
      await makePrivateDirectory(dirname(copy));
      await writeFile(copy, bytes, { mode: PRIVATE_FILE });
    } catch (error) {
      await discard(copy);
      throwAsLogError(error);
    }
    const older = this.waiting.get(watched);
    this.waiting.set(watched, copy);
    if (older !== undefined) await discard(older);
    return { landing: this.queue(watched, copy, hash) };
  }

  private async queue(watched: string, copy: string, hash: string): Promise<Landing> {
    const leaveQueue = () => this.waiting.get(watched) === copy && this.waiting.delete(watched);
    try {
      return await this.session.change(async (scope) =>
        leaveQueue() ? land(scope, watched, copy, hash) : 'replaced',
      );
    } finally {
      leaveQueue();
      await discard(copy);
    }
  }
}

async function land(scope: SessionScope, watched: string, copy: string, hash: string): Promise<Landing> {
  const { log, media, writer } = scope;
  const previous = liveEntries(log.history).findLast(
    (entry): entry is EntryOf<'arrival'> => entry.type === 'arrival' && entry.watched === watched,
  );
  if (previous?.part.media.hash === hash) return 'unchanged';
  const bytes = await unlessMissing(readFile(copy));
  if (!bytes) return 'lost';
  const part = await media.keepFile(fileOfBytes(posix.basename(watched), bytes), 'frame');
  // After a failure the original stays, since the line may have landed after all.
  await writer.append([{ type: 'arrival', part, watched }]).catch(async (error: unknown) => {
    await media.release(part.media.id).catch(() => undefined);
    throw error;
  });
  return 'landed';
}

function discard(copy: string): Promise<void> {
  return rm(copy, { force: true }).catch(() => undefined);
}
