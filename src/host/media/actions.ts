import * as vscode from 'vscode';
import { saveToWorkspace, setMark } from '../../agent/changes';
import type { Session } from '../../agent/session';
import { kindOf } from '../../imaging/media-types';
import type { MediaAction } from '../../protocol';
import type { MediaRecord } from '../../session/media';
import { oneLine } from '../../text/clip';
import { EaselError } from '../../text/errors';
import { fileUri, folderUri } from '../folders';

export async function actOnMedia(session: Session, id: string, action: MediaAction): Promise<void> {
  const { log, media: unlogged } = session.scope;
  const media = log.history.record(id) ?? unlogged.attachments.find((part) => part.media.id === id)?.media;
  switch (action) {
    case 'open':
      return media && open(session, media);
    case 'reveal':
      return media && reveal(session, media);
    case 'saveAs':
      return saveAs(session, id, media);
    case 'save':
      return session.change((scope) => saveToWorkspace(scope, id));
    default:
      return session.change((scope) => setMark(scope, id, MARKS[action]));
  }
}

const MARKS = { pin: 'pinned', exclude: 'excluded', unmark: 'none' } as const;

async function workspaceFileOf({ scope }: Session, media: MediaRecord): Promise<vscode.Uri | undefined> {
  const { library, store } = scope.project;
  const file = await library.fileOf(media);
  return file && store.folder !== undefined ? fileUri(store.folder, file.relative) : undefined;
}

async function open(session: Session, media: MediaRecord): Promise<void> {
  const file = await workspaceFileOf(session, media);
  if (file) return vscode.commands.executeCommand('vscode.open', file);
  const { originals } = session.scope.project.store;
  if (!(await originals.has(media))) throw missing(media);
  const original = vscode.Uri.file(originals.pathOf(media));
  // A text editor would let an SVG's original be changed.
  if (kindOf(media.mimeType) !== 'image') return vscode.commands.executeCommand('vscode.open', original);
  return vscode.commands.executeCommand('vscode.openWith', original, 'imagePreview.previewEditor');
}

async function reveal(session: Session, media: MediaRecord): Promise<void> {
  const file = await workspaceFileOf(session, media);
  if (!file)
    throw new EaselError(
      vscode.l10n.t('The workspace file of {0} is unavailable.', oneLine(media.name, 200)),
    );
  await vscode.commands.executeCommand('revealInExplorer', file);
}

/** A copy that is the user's own, anywhere. The dialog asks before it replaces a file. */
async function saveAs({ scope }: Session, id: string, media: MediaRecord | undefined): Promise<void> {
  const { store } = scope.project;
  const unsaved = scope.media.unsaved.get(id);
  const bytes = unsaved?.bytes ?? (media && (await store.originals.read(media)));
  const name = unsaved?.name ?? media?.name;
  if (name === undefined) return;
  if (!bytes) throw missing({ name });
  const target = await vscode.window.showSaveDialog({
    defaultUri:
      store.folder === undefined
        ? undefined
        : vscode.Uri.joinPath(folderUri(store.folder), name.replace(/[\\/]/g, '-')),
  });
  if (!target) return;
  await vscode.workspace.fs.writeFile(target, bytes).then(undefined, (cause: unknown) => {
    throw new EaselError(
      vscode.l10n.t('{0} could not be written there. Choose another place.', oneLine(name, 200)),
      { cause },
    );
  });
}

function missing({ name }: Pick<MediaRecord, 'name'>): EaselError {
  return new EaselError(vscode.l10n.t('The original of {0} is missing from the store.', oneLine(name, 200)));
}
