import * as vscode from 'vscode';
import { attachPart, sendablePicture } from '../../agent/picture-part';
import type { Session } from '../../agent/session';
import type { Box, PictureRef } from '../../viewer-protocol';
import type { App } from '../app';
import { fileAt } from '../media/attach';

/** Prepares a message about a part of a picture. Nothing is sent until the user sends it. */
export async function useBox(app: App, ref: PictureRef, box: Box, intent: 'ask' | 'edit'): Promise<void> {
  const { session, mediaId } = await inSession(app, ref);
  if (intent === 'ask') {
    await attachPart(session.scope, mediaId, box);
    await app.transcripts.compose(session, {});
    return;
  }
  // In percent, since the model may be sent a scaled copy.
  const { width = 1, height = 1 } = sendablePicture(session.scope, mediaId, box);
  const text = vscode.l10n.t(
    'Change only the part from {0}% to {1}% of the width and from {2}% to {3}% of the height, counted from the top left:',
    Math.floor((100 * box.x) / width),
    Math.ceil((100 * (box.x + box.width)) / width),
    Math.floor((100 * box.y) / height),
    Math.ceil((100 * (box.y + box.height)) / height),
  );
  await app.transcripts.compose(session, { sourceId: mediaId, text: `${text} ` });
}

/** A file that no session holds joins the one in view. */
async function inSession(app: App, ref: PictureRef): Promise<{ session: Session; mediaId: string }> {
  if ('mediaId' in ref) return { session: await app.sessions.open(ref.sessionId), mediaId: ref.mediaId };
  const uri = vscode.Uri.parse(ref.file);
  const transcript = await app.transcripts.reveal();
  const session = await transcript.ensureSession(vscode.workspace.getWorkspaceFolder(uri));
  return { session, mediaId: (await session.addImage(fileAt(uri))).id };
}
