import { readFile } from 'node:fs/promises';
import { sessionIdsIn } from '../../session/listing';
import type { MediaRecord } from '../../session/media';
import { hashOfFile } from '../file-hashes';
import type { Library } from '../library';
import { PlainFiles } from '../plain-files';
import { type Names, turnsNaming } from './erase-turns';
import { everyRecord, tryToRead } from './records';
import { forEach, type Work } from './work';

export interface Erasure {
  /** The picture, and the crops and conversions that tools made of it. */
  hashes: Set<string>;
  mediaIds: Set<string>;
  names: Names;
  /** Live sessions that name it. */
  sessionIds: string[];
  turns: number;
  /** Easel's unchanged workspace files of it, which go too. */
  files: string[];
  /** Workspace files of it that are the user's, being edited or kept. They stay. */
  usersFiles: string[];
}

/** A secret must go even where a log cannot be read, so this skips such logs. */
export async function planErasure(library: Library, hash: string, work: Work = {}): Promise<Erasure> {
  const { store, manifest } = library;
  await library.moves.follow();
  const ids = await sessionIdsIn(store.sessionsDirectory);
  const records = (await everyRecord(store, work)).map(({ media }) => media);
  const { hashes, mediaIds } = withCopies(hash, records);
  const words = [...hashes, ...mediaIds];
  const names: Names = (text) => words.some((word) => text.includes(word));
  const erasure: Erasure = { hashes, mediaIds, names, sessionIds: [], turns: 0, files: [], usersFiles: [] };

  await forEach(ids, 'sessions', work, async (id) => {
    if (!names(await readFile(store.logPath(id), 'utf8').catch(() => ''))) return;
    erasure.sessionIds.push(id);
    const log = await tryToRead(store.logPath(id));
    if (log) erasure.turns += turnsNaming(log.history, names).size;
  });
  const detailsOf = await manifest.details();
  const files = new PlainFiles(store.folder);
  for (const row of manifest.rows()) {
    if (!hashes.has(detailsOf(row)?.hash ?? '') || typeof files.at(row.path) === 'string') continue;
    const isEasels = !row.kept && hashes.has((await hashOfFile(library.absolute(row.path))) ?? '');
    (isEasels ? erasure.files : erasure.usersFiles).push(row.path);
  }
  return erasure;
}

function withCopies(hash: string, records: MediaRecord[]): Pick<Erasure, 'hashes' | 'mediaIds'> {
  const hashes = new Set([hash]);
  const mediaIds = new Set<string>();
  for (const each of hashes) {
    for (const media of records) if (media.hash === each) mediaIds.add(media.id);
    for (const media of records) {
      if (media.origin === 'tool' && media.parents?.some((id) => mediaIds.has(id))) hashes.add(media.hash);
    }
  }
  return { hashes, mediaIds };
}
