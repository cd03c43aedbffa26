import { basename } from 'node:path';
import * as vscode from 'vscode';
import type { Cost } from '../log/entries';
import { formatUsd } from '../providers/cost';
import { oneLine } from '../base/text';
import { formatBytes } from '../base/units';
import type { Amount } from '../cleanup/stored-files';
import type { MediaRecord } from '../log/media';
import type { ListedSession } from '../sessions/sessions';
import { workspaceFolders } from './folders';

export function countOf(items: number): string {
  return items === 1 ? vscode.l10n.t('1 item') : vscode.l10n.t('{0} items', items);
}

export function describeAmount({ files, bytes }: Amount): string {
  return `${countOf(files)}, ${formatBytes(bytes)}`;
}

/** The first few, for a message. */
export function listOf(names: string[]): string {
  const shown = names
    .slice(0, 5)
    .map((name) => oneLine(name, 200))
    .join(', ');
  return names.length > 5 ? vscode.l10n.t('{0} and {1} more', shown, names.length - 5) : shown;
}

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

export function titleOrDefault(title: string): string {
  return title || vscode.l10n.t('New session');
}

/** When it was last used and, among several folders, where. */
export function describeSession({ updatedAt, project }: ListedSession): string {
  const date = new Date(updatedAt);
  const isToday = date.toDateString() === new Date().toDateString();
  const when = date.toLocaleString(
    vscode.env.language,
    isToday ? { timeStyle: 'short' } : { dateStyle: 'medium' },
  );
  const { folder } = project.store;
  return folder !== undefined && workspaceFolders().length > 1 ? `${basename(folder)} · ${when}` : when;
}

export function estimateLabel({ usd, unknown }: Cost): string {
  if (unknown) return vscode.l10n.t('price unknown');
  return usd === 0 ? vscode.l10n.t('free') : vscode.l10n.t('about {0}', formatUsd(usd));
}
