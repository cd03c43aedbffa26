import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unlessMissing } from '../../disk/errors';
import { type Entry, FORMAT_VERSION } from '../../session/entries';
import { History, recordsIn } from '../../session/history';
import type { MediaRecord } from '../../session/media';
import { CURRENT_FORMAT, versionOf } from '../../session/migrations';
import { parseLines } from '../../session/parse-log';
import { parseJson } from '../../text/json';
import type { Store } from '../store';

/** What one session refers to. */
export interface Holdings {
  id: string;
  title: string;
  logBytes: number;
  /** On any branch, outside deleted turns, and not released. */
  media: Map<string, MediaRecord>;
  /** Those that it once had. They hold nothing, but give an unused original its name. */
  former: MediaRecord[];
  pinned: Set<string>;
  payloads: Set<string>;
  /** Originals that only its payloads name. */
  inPayloads: Set<string>;
  /** A running turn may have stored a payload that no entry names yet. */
  isMidTurn: boolean;
}

export interface ReadLog {
  header: string;
  history: History;
  /** Continues a sentence that starts with the log's name. */
  problem?: string;
}

/** Never mends or migrates. Throws for a log that a newer Easel wrote. */
export function readLog(log: Buffer): ReadLog {
  const headerEnd = log.indexOf(10) + 1;
  // The writer would keep a whole last entry that lacks only its newline, so it counts here too.
  const tail = log.toString('utf8', log.lastIndexOf(10) + 1);
  const whole = tail && parseJson(tail) !== undefined ? Buffer.concat([log, Buffer.from('\n')]) : log;
  const isCurrent = versionOf(log, CURRENT_FORMAT) === FORMAT_VERSION;
  const { entries, damage } = parseLines(whole.subarray(headerEnd), {
    lines: 1,
    lastId: null,
    has: () => false,
  });
  const [first] = isCurrent ? damage : [{ line: 1, problem: 'is not a header of the current format' }];
  return {
    header: log.toString('utf8', 0, headerEnd),
    history: History.of(entries),
    problem: first && `line ${first.line} ${first.problem}`,
  };
}

/** For each entry inside a turn, on any branch, the id of its prompt. */
export function promptsOf(history: History): Map<string, string> {
  const prompts = new Map<string, string>();
  for (const { id, type, parentId } of history.entries) {
    const isAfterEnd = parentId === null || history.get(parentId)?.type === 'end';
    const prompt = type === 'prompt' ? id : isAfterEnd ? undefined : prompts.get(parentId);
    if (prompt !== undefined) prompts.set(id, prompt);
  }
  return prompts;
}

export async function holdingsOf(
  store: Store,
  id: string,
  history: History,
  logBytes: number,
): Promise<Holdings> {
  const prompts = promptsOf(history);
  const isLive = (entry: Entry) =>
    !history.isDeleted(entry.type === 'arrival' ? entry.id : (prompts.get(entry.id) ?? entry.id));
  const media = new Map<string, MediaRecord>();
  const payloads = new Set<string>();
  const inPayloads = new Set<string>();
  for (const entry of history.entries.filter(isLive)) {
    for (const record of recordsIn(entry)) {
      if (!history.isReleased(record.id)) media.set(record.id, history.record(record.id) ?? record);
    }
    if (entry.type !== 'tool-result') continue;
    for (const { before, after } of entry.changes ?? []) payloads.add(after).add(before ?? after);
    if (entry.payload === undefined) continue;
    payloads.add(entry.payload);
    // An original with a record in the result is held by that record, and so can be released.
    const recorded = new Set(recordsIn(entry).map(({ hash }) => hash));
    for (const hash of await originalsIn(store, entry.payload)) if (!recorded.has(hash)) inPayloads.add(hash);
  }
  return {
    id,
    title: history.title,
    logBytes,
    media,
    former: history.allRecords().filter((record) => !media.has(record.id)),
    pinned: new Set([...history.marks].flatMap(([mediaId, mark]) => (mark === 'pinned' ? [mediaId] : []))),
    payloads,
    inPayloads,
    isMidTurn: history.branch.findLast(({ type }) => type === 'prompt' || type === 'end')?.type === 'prompt',
  };
}

/** Searches rather than parses, so that a damaged payload still holds what can be read of it. */
async function originalsIn(store: Store, payload: string): Promise<string[]> {
  const text = (await unlessMissing(readFile(join(store.payloads.directory, payload), 'latin1'))) ?? '';
  return [...text.matchAll(/"hash":"([0-9a-f]{64})"/g)].flatMap(([, hash]) => hash ?? []);
}
