import * as vscode from 'vscode';
import { Cleanup } from '../../agent/cleanup';
import { planErasure } from '../../library/cleanup/erase-plan';
import { oneLine } from '../../text/clip';
import type { App } from '../app';
import type { Target } from '../explorer/target';
import { orCancel, tell, withProgress } from './steps';
import { listOf } from './words';

export async function eraseImage(app: App, { session, media }: Target): Promise<void> {
  const { project } = session.scope;
  const name = oneLine(media.name, 200);
  const erasure = await withProgress(vscode.l10n.t('Looking for copies'), (work) =>
    planErasure(project.library, media.hash, work),
  );
  const { files, usersFiles, turns, hashes } = erasure;
  const elsewhere = vscode.l10n.t(
    'The provider may still have it, and so may git if it was committed. Revoke any secret that it shows.',
  );
  const paragraphs = [
    vscode.l10n.t(
      'Every copy, thumbnail and payload in this folder’s store is deleted, trash and backups included. This cannot be undone.',
    ),
    hashes.size > 1 && vscode.l10n.t('Crops and conversions of it go too: {0}.', hashes.size - 1),
    files.length > 0 && vscode.l10n.t('Also deleted from the workspace: {0}.', listOf(files)),
    usersFiles.length > 0 &&
      vscode.l10n.t('Left in the workspace, because you edited or kept it: {0}.', listOf(usersFiles)),
    turns > 0 &&
      vscode.l10n.t(
        'Turns that show it, name it or sent it to the model may describe it. There are {0}.',
        turns,
      ),
    elsewhere,
  ];
  const withTurns = vscode.l10n.t('Erase Image and Turns');
  const choice = await vscode.window.showWarningMessage(
    vscode.l10n.t('Erase {0} for good?', name),
    { modal: true, detail: paragraphs.filter(Boolean).join('\n\n') },
    vscode.l10n.t('Erase Image'),
    ...(turns > 0 ? [withTurns] : []),
  );
  const options = { turns: orCancel(choice) === withTurns };
  // Half an erasure would leave the secret behind while looking done.
  await withProgress(
    vscode.l10n.t('Erasing'),
    () => new Cleanup(app.sessions, project).erase(erasure, options),
    { cancellable: false },
  );
  tell(app, `${vscode.l10n.t('Erased {0}.', name)} ${elsewhere}`);
}
