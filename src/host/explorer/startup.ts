import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import * as vscode from 'vscode';
import { workspaceFolders } from '../folders';

/** Whether Easel has ever saved a file in this workspace. Workspace state can vanish, so the journal counts too. */
export async function hasSavedFiles({ workspaceState }: vscode.ExtensionContext): Promise<boolean> {
  if (workspaceState.keys().some((key) => key.startsWith('easel.manifest.'))) return true;
  if (workspaceFolders().length === 0) return false;
  try {
    const { locateStore, storageRoot } = await import('../../library/store-location');
    const setting = vscode.workspace.getConfiguration('easel').get('storageLocation');
    const root = storageRoot(typeof setting === 'string' ? setting : '', process.env, homedir());
    const stores = await Promise.all(workspaceFolders().map(({ uri }) => locateStore(root, uri.fsPath)));
    return stores.some(({ journal }) => existsSync(journal.path));
  } catch {
    // The first command that needs the store says what is wrong with it.
    return false;
  }
}
