import * as vscode from 'vscode';
import type { LazyApp } from '../app';

export const VIEW_ID = 'easel.chat';
export const TAB_TYPE = 'easel.transcript';

export function registerTranscripts(app: LazyApp): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.window.registerWebviewViewProvider(VIEW_ID, {
      resolveWebviewView: async (view) => (await app()).transcripts.adoptView(view),
    }),
    vscode.window.registerWebviewPanelSerializer(TAB_TYPE, {
      deserializeWebviewPanel: async (panel, state) => (await app()).transcripts.restoreTab(panel, state),
    }),
  );
}
