import * as vscode from 'vscode';
import { kindOf } from '../../imaging/media-types';
import * as z from 'zod';
import { explain } from '../../base/errors';
import { Emitter } from '../../base/events';
import { oneLine } from '../../base/text';
import { Serial } from '../../base/waiting';
import type { Item } from '../../library/media-index';
import { LineageTree } from '../../library/lineage-tree';
import {
  type FromViewer,
  fromViewerSchema,
  MAX_LINEAGE_ROWS,
  type MediaRef,
  type Picture,
  type PictureRef,
  type Showing,
  type Subject,
  subjectSchema,
  type ToViewer,
} from '../../webview/viewer-protocol';
import { VIEWER_TAB } from '../view-ids';
import { alignmentOf } from './differences';
import type { ExportForm, ExportPage } from './export';
import { type PageServices, PageTab } from './page-tab';
import { usePart } from './parts';
import type { Pictures } from './pictures';
import { Pointing } from './pointing';
import { tileOf } from './tiles';

const pageStateSchema = z.object({ subject: subjectSchema });

/** Shows one picture or compares two, with the lineage beside them on request. */
export class Viewer extends PageTab<FromViewer, ToViewer> {
  /** Fires when two pictures have been put side by side. */
  readonly comparisons = new Emitter();
  private subject: Subject | undefined;
  /** Boxes are handled one at a time, so that the second reuses the picture that the first added. */
  private readonly boxes = new Serial();

  private readonly pointing = new Pointing(this.services, (message) => this.post(message));

  private readonly exportPage: ExportPage = {
    uriOf: (path) => this.uriOf(path),
    show: (preview) => this.post({ type: 'exportPreview', preview }),
    explain: (error) => explain(error, this.services.diagnostics),
  };

  constructor(
    services: PageServices,
    private readonly pictures: Pictures,
    private readonly exportForm: ExportForm,
  ) {
    super(services, { viewType: VIEWER_TAB, name: 'viewer', icon: 'file-media', messages: fromViewerSchema });
  }

  /** What palette commands act on while the viewer is the active editor. */
  get activePicture(): PictureRef | undefined {
    return this.panel?.active ? this.subject?.picture : undefined;
  }

  /** Rejects, and opens nothing, for what cannot be shown. */
  async show(subject: Omit<Subject, 'openedAt'>): Promise<void> {
    await this.reveal(await this.turnTo({ ...subject, openedAt: Date.now() }));
    await this.update();
  }

  /** Asks for `other` unless it is given. */
  async compare(picture: PictureRef, given?: PictureRef, lineageOf?: MediaRef): Promise<void> {
    const title = vscode.l10n.t('Compare {0} With', (await this.pictures.locate(picture)).name);
    const other =
      given ?? (await this.pictures.pick(title, this.services.transcripts.active.session, picture));
    if (other) await this.show({ picture, other, lineageOf });
  }

  async restore(panel: vscode.WebviewPanel, state: unknown): Promise<void> {
    const subject = pageStateSchema.safeParse(state).data?.subject;
    if (!subject) return void panel.dispose();
    this.subject = subject;
    await this.adopt(panel);
  }

  override dispose(): void {
    this.exportForm.close();
    this.pointing.close();
    super.dispose();
  }

  protected async render(items: Item[]): Promise<void> {
    const { subject } = this;
    if (!subject) return;
    const picture = await this.pictureOf(subject.picture);
    const other = subject.other && (await this.pictureOf(subject.other));
    const fixed = subject.fixed && (await this.pictureOf(subject.fixed));
    if (this.panel) this.panel.title = titleOf(picture.name, other?.name);
    const anchor = items.find(({ media }) => media.id === subject.lineageOf?.mediaId);
    if (!subject.isExporting) this.exportForm.close();
    const exporting = subject.isExporting ? await this.exportForm.defaultsFor(subject.picture) : undefined;
    this.post({
      type: 'show',
      showing: {
        subject,
        picture,
        other,
        alignment: other && alignmentOf(picture, other),
        fixed: fixed && { picture: fixed, alignment: alignmentOf(picture, fixed) },
        lineage: anchor && lineageOf(anchor, items),
        exporting,
      },
    });
  }

  protected async handle(message: FromViewer): Promise<void> {
    if (!this.subject) return;
    const { picture, other, fixed, lineageOf, isExporting, showsDifference, openedAt } = this.subject;
    // The tab is not revealed again, which would take the focus from the control that was used.
    const change = (next: Omit<Subject, 'openedAt'>) =>
      this.turnTo({ ...next, openedAt }).then(() => this.update());
    if (message.type === 'difference') {
      const second = message.isOfFixed ? fixed : other;
      return second && this.showDifference(picture, second, message.of);
    }
    if (message.type === 'copy') return vscode.env.clipboard.writeText(message.text);
    if (message.type === 'export') return this.exportForm.save(message.id);
    if (message.type === 'previewExport')
      return this.exportForm.preview({ ...message, picture, page: this.exportPage });
    if (message.type === 'askAbout' || message.type === 'editPart') {
      // A file joins a session with its first box, and is that session's picture from then on.
      const ref =
        'file' in picture ? (await this.pictures.identify(vscode.Uri.parse(picture.file))).ref : picture;
      return this.boxes.run(() => usePart(this.services, ref, message));
    }
    if (message.type === 'relative') {
      const { ref, action } = message;
      const { media } = await this.services.mediaIndexes.find(ref);
      if (kindOf(media.mimeType) === 'video') return vscode.commands.executeCommand('easel.view', ref);
      return change(action === 'show' ? { picture: ref, lineageOf } : { picture, other: ref, lineageOf });
    }
    const media = 'mediaId' in picture ? picture : undefined;
    if (message.type !== 'do') return media && this.pointing.handle(media, message);
    switch (message.action) {
      case 'compare':
        return this.compare(picture, undefined, lineageOf);
      case 'swap':
        return other && change({ picture: other, other: picture, lineageOf, showsDifference });
      case 'endComparison':
        return change({ picture, lineageOf });
      case 'toggleLineage':
        return change({ picture, other, fixed, showsDifference, lineageOf: lineageOf ? undefined : media });
      case 'toggleExport':
        return change({ picture, isExporting: !isExporting });
      case 'animate':
        return vscode.commands.executeCommand(
          'easel.animate',
          media ?? ('file' in picture && vscode.Uri.parse(picture.file)),
        );
      case 'goToTurn':
        return media && this.goToTurn(media);
    }
  }

  /** Resolves to the tab's title. */
  private async turnTo(subject: Subject): Promise<string> {
    const { name } = await this.pictures.locate(subject.picture);
    const other = subject.other && (await this.pictures.locate(subject.other));
    this.subject = subject;
    if (other) this.comparisons.fire();
    return titleOf(name, other?.name);
  }

  private async showDifference(picture: PictureRef, other: PictureRef, of: string): Promise<void> {
    try {
      const made = await this.pictures.differenceOf(picture, other);
      if (made)
        this.post({
          type: 'difference',
          difference: { of, uri: this.uriOf(made.path), summary: made.summary },
        });
    } catch (error) {
      this.post({
        type: 'difference',
        difference: { of, summary: explain(error, this.services.diagnostics) },
      });
    }
  }

  protected override async version(): Promise<string> {
    const shown = [this.subject?.picture, this.subject?.other];
    return (await Promise.all(shown.map((ref) => this.pictures.versionOf(ref)))).join();
  }

  private async pictureOf(ref: PictureRef): Promise<Picture> {
    const { path, name, size, facts, prompt, mediaId, isDecodable, takesBox, elementMap } =
      await this.pictures.locate(ref);
    return {
      name,
      size,
      facts,
      prompt,
      mediaId,
      isDecodable,
      takesBox,
      elementMap,
      uri: path && this.uriOf(path),
    };
  }
}

function titleOf(name: string, other: string | undefined): string {
  return other === undefined ? name : `${name} ↔ ${other}`;
}

function lineageOf(anchor: Item, items: Item[]): Showing['lineage'] {
  const { rows, leftOut } = new LineageTree(items).lineageOf(anchor, MAX_LINEAGE_ROWS);
  const names = (sources: Item[]) => oneLine(sources.map(({ media }) => media.name).join(', '), 160);
  return {
    leftOut,
    rows: rows.map(({ item, depth, sources }) => ({
      ...tileOf(item),
      depth,
      sources: sources.length > 1 ? names(sources) : undefined,
    })),
  };
}
