import { stat } from 'node:fs/promises';
import { posix } from 'node:path';
import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import { sha256 } from '../../base/hash';
import { clip, oneLine } from '../../base/text';
import { isDecodable, kindOf } from '../../imaging/media-types';
import { sniff } from '../../imaging/sniff';
import { withoutFrames } from '../../imaging/video/without-frames';
import { DEFAULT_SIZE } from '../../imaging/svg/size';
import type { Imaging } from '../../imaging/image-worker';
import type { MediaInfo } from '../../imaging/types';
import type { Item } from '../../library/media-index';
import { assertItemSize } from '../../library/intake';
import { LineageTree } from '../../library/lineage-tree';
import type { Store } from '../../library/store';
import type { Project, Projects } from '../../sessions/project';
import type { Session } from '../../sessions/session';
import type { Picture, PictureRef } from '../../webview/viewer-protocol';

import { fileAt } from '../media/attach';
import { type MediaIndexes, refOf } from '../media/media-indexes';
import { pickerRowOf } from '../media/picker-rows';
import { previewOf, previewOfMedia } from '../media/preview';
import { plainText } from '../user-actions';
import { Differences } from './differences';
import { measuresOf, tileOf } from './tiles';

/** `path` is a file that a page may load. */
type Located = Omit<Picture, 'uri'> & { path?: string; store: Store };

/** Turns the files and media that a user names into pictures that a page can show. */
export class Pictures {
  private readonly differences: Differences;

  constructor(
    private readonly projects: Projects,
    private readonly mediaIndexes: MediaIndexes,
    private readonly imaging: Imaging,
  ) {
    this.differences = new Differences(imaging);
  }

  async locate(ref: PictureRef): Promise<Located> {
    if ('file' in ref) {
      const { bytes, name, project, content } = await this.readWorkspaceFile(vscode.Uri.parse(ref.file));
      const info = await sniff(bytes);
      if (kindOf(info.mimeType) !== 'image') throw notAPicture(name);
      const path = await previewOf(project.store, this.imaging, { name, bytes, mimeType: info.mimeType });
      const prompt = content?.isEdited ? undefined : content?.made?.prompt;
      return {
        store: project.store,
        name,
        path,
        prompt: prompt && clip(prompt, 4000),
        facts: measuresOf({ ...info, size: bytes.length }),
        ...geometryOf(info),
      };
    }
    const item = await this.mediaIndexes.find(ref);
    const { store, media } = item;
    const { name, facts, kind, mediaId } = tileOf(item);
    if (kind !== 'image') throw notAPicture(name);
    return {
      store,
      name,
      facts,
      mediaId,
      elementMap: media.elementMap?.hash,
      prompt: media.prompt && clip(media.prompt, 4000),
      path: await previewOfMedia(store, this.imaging, media),
      ...geometryOf(media),
    };
  }

  /** Changes when the file does. Media of a session never changes. */
  async versionOf(ref: PictureRef | undefined): Promise<string> {
    if (!ref || !('file' in ref)) return '';
    const stats = await stat(vscode.Uri.parse(ref.file).fsPath).catch(() => undefined);
    return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : 'missing';
  }

  /** Undefined when an original is missing, or a newer comparison has been asked for. */
  async differenceOf(first: PictureRef, second: PictureRef) {
    const [a, b] = [await this.locate(first), await this.locate(second)];
    if (a.path === undefined || b.path === undefined) return undefined;
    return this.differences.between({ ...a, path: a.path }, { ...b, path: b.path }, a.store.previewDirectory);
  }

  /**
   * What a file stands for: the media that has its bytes, or else the file as it is. `madeFrom` is the media that
   * Easel wrote there, even if the file has been edited since.
   */
  async identify(uri: vscode.Uri): Promise<{ ref: PictureRef; madeFrom?: Item }> {
    const { bytes, project, content } = await this.readWorkspaceFile(uri);
    const hash = sha256(bytes);
    const items = (await this.mediaIndexes.items()).filter(({ store }) => store === project.store);
    const written = items.find(({ media }) => media.id === (content?.made ?? content?.row)?.mediaId);
    // A file that has outlived its session keeps its own prompt, whichever other record has its bytes.
    const isAsWritten = (content?.made ?? written?.media)?.hash === hash;
    const same = isAsWritten ? written : items.findLast(({ media }) => media.hash === hash);
    return { ref: same ? refOf(same) : { file: uri.toString() }, madeFrom: same ?? written };
  }

  /** How a tool is told of it, with its workspace file if it has one. */
  async asSource(
    ref: PictureRef,
  ): Promise<{ project: Project; source: string; name: string; info: MediaInfo; path?: string }> {
    if ('file' in ref) {
      const uri = vscode.Uri.parse(ref.file);
      const { bytes, name, project } = await this.readWorkspaceFile(uri);
      const path = vscode.workspace.asRelativePath(uri, false);
      return { project, source: path, name, info: await sniff(bytes), path };
    }
    const { store, media } = await this.mediaIndexes.find(ref);
    const project = await this.projects.of(store.folder);
    const path = (await project.library.fileOf(media))?.relative;
    return { project, source: media.id, name: media.name, info: media, path };
  }

  /** `asSource` for a video, whose file may be too large to read. Undefined for anything else. */
  async asClip(ref: PictureRef): Promise<Awaited<ReturnType<Pictures['asSource']>> | undefined> {
    if (!('file' in ref)) {
      const source = await this.asSource(ref);
      return kindOf(source.info.mimeType) === 'video' ? source : undefined;
    }
    const uri = vscode.Uri.parse(ref.file);
    const folder = vscode.workspace.getWorkspaceFolder(uri)?.uri;
    const header = folder?.scheme === 'file' && (await withoutFrames(uri.fsPath).catch(() => undefined));
    if (!header) return undefined;
    const path = vscode.workspace.asRelativePath(uri, false);
    const project = await this.projects.of(folder.fsPath);
    return { project, source: path, name: posix.basename(path), info: await sniff(header.bytes), path };
  }

  /** Asks for a picture. With `besides`, those that it is most likely to be compared with come first. */
  async pick(
    title: string,
    sessionInView: Session | undefined,
    besides?: PictureRef,
  ): Promise<PictureRef | undefined> {
    const { mediaIndexes } = this;
    const all = await mediaIndexes.items();
    const subject = besides && 'mediaId' in besides ? await mediaIndexes.find(besides) : undefined;
    const ofSession = mediaIndexes.itemsOf(subject?.sessionId ?? sessionInView?.id ?? '');
    const listed = new Set([subject?.media.id]);
    const group = (label: string, items: Item[]): Choice[] => {
      const fresh = items.filter(({ media }) => !listed.has(media.id) && kindOf(media.mimeType) === 'image');
      for (const { media } of fresh) listed.add(media.id);
      return fresh.length > 0
        ? [{ label, kind: vscode.QuickPickItemKind.Separator }, ...fresh.map(choiceOf)]
        : [];
    };
    const pinned = ofSession.filter(({ isPinned }) => isPinned);
    const choices: Choice[] = [
      ...group(vscode.l10n.t('Pinned'), besides ? pinned : []),
      ...group(vscode.l10n.t('Related'), subject ? new LineageTree(all).relativesOf(subject) : []),
      ...group(vscode.l10n.t('This session'), ofSession),
      ...group(vscode.l10n.t('Other sessions'), all),
      { label: '', kind: vscode.QuickPickItemKind.Separator },
      { label: `$(folder-opened) ${vscode.l10n.t('A File in the Workspace…')}`, alwaysShow: true },
    ];
    const picked = await vscode.window.showQuickPick(choices, {
      title: plainText(title),
      placeHolder: vscode.l10n.t('Search by name or prompt'),
      matchOnDescription: true,
      matchOnDetail: true,
    });
    if (!picked) return undefined;
    if (picked.item) return refOf(picked.item);
    const [file] = (await vscode.window.showOpenDialog({ title: plainText(title) })) ?? [];
    return file && (await this.identify(file)).ref;
  }

  private async readWorkspaceFile(uri: vscode.Uri) {
    const name = oneLine(posix.basename(uri.path), 160);
    const folder = vscode.workspace.getWorkspaceFolder(uri.with({ path: posix.normalize(uri.path) }));
    if (folder?.uri.scheme !== 'file') {
      throw new EaselError(vscode.l10n.t('{0} is not in a folder of this workspace.', name));
    }
    const unreadable = (cause: unknown): never => {
      throw new EaselError(vscode.l10n.t('{0} could not be read.', name), { cause });
    };
    const file = fileAt(uri);
    assertItemSize(name, await file.size().catch(unreadable));
    const bytes = await file.read().catch(unreadable);
    const project = await this.projects.of(folder.uri.fsPath);
    await project.library.manifest.catchUp();
    const content = await project.library.contentOf(vscode.workspace.asRelativePath(uri, false));
    return { bytes, name, project, content };
  }
}

function geometryOf({
  width,
  height,
  mimeType,
}: MediaInfo): Pick<Picture, 'size' | 'isDecodable' | 'takesBox'> {
  const size = width && height ? { width, height } : undefined;
  const canRead = isDecodable(mimeType);
  return { size: size ?? DEFAULT_SIZE, isDecodable: canRead, takesBox: canRead && size !== undefined };
}

function notAPicture(name: string): EaselError {
  return new EaselError(vscode.l10n.t('{0} is not a picture.', name));
}

type Choice = vscode.QuickPickItem & { item?: Item };

function choiceOf(item: Item): Choice {
  return { item, ...pickerRowOf(item) };
}
