/** The cards of a session's open jobs, and what their buttons do. */
import * as vscode from 'vscode';
import { oneLine } from '../../base/text';
import { outlookOf } from '../../generation/job-words';
import { type JobState, needsUser, type OpenJob } from '../../generation/job-state';
import type { Session } from '../../sessions/session';
import type { JobAction, JobCard } from '../../webview/protocol';
import { ask, orCancel } from '../user-actions';

const openJobsOf = ({ id, project }: Session) => project.jobs.open.filter(({ job }) => job.sessionId === id);

function actionsOn({ state, problem, job, ending }: OpenJob): JobAction[] {
  if (state === 'uncertain') return ['enterId', 'dismiss'];
  if (problem === undefined || ending) return [];
  // An id that was typed may be the wrong one.
  return job.doubt === undefined ? ['checkAgain', 'dismiss'] : ['checkAgain', 'enterId', 'dismiss'];
}

export function jobCardsOf(session: Session): JobCard[] {
  const labels: Record<JobState, string> = {
    sending: vscode.l10n.t('Sending'),
    submitted: vscode.l10n.t('Submitted'),
    waiting: vscode.l10n.t('In the queue'),
    running: vscode.l10n.t('Being made'),
    downloading: vscode.l10n.t('Saving'),
    uncertain: vscode.l10n.t('Unconfirmed'),
    blocked: vscode.l10n.t('Stuck'),
    done: vscode.l10n.t('Done'),
    failed: vscode.l10n.t('Failed'),
  };
  return openJobsOf(session).map((view) => {
    const { id, state, problem, job, ending } = view;
    const outlook = ending
      ? (problem ?? vscode.l10n.t('It is saved, and joins the transcript next.'))
      : outlookOf(view);
    return {
      id,
      kind: job.kind,
      prompt: oneLine(job.prompt, 300),
      model: oneLine(job.model, 200),
      state: labels[state],
      phase: needsUser(view) ? 'trouble' : ending ? 'ended' : 'working',
      startedAt: job.createdAt,
      outlook: oneLine(outlook, 1500),
      actions: actionsOn(view),
    };
  });
}

export async function actOnJob(session: Session, id: string, action: JobAction): Promise<void> {
  const { jobs } = session.project;
  if (!openJobsOf(session).some((view) => view.id === id)) return;
  switch (action) {
    case 'checkAgain':
      jobs.checkAgain(id);
      return;
    case 'enterId': {
      const typed = await vscode.window.showInputBox({
        title: vscode.l10n.t('The job’s id at the provider'),
        prompt: vscode.l10n.t(
          'If the provider’s own list of activity has this job, Easel can fetch it by its id.',
        ),
        ignoreFocusOut: true,
      });
      return jobs.claim(id, orCancel(typed?.trim() === '' ? undefined : typed).trim());
    }
    case 'dismiss': {
      const detail = vscode.l10n.t(
        'Easel will not fetch what it brings, and the provider may still charge for it. Ordering it again is billed again.',
      );
      orCancel(await ask(vscode.l10n.t('Give this job up?'), detail, vscode.l10n.t('Give Up')));
      return jobs.dismiss(id);
    }
  }
}
