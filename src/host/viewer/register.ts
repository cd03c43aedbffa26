import * as vscode from 'vscode';
import type { LazyApp } from '../app';

export const registerViewers: (app: LazyApp) => vscode.Disposable = () => vscode.Disposable.from();
