import type { NewEntry } from '../session/entries';
import { mediaOf, turnsOf } from '../session/turns';
import type { MediaRecord } from '../session/media';
import { closingEntries } from './turn';
import type { SessionScope } from './turn-scope';

export async function needsRecovery({ id, log, project }: SessionScope): Promise<boolean> {
  return openTurn({ log }) !== undefined || (await project.store.held.heldBy(id)).length > 0;
}

/** Closes a turn that a crash or a take-over cut off, and brings in the pictures that it had made. */
export async function recover(session: SessionScope): Promise<void> {
  const { id, log, project, writer, media } = session;
  const entries: NewEntry[] = [];
  const turn = openTurn(session);
  if (turn) entries.push(...closingEntries(session, turn.prompt, { outcome: 'interrupted' }));

  for (const held of await project.store.held.heldBy(id)) {
    if (held.origin !== 'generated') continue;
    if (log.history.record(held.id)) await media.release(held.id);
    else entries.push({ type: 'arrival', part: { type: 'media', media: await withFile(session, held) } });
  }
  if (entries.length > 0) await writer.append(entries);
}

/** What an earlier window held for this session and never logged goes back into the draft. */
export async function recoverDraft({ id, log, project, media }: SessionScope): Promise<void> {
  for (const held of await project.store.held.heldBy(id)) {
    if (held.origin === 'generated') continue;
    const isLive = mediaOf(log.history).some((record) => record.id === held.id);
    if (held.origin === 'attached' && !isLive) await media.giveBack([{ type: 'media', media: held }]);
    else await media.release(held.id);
  }
}

function openTurn({ log }: Pick<SessionScope, 'log'>) {
  const last = log.history.branch.findLast(({ type }) => type === 'prompt' || type === 'end');
  return last?.type === 'prompt' ? turnsOf(log.history.branch).at(-1) : undefined;
}

async function withFile({ project }: SessionScope, media: MediaRecord): Promise<MediaRecord> {
  const { manifest } = project.library;
  await manifest.catchUp();
  return { ...media, path: manifest.rows().find(({ mediaId }) => mediaId === media.id)?.path };
}
