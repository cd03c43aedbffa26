import { basename } from 'node:path';
import * as vscode from 'vscode';
import { EaselError } from '../base/errors';
import { namesIn } from '../base/read';
import { identityOf, Store } from '../library/store';
import { easelHome, orphanedStores, storesDirectory } from '../library/store-location';
import { copyStores, reconnectStore, removeOldStores } from '../library/store-move';
import { sessionIdsIn } from '../log/listing';
import type { Sessions } from '../sessions/sessions';
import type { ReadSetting } from '../sessions/settings';
import { workspaceFolders } from './folders';
import { openSettings, storageChanges, storageRootOf } from './settings';
import type { Transcripts } from './transcript/transcripts';
import {
  ask,
  type Commands,
  type Guard,
  offer,
  orCancel,
  pick,
  plainText,
  tell,
  whileBusy,
} from './user-actions';

interface Needs {
  sessions: Sessions;
  transcripts: Transcripts;
  guard: Guard;
  readSetting: ReadSetting;
}

export function storageCommands(needs: Needs): Commands {
  return {
    'easel.moveStores': async (target) => {
      const to = await destination(target);
      const useThem = () => vscode.workspace.getConfiguration('easel').update('storageLocation', to, true);
      await moveStores(needs, storageRootOf(needs.readSetting), to, useThem);
    },
    'easel.reconnectStore': () => reconnect(needs),
  };
}

/** Copies the stores, verifies them, has Easel use them, and only then offers to remove the old. */
async function moveStores(
  { sessions, transcripts, guard, readSetting }: Needs,
  from: string,
  to: string,
  useThem: () => unknown,
): Promise<void> {
  const shown = transcripts.all.map((transcript) => ({ transcript, id: transcript.session?.id }));
  try {
    const mergedAt = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: vscode.l10n.t("Copying Easel's stores") },
      (progress) =>
        sessions.whileMoving(async () => {
          let files = 0;
          const began = await copyStores(from, to, () =>
            progress.report({ message: vscode.l10n.t('{0} files', ++files) }),
          );
          await useThem();
          return began;
        }),
    );
    const message = vscode.l10n.t(
      'The stores were copied to {0} and verified, and Easel now uses them. The old ones are still in {1}.',
      to,
      storesDirectory(from),
    );
    offer(guard, message, {
      [vscode.l10n.t('Remove Old Stores')]: () => removeOld(from, to, mergedAt, readSetting),
      [vscode.l10n.t('Keep')]: () => undefined,
    });
  } finally {
    for (const { transcript, id } of shown)
      if (id !== undefined) transcript.show(await sessions.find(id).catch(() => undefined));
  }
}

async function destination(target: unknown): Promise<string> {
  const dialog = {
    title: vscode.l10n.t("Choose a New Location for Easel's Stores"),
    openLabel: vscode.l10n.t('Move Here'),
    canSelectFiles: false,
    canSelectFolders: true,
  };
  const uri =
    target instanceof vscode.Uri ? target : orCancel((await vscode.window.showOpenDialog(dialog))?.[0]);
  if (uri.scheme !== 'file')
    throw new EaselError(vscode.l10n.t('Choose a folder on the machine that Easel runs on.'));
  if (vscode.workspace.getWorkspaceFolder(uri)) {
    const question = vscode.l10n.t('That location is inside the workspace.');
    const detail = vscode.l10n.t('Git and the agent could then read the sessions of all your folders.');
    orCancel(await ask(question, detail, vscode.l10n.t('Move Anyway')));
  }
  return uri.fsPath;
}

async function removeOld(
  from: string,
  to: string,
  mergedAt: number,
  readSetting: ReadSetting,
): Promise<void> {
  // The notification can wait for days, and the setting can change meanwhile.
  if (storageRootOf(readSetting) !== to)
    throw new EaselError(vscode.l10n.t('easel.storageLocation has changed since, so nothing was removed.'));
  await whileBusy(vscode.l10n.t('Removing the old stores'), () => removeOldStores(from, to, mergedAt));
}

/** Gives an open folder the store that it had before a move that Easel could not recognise. */
async function reconnect({ sessions, readSetting }: Needs): Promise<void> {
  const folders = workspaceFolders();
  if (folders.length === 0) throw new EaselError(vscode.l10n.t('Open the folder to reconnect first.'));
  const folder = orCancel(folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0]);
  const { store, library } = await sessions.projects.of(folder.uri.fsPath);
  const orphans = await orphanedStores(storageRootOf(readSetting), await identityOf(store.folder));
  if (orphans.length === 0) {
    tell(vscode.l10n.t('No store has lost its folder. A store is offered here once its old folder is gone.'));
    return;
  }
  const items = orphans.map(async (orphan) => {
    const ids = await sessionIdsIn(new Store(orphan.directory, orphan.folder).sessionsDirectory);
    return {
      orphan,
      label: plainText(basename(orphan.folder)),
      description: vscode.l10n.t('Sessions: {0}', ids.length),
      detail: plainText(orphan.folder),
    };
  });
  const picked = await pick(await Promise.all(items), {
    title: vscode.l10n.t('Reconnect Store'),
    placeHolder: vscode.l10n.t('Where was "{0}" before? Its sessions will be moved here.', folder.name),
    matchOnDetail: true,
  });
  await whileBusy(vscode.l10n.t('Reconnecting the store'), () => reconnectStore(picked.orphan, store));
  await library.manifest.catchUp();
  sessions.changes.fire();
  tell(vscode.l10n.t('The sessions of {0} now belong to this folder.', picked.orphan.folder));
}

const OFFERED = 'easel.offeredStoresTo';

/** A location that is set elsewhere moves no store, so this editor's sessions would seem to be gone. Asks once. */
export async function offerStoresLeftBehind(needs: Needs, globalState: vscode.Memento): Promise<void> {
  const { readSetting } = needs;
  if (!readSetting('storageLocation') || vscode.workspace.getConfiguration('easel').get('storageLocation'))
    return;
  const [from, to] = [easelHome(), storageRootOf(readSetting)];
  if (from === to || globalState.get(OFFERED) === to) return;
  if ((await namesIn(storesDirectory(from))).length === 0) return;
  await globalState.update(OFFERED, to);
  const message = vscode.l10n.t(
    'Easel now uses the stores in {0}, as its program or another editor does. Earlier sessions are in {1}.',
    to,
    storesDirectory(from),
  );
  offer(needs.guard, message, {
    [vscode.l10n.t('Copy Them Over')]: () => moveStores(needs, from, to, storageChanges.fire),
  });
}

const WARNED = 'easel.warnedOfDevContainer';
const CONTAINERS = new Set(['dev-container', 'attached-container', 'codespaces']);

/** Says once that the default place for stores does not outlast a rebuild. */
export async function warnOfDevContainer(
  readSetting: ReadSetting,
  globalState: vscode.Memento,
): Promise<void> {
  const usesHome = !readSetting('storageLocation') && !process.env.EASEL_HOME;
  if (!usesHome || !CONTAINERS.has(vscode.env.remoteName ?? '') || globalState.get(WARNED)) return;
  await globalState.update(WARNED, true);
  const open = vscode.l10n.t('Open Setting');
  const choice = await vscode.window.showWarningMessage(
    vscode.l10n.t(
      'Easel keeps sessions in the home directory, which a container rebuild wipes. Point easel.storageLocation at a mounted volume to keep them.',
    ),
    open,
  );
  if (choice === open) await openSettings('easel.storageLocation');
}
