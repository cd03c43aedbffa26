import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { findChromium } from '../../scripts/editor/find-chromium';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { EaselError } from '../../src/base/errors';
import { Browser } from '../../src/browser/browser';
import type { Imaging } from '../../src/imaging/image-worker';
import type { IncomingMedia, KeptMedia, SaveSettings } from '../../src/library/intake';
import { Library } from '../../src/library/library';
import { Lineage } from '../../src/library/lineage';
import { Store } from '../../src/library/store';
import type { MediaRecord } from '../../src/log/media';
import { Meter } from '../../src/providers/meter';
import { Recordings } from '../../src/recordings/recordings';
import { BackgroundCommands } from '../../src/tools/commands/background';
import type { ApprovalRequest, Tool, ToolContext, ToolEffects } from '../../src/tools/tool';
import { type Outcome, runOperation } from '../../src/turn/operation';
import { testImaging } from './imaging';
import { TestCodec } from './text-codec';

const SESSION_ID = 'session';
let scratch: string | undefined;

/** The worker is built only for tests that get as far as pixels. */
const lazyImaging = new Proxy({} as Imaging, {
  get: (_, method) =>
    method === 'keepWarm'
      ? () => ({ dispose() {} })
      : async (...args) => (await testImaging())[method](...args),
});

/** Starts with the first test that needs it. A suite that uses it closes it afterwards. */
export const testBrowser = new Browser({ path: findChromium, env: process.env, diagnostics: () => {} });

/** A session's side of a tool call, over a real folder and store. Both are removed when the process ends. */
export class TestToolContext implements ToolContext, ToolEffects {
  /** Holds the folder and the store, and has room for files outside both. */
  readonly root = newDirectory();
  readonly folder = join(this.root, 'my #1 100% 项目');
  readonly store: Store;
  readonly library: Library;
  readonly settings: SaveSettings = { mediaFolder: 'generated-media', saveToWorkspace: 'generated' };

  trusted = true;
  imaging = lazyImaging;
  readonly codec = new TestCodec();
  ripgrep = rgPath;
  browser = testBrowser;
  readonly commands = new BackgroundCommands();
  recordings = new Recordings(lazyImaging, testBrowser, process.env);
  readonly origins = new Map<string, boolean>();
  /** Set it to refuse every approval. */
  decline = false;
  /** Runs while the user is being asked. */
  whileAsking?: (request: ApprovalRequest) => unknown;
  /** Hashes. */
  readonly excluded = new Set<string>();
  /** Absolute paths. */
  readonly unsaved = new Set<string>();

  readonly approvals: ApprovalRequest[] = [];
  readonly drafts: (Uint8Array | undefined)[] = [];
  readonly logged: { message: string; error?: unknown }[] = [];
  private readonly records = new Map<string, MediaRecord>();
  private readonly stopper = new AbortController();
  readonly signal = this.stopper.signal;

  constructor({ hasFolder = true } = {}) {
    mkdirSync(this.folder);
    this.store = new Store(join(this.root, 'store'), hasFolder ? this.folder : undefined);
    const values = new Map<string, unknown>();
    const state = {
      get: (key: string) => values.get(key),
      update: async (key: string, value: unknown) => void values.set(key, value),
    };
    this.library = new Library(this.store, state, () => this.settings, this.diagnostics);
  }

  diagnostics = (message: string, error?: unknown): void => void this.logged.push({ message, error });

  /** Makes a call as a turn does, but rejects with what the tool throws. */
  async call(tool: Tool, input: unknown): Promise<Outcome> {
    const approve = (_tool, request) => this.approve(request);
    const outcome = await runOperation(tool, input, { context: this, effects: this, approve });
    if (outcome.facts === undefined && outcome.error) throw outcome.error;
    return outcome;
  }

  imageModel: ToolContext['imageModel'] = () => Promise.reject(new EaselError('No image model is set.'));

  approve = async (request: ApprovalRequest): Promise<void> => {
    this.approvals.push(request);
    await this.whileAsking?.(request);
    if (this.decline) throw new EaselError('The user declined.');
  };

  canCall = () => true;
  readonly meter = new Meter();
  /** Jobs are tested in a session. */
  readonly jobs = { begin: async () => async () => {} };

  keep = async (item: IncomingMedia): Promise<KeptMedia> => {
    const kept = await this.library.intake.keep(SESSION_ID, item);
    if (kept.part.type === 'media') this.records.set(kept.part.media.id, kept.part.media);
    return kept;
  };

  recordFile = async (media: MediaRecord & { path: string }) => {
    const recorded = await this.library.intake.record(SESSION_ID, media);
    this.records.set(media.id, media);
    return recorded;
  };

  media = (): MediaRecord[] => [...this.records.values()];
  isExcluded = ({ hash }: Pick<MediaRecord, 'hash'>): boolean =>
    new Lineage(this.media()).withCopies(this.excluded).has(hash);
  fileOf = async (media: MediaRecord) => (await this.library.fileOf(media))?.relative;
  hasUnsavedChanges = (path: string): boolean => this.unsaved.has(path);
  progress = (draft?: Uint8Array): void => void this.drafts.push(draft);

  /** The user presses Stop. */
  stop(): void {
    this.stopper.abort();
  }

  /** Adds media to the session, as an attachment unless `item` says otherwise. */
  async add(bytes: Uint8Array, item: Partial<IncomingMedia> = {}): Promise<MediaRecord> {
    const { part } = await this.keep({ bytes, origin: 'attached', ...item });
    if (part.type !== 'media') throw new Error(part.failure.message);
    return part.media;
  }

  /** Writes a file in the folder, and returns its absolute path. */
  write(path: string, data: Uint8Array | string): string {
    const absolute = join(this.folder, path);
    mkdirSync(dirname(absolute), { recursive: true });
    writeFileSync(absolute, data);
    return absolute;
  }

  read(path: string): Buffer {
    return readFileSync(join(this.folder, path));
  }
}

export function textOf({ parts }: Outcome): string {
  return parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
}

export function mediaOf({ parts }: Outcome): MediaRecord[] {
  return parts.flatMap((part) => (part.type === 'media' ? part.media : []));
}

function newDirectory(): string {
  scratch ??= temporaryFolder().path;
  return mkdtempSync(join(scratch, 'case-'));
}
