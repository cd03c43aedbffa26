/** `easel jobs`. */
import { oneLine } from '../../base/text';
import { plural } from '../../base/units';
import { outlookOf, STATE_NAMES } from '../../generation/job-words';
import { type JobView, needsUser } from '../../generation/job-state';
import { mediaFactsOf } from '../../library/media-facts';
import { sumOf } from '../../providers/cost';
import { type Command, EXIT } from './commands';
import { UsageError } from './usage-error';

export const JOBS: Command = {
  name: 'jobs',
  summary: "List the project's open jobs, such as clips that are being made, or wait for them.",
  positionals: [],
  parameters: {
    wait: { type: 'boolean', description: 'Wait for them all, and save what they bring.' },
    job: { type: 'string', description: 'Only this job, also if it has ended.' },
    dismiss: { type: 'string', description: 'Give this job up. What it brings is not fetched.' },
    found: {
      type: 'string',
      description: "JOB=ID: an unconfirmed job has this id on the provider's own list.",
    },
  },
  example: 'easel jobs --wait',
  async run({ wait, job, dismiss, found }, { tools, place, signal, tell }) {
    const { jobs } = await tools.project(place);
    if (typeof dismiss === 'string') await jobs.dismiss(dismiss);
    if (typeof found === 'string') await jobs.claim(...pairIn(found));
    const open = (await jobs.list()).filter(({ id }) => id !== dismiss && id === (job ?? id));
    if (typeof job === 'string' && open.length === 0) open.push(await jobs.wait(job, { signal, until: 0 }));
    const waitFor = ({ id }: JobView) =>
      jobs.wait(id, { signal, until: Infinity, tell: () => tell?.(plural(jobs.open.length, 'job')) });
    const views = place.shown(wait ? await Promise.all(open.map(waitFor)) : open);

    const parts = views.flatMap(({ ending }) => ending?.parts ?? []);
    const isWhole = views.every(({ state }) => state === 'done') && !parts.some(({ failure }) => failure);
    const costs = views.flatMap(({ ending }) => ending?.cost ?? []);
    const facts = views.map((view, index) => factsOf(view, open[index]));
    return {
      status: wait && !isWhole ? EXIT.failed : EXIT.done,
      lines: facts.map(({ id, state, startedAt, path, prompt = '' }) =>
        [id, state, startedAt, oneLine(path ?? '-', 900), oneLine(prompt, 200)].join('\t'),
      ),
      messages: views.length > 0 ? views.flatMap(messagesOn) : ['No job is open.'],
      media: parts.flatMap((part) =>
        part.type === 'media' ? mediaFactsOf(part.media, part.media.path) : [],
      ),
      cost: wait && costs.length > 0 ? sumOf(costs) : undefined,
      facts: { jobs: facts },
    };
  },
};

function pairIn(text: string): [string, string] {
  const [, job, id] = /^\s*(\w+)=(\S+)\s*$/.exec(text) ?? [];
  if (!job || !id) throw new UsageError("--found takes the job's id and the provider's, as JOB=ID.");
  return [job, id];
}

/** `before` has the job itself, where another process has closed it since. */
function factsOf({ id, state, problem, ending, job: now }: JobView, before: JobView | undefined) {
  const job = now ?? before?.job;
  const [first] = ending?.parts ?? [];
  return {
    id,
    state,
    model: job?.model,
    prompt: job?.prompt,
    path: first ? (first.type === 'media' ? first.media.path : first.path) : job?.path,
    startedAt: job && new Date(job.createdAt).toISOString(),
    estimate: job?.estimate.unknown ? undefined : job?.estimate.usd,
    problem,
  };
}

function messagesOn(view: JobView): string[] {
  const { id, state, job, ending } = view;
  if (ending) {
    const { failure, notices, parts } = ending;
    return [failure, ...notices, ...parts.map((part) => part.failure?.message)].flatMap((text) =>
      text ? `Job ${id}: ${text}` : [],
    );
  }
  if (!job || !needsUser(view)) return [];
  const choice =
    state === 'uncertain'
      ? `Look at the provider's own list. If it is there: easel jobs --wait --found ${id}=ID.`
      : 'To ask again: easel jobs --wait.';
  return [
    `Job ${id} is ${STATE_NAMES[state]}. ${outlookOf({ ...view, job })} ${choice} To give it up: easel jobs --dismiss ${id}.`,
  ];
}
