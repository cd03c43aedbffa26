import { posix } from 'node:path';
import type { Library } from '../library';
import type { ManifestRow } from '../manifest';
import { PlainFiles, stampOf } from '../plain-files';
import { gitTracking } from './git-tracked';
import { type FileItem, listed, type PlanOptions } from './items';
import { mentionsOf } from './mentions';
import { forEach } from './work';

/** The rows whose files are there and behind no link, each with the reasons to think twice. */
export async function fileItems(
  library: Library,
  rows: ManifestRow[],
  options: PlanOptions,
): Promise<FileItem[]> {
  if (rows.length === 0) return [];
  const detailsOf = await library.manifest.details();
  const files = new PlainFiles(library.store.folder);
  const items: FileItem[] = [];
  await forEach(rows, 'files', options, async (row) => {
    const stats = files.at(row.path);
    if (typeof stats === 'string') return;
    const item: FileItem = {
      kind: 'file',
      row,
      stamp: stampOf(stats),
      bytes: stats.size,
      ...listed(row.path),
    };
    const hash = detailsOf(row)?.hash;
    if (hash === undefined) item.cautions.push({ why: 'unverified' });
    else if (options.unsaved?.has(row.path) || (await library.isEdited(row, stats, hash)))
      item.cautions.push({ why: 'edited' });
    if (row.byContent) item.cautions.push({ why: 'maybe-a-copy' });
    items.push(item);
  });

  const names = new Set(items.map(({ row }) => posix.basename(row.path)));
  const paths = items.map(({ row }) => library.absolute(row.path));
  const [tracking, mentions] = await Promise.all([
    gitTracking(paths, options.signal),
    mentionsOf(library.store, names, options),
  ]);
  for (const { row, cautions } of items) {
    const tracked = tracking.get(library.absolute(row.path));
    if (tracked) cautions.push({ why: tracked === 'tracked' ? 'tracked' : 'git-unknown' });
    const source = mentions.get(posix.basename(row.path));
    if (source !== undefined) cautions.push({ why: 'named', source });
  }
  return items;
}
