import type { Entry } from '../session/entries';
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
  const compaction = live.findLast((entry) => entry.type === 'compaction' && history.summaryHolds(entry));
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
