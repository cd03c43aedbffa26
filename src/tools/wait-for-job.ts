import { t } from '@vscode/l10n';
import * as z from 'zod';
import { reportJob, waitForJob } from './job-result';
import { defineTool } from './tool';

const LONGEST_WAIT_MS = 300_000;

export const waitForJobTool = defineTool({
  name: 'wait_for_job',
  title: 'Wait for Job',
  effect: 'reads',
  offeredTo: 'everyone',
  summary: 'Wait for a clip or a picture that is still being made.',
  icon: 'watch',
  description: 'Wait for a job, if your next step needs it.',
  input: z.object({ job: z.string().trim().toLowerCase() }),
  prepare: ({ job }, context) => ({ run: (effects) => waitForJob(job, context, effects, LONGEST_WAIT_MS) }),
  report: reportJob,
  label: ({ text, isDone }) =>
    isDone ? t('Waited for job {0}', text('job')) : t('Wait for job {0}', text('job')),
});
