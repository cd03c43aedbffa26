import * as vscode from 'vscode';
import { oneLine } from '../../base/text';
import type { Session } from '../../sessions/session';
import type { Remembered } from '../../turn/approvals';
import { pick, plainText, tell } from '../user-actions';

export function describeRemembered({ kind, label, isAllowed }: Remembered): string {
  const name = oneLine(label, 200);
  if (kind !== 'origin') return name;
  return isAllowed ? vscode.l10n.t('Pages of {0}', name) : vscode.l10n.t('Declined: pages of {0}', name);
}

/** Lists the answers that hold for a session, and takes back the one that the user picks. */
export async function reviewAllowed(session: Session | undefined): Promise<void> {
  const all = session?.approvals.remembered ?? [];
  if (!session || all.length === 0) {
    tell(vscode.l10n.t('Nothing has been allowed for this session.'));
    return;
  }
  const items = all.map((answer) => ({
    answers: [answer],
    label: plainText(describeRemembered(answer)),
    iconPath: new vscode.ThemeIcon({ tool: 'tools', origin: 'globe', use: 'key' }[answer.kind]),
  }));
  if (all.length > 1)
    items.push({
      answers: all,
      label: vscode.l10n.t('Take Back All'),
      iconPath: new vscode.ThemeIcon('clear-all'),
    });
  const picked = await pick(items, {
    title: vscode.l10n.t('Allowed for This Session'),
    placeHolder: vscode.l10n.t('Choose an answer to take back. Easel then asks again'),
  });
  session.approvals.forget(picked.answers);
}
