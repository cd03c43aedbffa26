import * as vscode from 'vscode';
import type { LazyApp } from '../app';

export const registerExplorer: (context: vscode.ExtensionContext, app: LazyApp) => vscode.Disposable = () =>
  vscode.Disposable.from();
