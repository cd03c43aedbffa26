import { realpathSync } from 'node:fs';
import * as vscode from 'vscode';

/** Folders on a real file system. A virtual one has no place to save to. */
export function workspaceFolders(): vscode.WorkspaceFolder[] {
  return (vscode.workspace.workspaceFolders ?? []).filter(({ uri }) => uri.scheme === 'file');
}

export function realPathOf(uri: vscode.Uri): string {
  try {
    return realpathSync.native(uri.fsPath);
  } catch {
    return uri.fsPath;
  }
}

/** A store's folder as the editor knows it, which may be through a link. */
export function folderUri(realFolder: string): vscode.Uri {
  return (
    workspaceFolders().find(({ uri }) => realPathOf(uri) === realFolder)?.uri ?? vscode.Uri.file(realFolder)
  );
}

export function fileUri(realFolder: string, relativePath: string): vscode.Uri {
  return vscode.Uri.joinPath(folderUri(realFolder), ...relativePath.split('/'));
}
