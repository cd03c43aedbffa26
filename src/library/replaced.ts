import { posix } from 'node:path';
import { sha256InSlices } from '../base/hash';
import { oneLine } from '../base/text';
import type { MediaRecord } from '../log/media';
import type { Catalogue } from './catalogue';
import type { IncomingMedia } from './intake';
import { isAsset } from './lineage';
import type { Store } from './store';

/**
 * How a file that is about to be replaced stays within reach: by a record that has it already, or else by keeping
 * `item`.
 */
export async function wayBackTo(
  { store, catalogue }: { store: Store; catalogue: Catalogue },
  path: string,
  bytes: Uint8Array,
): Promise<{ known: MediaRecord } | { item: IncomingMedia }> {
  const hash = await store.strippedCopies.pictureIn(await sha256InSlices(bytes));
  const same = (await catalogue.items()).map(({ media }) => media).filter((media) => media.hash === hash);
  // A new record would lose the mark of an excluded picture, and cleanup offers to remove a screenshot's.
  const isExcluded = catalogue.excludedHashes().has(hash);
  const known = same.find((media) => isExcluded || isAsset(media));
  if (known && (isExcluded || (await store.originals.read(known)))) return { known };
  return {
    item: { bytes, name: posix.basename(path), formerPath: path, origin: 'tool', toWorkspace: false },
  };
}

export function replacedNotice(path: string, { id }: MediaRecord): string {
  return `What was at ${oneLine(path, 300)} is kept as ${id}. Save that id to have it back.`;
}
