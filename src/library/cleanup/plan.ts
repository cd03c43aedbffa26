import { posix } from 'node:path';
import type { MediaRecord } from '../../session/media';
import type { Library } from '../library';
import type { ManifestRow } from '../manifest';
import type { Store } from '../store';
import { fileItems } from './file-items';
import type { Holdings } from './holdings';
import {
  type FileItem,
  type Item,
  listed,
  type Listed,
  type PlanOptions,
  type SharedItem,
  type StoredItem,
} from './items';
import { recordsInLogs } from './records';
import { References, type Survey, surveyStore } from './references';
import { storedFiles } from './stored-files';
import { Trash } from './trash';
import type { Work } from './work';

/** Everything that no session refers to. */
export async function planUnused(library: Library, options: PlanOptions = {}): Promise<Item[]> {
  const { store } = library;
  const { rows, survey } = await look(library, options);
  const references = new References(survey);
  const payloads = await storedFiles(
    store.payloads.directory,
    options,
    (hash) => !references.holdsPayload(hash),
  );
  const unusedRows = rows.filter(({ mediaId }) => !references.mediaIds.has(mediaId));
  return [
    ...(await fileItems(library, unusedRows, options)),
    ...(await unusedOriginals(store, survey, references, options)),
    ...payloads.map((file): Item => ({ kind: 'payload', ...file, ...listed(file.hash.slice(0, 12)) })),
  ];
}

/** The workspace files that nothing would refer to without this session. */
export async function planSessionFiles(
  library: Library,
  id: string,
  options: PlanOptions = {},
): Promise<FileItem[]> {
  const { rows, survey } = await look(library, options);
  const references = new References({
    sessions: survey.sessions.filter((session) => session.id !== id),
    held: survey.held.filter(({ sessionId }) => sessionId !== id),
    unreadable: survey.unreadable.filter((log) => log.id !== id),
  });
  const own = survey.sessions.find((session) => session.id === id);
  const isItsAlone = ({ sessionId, mediaId }: ManifestRow) =>
    (sessionId === id || own?.media.has(mediaId)) && !references.mediaIds.has(mediaId);
  return fileItems(library, rows.filter(isItsAlone), options);
}

/** What `save_media` wrote also comes from a tool, but it is a file that was asked for. */
export function isScreenshot({ origin, path, parents }: MediaRecord): boolean {
  return origin === 'frame' || (origin === 'tool' && !(path !== undefined && parents));
}

/** The screenshots and frames of some sessions. Those of the same bytes are one item. */
export async function planScreenshots(
  library: Library,
  ids: string[],
  options: PlanOptions = {},
): Promise<Item[]> {
  const { store } = library;
  const { rows, survey } = await look(library, options);
  const chosen = new Set(ids);
  const letsGo = (session: Holdings, media: MediaRecord) => chosen.has(session.id) && isScreenshot(media);
  const references = new References(survey, letsGo);
  const originals = new Map(
    (await storedFiles(store.originals.directory, options)).map((file) => [file.hash, file]),
  );

  const byHash = new Map<string, StoredItem | SharedItem>();
  const byMedia = new Map<string, Listed>();
  for (const session of survey.sessions) {
    for (const media of session.media.values()) {
      if (!letsGo(session, media)) continue;
      const file = references.originals.has(media.hash) ? undefined : originals.get(media.hash);
      const item: StoredItem | SharedItem =
        byHash.get(media.hash) ??
        (file
          ? { kind: 'original', ...file, ...listed(media.name) }
          : { kind: 'shared', bytes: 0, ...listed(media.name) });
      item.releases.push({ sessionId: session.id, mediaId: media.id });
      if (session.pinned.has(media.id)) item.cautions = [{ why: 'pinned' }];
      byHash.set(media.hash, item);
      byMedia.set(media.id, item);
    }
  }
  const freed = rows.filter(({ mediaId }) => byMedia.has(mediaId) && !references.mediaIds.has(mediaId));
  const files = await fileItems(library, freed, options);
  for (const file of files) {
    const { releases = [], cautions = [] } = byMedia.get(file.row.mediaId) ?? {};
    file.releases = releases.filter(({ mediaId }) => mediaId === file.row.mediaId);
    file.cautions.push(...cautions);
  }
  return [...files, ...byHash.values()];
}

export async function unusedOriginals(store: Store, survey: Survey, references: References, work: Work) {
  const files = await storedFiles(store.originals.directory, work, (hash) => !references.originals.has(hash));
  const known = new Map(
    survey.sessions.flatMap(({ former }) => former.map((media) => [media.hash, media] as const)),
  );
  if (files.some(({ hash }) => !known.has(hash))) {
    for (const { media } of await recordsInLogs(new Trash(store).sessionsDirectory, work))
      known.set(media.hash, media);
  }
  return files.map((file): StoredItem => {
    const media = known.get(file.hash);
    const label = media?.name ?? file.hash.slice(0, 12) + posix.extname(file.name);
    return { kind: 'original', ...file, ...listed(label) };
  });
}

/** Rows before references, so that a file which is saved meanwhile is not taken for an unused one. */
async function look(library: Library, work: Work): Promise<{ rows: ManifestRow[]; survey: Survey }> {
  await library.moves.follow();
  const rows = library.manifest.rows().filter(({ kept }) => !kept);
  return { rows, survey: await surveyStore(library.store, work) };
}
