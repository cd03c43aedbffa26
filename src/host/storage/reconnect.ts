import { basename } from 'node:path';
import * as vscode from 'vscode';
import { Store } from '../../library/store';
import { identityOf } from '../../library/store-identity';
import { orphanedStores } from '../../library/store-location';
import { reconnectStore } from '../../library/store-move';
import { sessionIdsIn } from '../../session/listing';
import { EaselError } from '../../text/errors';
import type { App } from '../app';
import { workspaceFolders } from '../folders';
import { plainText } from '../plain-text';

/** Gives an open folder the store that it had before a move that Easel could not recognise. */
export async function reconnect(app: App): Promise<void> {
  const folders = workspaceFolders();
  if (folders.length === 0) throw new EaselError(vscode.l10n.t('Open the folder to reconnect first.'));
  const folder = folders.length > 1 ? await vscode.window.showWorkspaceFolderPick() : folders[0];
  if (!folder) return;
  const { store, library } = await app.sessions.projects.of(folder.uri.fsPath);
  const orphans = await orphanedStores(app.services.storageRoot(), await identityOf(store.folder));
  if (orphans.length === 0) {
    void vscode.window.showInformationMessage(
      vscode.l10n.t('No store has lost its folder. A store is offered here once its old folder is gone.'),
    );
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
  const picked = await vscode.window.showQuickPick(Promise.all(items), {
    title: vscode.l10n.t('Reconnect Store'),
    placeHolder: vscode.l10n.t('Where was "{0}" before? Its sessions will be moved here.', folder.name),
    matchOnDetail: true,
  });
  if (!picked) return;
  await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: vscode.l10n.t('Reconnecting the store') },
    () => reconnectStore(picked.orphan, store),
  );
  await library.manifest.catchUp();
  app.sessions.changes.fire();
  void vscode.window.showInformationMessage(
    vscode.l10n.t('The sessions of {0} now belong to this folder.', picked.detail),
  );
}
