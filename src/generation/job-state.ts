/** Where a job stands, from its file and from what this process has seen of it. */
import type { Ending, Job } from '../library/job-files';

export type Progress = 'sending' | 'waiting' | 'running' | 'downloading';

/** `uncertain`: nobody knows whether it was taken. `blocked`: asking again has not helped. Both wait for the user. */
export type JobState = Progress | 'submitted' | 'uncertain' | 'blocked' | 'done' | 'failed';

export interface JobView {
  id: string;
  state: JobState;
  /** Absent once the job is in its session. */
  job?: Job;
  /** What is in the way, or why it failed. */
  problem?: string;
  ending?: Ending;
}

export interface OpenJob extends JobView {
  job: Job;
  /** A call in its own session has its ending for a result. */
  isReported?: boolean;
}

/** What is in no file, since another process may have a key or a network that this one lacks. */
export interface Observed {
  progress?: Progress;
  problem?: string;
  isBlocked?: boolean;
}

export const needsUser = ({ state }: JobView): boolean => state === 'uncertain' || state === 'blocked';

function stateOf({ ending, delivered, remoteId, doubt }: Job): JobState {
  if (ending) return ending.failure === undefined ? 'done' : 'failed';
  if (delivered) return 'downloading';
  if (remoteId !== undefined) return 'submitted';
  return doubt === undefined ? 'sending' : 'uncertain';
}

export function viewOf(job: Job, { progress, problem, isBlocked }: Observed = {}): OpenJob {
  const { id, ending } = job;
  const stored = stateOf(job);
  if (ending) return { id, job, state: stored, problem: ending.failure, ending };
  if (stored === 'uncertain') return { id, job, state: stored, problem: problem ?? `${job.doubt}.` };
  const state = isBlocked ? 'blocked' : (progress ?? stored);
  return { id, job, state, problem };
}
