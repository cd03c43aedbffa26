import { join } from 'node:path';
import type { TextCodec } from '../base/encoding';
import type { Diagnostics } from '../base/errors';
import type { Browser } from '../browser/browser';
import { Jobs } from '../generation/jobs';
import type { Imaging } from '../imaging/image-worker';
import type { SaveSettings } from '../library/intake';
import type { Job } from '../library/job-files';
import { Library } from '../library/library';
import { excludedHashes } from '../library/lineage';
import type { WorkspaceState } from '../library/manifest';
import type { Store } from '../library/store';
import { locateStore } from '../library/store-location';
import type { History } from '../log/history';
import { SessionListing } from '../log/listing';
import { heldMediaOf } from '../log/turns';
import type { VideoModel } from '../providers/backend';
import { DEMO_MODEL } from '../providers/demo/provider';
import type { ProviderRegistry } from '../providers/registry';
import { Ledger, type SpendingRules } from '../providers/ledger';
import { Meter } from '../providers/meter';
import type { Model } from '../providers/model';
import type { Recordings } from '../recordings/recordings';
import type { Budget } from '../request/budget';
import type { FittedCopies } from '../request/fitted-copies';
import { Uploads } from '../request/uploads';
import { BackgroundCommands } from '../tools/commands/background';
import type { ToolContext } from '../tools/tool';
import type { Driver, TurnContext } from '../turn/driver';
import { AgentLoop, type ToolSource } from '../turn/loop';

export interface Settings extends SaveSettings {
  /** Undefined leaves the choice to whichever keys are set. */
  model?: string;
  imageModel?: string;
  videoModel?: string;
  budget: Budget;
  autoApprove: string[];
  stepLimit: number;
  /** Undefined takes whichever browser is installed. */
  browserPath?: string;
  uploadOnce?: boolean;
}

/** All that sessions need from the editor around it. Functions are asked afresh each time. */
export interface Services {
  registry: Pick<
    ProviderRegistry,
    | 'model'
    | 'imageModel'
    | 'videoModel'
    | 'backend'
    | 'keyVariables'
    | 'defaultModel'
    | 'defaultImageModel'
    | 'defaultVideoModel'
  >;
  imaging: Imaging;
  codec: TextCodec;
  /** The path of the ripgrep program, if there is one. */
  ripgrep: string | undefined;
  /** It is closed with the sessions. */
  browser: Browser;
  recordings: Recordings;
  copies: FittedCopies;
  workspaceState: WorkspaceState;
  diagnostics: Diagnostics;
  storageRoot(): string;
  /** The paths of the open folders. */
  folders(): string[];
  /** `folder` is a real path. */
  settings(folder: string | undefined): Settings;
  /** Apart from `settings`, which is asked for every frame of a reply, because this looks at files. */
  spendingRules(folder: string | undefined): SpendingRules;
  toolSource(store: Store): ToolSource;
  isTrusted(): boolean;
  hasUnsavedChanges(path: string): boolean;
  /** Resolves when the window answers. After a reload, the old extension host waits for ever. */
  pingWindow(): Promise<void>;
}

type DeliverJob = (project: Project, job: Job) => Promise<void>;

/** What the sessions of one workspace folder share. */
export class Project {
  readonly library: Library;
  readonly listing: SessionListing;
  readonly toolSource: ToolSource;
  readonly agentLoop: Driver;
  readonly uploads: Uploads;
  readonly jobs: Jobs;
  private readonly ledger: Ledger;

  constructor(
    readonly store: Store,
    readonly services: Services,
    private readonly commands: BackgroundCommands,
    deliver: DeliverJob,
  ) {
    this.library = new Library(store, services.workspaceState, () => this.settings, services.diagnostics);
    this.listing = new SessionListing(store.sessionsDirectory, join(store.cacheDirectory, 'titles.jsonl'));
    this.toolSource = services.toolSource(store);
    this.uploads = new Uploads(store, services.registry, services.diagnostics);
    this.ledger = new Ledger({
      storageRoot: () => services.storageRoot(),
      rules: () => services.spendingRules(store.folder),
      diagnostics: services.diagnostics,
    });
    this.jobs = new Jobs({
      library: this.library,
      imaging: services.imaging,
      ledger: this.ledger,
      backendOf: (model) => services.registry.backend(model),
      deliver: (job) => deliver(this, job),
      whenWanted: () => services.pingWindow(),
    });
    this.agentLoop = new AgentLoop({
      registry: services.registry,
      library: this.library,
      copies: services.copies,
      toolSource: this.toolSource,
      settings: () => this.settings,
      imageModel: () => this.imageModel(),
    });
  }

  get settings(): Settings {
    return this.services.settings(this.store.folder);
  }

  /** The model of a session that has not chosen one. */
  async defaultModel(): Promise<string> {
    return this.settings.model ?? (await this.services.registry.defaultModel());
  }

  async imageModel(): Promise<string | undefined> {
    return this.settings.imageModel ?? (await this.services.registry.defaultImageModel());
  }

  /** The model behind a call of `generate_image` that comes from no chat model of Easel's. */
  async imageModelFor(named?: string, signal?: AbortSignal): Promise<Model> {
    return this.services.registry.imageModel({ chosen: await this.imageModel(), named, signal });
  }

  async videoModel(): Promise<string | undefined> {
    const { videoModel, imageModel } = this.settings;
    // A user who is trying Easel out with the demo is not billed for a key that happens to be set.
    return (
      videoModel ?? (imageModel === DEMO_MODEL ? DEMO_MODEL : this.services.registry.defaultVideoModel())
    );
  }

  async videoModelFor(named: string | undefined, signal: AbortSignal): Promise<VideoModel> {
    return this.services.registry.videoModel({ chosen: await this.videoModel(), named, signal });
  }

  /** For the requests of one turn, or of one summary. */
  newMeter(): Meter {
    return new Meter(this.ledger);
  }

  /** For a call that the user makes by hand, outside any turn. */
  contextByHand(history: () => History, signal: AbortSignal): ToolContext {
    return { ...this.toolContext(history), byHand: true, signal, canCall: () => false };
  }

  /** What a tool may look at, in a session with this history. */
  toolContext(history: () => History): TurnContext['toolContext'] {
    const { services, library, store } = this;
    return {
      store,
      library,
      trusted: services.isTrusted(),
      keyVariables: services.registry.keyVariables(),
      imaging: services.imaging,
      imageModel: (named, signal) => this.imageModelFor(named, signal),
      videoModel: (named, signal) => this.videoModelFor(named, signal),
      codec: services.codec,
      ripgrep: services.ripgrep,
      commands: this.commands,
      browser: services.browser,
      recordings: services.recordings,
      origins: new Map(),
      meter: this.newMeter(),
      diagnostics: services.diagnostics,
      media: () => heldMediaOf(history()),
      isExcluded: ({ hash }) => excludedHashes(history()).has(hash),
      fileOf: async (media) => (await library.fileOf(media))?.relative,
      hasUnsavedChanges: (path) => services.hasUnsavedChanges(path),
    };
  }
}

/** One `Project` for each store, however many paths lead to its folder. */
export class Projects {
  private readonly byPath = new Map<string, Promise<Project>>();
  private readonly byStore = new Map<string, Project>();

  readonly commands = new BackgroundCommands();

  constructor(
    private readonly services: Services,
    private readonly deliver: DeliverJob,
  ) {}

  /** `folder` is undefined for sessions that have none. */
  of(folder: string | undefined): Promise<Project> {
    const root = this.services.storageRoot();
    const key = JSON.stringify([root, folder]);
    let project = this.byPath.get(key);
    if (!project) {
      project = this.locate(root, folder);
      this.byPath.set(key, project);
      project.catch(() => this.byPath.delete(key));
    }
    return project;
  }

  /** It keeps what belongs to the window and to no session. */
  first(): Promise<Project> {
    return this.of(this.services.folders()[0]);
  }

  /** Those of the open folders, or the one without a folder when none is open. */
  async all(): Promise<Project[]> {
    const folders = this.services.folders();
    const projects = await Promise.all(
      (folders.length > 0 ? folders : [undefined]).map((path) => this.of(path)),
    );
    return [...new Set(projects)];
  }

  /** Those that have been used, whether or not their folders are still open. */
  get loaded(): Project[] {
    return [...this.byStore.values()];
  }

  async dispose(): Promise<void> {
    const owned = this.loaded.flatMap(({ toolSource, uploads, jobs }) => [toolSource, uploads, jobs]);
    await Promise.allSettled([...owned, this.commands, this.services.browser].map((each) => each.dispose()));
  }

  private async locate(root: string, folder: string | undefined): Promise<Project> {
    const store = await locateStore(root, folder);
    const project =
      this.byStore.get(store.directory) ?? new Project(store, this.services, this.commands, this.deliver);
    this.byStore.set(store.directory, project);
    project.uploads.deleteInBackground();
    await store.temporaryFiles.sweep();
    return project;
  }
}
