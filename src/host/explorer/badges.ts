import * as vscode from 'vscode';
import { Emitter } from '../../base/events';
import { oneLine } from '../../base/text';
import type { Status } from '../../build/status';
import { optionalFeature } from '../editor-features';
import type { SavedFiles } from './saved-files';
import type { StaleFiles } from './stale-files';

/** Marks Easel's files in the Explorer, and those that are out of date, and tells its menus which they are. */
export class Badges implements vscode.FileDecorationProvider, vscode.Disposable {
  private readonly changes = new Emitter<undefined>();
  readonly onDidChangeFileDecorations = this.changes.listen;

  private readonly listeners: vscode.Disposable;
  private readonly published = new Map<string, string>();

  constructor(
    private readonly files: SavedFiles,
    private readonly staleFiles: StaleFiles,
  ) {
    this.listeners = vscode.Disposable.from(
      optionalFeature(vscode.l10n.t('Badges in the Explorer'), () =>
        vscode.window.registerFileDecorationProvider(this),
      ),
      files.onDidChange(() => this.publish('easel.files', files.uris())),
      staleFiles.onDidChange(() => this.publish('easel.staleFiles', staleFiles.uris())),
    );
  }

  async provideFileDecoration(uri: vscode.Uri): Promise<vscode.FileDecoration | undefined> {
    const status = this.staleFiles.statusOf(uri);
    if (status) return markOf(status);
    const place = await this.files.placeOf(uri);
    const content = await place?.library.contentOf(place.path);
    if (!content) return undefined;
    const { made, isEdited } = content;
    const about = made?.prompt ? oneLine(made.prompt, 500) : vscode.l10n.t('Saved by Easel');
    return { badge: '✦', tooltip: isEdited ? vscode.l10n.t('Edited since: {0}', about) : about };
  }

  dispose(): void {
    this.listeners.dispose();
  }

  private publish(key: string, uris: vscode.Uri[]): void {
    this.changes.fire(undefined);
    // `resourcePath` is a file system path in a local window, and a URI's path in a remote one.
    const paths = [...new Set(uris.flatMap(({ path, fsPath }) => [path, fsPath]))];
    const all = paths.join('\n');
    if (all !== (this.published.get(key) ?? ''))
      void vscode.commands.executeCommand('setContext', key, paths);
    this.published.set(key, all);
  }
}

function markOf({ problem, whyStale = '', isEdited }: Status): vscode.FileDecoration {
  const color = new vscode.ThemeColor('list.warningForeground');
  if (problem) return { badge: '!', color, tooltip: vscode.l10n.t('Cannot be rebuilt: it {0}', problem) };
  const tooltip = isEdited
    ? vscode.l10n.t('Edited by hand, and out of date: {0}', whyStale)
    : vscode.l10n.t('Out of date: {0}', whyStale);
  return { badge: '↻', color, tooltip };
}
