import { access } from 'node:fs/promises';
import { basename, join, sep } from 'node:path';
import { writeAtomically } from '../disk/durable';
import { unlessMissing } from '../disk/errors';
import { FileLock } from '../disk/lock';
import { HeldMedia } from './held-media';
import { FileJournal } from './journal';
import { Originals } from './originals';
import { Payloads } from './payloads';
import { IDENTITY_FILE, identityOf } from './store-identity';

/** The private directory of one workspace folder. Nothing is written until something is kept. */
export class Store {
  readonly originals: Originals;
  readonly payloads: Payloads;
  readonly held: HeldMedia;
  readonly journal: FileJournal;
  private readonly lock: FileLock;

  /** `folder` is a real path, or undefined for the store of sessions without a folder. */
  constructor(
    readonly directory: string,
    readonly folder: string | undefined,
  ) {
    this.originals = new Originals(join(directory, 'originals'));
    this.payloads = new Payloads(join(directory, 'payloads'));
    this.held = new HeldMedia(join(directory, 'held'));
    this.journal = new FileJournal(join(directory, 'journal.jsonl'));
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

  get trashDirectory(): string {
    return join(this.directory, 'trash');
  }

  logPath(sessionId: string): string {
    return join(this.sessionsDirectory, `${sessionId}.jsonl`);
  }

  /** Runs `work` while no other window saves or cleans here, making the store first if it is not there. */
  exclusively<T>(work: () => Promise<T>): Promise<T> {
    return this.lock.run(async () => {
      const file = join(this.directory, IDENTITY_FILE);
      const exists = await unlessMissing(access(file).then(() => true));
      if (!exists) await this.create(file);
      return work();
    });
  }

  private async create(identityFile: string): Promise<void> {
    // The folder may be the home directory, or hold the storage location.
    if (this.folder !== undefined && this.directory.startsWith(this.folder + sep))
      await writeAtomically(join(this.directory, '.gitignore'), '*\n');
    await writeAtomically(identityFile, JSON.stringify(await identityOf(this.folder)));
  }
}
