import { posix } from 'node:path';
import * as vscode from 'vscode';
import type { Session } from '../../agent/session';
import { kindOf } from '../../imaging/media-types';
import type { Chip, Suggestion } from '../../protocol';
import type { MediaRecord } from '../../session/media';
import { oneLine } from '../../text/clip';
import { typeNamedBy } from '../../tools/media/wanted-form';
import { folderUri } from '../folders';
import { picturesOf } from '../media/records';
import { forModel, problemsIn } from './mentions';

const MAX_SHOWN = 8;
const MIN_FILES_SHOWN = 3;
const MAX_FILES = 50_000;
/** One listing serves the keystrokes of one mention. */
const LISTING_MS = 10_000;

interface Asker {
  folder: string | undefined;
  session: Session | undefined;
  chipOf: ((media: MediaRecord) => Chip) | undefined;
}

/** What `@` offers. */
export class Suggestions implements vscode.Disposable {
  private listing: { folder: string; at: number; paths: Promise<string[]> } | undefined;
  /** A transcript in a tab hides the editor that the selection was made in. */
  private selected: { document: vscode.TextDocument; range: vscode.Range } | undefined;
  private readonly listener = vscode.window.onDidChangeTextEditorSelection(({ textEditor }) =>
    this.note(textEditor),
  );

  async matching(query: string, { folder, session, chipOf }: Asker): Promise<Suggestion[]> {
    const wanted = query.toLowerCase();
    const matches = (text: string) => text.toLowerCase().includes(wanted);
    const fixed = [...this.selection(), ...problems(folder)].filter(({ label }) => matches(label));
    const pictures = (session ? picturesOf(session.scope.log.history) : [])
      .filter(({ name, prompt }) => matches(name) || matches(prompt ?? ''))
      .reverse();
    const taken = new Set(pictures.map(({ path }) => path));
    const rank = (path: string) =>
      (posix.basename(path).toLowerCase().startsWith(wanted) ? 0 : 1000) + path.length;
    const files = (await this.pathsIn(folder, query === ''))
      .filter((path) => matches(path) && !taken.has(path))
      .sort((a, b) => rank(a) - rank(b));
    const room = MAX_SHOWN - fixed.length - Math.min(files.length, MIN_FILES_SHOWN);
    const earlier = pictures.slice(0, room).flatMap((media): Suggestion[] => {
      const chip = chipOf?.(media);
      return chip
        ? [{ kind: 'picture', chip, label: chip.name, detail: oneLine(media.prompt ?? '', 120) }]
        : [];
    });
    return [...fixed, ...earlier, ...files.slice(0, MAX_SHOWN).map(ofFile)].slice(0, MAX_SHOWN);
  }

  dispose(): void {
    this.listener.dispose();
  }

  private note({ document, selection }: vscode.TextEditor): void {
    if (document.uri.scheme !== 'output')
      this.selected = selection.isEmpty ? undefined : { document, range: selection };
  }

  private selection(): Suggestion[] {
    if (vscode.window.activeTextEditor) this.note(vscode.window.activeTextEditor);
    if (!this.selected || this.selected.document.isClosed) return [];
    const { document, range } = this.selected;
    const path = vscode.workspace.getWorkspaceFolder(document.uri)
      ? vscode.workspace.asRelativePath(document.uri, false)
      : posix.basename(document.uri.path);
    const detail = `${oneLine(path, 280)}:${range.start.line + 1}-${range.end.line + 1}`;
    const mention = { kind: 'selection', label: detail, text: forModel(document.getText(range)) } as const;
    return [{ kind: 'text', label: vscode.l10n.t('selection'), detail, mention }];
  }

  private async pathsIn(folder: string | undefined, afresh: boolean): Promise<string[]> {
    if (folder === undefined) return [];
    if (afresh || this.listing?.folder !== folder || Date.now() - this.listing.at > LISTING_MS) {
      const root = folderUri(folder);
      const found = vscode.workspace.findFiles(
        new vscode.RelativePattern(root, '**'),
        '**/{.git,node_modules}/**',
        MAX_FILES,
      );
      const paths = Promise.resolve(found).then(
        (uris) =>
          uris.map(({ path }) => posix.relative(root.path, path)).filter(({ length }) => length <= 900),
        () => [],
      );
      this.listing = { folder, at: Date.now(), paths };
    }
    return this.listing.paths;
  }
}

function problems(folder: string | undefined): Suggestion[] {
  const count = problemsIn(folder).length;
  if (count === 0) return [];
  const mention = { kind: 'problems', label: vscode.l10n.t('Problems') } as const;
  return [
    {
      kind: 'text',
      label: vscode.l10n.t('problems'),
      detail: vscode.l10n.t('{0} in the Problems list', count),
      mention,
    },
  ];
}

/** An SVG goes as text, which a model can read and edit. */
function ofFile(path: string): Suggestion {
  const type = typeNamedBy(path);
  const shown = { label: oneLine(path, 900), detail: '' };
  return type && kindOf(type) !== 'other' && type !== 'image/svg+xml'
    ? { kind: 'media-file', path, ...shown }
    : { kind: 'text', mention: { kind: 'file', label: path }, ...shown };
}
