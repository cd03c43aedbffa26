import * as vscode from 'vscode';
import { kindOf } from '../../imaging/media-types';
import type { Item } from '../../library/gallery/catalogue';
import { Family } from '../../library/gallery/lineage';
import type { PictureRef } from '../../viewer-protocol';
import type { App } from '../app';
import { plainText } from '../plain-text';
import { Catalogues, refOf } from './catalogues';
import { identify } from './pictures';
import { tileOf } from './tiles';

type Choice = vscode.QuickPickItem & { item?: Item };

/** Asks for a picture. With `besides`, those that it is most likely to be compared with come first. */
export async function pickPicture(
  app: App,
  title: string,
  besides?: PictureRef,
): Promise<PictureRef | undefined> {
  const catalogues = app.feature(Catalogues);
  const all = await catalogues.items();
  const subject = besides && 'mediaId' in besides ? await catalogues.find(besides) : undefined;
  const ofSession = catalogues.itemsOf(subject?.sessionId ?? app.transcripts.active.session?.id ?? '');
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
    ...group(vscode.l10n.t('Related'), subject ? new Family(all).relativesOf(subject) : []),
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
  return file && (await identify(app, file)).ref;
}

function choiceOf(item: Item): Choice {
  const { name, facts, prompt } = tileOf(item);
  return { item, label: plainText(name), description: plainText(facts), detail: prompt && plainText(prompt) };
}
