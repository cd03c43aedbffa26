import * as vscode from 'vscode';
import { storesDirectory } from '../../library/store-location';
import { copyStores, removeOldStores } from '../../library/store-move';
import { EaselError } from '../../text/errors';
import type { App } from '../app';
import { plainText } from '../plain-text';

/** Copies the stores, verifies them, points the setting at them, and only then offers to remove the old. */
export async function moveStores(app: App, target: unknown): Promise<void> {
  const to = await destination(target);
  if (to === undefined) return;
  const from = app.services.storageRoot();
  const shown = app.transcripts.all.map((transcript) => ({ transcript, id: transcript.session?.id }));
  try {
    const mergedAt = await vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title: vscode.l10n.t("Copying Easel's stores") },
      (progress) =>
        app.sessions.whileMoving(async () => {
          let files = 0;
          const began = await copyStores(from, to, () =>
            progress.report({ message: vscode.l10n.t('{0} files', ++files) }),
          );
          await vscode.workspace.getConfiguration('easel').update('storageLocation', to, true);
          return began;
        }),
    );
    void app.guarded(() => offerRemoval(app, from, to, mergedAt));
  } finally {
    for (const { transcript, id } of shown)
      if (id !== undefined) transcript.show(await app.sessions.find(id).catch(() => undefined));
  }
}

async function destination(target: unknown): Promise<string | undefined> {
  const [uri] =
    target instanceof vscode.Uri
      ? [target]
      : ((await vscode.window.showOpenDialog({
          title: vscode.l10n.t("Choose a New Location for Easel's Stores"),
          openLabel: vscode.l10n.t('Move Here'),
          canSelectFiles: false,
          canSelectFolders: true,
        })) ?? []);
  if (!uri) return undefined;
  if (uri.scheme !== 'file')
    throw new EaselError(vscode.l10n.t('Choose a folder on the machine that Easel runs on.'));
  if (!vscode.workspace.getWorkspaceFolder(uri)) return uri.fsPath;
  const confirm = vscode.l10n.t('Move Anyway');
  const detail = vscode.l10n.t('Git and the agent could then read the sessions of all your folders.');
  const question = vscode.l10n.t('That location is inside the workspace.');
  const choice = await vscode.window.showWarningMessage(question, { modal: true, detail }, confirm);
  return choice === confirm ? uri.fsPath : undefined;
}

async function offerRemoval(app: App, from: string, to: string, mergedAt: number): Promise<void> {
  const remove = vscode.l10n.t('Remove Old Stores');
  const message = vscode.l10n.t(
    'The stores were copied to {0} and verified, and Easel now uses them. The old ones are still in {1}.',
    to,
    storesDirectory(from),
  );
  const choice = await vscode.window.showInformationMessage(
    plainText(message),
    remove,
    vscode.l10n.t('Keep'),
  );
  if (choice !== remove) return;
  // The notification can wait for days, and the setting can change meanwhile.
  if (app.services.storageRoot() !== to)
    throw new EaselError(vscode.l10n.t('easel.storageLocation has changed since, so nothing was removed.'));
  await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: vscode.l10n.t('Removing the old stores') },
    () => removeOldStores(from, to, mergedAt),
  );
}
