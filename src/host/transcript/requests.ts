import * as vscode from 'vscode';
import { deleteEntry, selectRevision, undoEdits } from '../../agent/changes';
import type { Message } from '../../agent/message';
import type { Session } from '../../agent/session';
import { fileOfBytes, type IncomingFile } from '../../agent/session-media';
import { assertItemSize } from '../../library/intake';
import type { ToHost, TurnAction } from '../../protocol';
import { findTurn } from '../../session/turns';
import type { App } from '../app';
import { actOnMedia } from '../media/actions';
import { fileAt, pickMediaFiles } from '../media/attach';
import { useModel } from '../models/commands';
import { openLink, showWhole } from './opening';
import type { Transcript } from './transcript';

/** Does what a page asks. */
export async function handle(
  app: App,
  transcript: Transcript,
  message: Exclude<ToHost, { type: 'ready' }>,
): Promise<unknown> {
  const { session } = transcript;
  switch (message.type) {
    case 'send':
      return send(transcript, {
        text: message.text,
        path: message.path,
        sources: message.source ? [message.source] : [],
      });
    case 'revise':
      return send(transcript, { text: message.text, revises: message.id });
    case 'stop':
      return session?.stop(message.jobId);
    case 'answer':
      return session?.scope.approvals.answer(message.id, message.verdict);
    case 'attach':
      return attach(app, transcript, [fileOfBytes(message.name, message.bytes)]);
    case 'attachUris':
      return attach(
        app,
        transcript,
        message.uris.map((uri) => fileAt(onThisHost(uri))),
      );
    case 'tooLarge':
      assertItemSize(message.name, message.size);
      return undefined;
    case 'pickAttachments':
      return attach(app, transcript, (await pickMediaFiles()).map(fileAt));
    case 'detach':
      return session?.scope.media.detach(message.id);
    case 'addAttachments':
      return session && addAttachments(session);
    case 'media':
      return session && actOnMedia(session, message.id, message.action);
    case 'turn':
      return session && actOnTurn(app, transcript, session, message.id, message.action);
    case 'showWhole':
      return session && showWhole(session, message.id, message.what);
    case 'openLink':
      return openLink(await transcript.project(), message.href);
    case 'useModel':
      return useModel(session, message.ref);
    case 'command':
      return app.run(`easel.${message.name}`);
  }
}

/** A message that does not end up in the history goes back into the composer, with its attachments. */
async function send(transcript: Transcript, message: Message): Promise<void> {
  let giveBackAttachments: (() => Promise<void>) | undefined;
  let isInHistory = false;
  try {
    const session = await transcript.ensureSession();
    const { media } = session.scope;
    const attachments = message.revises === undefined ? await media.takeAttachments() : [];
    giveBackAttachments = () => media.giveBack(attachments);
    isInHistory = !(await session.send({ ...message, attachments })).retracted;
  } finally {
    if (!isInHistory) {
      transcript.post({ type: 'giveBack', text: message.text, path: message.path });
      await giveBackAttachments?.();
    }
  }
}

async function attach(app: App, transcript: Transcript, files: IncomingFile[]): Promise<void> {
  if (files.length === 0) return;
  const { media } = (await transcript.ensureSession()).scope;
  await Promise.all(files.map((file) => app.guarded(() => media.attach(file))));
}

/** The window knows a remote host's files by `vscode-remote:`, and that host by `file:`. */
function onThisHost(dropped: string): vscode.Uri {
  const uri = vscode.Uri.parse(dropped, true);
  return uri.scheme === 'vscode-remote' ? uri.with({ scheme: 'file', authority: '' }) : uri;
}

async function addAttachments(session: Session): Promise<void> {
  const { media } = session.scope;
  const parts = await media.takeAttachments();
  try {
    await session.change(({ writer }) => writer.append(parts.map((part) => ({ type: 'arrival', part }))));
  } catch (error) {
    await media.giveBack(parts);
    throw error;
  }
}

async function actOnTurn(
  app: App,
  transcript: Transcript,
  session: Session,
  id: string,
  action: TurnAction,
): Promise<unknown> {
  switch (action) {
    case 'delete':
      return session.change((scope) => deleteEntry(scope, id));
    case 'select':
      return session.change((scope) => selectRevision(scope, id));
    case 'undoEdits':
      return session.change((scope) => undoEdits(scope, id));
    case 'fork':
      transcript.show(await app.sessions.fork(session, id));
      return undefined;
    case 'regenerate': {
      const turn = findTurn(session.scope.log.history, id);
      return turn && session.send({ text: turn.prompt.text, revises: id });
    }
  }
}
