import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import { sha256 } from '../../base/hash';
import { oneLine } from '../../base/text';
import { assertItemSize } from '../../library/intake';
import { missingOriginal } from '../../library/originals';
import { callsWithoutModel, heldMediaOf, liveEntries, turnsOf } from '../../log/turns';
import { boxAround } from '../../request/marked-parts';
import { addImage } from '../../sessions/add-media';
import { assertAvailable } from '../../sessions/availability';
import { fileOfBytes } from '../../sessions/attachments';
import { attachPart, sendablePicture } from '../../sessions/picture-part';
import type { Session } from '../../sessions/session';
import type { FromViewer, PictureRef } from '../../webview/viewer-protocol';
import { filesNamedByPage } from '../media/attach';
import { orCancel } from '../user-actions';
import type { PageServices } from './page-tab';

type Part = Extract<FromViewer, { type: 'askAbout' | 'editPart' }>;
type Use = Part['type'] | 'point';

/** Prepares a message about a part of a picture. Nothing is sent until the user sends it. */
export async function usePart(services: PageServices, ref: PictureRef, part: Part): Promise<void> {
  const { session, mediaId } = await inConversation(services, ref, part.type);
  if (part.type === 'askAbout') {
    await attachPart(session, mediaId, part.box);
    await services.transcripts.compose(session, { type: 'ask' });
    return;
  }
  const { area } = part;
  const box = 'box' in area ? area.box : boxAround(area, session.record(mediaId) ?? {});
  if (!box) throw new EaselError(vscode.l10n.t('Paint over a part of the picture first.'));
  sendablePicture(session, mediaId, box);
  await services.transcripts.compose(session, { type: 'mark', mediaId, area });
}

/** Such as Exports, or that of the program. Nobody talks there, and it has no model of the user's choosing. */
function onlyLogsCalls({ history }: Session): boolean {
  const turns = turnsOf(liveEntries(history));
  return turns.length > 0 && turns.every((turn) => callsWithoutModel(turn).length > 0);
}

/** The picture in its own session, if that is a conversation. Otherwise it joins the conversation in view. */
export async function inConversation(
  { sessions, transcripts, guard }: PageServices,
  ref: PictureRef,
  use: Use,
): Promise<{ session: Session; mediaId: string }> {
  // The user goes on typing a comment in the viewer.
  const manner = use === 'point' ? 'quietly' : 'focus';
  const conversationFor = async (file: vscode.Uri | undefined) => {
    const inView = transcripts.active.session;
    if (inView && onlyLogsCalls(inView)) await transcripts.showNew(manner);
    return transcripts.sessionFor(file, manner);
  };
  if ('file' in ref) {
    const file = vscode.Uri.parse(ref.file);
    const session = await conversationFor(file);
    // After a reload, it is the page that says which file this is.
    const incoming = orCancel((await filesNamedByPage(guard, session.project.store.folder, [file]))[0]);
    assertItemSize(incoming.name, await incoming.size());
    return join(session, incoming.name, await incoming.read(), use);
  }

  const holder = await sessions.open(ref.sessionId);
  const media = holder.record(ref.mediaId);
  if (!media || !onlyLogsCalls(holder)) return { session: holder, mediaId: ref.mediaId };
  const { store, library } = holder.project;
  await library.mediaIndex.items();
  if (library.mediaIndex.excludedHashes().has(media.hash)) {
    const name = oneLine(media.name, 200);
    throw new EaselError(vscode.l10n.t('{0} is excluded, so no part of it goes to a model.', name));
  }
  const bytes = await store.originals.read(media);
  if (!bytes) throw missingOriginal(media);
  const session = await conversationFor(
    store.folder === undefined ? undefined : vscode.Uri.file(store.folder),
  );
  const elementMap =
    use === 'point' ? media.elementMap && (await store.originals.read(media.elementMap)) : undefined;
  return join(session, media.name, bytes, use, elementMap);
}

/** A picture joins a session with the message that edits it or points into it, or at once for a crop to name it as its source. */
async function join(session: Session, name: string, bytes: Uint8Array, use: Use, elementMap?: Uint8Array) {
  const hash = sha256(bytes);
  const mapHash = elementMap && sha256(elementMap);
  const known = heldMediaOf(session.history).find(
    (media) => media.hash === hash && (!mapHash || media.elementMap?.hash === mapHash),
  );
  if (known) return { session, mediaId: known.id };
  const picture = fileOfBytes(name, bytes);
  assertAvailable(session, use === 'askAbout' ? 'addMedia' : 'send');
  const { id } = await (use === 'askAbout'
    ? addImage(session, picture)
    : session.draft.attach(picture, { origin: 'attached', elementMapBytes: elementMap }));
  return { session, mediaId: id };
}
