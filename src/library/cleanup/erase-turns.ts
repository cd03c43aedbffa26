import type { Entry } from '../../session/entries';
import type { History } from '../../session/history';
import { newEntryId } from '../../session/ids';
import { promptsOf } from './holdings';

/** Whether a text has the id or the hash of an erased picture in it. */
export type Names = (text: string) => boolean;

/** These say nothing about a picture, and may fall inside a turn while holding for the whole session. */
const SILENT = new Set<Entry['type']>([
  'mark',
  'release',
  'undo',
  'delete',
  'model',
  'select',
  'cut',
  'shed',
]);

/** The prompts of the turns that brought a picture, sent it to the model or named it, on any branch. */
export function turnsNaming(history: History, names: Names): Set<string> {
  const prompts = promptsOf(history);
  const naming = history.entries.filter((entry) => !SILENT.has(entry.type) && names(JSON.stringify(entry)));
  return new Set(naming.flatMap(({ id }) => prompts.get(id) ?? []));
}

/** A log without those turns, and without the summaries and titles that may have been made from them. */
export function withoutTurns(history: History, names: Names): { kept: Entry[]; removed: Entry[] } {
  const prompts = promptsOf(history);
  const turns = turnsNaming(history, names);
  const starts = history.entries.flatMap((entry) =>
    entry.type === 'prompt' && turns.has(entry.id)
      ? [entry.text.trim().replace(/\s+/g, ' ').slice(0, 20)]
      : [],
  );
  const kept: Entry[] = [];
  const removed: Entry[] = [];
  const standIns = new Map<string | null, string | null>();
  const standIn = (id: string | null) => (standIns.has(id) ? (standIns.get(id) ?? null) : id);
  const goes = (entry: Entry): boolean => {
    if (SILENT.has(entry.type)) return false;
    if (entry.type === 'title') return starts.some((start) => start !== '' && entry.title.startsWith(start));
    if (entry.type === 'compaction' && removed.length > 0) return true;
    return turns.has(prompts.get(entry.id) ?? '') || names(JSON.stringify(entry));
  };
  for (const entry of history.entries) {
    if (goes(entry)) {
      standIns.set(entry.id, standIn(entry.parentId));
      removed.push(entry);
    } else {
      kept.push({ ...entry, parentId: standIn(entry.parentId) });
    }
  }
  // The newest entry decides which branch is current, and it may be gone.
  const leaf = standIn(history.leafId);
  if (leaf !== (kept.at(-1)?.id ?? null))
    kept.push({ id: newEntryId(), parentId: leaf, at: Date.now(), type: 'select' });
  return { kept, removed };
}
