/** A job as the result of a call that has waited for it. */
import { outlookOf, STATE_NAMES } from '../generation/job-words';
import { type JobState, needsUser, type OpenJob } from '../generation/job-state';
import type { Cost } from '../log/entries';
import type { Result, ToolContext, ToolEffects } from './tool';

/** Many MCP clients give a call a minute, whatever progress it sends. */
export const MCP_WAIT_MS = 30_000;

export interface JobFacts {
  job: { id: string; state: JobState };
  /** What it did cost, once it has ended. */
  cost?: Cost;
  /** For the model and the user. */
  remarks: string[];
}

/** `usualMs` holds for a caller that has no limit of its own. */
export async function waitForJob(
  id: string,
  { signal }: ToolContext,
  { jobs, waitUntil, tell }: ToolEffects,
  usualMs: number,
): Promise<Result<JobFacts>> {
  const until = waitUntil ?? Date.now() + usualMs;
  const view = await jobs.wait(id, {
    signal,
    until,
    tell: ({ state, problem }) => tell?.(`Job ${id} is ${STATE_NAMES[state]}. ${problem ?? ''}`.trim()),
  });
  const { state, job, ending } = view;
  const remarks = [...(ending?.notices ?? []), ...(ending?.failure === undefined ? [] : [ending.failure])];
  const open = job && !ending ? describeOpen({ ...view, job }, signal.aborted) : [];
  return {
    facts: { job: { id, state }, cost: ending?.cost, remarks: [...remarks, ...open] },
    made: ending?.parts,
    notices: remarks,
    isError: state === 'failed' || needsUser(view),
  };
}

function describeOpen(view: OpenJob, isStopped: boolean): string[] {
  const { id, state } = view;
  const next = needsUser(view)
    ? 'The user decides what to do, on its card or with `easel jobs`.'
    : 'wait_for_job or `easel jobs --wait` waits for it.';
  const opening = `${isStopped ? 'Stopped waiting. ' : ''}Job ${id} is ${STATE_NAMES[state]}.`;
  return [[opening, outlookOf(view), next, 'Do not order it again.'].join(' ')];
}

export const reportJob = ({ facts }: Result<JobFacts>): string[] => facts.remarks;
