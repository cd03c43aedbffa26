import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';

import { matchOf } from '../../library/lineage';
import type { MediaRecord } from '../../log/media';
import { assertAvailable } from '../../sessions/availability';
import { saveToWorkspace, setMark } from '../../sessions/changes';
import type { Session } from '../../sessions/session';
import type { MediaAction } from '../../webview/protocol';
import { workspaceFileOf } from '../folders';
import { warn } from '../user-actions';
import { openMedia } from './open';

const MARKS = { pin: 'pinned', exclude: 'excluded', unmark: 'none' } as const;
const COMMANDS = {
  view: 'easel.view',
  compare: 'easel.compare',
  lineage: 'easel.showLineage',
  export: 'easel.export',
  animate: 'easel.animate',
  insertLink: 'easel.insertLink',
  restore: 'easel.restoreFile',
  editCurrent: 'easel.editCurrentVersion',
  erase: 'easel.eraseImage',
} as const;

export async function actOnMedia(
  session: Session,
  id: string,
  action: Exclude<MediaAction, 'saveAs'>,
): Promise<unknown> {
  const media = session.record(id);
  switch (action) {
    case 'open':
      return media && openMedia({ session, media });
    case 'reveal':
      return media && reveal(session, media);

    case 'save':
      assertAvailable(session, 'save');
      return saveToWorkspace(session, id);
    case 'applyFixes': {
      const match = matchOf(media);
      const { applyFixes } = await import('../../sessions/apply-fixes');
      return (
        match && applyFixes(session, match, (leftOut) => warn([vscode.l10n.t('Not applied:'), ...leftOut]))
      );
    }
    case 'pin':
    case 'exclude':
    case 'unmark':
      return setMark(session, id, MARKS[action]);
    default:
      return vscode.commands.executeCommand(COMMANDS[action], { sessionId: session.id, mediaId: id });
  }
}

async function reveal(session: Session, media: MediaRecord): Promise<void> {
  const file = await workspaceFileOf(session.project, media);
  if (!file)
    throw new EaselError(
      vscode.l10n.t('The workspace file of {0} is unavailable.', oneLine(media.name, 200)),
    );
  await vscode.commands.executeCommand('revealInExplorer', file);
}
