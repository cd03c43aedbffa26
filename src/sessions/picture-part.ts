import { posix } from 'node:path';
import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import type { Region } from '../imaging/types';
import type { MediaRecord } from '../log/media';
import { assertSendable, cropOf } from './crops';
import type { Session } from './session';

/** Puts a part of a picture into the draft, at full resolution, with the picture as its source. */
export async function attachPart(session: Session, mediaId: string, box: Region): Promise<void> {
  const media = sendablePicture(session, mediaId, box);
  const name = `${posix.parse(oneLine(media.name, 200)).name}-crop.png`;
  const { file, about } = await cropOf(session.project, media, box, name);
  await session.draft.attach(file, about);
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
