import { isResultOf } from '../library/job-files';
import type { NewEntry } from '../log/entries';
import type { MediaRecord } from '../log/media';
import { mediaOf, openTurn } from '../log/turns';
import type { SessionState } from './state';
import { discardStreamedText, streamedText } from './streaming-text';
import { closingEntries } from './run-turn';
import { takeUnanswered } from './unanswered';
import { undoTurn, unfinishedUndos } from './undo';

const isResult = ({ origin }: MediaRecord) => origin === 'generated' || origin === 'tool';

/** Whether the last writer left the log in the middle of something. */
export function wasCutOff(session: SessionState): boolean {
  const { log } = session;
  return log.hasUnfinishedLine || openTurn(log.history) !== undefined || unfinishedUndos(session).length > 0;
}

/** What a model or a tool made for this session that is stored and not logged. */
export async function unloggedResults({ id, project, draft, late }: SessionState): Promise<MediaRecord[]> {
  // A late picture is logged by its own request, in the form that was asked for.
  if (late.arePending) return [];
  const inDraft = new Set(draft.attachments.map((part) => part.media.id));
  const held = (await project.store.held.heldBy(id)).filter(
    (media) => isResult(media) && !inDraft.has(media.id),
  );
  // So is a job's result.
  const jobs = held.length > 0 ? await project.store.jobs.all() : [];
  return held.filter((media) => !jobs.some((job) => isResultOf(job, media)));
}

/** Ends a turn or an undo that a crash or a take-over cut off, and brings in the turn's text and pictures. */
export async function recover(session: SessionState): Promise<void> {
  const { log, writer, draft } = session;
  const entries: NewEntry[] = [];
  const turn = openTurn(log.history);
  if (turn) {
    entries.push(...(await streamedText(session, turn.prompt.id, turn.entries)));
    const wasAsking = await takeUnanswered(session, turn.prompt.id);
    entries.push(...closingEntries(session, turn.prompt, { outcome: 'interrupted' }, wasAsking));
  }

  for (const held of await unloggedResults(session)) {
    if (log.history.record(held.id)) await draft.release(held.id);
    else entries.push({ type: 'added', part: { type: 'media', media: await withFile(session, held) } });
  }
  if (entries.length > 0) await writer.append(entries);
  if (turn) await discardStreamedText(session, turn.prompt.id);
  for (const promptId of unfinishedUndos(session)) {
    await undoTurn(session, promptId).catch((error: unknown) =>
      session.project.services.diagnostics('Could not finish an undo', error),
    );
  }
}

/** Once a turn is wholly in the log, what its tools kept and did not report was not meant to be shown. */
export async function releaseLeftovers(session: SessionState): Promise<void> {
  if (!session.log.isWriter || session.writer.backlog.length > 0) return;
  for (const { id, origin } of await unloggedResults(session))
    if (origin === 'tool') await session.draft.release(id);
}

/** What an earlier window held for this session and never logged goes back into the draft. */
export async function recoverDraft({ id, log, project, draft }: SessionState): Promise<void> {
  const live = new Set(mediaOf(log.history).map((record) => record.id));
  for (const held of await project.store.held.heldBy(id)) {
    if (isResult(held)) continue;
    if (held.origin === 'attached' && !live.has(held.id))
      await draft.giveBack([{ type: 'media', media: held }]);
    else await draft.release(held.id);
  }
}

async function withFile({ project }: SessionState, media: MediaRecord): Promise<MediaRecord> {
  const { manifest } = project.library;
  await manifest.catchUp();
  return { ...media, path: manifest.rows().find(({ mediaId }) => mediaId === media.id)?.savedAs };
}
