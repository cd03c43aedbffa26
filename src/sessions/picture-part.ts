import { posix } from 'node:path';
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
import type { Session } from './session';

/** Puts a part of a picture into the draft, at full resolution, with the picture as its source. */
export async function attachPart(session: Session, mediaId: string, box: Region): Promise<void> {
  const media = sendablePicture(session, mediaId, box);
  const name = `${posix.parse(oneLine(media.name, 200)).name}-crop.png`;
  const { file, about } = await cropOf(session.project, media, box, name);
  await session.draft.attach(file, about);
}

/** A part of a picture as a file to attach. */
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

/** The record of a picture that the user wants a part of. Throws unless that part may go to a model. */
export function sendablePicture(session: Session, mediaId: string, box: Region): MediaRecord {
  const media = session.record(mediaId);
  assertSendable(session.history, media);
  if (box.x + box.width > (media.width ?? 0) || box.y + box.height > (media.height ?? 0)) {
    throw new EaselError(`The box is not inside ${oneLine(media.name, 200)}.`);
  }
  return media;
}

export function assertSendable(history: History, media: MediaRecord | undefined): asserts media {
  if (!media || history.isReleased(media.id))
    throw new EaselError('This picture is no longer in its session.');
  if (excludedHashes(history).has(media.hash)) {
    const name = oneLine(media.name, 200);
    throw new EaselError(`${name} is excluded, so no part of it goes to a model. Include it again first.`);
  }
}
