/** ComfyUI's HTTP interface. It keeps its queue and its history in memory, so a restart forgets every job. */
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { sha256 } from '../../base/hash';
import { lenient, parseJson } from '../../base/json';
import { extensionFor, kindOf, typeNamedBy } from '../../imaging/media-types';
import type { JobStatus, MediaBackend, Order } from '../backend';
import { FREE } from '../cost';
import type { Endpoint } from '../credentials';
import { Exchange } from '../exchange';
import { HttpRejection, scrub } from '../failures';
import { ProviderError } from '../model';
import type { Workflow } from './workflow';

const text = z.string().catch('');
const faultSchema = z.object({ message: text, details: text });

/** With some outputs that cannot run, the answer has an id and errors. With none that can, it has only errors. */
const answerSchema = z
  .object({
    prompt_id: z.string().min(1).max(200).optional(),
    error: lenient(faultSchema),
    node_errors: z.record(z.string(), z.object({ class_type: text, errors: z.array(faultSchema) })).catch({}),
  })
  .refine(({ prompt_id, error }) => prompt_id ?? error, 'no prompt_id');

const uploadSchema = z.object({ name: z.string(), subfolder: text });

/** An item is its place, its id, and then the workflow. */
const itemsSchema = z.array(z.array(z.unknown()));
const queueSchema = z.object({ queue_running: itemsSchema, queue_pending: itemsSchema });

const fileSchema = z.object({ filename: z.string(), subfolder: text, type: z.enum(['output', 'temp']) });
const eventSchema = z.tuple([
  z.string(),
  z.object({ node_id: text, node_type: text, exception_message: text }),
]);

/** A node lists its files under a name of its choice, beside whatever else it shows. */
const entrySchema = z.object({
  outputs: z.record(z.string(), z.record(z.string(), z.array(lenient(fileSchema)).catch([])).catch({})),
  status: lenient(z.object({ status_str: z.string(), messages: z.array(lenient(eventSchema)) })),
});
const historySchema = z.record(z.string(), entrySchema);

const MAX_SAID_BYTES = 900;

export function comfyBackend(endpoint: Endpoint, open: () => Promise<Workflow>): MediaBackend {
  const { label, credentials } = endpoint;
  const call = <Result>(work: (exchange: Exchange) => Promise<Result>, onSent?: (bytes: number) => void) =>
    new Exchange(endpoint, new AbortController().signal, onSent).run(work);
  return {
    newId: () => randomUUID(),
    async submit(order, onSent, id) {
      const { source } = order;
      const workflow = await open();
      // Its node would load the picture that it was exported with.
      if (!source && workflow.takes('source'))
        throw new ProviderError('bad-request', 'This workflow starts from a picture, so give it a source.');
      const name =
        source &&
        (await call((exchange) => upload(exchange, source), onSent).catch((error: unknown) => {
          throw error instanceof ProviderError ? turnedAway(error) : error;
        }));
      const body = { prompt: workflow.filledIn(order, name), prompt_id: id };
      const {
        prompt_id: queued,
        error,
        node_errors,
      } = await call((exchange) => enqueue(exchange, body), onSent);
      const faults = Object.entries(node_errors).flatMap(([node, { class_type, errors }]) =>
        errors.map((fault) => `node ${node} (${class_type}): ${inWords(fault)}`),
      );
      if (queued !== undefined && faults.length === 0) return queued;
      // It would run without those outputs, and a preview would then pass for the result.
      if (queued !== undefined) await call((exchange) => dequeue(exchange, queued)).catch(() => undefined);
      const said = scrub(
        faults.join('; ') || (error ? inWords(error) : ''),
        credentials.secrets,
        MAX_SAID_BYTES,
      );
      throw turnedAway(new ProviderError('bad-request', `${label} refused the workflow. It said: ${said}`));
    },
    // The queue comes first: a job moves from there to the history, and would be in neither the other way round.
    async poll(id, signal) {
      const queue = await Exchange.ask(endpoint, '/queue', queueSchema, { signal });
      if (queue.queue_running.some((item) => item[1] === id)) return { state: 'running' };
      if (queue.queue_pending.some((item) => item[1] === id)) return { state: 'waiting' };
      const history = await Exchange.ask(endpoint, `/history/${encodeURIComponent(id)}`, historySchema, {
        signal,
      });
      return statusOf(history[id], endpoint);
    },
    download: (link, signal) => Exchange.stream(endpoint, link, signal),
  };
}

const turnedAway = (error: ProviderError) => Object.assign(error, { wasTurnedAway: true });
const inWords = ({ message, details }: z.infer<typeof faultSchema>) =>
  [message, details].filter(Boolean).join(': ');

/** Named by its content, so that it is there once, and takes no other file's place. */
async function upload(
  exchange: Exchange,
  { bytes, mimeType }: NonNullable<Order['source']>,
): Promise<string> {
  const body = new FormData();
  const file = new Blob([bytes], { type: mimeType });
  body.set('image', file, `easel-${sha256(bytes).slice(0, 16)}.${extensionFor(mimeType)}`);
  const response = await exchange.fetch(`${exchange.endpoint.baseUrl}/upload/image`, {
    method: 'POST',
    body,
  });
  const { name, subfolder } = uploadSchema.parse(parseJson((await exchange.read(response)).toString()));
  return subfolder ? `${subfolder}/${name}` : name;
}

async function enqueue(exchange: Exchange, body: object): Promise<z.infer<typeof answerSchema>> {
  try {
    return answerSchema.parse(await exchange.json(`${exchange.endpoint.baseUrl}/prompt`, body));
  } catch (error) {
    const isRefusal = error instanceof HttpRejection && error.status === 400;
    const answer = isRefusal ? answerSchema.safeParse(parseJson(error.body)).data : undefined;
    if (!answer) throw error;
    return answer;
  }
}

/** One that runs already is left to end: an older ComfyUI would interrupt whoever's job it has come to. */
function dequeue(exchange: Exchange, id: string): Promise<Response> {
  const headers = { 'content-type': 'application/json' };
  return exchange.fetch(`${exchange.endpoint.baseUrl}/queue`, {
    method: 'POST',
    headers,
    body: JSON.stringify({ delete: [id] }),
  });
}

function statusOf(
  entry: z.infer<typeof entrySchema> | undefined,
  { label, baseUrl, credentials }: Endpoint,
): JobStatus {
  const failed = (message: string) => ({ state: 'failed', message, cost: FREE }) as const;
  if (!entry)
    return failed(
      `${label} does not know the job: it was restarted, or the job was taken from its queue. Order it again.`,
    );
  if (entry.status?.status_str === 'error') {
    const events = new Map(entry.status.messages.filter((event) => event !== undefined));
    if (events.has('execution_interrupted')) return failed(`The job was interrupted in ${label}.`);
    const fault = events.get('execution_error');
    const said = fault
      ? ` It said of node ${fault.node_id} (${fault.node_type}): ${fault.exception_message}`
      : '';
    return failed(scrub(`${label} failed at the job.${said}`, credentials.secrets, MAX_SAID_BYTES));
  }
  const all = Object.values(entry.outputs)
    .flatMap((lists) => Object.values(lists).flat())
    .filter((file) => file !== undefined);
  const ofKind = (kind: string) => all.filter(({ filename }) => kindOf(typeNamedBy(filename) ?? '') === kind);
  const [videos, pictures] = [ofKind('video'), ofKind('image')];
  const saved = (files: typeof all) => files.filter(({ type }) => type === 'output');
  // A workflow often saves a clip's frames too, and shows previews on its way.
  const files = [saved(videos), saved(pictures), videos, pictures].find(({ length }) => length > 0);
  if (!files)
    return failed(
      `${label} ran the workflow, but it saved nothing. Give it a Save Image or a Save Video node.`,
    );
  return {
    state: 'done',
    links: files.map((file) => `${baseUrl}/view?${new URLSearchParams(file).toString()}`),
    cost: FREE,
  };
}
