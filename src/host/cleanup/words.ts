import * as vscode from 'vscode';
import type { Caution } from '../../library/cleanup/items';
import type { Amount } from '../../library/cleanup/stored-files';
import { oneLine } from '../../text/clip';
import { formatBytes } from '../../text/units';

export function countOf(items: number): string {
  return items === 1 ? vscode.l10n.t('1 item') : vscode.l10n.t('{0} items', items);
}

export function describeAmount({ files, bytes }: Amount): string {
  return `${countOf(files)}, ${formatBytes(bytes)}`;
}

export function describeCaution(caution: Caution): string {
  if (caution.why === 'named') return vscode.l10n.t('Named in {0}', oneLine(caution.source, 200));
  return {
    edited: vscode.l10n.t('Edited since Easel saved it'),
    tracked: vscode.l10n.t('Tracked by git'),
    'git-unknown': vscode.l10n.t('Git could not say whether it is tracked'),
    unverified: vscode.l10n.t('May have been edited: the store has no record of its content'),
    'maybe-a-copy': vscode.l10n.t('Found by its content, so it may be your own copy'),
    pinned: vscode.l10n.t('Pinned'),
  }[caution.why];
}

/** The first few, for a message. */
export function listOf(names: string[]): string {
  const shown = names
    .slice(0, 5)
    .map((name) => oneLine(name, 200))
    .join(', ');
  return names.length > 5 ? vscode.l10n.t('{0} and {1} more', shown, names.length - 5) : shown;
}
