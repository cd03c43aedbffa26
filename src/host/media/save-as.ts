import { realpath } from 'node:fs/promises';
import { basename, dirname, join, posix } from 'node:path';
import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import { sha256 } from '../../base/hash';
import { pathInside } from '../../base/paths';
import { oneLine } from '../../base/text';
import { lossesOf } from '../../generation/file-facts';
import { isDecodable, kindOf, typeNamedBy } from '../../imaging/media-types';
import { sniff } from '../../imaging/sniff';
import { missingOriginal } from '../../library/originals';
import { outgoingFile, positionNotices } from '../../library/outgoing';
import type { Store } from '../../library/store';
import { PathRefused, resolveInFolder, type WorkspacePath } from '../../library/workspace-paths';
import type { MediaRecord } from '../../log/media';
import { assertAvailable } from '../../sessions/availability';
import { saveCopy } from '../../sessions/save-copy';
import type { Session } from '../../sessions/session';
import { checkConversion, runConversion } from '../../tools/conversion';
import type { Source } from '../../tools/media-source';
import { folderUri } from '../folders';
import { tell, withProgress } from '../user-actions';

/** A copy in the format that its name says. One inside the folder is recorded, so it keeps its prompt: resolves to its id. */
export async function saveAs(session: Session, id: string): Promise<string | undefined> {
  const { store, library } = session.project;
  const media = session.record(id);
  const unsaved = session.unsaved.get(id);
  const name = unsaved?.name ?? media?.name;
  if (name === undefined) return undefined;
  const original = unsaved?.bytes ?? (media && (await store.originals.read(media)));
  if (!original) throw missingOriginal({ name });
  const info = await sniff(original);
  const root = store.folder === undefined ? undefined : folderUri(store.folder);
  // The dialog asks before it replaces a file.
  const target = await vscode.window.showSaveDialog({
    title: titleFor(info.mimeType),
    defaultUri: root && vscode.Uri.joinPath(root, name.replace(/[\\/]/g, '-')),
  });
  if (!target) return undefined;

  const inside = media && !session.readOnly && (await placeInFolder(store.folder, target));
  if (inside) {
    assertAvailable(session, 'save');
    const saved = await whileSaving((signal) => saveCopy(session, media, inside.relative, signal));
    saved?.notices.forEach(tell);
    if (saved) return saved.copy?.id;
  }
  const source = {
    label: oneLine(name, 200),
    name,
    place: name,
    bytes: original,
    hash: sha256(original),
    info,
    record: media,
  };
  const bytes = await whileSaving((signal) => inFormatOf(target.path, source, session, signal));
  await write(target, await bytesFor(target, { name, bytes, media }, store));
  const place = target.scheme === 'file' ? target.fsPath : target.toString();
  if (media) await library.noteOutsideCopies(place, [media]);
  return undefined;
}

function titleFor(mimeType: string): string | undefined {
  if (kindOf(mimeType) === 'video') return vscode.l10n.t('Save As .mp4, .webm, .gif, .webp, .png or .jpg');
  return isDecodable(mimeType) ? vscode.l10n.t('Save As .png, .jpg, .webp, .avif, .gif or .ico') : undefined;
}

/** Converting a clip can take minutes. */
const whileSaving = <T>(work: (signal: AbortSignal) => Promise<T>) =>
  withProgress(vscode.l10n.t('Saving'), ({ signal }) => work(signal ?? new AbortController().signal));

async function inFormatOf(
  path: string,
  source: Source,
  session: Session,
  signal: AbortSignal,
): Promise<Uint8Array> {
  if (typeNamedBy(path) === undefined) return source.bytes;
  const context = session.project.contextByHand(() => session.history, signal);
  const { file } = await runConversion(context, checkConversion(source, { path }));
  lossesOf(file).forEach(tell);
  return file.bytes;
}

/** A copy outside the workspace is the user's way to the original, with all that it holds. */
async function bytesFor(
  target: vscode.Uri,
  { name, bytes, media }: { name: string; bytes: Uint8Array; media?: MediaRecord },
  store: Store,
): Promise<Uint8Array> {
  if (!vscode.workspace.getWorkspaceFolder(target)) return bytes;
  const file = outgoingFile(bytes, { name, mimeType: (await sniff(bytes)).mimeType });
  // A failure is ignored, since the user may be saving because the store is full.
  if (media) await store.strippedCopies.note(file, media).catch(() => undefined);
  positionNotices(file, posix.basename(target.path)).forEach(tell);
  return file.bytes;
}

async function placeInFolder(
  folder: string | undefined,
  target: vscode.Uri,
): Promise<WorkspacePath | undefined> {
  if (folder === undefined || target.scheme !== 'file') return undefined;
  const directory = await realpath(dirname(target.fsPath)).catch(() => undefined);
  const path = directory
    ? pathInside(folder, join(directory, basename(target.fsPath)))
    : pathInside(folderUri(folder).fsPath, target.fsPath);
  if (path === undefined) return undefined;
  return resolveInFolder(folder, path).catch((error: unknown) => {
    if (error instanceof PathRefused) return undefined;
    throw error;
  });
}

async function write(target: vscode.Uri, bytes: Uint8Array): Promise<void> {
  await vscode.workspace.fs.writeFile(target, bytes).then(undefined, (cause: unknown) => {
    const name = oneLine(posix.basename(target.path), 200);
    throw new EaselError(vscode.l10n.t('{0} could not be written there. Choose another place.', name), {
      cause,
    });
  });
}
