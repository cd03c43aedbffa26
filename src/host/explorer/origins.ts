import * as vscode from 'vscode';
import type { MediaRecord } from '../../session/media';

export type Origin = MediaRecord['origin'];

export const ORIGINS: Origin[] = ['generated', 'attached', 'tool', 'frame'];

export const ORIGIN_ICONS: Record<Origin, string> = {
  generated: 'sparkle',
  attached: 'attach',
  tool: 'device-camera',
  frame: 'eye',
};

export function originLabel(origin: Origin): string {
  return {
    generated: vscode.l10n.t('Generated'),
    attached: vscode.l10n.t('Attached'),
    tool: vscode.l10n.t('From tools'),
    frame: vscode.l10n.t('Frames'),
  }[origin];
}
