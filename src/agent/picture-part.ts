import { posix } from 'node:path';
import type { Region } from '../imaging/types';
import type { MediaRecord } from '../session/media';
import { oneLine } from '../text/clip';
import { EaselError } from '../text/errors';
import { pixelWork } from '../tools/media/source';
import type { SessionScope } from './turn-scope';

/** The record of a picture that the user wants a part of. Throws unless that part may go to a model. */
export function sendablePicture(
  { log: { history } }: SessionScope,
  mediaId: string,
  box: Region,
): MediaRecord {
  const media = history.record(mediaId);
  if (!media || history.isReleased(mediaId))
    throw new EaselError('This picture is no longer in its session.');
  const name = oneLine(media.name, 200);
  if (history.isExcluded(media)) {
    throw new EaselError(`${name} is excluded, so no part of it goes to a model. Include it again first.`);
  }
  if (box.x + box.width > (media.width ?? 0) || box.y + box.height > (media.height ?? 0)) {
    throw new EaselError(`The box is not inside ${name}.`);
  }
  return media;
}

/** Puts a part of a picture into the session's draft, at full resolution and with the picture as its source. */
export async function attachPart(scope: SessionScope, mediaId: string, box: Region): Promise<void> {
  const { project, media: draft } = scope;
  const media = sendablePicture(scope, mediaId, box);
  const label = oneLine(media.name, 200);
  const original = await project.store.originals.read(media);
  if (!original) throw new EaselError(`The original of ${label} is missing from the store.`);
  const { bytes } = await pixelWork(label, new AbortController().signal, () =>
    project.services.imaging.convert(original, { crop: box, format: 'png' }),
  );
  const { part } = await project.library.intake.keep(scope.id, {
    bytes,
    name: `${posix.parse(label).name}-crop.png`,
    origin: 'attached',
    parents: [media.id],
    toWorkspace: false,
  });
  if (part.type === 'unsaved') throw new EaselError(part.failure.message);
  const isTwin = draft.attachments.some((attached) => attached.media.hash === part.media.hash);
  await (isTwin ? draft.release(part.media.id) : draft.giveBack([part]));
}
