import { rm } from 'node:fs/promises';
import { join, posix } from 'node:path';
import * as vscode from 'vscode';
import { writeAtomically } from '../../base/durable';
import { EaselError } from '../../base/errors';
import { sha256 } from '../../base/hash';
import { formatBytes } from '../../base/units';
import { formatOf, SVG } from '../../imaging/media-types';
import type { PictureExport, PictureExports } from '../../sessions/picture-export';
import type { ExportOptions, PictureRef, Showing } from '../../webview/viewer-protocol';
import { type Guard, offer, orCancel, withProgress } from '../user-actions';
import type { Pictures } from './pictures';

const USUAL_WIDTHS = [480, 960, 1600];

/** The host's side of the viewer's Export form. */
export class ExportForm {
  private previewing = new AbortController();
  private previews: string[] = [];

  constructor(
    private readonly exports: PictureExports,
    private readonly pictures: Pictures,
    private readonly guard: Guard,
  ) {}

  async defaultsFor(ref: PictureRef): Promise<Showing['exporting']> {
    const { project, path, name, info } = await this.pictures.asSource(ref);
    const { width = Infinity, mimeType } = info;
    const widths = USUAL_WIDTHS.map((usual) => (mimeType === SVG ? usual : Math.min(usual, width)));
    return {
      folder: path === undefined ? project.settings.mediaFolder : posix.dirname(path),
      name: `${posix.parse(path ?? name).name}-export`,
      format: formatOf(mimeType) ?? (mimeType.startsWith('image/hei') ? 'jpeg' : 'png'),
      widths: [...new Set(widths)].join(', '),
    };
  }

  /** Undefined once a newer one has been asked for. `shown` is a file that the page may load. */
  async preview(ref: PictureRef, options: ExportOptions) {
    this.previewing.abort();
    const { signal } = (this.previewing = new AbortController());
    try {
      const wanted = await this.exportOf(ref, options);
      const files = (await this.exports.preview(wanted, signal)).map((file) => ({
        ...file,
        shown: join(
          wanted.project.store.previewDirectory,
          `${sha256(file.bytes)}-export${posix.extname(file.path)}`,
        ),
      }));
      const stale = this.previews.filter((path) => !files.some(({ shown }) => shown === path));
      this.previews = files.map(({ shown }) => shown);
      await Promise.all([
        ...files.map(({ shown, bytes }) => writeAtomically(shown, bytes)),
        ...stale.map((path) => rm(path, { force: true })),
      ]);
      if (signal.aborted) return undefined;
      return files.map(({ path, shown, width, height, iconSides, bytes, quality, closeness, frames }) => {
        const size = iconSides ? `${iconSides.join(', ')} px` : `${width}×${height}`;
        const facts = [
          size,
          formatBytes(bytes.length),
          quality && vscode.l10n.t('quality {0}', quality),
          closeness && vscode.l10n.t('{0}% of pixels changed', (closeness.changedShare * 100).toFixed(1)),
          frames && frames.kept !== 'all' && vscode.l10n.t('1 of {0} frames', frames.inSource),
        ];
        return { path, shown, facts: facts.filter(Boolean).join(' · ') };
      });
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
  }

  async save(ref: PictureRef, options: ExportOptions): Promise<void> {
    const wanted = await this.exportOf(ref, options);
    const notices = new Set<string>();
    const [first = '', ...others] = await withProgress(vscode.l10n.t('Exporting'), ({ signal }) =>
      this.exports.save(wanted, confirmReplacing, signal ?? new AbortController().signal, (notice) =>
        notices.add(notice),
      ),
    );
    const message =
      others.length === 0
        ? vscode.l10n.t('Exported {0}.', first)
        : vscode.l10n.t('Exported {0} files to {1}.', others.length + 1, posix.dirname(first));
    const file = vscode.Uri.file(wanted.project.library.absolute(first));
    offer(this.guard, [message, ...notices].join(' '), {
      [vscode.l10n.t('Reveal in Explorer')]: () => vscode.commands.executeCommand('revealInExplorer', file),
    });
  }

  private async exportOf(ref: PictureRef, form: ExportOptions): Promise<PictureExport> {
    const { project, source } = await this.pictures.asSource(ref);
    if (project.store.folder === undefined) {
      throw new EaselError(vscode.l10n.t('Open a folder to export to it. Save As… works without one.'));
    }
    return { project, source, form };
  }
}

async function confirmReplacing(questions: { detail: string }[]): Promise<void> {
  const detail = questions.map((question) => question.detail).join('\n');
  const title = vscode.l10n.t('Replace what is there?');
  orCancel(await vscode.window.showWarningMessage(title, { modal: true, detail }, vscode.l10n.t('Replace')));
}
