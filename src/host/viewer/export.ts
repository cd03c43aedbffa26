import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import * as vscode from 'vscode';
import { removeFile, writeAtomically } from '../../base/durable';
import { EaselError } from '../../base/errors';
import { sha256 } from '../../base/hash';
import { formatBytes } from '../../base/units';
import { Serial } from '../../base/waiting';
import { formatOf, SVG } from '../../imaging/media-types';
import type {
  Exported,
  PictureExport,
  PictureExports,
  Preview,
  PreviewedFile,
} from '../../sessions/picture-export';
import type { Project } from '../../sessions/project';
import { usualWidths } from '../../tools/presets';
import type { ExportOptions, ExportPreview, PictureRef, Showing } from '../../webview/viewer-protocol';
import { undoAndTell } from '../undo-edits';
import { type Guard, offer, orCancel, withProgress } from '../user-actions';
import type { Pictures } from './pictures';

export interface ExportPage {
  uriOf(path: string): string | undefined;
  show(preview: ExportPreview): void;
  explain(error: unknown): string;
}

interface PreviewRequest {
  id: string;
  picture: PictureRef;
  options: ExportOptions;
  page: ExportPage;
}

interface Current {
  request: PreviewRequest;
  stop: AbortController;
  /** Once it is complete. */
  preview?: Preview;
}

/** The host's side of the viewer's Export form. */
export class ExportForm {
  private current: Current | undefined;
  private readonly showing = new Serial();
  /** The files in the cache that the page loads. */
  private written = new Set<string>();

  constructor(
    private readonly exports: PictureExports,
    private readonly pictures: Pictures,
    private readonly guard: Guard,
  ) {}

  async defaultsFor(ref: PictureRef): Promise<Showing['exporting']> {
    const { project, path, name, info } = await this.pictures.asSource(ref);
    const { width = Infinity, mimeType } = info;
    const own = formatOf(mimeType);
    return {
      folder: folderFor(project, path),
      name: `${posix.parse(path ?? name).name}-export`,
      format: own && own !== 'icns' ? own : mimeType.startsWith('image/hei') ? 'jpeg' : 'png',
      widths: usualWidths(mimeType === SVG ? Infinity : width).join(', '),
    };
  }

  /** Takes the place of the preview before it. The page gets each file as soon as it is made. */
  async preview(request: PreviewRequest): Promise<void> {
    const { id, picture, options, page } = request;
    this.current?.stop.abort();
    const current: Current = (this.current = { request, stop: new AbortController() });
    const { signal } = current.stop;
    const show = (preview: Preview) => {
      const soFar = { ...preview, files: [...preview.files] };
      return this.showing.run(async () => {
        const shown = signal.aborted ? undefined : await this.shownAs(soFar, page);
        if (shown && !signal.aborted) page.show({ id, ...shown });
      });
    };
    try {
      const wanted = await this.exportOf(picture, options);
      // A failure to show a part comes up again for the whole.
      current.preview = await this.exports.preview(
        wanted,
        signal,
        (soFar) => void show(soFar).catch(() => undefined),
      );
      await show(current.preview);
    } catch (error) {
      if (signal.aborted) return;
      current.stop.abort();
      page.show({ id, files: [], total: 0, problem: page.explain(error) });
    }
  }

  async save(id: string): Promise<void> {
    const { current } = this;
    const preview = current?.request.id === id ? current.preview : undefined;
    if (!current || !preview) return;
    const { session, promptId, notices } = await withProgress(vscode.l10n.t('Exporting'), ({ signal }) =>
      this.exports.save(preview, confirmReplacing, signal ?? new AbortController().signal),
    ).catch((error: unknown) => {
      // The source may have changed, or a file that it links.
      if (this.current === current) void this.preview(current.request);
      throw error;
    });
    const [first = '', ...others] = preview.files.map(({ path }) => path);
    const file = vscode.Uri.file(preview.project.library.absolute(first));
    const folder = first.includes('/') ? posix.dirname(first) : posix.basename(posix.dirname(file.path));
    const message =
      others.length === 0
        ? vscode.l10n.t('Exported {0}.', first)
        : vscode.l10n.t('Exported {0} files to {1}.', others.length + 1, folder);
    const { html, manifest } = preview.markup ?? {};
    // A button closes its notification, and an icon set has two texts to copy.
    const copy = (text: string) => async () => {
      await vscode.env.clipboard.writeText(text);
      offer(this.guard, [vscode.l10n.t('Copied.'), message], actions);
    };
    const actions: Record<string, () => unknown> = {
      ...(html && { [vscode.l10n.t('Copy HTML')]: copy(html) }),
      ...(manifest && { [vscode.l10n.t('Copy Manifest')]: copy(JSON.stringify(manifest, null, 2)) }),
      ...actionsFor(file, { session, promptId }),
    };
    offer(this.guard, [message, ...notices], actions);
  }

  /** False, with nothing asked, for what is no clip. */
  async exportClip(ref: PictureRef): Promise<boolean> {
    const clip = await this.pictures.asClip(ref);
    if (!clip) return false;
    const { project, source, name, path } = clip;
    assertHasFolder(project);
    const { askAboutExport } = await import('../media/export-clip');
    const input = { source, ...(await askAboutExport({ ...clip, folder: folderFor(project, path) })) };
    const { session, promptId, notices } = await withProgress(vscode.l10n.t('Exporting'), ({ signal }) =>
      this.exports.saveClip(
        { project, name, input },
        confirmReplacing,
        signal ?? new AbortController().signal,
      ),
    );
    const file = vscode.Uri.file(project.library.absolute(input.path));
    offer(
      this.guard,
      [vscode.l10n.t('Exported {0}.', input.path), ...notices],
      actionsFor(file, { session, promptId }),
    );
    return true;
  }

  close(): void {
    this.current?.stop.abort();
    this.current = undefined;
    void this.showing.run(() => this.keepOnly([])).catch(() => undefined);
  }

  /** Writes the files where a page can load them. */
  private async shownAs({ project, opened, files, total, widthLimit }: Preview, page: ExportPage) {
    const placed = files.map((file) => {
      const name = `${sha256(file.bytes)}-export${posix.extname(file.path)}`;
      return { file, path: join(project.store.previewDirectory, name) };
    });
    for (const { file, path } of placed) {
      if (!existsSync(path)) await writeAtomically(path, file.bytes);
      this.written.add(path);
    }
    // Until the set is complete, the page may still show a file of the one before.
    if (files.length === total) await this.keepOnly(placed.map(({ path }) => path));
    return {
      total,
      note:
        widthLimit === undefined
          ? undefined
          : vscode.l10n.t('{0} is not enlarged beyond its {1} px.', opened.name, widthLimit),
      files: placed.map(({ file, path }) => ({
        path: file.path,
        size: { width: file.width ?? 1, height: file.height ?? 1 },
        facts: factsOf(file),
        uri: page.uriOf(path),
      })),
    };
  }

  private async keepOnly(paths: string[]): Promise<void> {
    const stale = [...this.written].filter((path) => !paths.includes(path));
    this.written = new Set(paths);
    await Promise.all(stale.map((path) => removeFile(path)));
  }

  private async exportOf(ref: PictureRef, form: ExportOptions): Promise<PictureExport> {
    const { project, source } = await this.pictures.asSource(ref);
    assertHasFolder(project);
    return { project, source, form };
  }
}

const folderFor = ({ settings }: Project, path: string | undefined) =>
  path === undefined ? settings.mediaFolder : posix.dirname(path);

function assertHasFolder({ store }: Project): void {
  if (store.folder === undefined)
    throw new EaselError(vscode.l10n.t('Open a folder to export to it. Save As… works without one.'));
}

function actionsFor(file: vscode.Uri, { session, promptId }: Omit<Exported, 'notices'>) {
  return {
    [vscode.l10n.t('Reveal in Explorer')]: () => vscode.commands.executeCommand('revealInExplorer', file),
    ...(promptId && { [vscode.l10n.t('Undo')]: () => undoAndTell(session, promptId) }),
  };
}

function factsOf({ width, height, iconSides, bytes, quality, closeness, frames }: PreviewedFile): string {
  const facts = [
    iconSides ? `${iconSides.join(', ')} px` : `${width}×${height}`,
    formatBytes(bytes.length),
    quality && vscode.l10n.t('quality {0}', quality),
    closeness && vscode.l10n.t('{0}% of pixels changed', (closeness.changedShare * 100).toFixed(1)),
    frames && frames.kept !== 'all' && vscode.l10n.t('1 of {0} frames', frames.inSource),
  ];
  return facts.filter(Boolean).join(' · ');
}

async function confirmReplacing({ detail }: { detail: string }): Promise<void> {
  const title = vscode.l10n.t('Replace what is there?');
  orCancel(await vscode.window.showWarningMessage(title, { modal: true, detail }, vscode.l10n.t('Replace')));
}
