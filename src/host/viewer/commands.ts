import * as vscode from 'vscode';
import * as z from 'zod';
import { EaselError } from '../../base/errors';
import { kindOf, mimeTypeOfExtension } from '../../imaging/media-types';
import { differingShareOf, matchOf, parentsOf } from '../../library/lineage';
import { mediaRefSchema, type PictureRef } from '../../webview/viewer-protocol';
import { type MediaIndexes, refOf } from '../media/media-indexes';
import { openMedia } from '../media/open';
import type { MediaTargets } from '../media/targets';
import type { Transcripts } from '../transcript/transcripts';
import type { Commands } from '../user-actions';
import type { ExportForm } from './export';
import type { Gallery } from './gallery';
import type { Pictures } from './pictures';
import type { Viewer } from './viewer';

const otherSchema = z.object({ sessionId: z.string(), otherId: z.string() });

interface Needs {
  viewer: Viewer;
  gallery: Gallery;
  exportForm: ExportForm;
  pictures: Pictures;
  mediaIndexes: MediaIndexes;
  targets: MediaTargets;
  transcripts: Transcripts;
}

export function viewerCommands({
  viewer,
  gallery,
  exportForm,
  pictures,
  mediaIndexes,
  targets,
  transcripts,
}: Needs): Commands {
  /** The picture that a command is about: its argument, else the one in view, else one that the user picks. */
  async function pictureFrom(argument: unknown, title: string): Promise<PictureRef | undefined> {
    const named = mediaRefSchema.safeParse(argument).data;
    if (named) return named;
    const file = argument instanceof vscode.Uri ? argument : pictureFileInView();
    if (file) return (await pictures.identify(file)).ref;
    return viewer.activePicture ?? pictures.pick(title, transcripts.active.session);
  }

  /** The viewer plays no clip, so its first frame stands for it. */
  async function stillOf(picture: PictureRef): Promise<PictureRef> {
    const item = 'mediaId' in picture ? await mediaIndexes.find(picture) : undefined;
    if (!item || kindOf(item.media.mimeType) !== 'video') return picture;
    const [mediaId] = parentsOf(item.media);
    if (mediaId === undefined) throw new EaselError(vscode.l10n.t('This clip was not made from a picture.'));
    return stillOf({ sessionId: item.sessionId, mediaId });
  }

  return {
    async 'easel.view'(argument) {
      const picture = await pictureFrom(argument, vscode.l10n.t('View Picture'));
      const item = picture && 'mediaId' in picture ? await mediaIndexes.find(picture) : undefined;
      const [compared, other = compared] =
        item && differingShareOf(item.media) !== undefined ? parentsOf(item.media) : [];
      const match = matchOf(item?.media);
      if (item && match?.fixed !== undefined) {
        const ref = (mediaId: string) => ({ sessionId: item.sessionId, mediaId });
        await viewer.show({ picture: ref(match.mockup), other: ref(match.page), fixed: ref(match.fixed) });
      } else if (item && compared && other) {
        const { sessionId } = item;
        await viewer.show({
          picture: { sessionId, mediaId: compared },
          other: { sessionId, mediaId: other },
          showsDifference: true,
        });
      } else if (item && kindOf(item.media.mimeType) !== 'image') {
        await openMedia(await targets.open(refOf(item)));
      } else if (picture) {
        await viewer.show({ picture });
      }
    },

    // The Explorer passes the clicked file and then the selection.
    async 'easel.compare'(argument, selection) {
      const selected: unknown[] = Array.isArray(selection) ? selection : [];
      if (selected.length > 2) throw new EaselError(vscode.l10n.t('Select one or two pictures to compare.'));
      const [first = argument, second] = selected;
      const title = vscode.l10n.t('Compare Pictures');
      const picture = await pictureFrom(first, title);
      if (!picture) return;
      const named = otherSchema.safeParse(argument).data;
      const given = named ? { sessionId: named.sessionId, mediaId: named.otherId } : second;
      await viewer.compare(picture, given === undefined ? undefined : await pictureFrom(given, title));
    },

    async 'easel.showLineage'(argument) {
      const picture = await pictureFrom(argument, vscode.l10n.t('Show Lineage'));
      if (!picture) return;
      const written = 'file' in picture && (await pictures.identify(vscode.Uri.parse(picture.file))).madeFrom;
      const lineageOf = 'mediaId' in picture ? picture : written && refOf(written);
      if (!lineageOf)
        throw new EaselError(vscode.l10n.t('No session holds this file, so it has no lineage.'));
      await viewer.show({ picture: await stillOf(picture), lineageOf });
    },

    async 'easel.export'(argument) {
      // As a file, so that its exports go beside it.
      const picture =
        argument instanceof vscode.Uri
          ? { file: argument.toString() }
          : await pictureFrom(argument, vscode.l10n.t('Export'));
      if (picture && !(await exportForm.exportClip(picture)))
        await viewer.show({ picture, isExporting: true });
    },

    async 'easel.animate'(argument) {
      const picture = await pictureFrom(argument, vscode.l10n.t('Animate'));
      if (!picture) return;
      const { animate } = await import('../media/animate');
      await animate(await pictures.asSource(picture), async () => {
        if ('file' in picture) return transcripts.sessionFor(vscode.Uri.parse(picture.file));
        const { session } = await targets.open(picture);
        await transcripts.show(session);
        return session;
      });
    },

    'easel.openGallery': (query) =>
      gallery.open(typeof query === 'string' ? query.slice(0, 1000) : undefined),
  };
}

function pictureFileInView(): vscode.Uri | undefined {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  if (!(input instanceof vscode.TabInputCustom) || !vscode.workspace.getWorkspaceFolder(input.uri))
    return undefined;
  const type = mimeTypeOfExtension(input.uri.path.split('.').at(-1) ?? '');
  return type && kindOf(type) === 'image' ? input.uri : undefined;
}
