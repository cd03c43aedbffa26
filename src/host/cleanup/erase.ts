import { homedir } from 'node:os';
import * as vscode from 'vscode';
import { oneLine } from '../../base/text';

import { type Erasable, findErasable } from '../../cleanup/erase';
import { everyRecord } from '../../cleanup/references';
import { storageRoot } from '../../library/store-location';
import type { Project } from '../../sessions/project';
import { agentLabel } from '../../turn/acp/agents';
import { pickerRowOf } from '../media/picker-rows';
import { ask, orCancel, pick, tell, whileBusy, withProgress } from '../user-actions';
import type { CleanupContext } from './trash';

/** `isEdited` is for a workspace file that no longer has what Easel wrote there. */
type Chosen = Erasable & { name: string; isEdited?: boolean };

export async function eraseImage({ project, cleanup }: CleanupContext, given?: Chosen): Promise<void> {
  const chosen = given ?? (await pickErasable(project));
  const name = oneLine(chosen.name, 200);
  const erasure = await withProgress(vscode.l10n.t('Looking for copies'), (work) =>
    findErasable(project.library, chosen, { ...work, formerRoots: defaultRoots() }),
  );
  const { files, usersFiles, elsewhere, oldStores, sources, turns, hashes } = erasure;
  const agents = allOf(erasure.agents.map(agentLabel));
  const warning = [
    agents &&
      vscode.l10n.t(
        'An agent keeps a history of its own, which may have it and which Easel cannot erase: {0}. Your next message starts a new conversation there.',
        agents,
      ),
    vscode.l10n.t(
      'The provider may still have it, and so may git if it was committed. Revoke any secret that it shows.',
    ),
  ]
    .filter(Boolean)
    .join(' ');
  const earlier =
    chosen.isEdited &&
    vscode.l10n.t(
      'The version that Easel saved before the file was edited stays. Run Erase Image from the Command Palette for that.',
    );
  const paragraphs = [
    chosen.isEdited && `${vscode.l10n.t('This erases the file as it is now.')} ${earlier}`,
    vscode.l10n.t(
      'Every copy, thumbnail and payload in this folder’s store is deleted, trash and backups included. This cannot be undone.',
    ),
    hashes.size > 1 &&
      vscode.l10n.t('Crops, conversions and other sizes of it go too: {0}.', hashes.size - 1),
    files.length > 0 && vscode.l10n.t('Also deleted from the workspace: {0}.', allOf(files)),
    oldStores.length > 0 &&
      vscode.l10n.t(
        'Also deleted from where the store was before, though the logs there keep their text: {0}.',
        allOf(oldStores.map(({ directory }) => directory)),
      ),
    usersFiles.length > 0 &&
      vscode.l10n.t(
        'Left in the workspace, because you edited, kept or put it there: {0}.',
        allOf(usersFiles),
      ),
    elsewhere.length > 0 && vscode.l10n.t('Left elsewhere, for you to delete: {0}.', allOf(elsewhere)),
    sources.length > 0 && vscode.l10n.t('What it was made from stays: {0}.', allOf(sources)),
    turns > 0 && vscode.l10n.t('Turns that may describe it, having shown, named or sent it: {0}.', turns),
    warning,
  ];
  const withTurns = vscode.l10n.t('Erase with Turns');
  const choice = await ask(
    vscode.l10n.t('Erase {0} for good?', name),
    paragraphs.filter(Boolean).join('\n\n'),
    vscode.l10n.t('Erase'),
    ...(turns > 0 ? [withTurns] : []),
  );
  const options = { turns: orCancel(choice) === withTurns };
  // Cannot be cancelled: a partial erasure would look finished and leave the secret behind.
  const undeleted = await whileBusy(vscode.l10n.t('Erasing'), () => cleanup.erase(erasure, options));
  const left = [...usersFiles, ...elsewhere];
  const stays = left.length > 0 && vscode.l10n.t('Not erased: {0}.', allOf(left));
  const uploaded =
    undeleted[0] &&
    vscode.l10n.t(
      'Its upload could not be deleted from the provider’s file store: {0}. {1} Easel tries again after each turn and at each start.',
      allOf(undeleted.map(({ id }) => id)),
      undeleted[0].reason,
    );
  tell([vscode.l10n.t('Erased {0}.', name), uploaded, earlier, stays, warning]);
}

/** Unlike `listOf` it leaves none out: a copy that is not named would be taken for erased. */
const allOf = (names: string[]) => names.map((name) => oneLine(name, 1000)).join(', ');

/** Where the stores were before `easel.storageLocation` was set, by hand or by an Easel that kept no note of it. */
function defaultRoots(): string[] {
  try {
    return [storageRoot('', process.env, homedir())];
  } catch {
    // An `EASEL_HOME` that is refused has never held a store.
    return [];
  }
}

/** Also those of deleted turns and sessions, since deleting is the first thing done about a leak. */
async function pickErasable(project: Project): Promise<Chosen> {
  const records = await withProgress(vscode.l10n.t('Reading sessions'), (work) =>
    everyRecord(project.store, work),
  );
  const choices = [...new Map(records.map((found) => [found.media.hash, found])).values()]
    .reverse()
    .map(({ media, sessionTitle }) => {
      const name = project.library.nameOf(media);
      const row = pickerRowOf({ store: project.store, media, sessionTitle, currentName: () => name });
      return { ...row, erasable: { name, hash: media.hash } };
    });
  const picked = await pick(choices, {
    title: vscode.l10n.t('Erase Image'),
    placeHolder:
      choices.length > 0
        ? vscode.l10n.t('Search by name, session or prompt')
        : vscode.l10n.t('There is no media yet'),
    matchOnDescription: true,
    matchOnDetail: true,
  });
  return picked.erasable;
}
