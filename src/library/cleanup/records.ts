import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sessionIdsIn } from '../../session/listing';
import type { MediaRecord } from '../../session/media';
import type { Store } from '../store';
import { readLog, type ReadLog } from './holdings';
import { Trash } from './trash';
import { forEach, type Work } from './work';

// Lenient readers, for naming and for Erase. What may be removed is decided by `surveyStore` alone.

export function tryToRead(path: string): Promise<ReadLog | undefined> {
  return readFile(path)
    .then(readLog)
    .catch(() => undefined);
}

export interface FoundRecord {
  media: MediaRecord;
  /** Absent for media that is only held. */
  sessionTitle?: string;
}

/** Those of all logs in a directory, with deleted turns and released media. */
export async function recordsInLogs(directory: string, work: Work): Promise<FoundRecord[]> {
  const found: FoundRecord[] = [];
  await forEach(await sessionIdsIn(directory), 'sessions', work, async (id) => {
    const history = (await tryToRead(join(directory, `${id}.jsonl`)))?.history;
    const sessionTitle = history?.title;
    for (const media of history?.allRecords() ?? []) found.push({ media, sessionTitle });
  });
  return found;
}

export async function everyRecord(store: Store, work: Work): Promise<FoundRecord[]> {
  return [
    ...(await store.held.all()).map(({ media }) => ({ media })),
    ...(await recordsInLogs(store.sessionsDirectory, work)),
    ...(await recordsInLogs(new Trash(store).sessionsDirectory, work)),
  ];
}
