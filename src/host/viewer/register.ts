import * as vscode from 'vscode';
import type { LazyApp } from '../app';

export const VIEWER_TYPE = 'easel.viewer';
export const GALLERY_TYPE = 'easel.gallery';

export function registerViewers(app: LazyApp): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.window.registerWebviewPanelSerializer(VIEWER_TYPE, {
      async deserializeWebviewPanel(panel, state) {
        const { Viewer } = await import('./viewer');
        await (await app()).feature(Viewer).restore(panel, state);
      },
    }),
    vscode.window.registerWebviewPanelSerializer(GALLERY_TYPE, {
      async deserializeWebviewPanel(panel) {
        const { Gallery } = await import('./gallery');
        await (await app()).feature(Gallery).restore(panel);
      },
    }),
  );
}
