import { basename } from 'node:path';
import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import { erasableAt } from '../../cleanup/erase';
import { Cleanup } from '../../sessions/cleanup';
import type { Project, Projects } from '../../sessions/project';
import type { Sessions } from '../../sessions/sessions';
import { mediaRefSchema } from '../../webview/viewer-protocol';
import type { SavedFiles } from '../explorer/saved-files';
import type { MediaTargets } from '../media/targets';
import { sessionFrom } from '../sessions/commands';
import type { Transcripts } from '../transcript/transcripts';
import { type Commands, type Guard, orCancel, plainText } from '../user-actions';
import { cleanUpScreenshots } from './clean-up';
import { deleteSession } from './delete-session';
import { eraseImage } from './erase';
import { showOverview } from './overview';
import { type CleanupContext, emptyTrash, restoreFromTrash } from './trash';

interface Needs {
  sessions: Sessions;
  transcripts: Transcripts;
  targets: MediaTargets;
  savedFiles: SavedFiles;
  guard: Guard;
}

export function cleanupCommands({ sessions, transcripts, targets, savedFiles, guard }: Needs): Commands {
  const contextOf = (project: Project): CleanupContext => ({
    project,
    guard,
    cleanup: new Cleanup(sessions, project),
  });
  const onProject = (run: (context: CleanupContext) => Promise<void>) => async () =>
    run(contextOf(await pickProject(sessions.projects)));
  return {
    'easel.cleanUp': onProject(showOverview),
    'easel.restoreFromTrash': onProject(restoreFromTrash),
    'easel.emptyTrash': onProject(emptyTrash),

    async 'easel.cleanUpScreenshots'(argument) {
      const session = await sessionFrom(sessions, transcripts, argument);
      return cleanUpScreenshots(contextOf(session.project), session.id);
    },

    async 'easel.deleteSession'(argument) {
      const session = await sessionFrom(sessions, transcripts, argument);
      return deleteSession(contextOf(session.project), session, transcripts);
    },

    async 'easel.eraseImage'(argument) {
      if (argument instanceof vscode.Uri) {
        const place = await savedFiles.placeOf(argument);
        if (!place) throw new EaselError(vscode.l10n.t('Easel’s store has no record of this file.'));
        return eraseImage(contextOf(await sessions.projects.of(place.library.store.folder)), {
          ...(await erasableAt(place.library, place.path)),
          name: place.path,
        });
      }
      const ref = mediaRefSchema.safeParse(argument).data;
      if (!ref) return onProject(eraseImage)();
      const { session, media } = await targets.open(ref);
      return eraseImage(contextOf(session.project), media);
    },
  };
}

/** Stores share nothing, so each command works on one. */
export async function pickProject(projects: Projects): Promise<Project> {
  const choices = (await projects.all()).map((project) => {
    const folder = project.store.folder ?? '';
    return { project, label: plainText(basename(folder)), description: plainText(folder) };
  });
  const placeHolder = vscode.l10n.t('Choose a folder');
  return orCancel(
    choices.length > 1 ? await vscode.window.showQuickPick(choices, { placeHolder }) : choices[0],
  ).project;
}
