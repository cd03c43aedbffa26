import { homedir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import { Emitter } from '../base/events';
import { storageRoot } from '../library/store-location';
import { readerOfWindow, spendingRulesOfWindow } from '../outside/shared-settings';
import type { Settings } from '../sessions/project';
import { type ReadSetting, sessionSettings, settingReader } from '../sessions/settings';

const writtenFor = (folder?: vscode.Uri) => (name: string) =>
  vscode.workspace.getConfiguration('easel', folder).get(name);

export const readSettings = (folder: vscode.Uri | undefined): Settings =>
  sessionSettings(settingReader(writtenFor(folder)));

export const spendingRules = (folder: vscode.Uri | undefined) => spendingRulesOfWindow(writtenFor(folder));

export const requestTimeoutMs = (): number => settingReader(writtenFor())('requestTimeout') * 1000;

/** Where the editor keeps its settings. The API names no such place, but global storage is inside it. */
export const dataDirectoryOf = ({ globalStorageUri }: vscode.ExtensionContext): string =>
  join(globalStorageUri.fsPath, '..', '..', '..');

/** Reads the window's settings, with the providers and the stores' location that others share. */
export const settingsOf = (context: vscode.ExtensionContext): ReadSetting =>
  readerOfWindow(writtenFor(), dataDirectoryOf(context));

export const storageRootOf = (read: ReadSetting): string =>
  storageRoot(read('storageLocation'), process.env, homedir());

/** Fires when the stores' location has changed, in these settings or in those that the editor shares. */
export const storageChanges = new Emitter();

/** On a remote host, settings of the machine show only in the Remote tab. */
export function openSettings(query = '@ext:easel.easel'): Thenable<unknown> {
  return vscode.env.remoteName === undefined
    ? vscode.commands.executeCommand('workbench.action.openSettings', { query })
    : vscode.commands.executeCommand('workbench.action.openRemoteSettings', { query });
}

/** Spending also stops for any other setting that bounds it and cannot be read, so all are shown then. */
export function openDailyLimit(): Thenable<unknown> {
  const { path, spendingProblem } = spendingRules(undefined);
  if (path !== undefined) return vscode.window.showTextDocument(vscode.Uri.file(path));
  return openSettings(spendingProblem ? undefined : '@id:easel.spending.dailyLimit');
}
