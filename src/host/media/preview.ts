import { join } from 'node:path';
import { writeAtomically } from '../../base/durable';
import { sha256 } from '../../base/hash';
import { pixelWork } from '../../imaging/image-worker';
import type { Imaging } from '../../imaging/imaging';
import { extensionFor, isDecodable, isShownByBrowsers } from '../../imaging/media-types';
import type { Store } from '../../library/store';
import type { MediaRecord } from '../../log/media';

const needsConverting = (mimeType: string) => isDecodable(mimeType) && !isShownByBrowsers(mimeType);

/** A file with all of its pixels that a page can load. Undefined when the original is gone. */
export async function previewOfMedia(
  store: Store,
  imaging: Imaging,
  media: MediaRecord,
): Promise<string | undefined> {
  const { originals } = store;
  const bytes = needsConverting(media.mimeType) ? await originals.read(media) : undefined;
  if (bytes) return previewOf(store, imaging, { ...media, bytes });
  return (await originals.has(media)) ? originals.pathOf(media) : undefined;
}

/** Pages can read nothing in the workspace, so they get a copy in the cache. Erase finds it by its hash. */
export async function previewOf(
  store: Store,
  imaging: Imaging,
  { name, bytes, mimeType }: { name: string; bytes: Uint8Array; mimeType: string },
): Promise<string> {
  const toPng = () => imaging.convert(bytes, { format: 'png', quick: true });
  const shown = needsConverting(mimeType) ? await pixelWork(name, toPng) : { bytes, mimeType };
  const path = join(store.previewDirectory, `${sha256(bytes)}-whole.${extensionFor(shown.mimeType)}`);
  await store.exclusively(() => writeAtomically(path, shown.bytes));
  return path;
}
