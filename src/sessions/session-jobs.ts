/** A session's side of its folder's jobs: starting them, and logging how they end. */
import { nameOf } from '../generation/job-words';
import type { Ending, Job } from '../library/job-files';
import type { NewEntry } from '../log/entries';
import type { JobEffects } from '../tools/tool';
import { noticeEntries } from '../turn/notices';
import type { SessionState } from './state';

export function jobEffectsOf({ id: sessionId, project: { jobs } }: SessionState): JobEffects {
  return {
    submit: (backend, order, intent) => jobs.submit(backend, order, { ...intent, sessionId }),
    begin: (intent) => jobs.begin({ ...intent, sessionId }),
    wait: (id, waiting) => jobs.wait(id, { ...waiting, sessionId }),
  };
}

/** The entries' ids come from the job's, so a writer that was killed before it closed the job logs nothing twice. */
export async function logEndedJobs(session: SessionState): Promise<void> {
  const { id, project, writer } = session;
  for (const { job, ending, isReported } of project.jobs.open) {
    if (!ending || job.sessionId !== id) continue;
    if (!session.log.history.has(`${job.id}.0`)) {
      const entries = await entriesOf(session, job, ending, isReported);
      await writer.append(
        entries,
        undefined,
        entries.map((_, index) => `${job.id}.${entries.length - 1 - index}`),
      );
    } else {
      // That writer may not have come to releasing them.
      for (const part of ending.parts)
        if (part.type === 'media') await project.store.held.release(id, part.media.id);
    }
    await project.jobs.close(job);
  }
}

async function entriesOf(
  { id, project, log }: SessionState,
  job: Job,
  ending: Ending,
  isReported = false,
): Promise<NewEntry[]> {
  const { parts, notices, failure, cost } = ending;
  const { bytes = 0, images = 0 } = job.sent ?? {};
  const usage: NewEntry = { type: 'usage', bytes, images, bytesLeftBehind: 0, cost };
  // What is no longer held, and not logged either, was erased.
  const held = new Set((await project.store.held.heldBy(id)).map((media) => media.id));
  const added = parts.flatMap((part) =>
    part.type === 'media' && held.has(part.media.id) && !log.history.record(part.media.id)
      ? { type: 'added' as const, part }
      : [],
  );
  if (isReported) return [...added, usage];

  const lost = parts.flatMap((part) => (part.type === 'unsaved' ? part.failure.message : []));
  const said = [
    ...notices,
    ...lost,
    ...(failure === undefined ? [] : [`The job for ${nameOf(job)} has ended. ${failure}`]),
  ];
  const note = [`Job ${job.id} ${failure === undefined ? 'is done' : 'has ended'}.`, ...said].join(' ');
  return [{ type: 'note', text: note }, ...added, ...noticeEntries(said), usage];
}
