import * as vscode from 'vscode';
import { storageLocation } from '../settings';

const WARNED = 'easel.warnedOfDevContainer';
const CONTAINERS = new Set(['dev-container', 'attached-container', 'codespaces']);

/** Says once that the default place for stores does not outlast a rebuild. */
export async function warnOfDevContainer({ globalState }: vscode.ExtensionContext): Promise<void> {
  const usesHome = !storageLocation() && !process.env.EASEL_HOME;
  if (!usesHome || !CONTAINERS.has(vscode.env.remoteName ?? '') || globalState.get(WARNED)) return;
  await globalState.update(WARNED, true);
  const open = vscode.l10n.t('Open Setting');
  const choice = await vscode.window.showWarningMessage(
    vscode.l10n.t(
      'Easel keeps sessions in the home directory, which a container rebuild wipes. Point easel.storageLocation at a mounted volume to keep them.',
    ),
    open,
  );
  if (choice === open)
    await vscode.commands.executeCommand('workbench.action.openSettings', 'easel.storageLocation');
}
