import type * as vscode from 'vscode';
import type { LazyApp } from '../app';
import { lazyTree } from '../lazy-tree';

export function registerSessionsView(app: LazyApp): vscode.Disposable {
  return lazyTree('easel.sessions', async () => {
    const { SessionTree } = await import('./tree');
    return new SessionTree(await app());
  });
}
