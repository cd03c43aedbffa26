import { access, readFile, stat } from 'node:fs/promises';
import { basename, join, sep } from 'node:path';
import * as z from 'zod';
import { makePrivateDirectory, removeFile, renamePath, writeAtomically } from '../base/durable';
import { EaselError, unlessMissing } from '../base/errors';
import { sha256, sha256InSlices } from '../base/hash';
import { isObject } from '../base/json';
import { FileLock, type HeldLock } from '../base/lock';
import { readJson, readJsonFiles } from '../base/read';
import { type MediaRecord, mediaRecordSchema } from '../log/media';
import { upgradeRecord } from '../log/migrations';
import { JobFiles } from './job-files';
import { FileJournal } from './journal';
import { Originals } from './originals';
import { StrippedCopies } from './outgoing';
import { OutsideCopies } from './outside-copies';
import { Profiles } from './profiles';
import { TemporaryFiles } from './temporary-files';
import { Undos } from './undos';
import { UploadNotes } from './upload-notes';

/** The private directory of one workspace folder. Nothing is written until something is kept. */
export class Store {
  readonly originals: Originals;
  readonly payloads: Payloads;
  readonly held: HeldMedia;
  readonly jobs: JobFiles;
  readonly journal: FileJournal;
  readonly outsideCopies: OutsideCopies;
  readonly profiles: Profiles;
  readonly strippedCopies: StrippedCopies;
  readonly temporaryFiles: TemporaryFiles;
  readonly undos: Undos;
  readonly uploads: UploadNotes;
  private readonly lock: FileLock;

  /** `folder` is a real path, or undefined for the store of sessions without a folder. */
  constructor(
    readonly directory: string,
    readonly folder: string | undefined,
  ) {
    this.originals = new Originals(join(directory, 'originals'));
    this.payloads = new Payloads(join(directory, 'payloads'));
    this.held = new HeldMedia(join(directory, 'held'));
    this.jobs = new JobFiles(join(directory, 'jobs'), join(this.cacheDirectory, 'jobs'));
    this.journal = new FileJournal(join(directory, 'journal.jsonl'));
    this.outsideCopies = new OutsideCopies(join(directory, 'outside'));
    this.profiles = new Profiles(join(directory, 'profiles'), (work) => this.exclusively(work));
    this.strippedCopies = new StrippedCopies(join(directory, 'stripped'));
    this.temporaryFiles = new TemporaryFiles(join(directory, 'writing'));
    this.undos = new Undos(join(directory, 'undos.jsonl'));
    this.uploads = new UploadNotes(join(directory, 'uploads'));
    this.lock = new FileLock(join(directory, 'store'));
  }

  get key(): string {
    return basename(this.directory);
  }

  get sessionsDirectory(): string {
    return join(this.directory, 'sessions');
  }

  /** Holds only what can be made again. */
  get cacheDirectory(): string {
    return join(this.directory, 'cache');
  }

  /** The part of the cache that webviews may load. */
  get previewDirectory(): string {
    return join(this.cacheDirectory, 'previews');
  }

  /** What was composed and not sent yet. */
  get draftsDirectory(): string {
    return join(this.directory, 'drafts');
  }

  draftPath(sessionId: string): string {
    return join(this.draftsDirectory, `${sessionId}.json`);
  }

  get trashDirectory(): string {
    return join(this.directory, 'trash');
  }

  logPath(sessionId: string): string {
    return join(this.sessionsDirectory, `${sessionId}.jsonl`);
  }

  /** Runs `work` while no other window saves or cleans here, making the store first if it is not there. */
  exclusively<T>(work: (lock: HeldLock) => Promise<T>): Promise<T> {
    return this.lock.run(async (lock) => {
      const file = join(this.directory, IDENTITY_FILE);
      const exists = await unlessMissing(access(file).then(() => true));
      if (!exists) await this.create(file);
      return work(lock);
    });
  }

  /** For a write that needs no lock. */
  async ensureExists(): Promise<void> {
    await access(join(this.directory, IDENTITY_FILE)).catch(() => this.exclusively(() => Promise.resolve()));
  }

  private async create(identityFile: string): Promise<void> {
    // The folder may be the home directory, or hold the storage location.
    if (this.folder !== undefined && this.directory.startsWith(this.folder + sep))
      await writeAtomically(join(this.directory, '.gitignore'), '*\n');
    await writeAtomically(identityFile, JSON.stringify(await identityOf(this.folder)));
  }
}

export const IDENTITY_FILE = 'store.json';

// Strings, because inodes and times in nanoseconds do not fit a double.
const identitySchema = z.object({
  folder: z.string().optional(),
  device: z.string().optional(),
  inode: z.string().optional(),
  birthTime: z.string().optional(),
});

/** Which folder a store belongs to, in terms that outlast a rename. */
export type StoreIdentity = z.infer<typeof identitySchema>;

export async function identityOf(folder: string | undefined): Promise<StoreIdentity> {
  const stats = folder === undefined ? undefined : await unlessMissing(stat(folder, { bigint: true }));
  if (!stats) return { folder };
  return { folder, device: `${stats.dev}`, inode: `${stats.ino}`, birthTime: `${stats.birthtimeNs}` };
}

export async function readIdentity(storeDirectory: string): Promise<StoreIdentity | undefined> {
  return readJson(join(storeDirectory, IDENTITY_FILE), identitySchema);
}

/** Inodes are reused, so a file system without birth times never gives a match. */
export function isSameFolder(a: StoreIdentity, b: StoreIdentity): boolean {
  const born = a.birthTime !== undefined && a.birthTime !== '0';
  return born && a.device === b.device && a.inode === b.inode && a.birthTime === b.birthTime;
}

/** What is too large for a log and is not media: whole tool results, and files as they were before an edit. */
class Payloads {
  constructor(readonly directory: string) {}

  /** Durable when it resolves, to the hash that names it. */
  async put(data: Uint8Array | string): Promise<string> {
    const hash = await sha256InSlices(typeof data === 'string' ? Buffer.from(data) : data);
    await writeAtomically(join(this.directory, hash), data);
    return hash;
  }

  async read(hash: string): Promise<Buffer> {
    const bytes = await unlessMissing(readFile(join(this.directory, hash)));
    if (bytes && sha256(bytes) === hash) return bytes;
    throw new EaselError(`The stored payload ${hash.slice(0, 12)} is ${bytes ? 'damaged' : 'missing'}.`);
  }
}

// A hold has no format number, and may be from an earlier release.
const heldSchema = z.preprocess((held) => (isObject(held) ? upgradeRecord(held) : held), mediaRecordSchema);

/**
 * Media that has an original and no log entry yet: attachments of a draft, and results on their way to the
 * log. A hold keeps cleanup away, and lets a session that crashed find a picture that it had paid for.
 */
export class HeldMedia {
  constructor(readonly directory: string) {}

  hold(sessionId: string, media: MediaRecord): Promise<void> {
    return writeAtomically(this.pathOf(sessionId, media.id), JSON.stringify(media));
  }

  release(sessionId: string, mediaId: string): Promise<void> {
    return removeFile(this.pathOf(sessionId, mediaId));
  }

  async moveTo(other: HeldMedia, sessionId: string): Promise<void> {
    for (const { id } of await this.heldBy(sessionId)) {
      await makePrivateDirectory(other.directory);
      await unlessMissing(renamePath(this.pathOf(sessionId, id), other.pathOf(sessionId, id)));
    }
  }

  async heldBy(sessionId: string): Promise<MediaRecord[]> {
    return (await this.all(`${sessionId}.`)).map(({ media }) => media);
  }

  async all(prefix = ''): Promise<{ sessionId: string; media: MediaRecord }[]> {
    const isWanted = (name: string) => name.startsWith(prefix) && name.endsWith('.json');
    const holds = await readJsonFiles(this.directory, heldSchema, isWanted);
    return [...holds].map(([name, media]) => ({ sessionId: name.slice(0, name.indexOf('.')), media }));
  }

  private pathOf(sessionId: string, mediaId: string): string {
    return join(this.directory, `${sessionId}.${mediaId}.json`);
  }
}
