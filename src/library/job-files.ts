/** The jobs that a provider may still be working on, or whose result is not in its session yet. */
import { join } from 'node:path';
import * as z from 'zod';
import { removeFile, writeAtomically } from '../base/durable';
import { FileLock } from '../base/lock';
import { namesIn, readJson, readJsonFiles } from '../base/read';
import { costSchema } from '../log/entries';
import { linkPartSchema, mediaPartSchema, unsavedPartSchema } from '../log/media';

/** It is also the id of the job's first result, and it becomes a file name. */
const idSchema = z.string().regex(/^m[\da-z]{8}$/);

const receiptSchema = z.object({
  cost: costSchema,
  notices: z.array(z.string()),
  failure: z.string().optional(),
});
/** How a job ended. It holds no prompt, so it outlasts the job without escaping Erase. */
export type Receipt = z.infer<typeof receiptSchema>;

const jobSchema = z.object({
  version: z.literal(1),
  id: idSchema,
  sessionId: z.string(),
  createdAt: z.number(),
  kind: z.enum(['image', 'video']),
  ...linkPartSchema.pick({
    model: true,
    prompt: true,
    madeBy: true,
    path: true,
    imageOptions: true,
    pasteBack: true,
  }).shape,
  /** A picture that is done at once, and has no id to ask about. */
  comesWithReply: z.boolean().optional(),
  toWorkspace: z.boolean().optional(),
  seconds: z.number().optional(),
  size: z.object({ width: z.number(), height: z.number() }).optional(),
  estimate: costSchema,
  /** The same for jobs that would pay for the same thing. */
  fingerprint: z.string().optional(),

  /** What left with the request. */
  sent: z.object({ bytes: z.number(), images: z.number() }).optional(),
  /** The provider's id. A job without one is being sent, or nobody knows whether it was taken. */
  remoteId: z.string().optional(),
  /** Why nobody knows. */
  doubt: z.string().optional(),
  /** Set once all of its files are downloaded. */
  delivered: z.object({ files: z.int(), cost: costSchema, notices: z.array(z.string()) }).optional(),
  /** Set once its results are kept, or it has failed. */
  ending: receiptSchema
    .extend({ parts: z.array(z.discriminatedUnion('type', [mediaPartSchema, unsavedPartSchema])) })
    .optional(),
});
export type Job = z.infer<typeof jobSchema>;
export type Ending = NonNullable<Job['ending']>;

/** The id of a job's result, by its place from 0. */
export const resultId = ({ id }: Pick<Job, 'id'>, index: number): string =>
  index === 0 ? id : `${id}${index}`;

export const isResultOf = (job: Pick<Job, 'id'>, media: { id: string }): boolean =>
  media.id.startsWith(job.id);

export class JobFiles {
  constructor(
    readonly directory: string,
    private readonly receipts: string,
  ) {}

  /** Oldest first. */
  async all(): Promise<Job[]> {
    const jobs = await readJsonFiles(this.directory, jobSchema, (name) => name.endsWith('.json'));
    return [...jobs.values()].sort((a, b) => a.createdAt - b.createdAt);
  }

  /** An open job that has paid for the same thing. */
  async twinOf({ fingerprint }: Pick<Job, 'fingerprint'>): Promise<Job | undefined> {
    const isTwin = (job: Job) => job.fingerprint === fingerprint && job.ending?.failure === undefined;
    return fingerprint === undefined ? undefined : (await this.all()).find(isTwin);
  }

  /** `id` may be any text. */
  async read(id: string): Promise<Job | undefined> {
    return idSchema.safeParse(id).success ? readJson(this.pathOf(id), jobSchema) : undefined;
  }

  async write(job: Job): Promise<Job> {
    await writeAtomically(this.pathOf(job.id), JSON.stringify(job));
    return job;
  }

  /** Held while the job is sent, asked about or changed. */
  lockOf(id: string): FileLock {
    return new FileLock(join(this.directory, id));
  }

  downloadPath({ id }: Job, index: number): string {
    return join(this.directory, `${id}.${index}`);
  }

  async removeDownloads({ id }: Job): Promise<void> {
    const isOwn = (name: string) => new RegExp(`^${id}\\.\\d+$`).test(name);
    for (const name of (await namesIn(this.directory)).filter(isOwn))
      await removeFile(join(this.directory, name));
  }

  async remove(job: Job): Promise<void> {
    const { id, ending } = job;
    if (ending) await writeAtomically(join(this.receipts, id), JSON.stringify(receiptSchema.parse(ending)));
    await this.removeDownloads(job);
    await removeFile(this.pathOf(id));
  }

  /** `id` may be any text. */
  async receiptOf(id: string): Promise<Receipt | undefined> {
    return idSchema.safeParse(id).success ? readJson(join(this.receipts, id), receiptSchema) : undefined;
  }

  private pathOf(id: string): string {
    return join(this.directory, `${id}.json`);
  }
}
