/** A job in words: for a model, a terminal and a card alike. */
import { oneLine } from '../base/text';
import type { Job } from '../library/job-files';
import type { Cost } from '../log/entries';
import { formatUsd } from '../providers/cost';
import type { JobState, OpenJob } from './job-state';

export const STATE_NAMES: Record<JobState, string> = {
  sending: 'being sent',
  submitted: 'submitted',
  waiting: 'in the queue',
  running: 'being made',
  downloading: 'being saved',
  uncertain: 'unconfirmed',
  blocked: 'stuck',
  done: 'done',
  failed: 'failed',
};

const nounOf = ({ kind }: Pick<Job, 'kind'>): string => (kind === 'video' ? 'clip' : 'picture');

export const nameOf = (job: Job): string => `the ${nounOf(job)} “${oneLine(job.prompt, 60)}”`;

const isFree = ({ usd, unknown }: Cost) => usd === 0 && !unknown;
const about = ({ usd, unknown }: Cost) => (unknown ? '' : ` (about ${formatUsd(usd)})`);

/** What a job that is still open means for its user: what is billed, and what comes of it. */
export function outlookOf({ state, problem, job }: OpenJob): string {
  const { estimate } = job;
  if (state === 'uncertain') {
    const billed = isFree(estimate) ? '' : `, and may bill it${about(estimate)}`;
    return `${problem ?? ''} The provider may have taken the job${billed}. Easel does not send it again.`.trim();
  }
  if (state === 'blocked')
    return `The ${nounOf(job)} could not be fetched. ${problem ?? ''} The job is kept, and asking again is free.`;
  return [
    problem && `Easel keeps asking, after this failure: ${problem}`,
    !isFree(estimate) && `The provider charges for it${about(estimate)} whether or not anyone waits.`,
    `It is saved when it comes${job.path === undefined ? '' : `, at ${oneLine(job.path, 300)}`}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
