import type { Entry, EntryOf } from '../session/entries';
import type { History } from '../session/history';
import { liveEntries, mediaOf } from '../session/turns';
import type { MediaRecord } from '../session/media';

/** The part of a history that a model reads. */
export interface Conversation {
  /** Stands for everything before `entries`. */
  compacted?: { summary: string; media: MediaRecord[] };
  entries: Entry[];
}

export function conversationOf(history: History, readsHistory: boolean): Conversation {
  const live = liveEntries(history);
  if (!readsHistory) return { entries: live.slice(live.findLastIndex((entry) => entry.type === 'end') + 1) };
  const compaction = live.findLast((entry) => entry.type === 'compaction' && stillHolds(entry, history));
  if (compaction?.type !== 'compaction') return { entries: live };

  const summarised = new Set(history.pathTo(compaction.through).map(({ id }) => id));
  const before = live.filter(({ id }) => summarised.has(id));
  // A compaction in the middle of a turn leaves that turn's prompt word for word.
  const boundary = before.findLast((entry) => entry.type === 'prompt' || entry.type === 'end');
  const kept = boundary?.type === 'prompt' ? [boundary] : [];
  return {
    compacted: { summary: compaction.summary, media: mediaOf(history, before) },
    entries: [...kept, ...live.filter(({ id }) => !summarised.has(id))],
  };
}

/** A summary would bring a turn back that was deleted after it was written. */
function stillHolds(compaction: EntryOf<'compaction'>, history: History): boolean {
  if (!history.has(compaction.through)) return false;
  const writtenAt = history.entries.lastIndexOf(compaction);
  const deletedSince = new Set(
    history.entries.slice(writtenAt).flatMap((entry) => (entry.type === 'delete' ? [entry.target] : [])),
  );
  return (
    deletedSince.size === 0 || !history.pathTo(compaction.through).some(({ id }) => deletedSince.has(id))
  );
}
