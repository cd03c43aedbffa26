/** A part of a picture on its way to a model. */
import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import { pixelWork } from '../imaging/image-worker';
import type { Region } from '../imaging/types';
import { excludedHashes, madeFrom } from '../library/lineage';
import { missingOriginal } from '../library/originals';
import type { History } from '../log/history';
import type { MediaRecord } from '../log/media';
import { fileOfBytes, type FileOrigin, type IncomingFile } from './attachments';
import type { Project } from './project';

export function assertSendable(history: History, media: MediaRecord | undefined): asserts media {
  if (!media || history.isReleased(media.id))
    throw new EaselError('This picture is no longer in its session.');
  if (excludedHashes(history).has(media.hash)) {
    const name = oneLine(media.name, 200);
    throw new EaselError(`${name} is excluded, so no part of it goes to a model. Include it again first.`);
  }
}

/** As a file to attach, at full resolution. */
export async function cropOf(
  { store, services }: Project,
  media: MediaRecord,
  box: Region,
  name: string,
): Promise<{ file: IncomingFile; about: FileOrigin }> {
  const original = await store.originals.read(media);
  if (!original) throw missingOriginal(media);
  const cut = () => services.imaging.convert(original, { crop: box, format: 'png' });
  const { bytes } = await pixelWork(oneLine(media.name, 200), cut);
  const madeBy = madeFrom('attach-part', [media.id], { crop: box });
  return { file: fileOfBytes(name, bytes), about: { origin: 'attached', madeBy, toWorkspace: false } };
}
