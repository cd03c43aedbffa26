import * as vscode from 'vscode';
import { oneLine } from '../../base/text';
import { kindOf } from '../../imaging/media-types';
import type { MediaInfo } from '../../imaging/types';
import { measuresOf as measures } from '../../library/media-facts';
import type { Item } from '../../library/media-index';
import type { MediaRecord } from '../../log/media';
import { DEMO_MODEL } from '../../providers/demo/provider';
import type { Tile } from '../../webview/viewer-protocol';
import { refOf } from '../media/media-indexes';

export function tileOf(item: Item): Tile {
  const { media } = item;
  return {
    ...refOf(item),
    kind: kindOf(media.mimeType),
    name: oneLine(item.currentName(), 160),
    facts: `${measuresOf(media)} · ${makerOf(media)}`,
    prompt: media.prompt && oneLine(media.prompt, 400),
  };
}

export const measuresOf = (media: MediaInfo & { size: number }) => measures(media).join(' · ');

function makerOf({ model, origin }: MediaRecord): string {
  if (model === DEMO_MODEL) return vscode.l10n.t('Demo, not a model');
  if (model) return oneLine(model, 100);
  return {
    generated: vscode.l10n.t('Generated'),
    attached: vscode.l10n.t('Attached'),
    tool: vscode.l10n.t('From a tool'),
    frame: vscode.l10n.t('Frame'),
  }[origin];
}
