/** Keeps the window's jobs going, and tells the user of those that they are not looking at. */
import * as vscode from 'vscode';
import { oneLine } from '../base/text';
import { needsUser, type OpenJob } from '../generation/job-state';
import { terminalSessionIds } from '../outside/program/terminal-sessions';
import type { Project } from '../sessions/project';
import type { Sessions } from '../sessions/sessions';
import type { Transcripts } from './transcript/transcripts';
import { type Guard, offer } from './user-actions';

/** For the jobs that the program or another window has left. */
const LOOK_EVERY_MS = 5000;

export function followJobs(sessions: Sessions, transcripts: Transcripts, guard: Guard): vscode.Disposable {
  const listeners = new Map<Project, vscode.Disposable>();
  const told = new Set<string>();

  async function announce(project: Project, view: OpenJob): Promise<void> {
    const { id, state, job } = view;
    if (told.has(`${id} ${state}`) || !(view.ending ?? needsUser(view))) return;
    told.add(`${id} ${state}`);
    if (transcripts.all.some(({ session, isVisible }) => isVisible && session?.id === job.sessionId)) return;
    // The program reports on its own jobs, and may have a key that this window lacks.
    if (state !== 'done' && (await terminalSessionIds(project.store)).includes(job.sessionId)) return;
    const prompt = oneLine(job.prompt, 60);
    const trouble = view.ending
      ? vscode.l10n.t('“{0}” was not made.', prompt)
      : vscode.l10n.t('“{0}” needs your decision.', prompt);
    const message = state === 'done' ? vscode.l10n.t('“{0}” is ready.', prompt) : trouble;
    const show = async () => transcripts.show(await sessions.open(job.sessionId));
    offer(guard, message, { [vscode.l10n.t('Show')]: show }, { isWarning: state !== 'done' });
  }

  async function look(): Promise<void> {
    for (const project of await sessions.projects.all()) {
      const announceAll = () =>
        project.jobs.open.forEach((view) => void guard(() => announce(project, view)));
      if (!listeners.has(project)) listeners.set(project, project.jobs.changes.listen(announceAll));
      await project.jobs.resume();
    }
  }

  // The first command that needs a store says what is wrong with it.
  const lookQuietly = () => void look().catch(() => undefined);
  const timer = setInterval(lookQuietly, LOOK_EVERY_MS);
  lookQuietly();
  return new vscode.Disposable(() => {
    clearInterval(timer);
    vscode.Disposable.from(...listeners.values()).dispose();
  });
}
