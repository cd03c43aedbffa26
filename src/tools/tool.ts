import * as z from 'zod';
import type { TextCodec } from '../base/encoding';
import { type Diagnostics, EaselError } from '../base/errors';
import { sha256 } from '../base/hash';
import type { Browser } from '../browser/browser';
import type { UserChoices } from '../generation/image-options';
import type { Intent, Jobs } from '../generation/jobs';
import type { BeginJob } from '../generation/paid-request';
import type { Imaging } from '../imaging/image-worker';
import type { Dependencies } from '../library/dependencies';
import type { IncomingMedia, KeptMedia, RecordedFile } from '../library/intake';
import type { Library } from '../library/library';
import type { Store } from '../library/store';
import type { FileChange, NewEntry, ResultPart } from '../log/entries';
import type { MediaRecord } from '../log/media';
import type { MediaBackend, Order, VideoModel } from '../providers/backend';
import type { Meter } from '../providers/meter';
import type { Model, ToolSpec } from '../providers/model';
import type { Recordings } from '../recordings/recordings';
import { parseArguments } from './arguments';
import type { BackgroundCommands } from './commands/background';
import { type ChangePath, changePaths } from './path-arguments';

/** The most that a tool's calls do. Consent is given by it, and MCP's annotations follow from it. */
export type Effect = 'reads' | 'writes' | 'spends' | 'runs' | 'reaches';

/** Other agents have tools of their own for files and commands, so they are offered only those for media. */
type Offer = { offeredTo: 'easel' } | OfferToEveryone;

/** To Copilot, to outside agents, over MCP and, with a `command`, to scripts. */
export interface OfferToEveryone {
  offeredTo: 'everyone';
  /** One sentence for a user. */
  summary: string;
  /** A codicon's name. */
  icon: string;
  /** `arguments` are the parameters that need no flag. `doing` is shown while it runs. */
  command?: { name: string; arguments: string[]; example: string; doing?: string };
}

interface Declaration<Input, Facts> {
  name: string;
  title: string;
  /** For a model. */
  description: string;
  effect: Effect;
  /** A second call with the same arguments changes nothing more. */
  isIdempotent?: boolean;
  needsFolder?: boolean;
  /**
   * Checks a call and says what it would do. It makes no file, and stores, sends and spends nothing. Here and in `run`, an
   * `EaselError` is a failure that the model and the user should read.
   */
  prepare(input: Input, context: ToolContext): PreparedCall<Facts> | Promise<PreparedCall<Facts>>;
  /** The result in words, bounded and without base64. What the call made follows them, unless they place it. */
  report(result: Result<Facts>): string | (string | ResultPart)[];
  /** The call's line in the transcript. */
  label?(call: LoggedCall): string;
}

interface Paths {
  /** The arguments as `prepare` would read them in `folder`, with each path changed. Throws for invalid ones. */
  changePaths?(
    input: unknown,
    folder: string | undefined,
    change: ChangePath,
  ): Promise<Record<string, unknown>>;
}

export type Tool<Facts = unknown> = ToolSpec & Declaration<unknown, Facts> & Offer & Paths;

export interface PreparedCall<Facts> {
  /** What the user must agree to before it runs, with its cost. */
  approval?: ApprovalRequest;
  /** What `run` asks if its file turns out to differ from the one there. For a caller that can only ask beforehand. */
  mayAsk?: ApprovalRequest;
  /** On the context's `signal` it settles at once, with whatever it already has. */
  run(effects: ToolEffects): Promise<Result<Facts>>;
}

/** A picture, or what stands for one that could not be stored or downloaded. */
export type Made = Exclude<ResultPart, { type: 'text' }>;

/** What a call did. The text for a model, the JSON for a script and the card are all drawn from this. */
export interface Result<Facts> {
  /** Plain JSON. */
  facts: Facts;
  made?: Made[];
  /** Those that are new to the session. Their records reach the log with the result. */
  sources?: { label: string; part: KeptMedia['part'] }[];
  /** The files that were at its paths, if no session had them yet. */
  replaced?: MediaRecord[];
  isError?: boolean;
  /** The cause of the error, where something was thrown. */
  error?: unknown;
  /** For the user, beside the result. */
  notices?: string[];
  changes?: FileChange[];
  /** Names the payload that restores the full result, where the report is not all of it. */
  payload?: string;
  paidPictures?: number;
}

/** A call as the log has it, whose arguments may be anything. */
export interface LoggedCall {
  input: Record<string, unknown>;
  /** An argument on one short line, or "" if it is no text. */
  text: (argument: string) => string;
  /** The same for an argument that names a source, with a picture's name in place of its id. */
  nameOf: (argument: string) => string;
  /** It has succeeded. */
  isDone: boolean;
  /** The last picture of its result. */
  made?: MediaRecord;
}

/** What a call may look at. */
export interface ToolContext {
  /** `store.folder` is the session's folder, if it has one. */
  store: Store;
  trusted: boolean;
  signal: AbortSignal;
  /** Environment variables that may hold provider keys. Commands do not get them. */
  keyVariables?: readonly string[];
  imaging: Imaging;
  codec: TextCodec;
  /** The path of the ripgrep program, if there is one. */
  ripgrep: string | undefined;
  commands: BackgroundCommands;
  browser: Browser;
  recordings: Recordings;
  /** Whether the user allowed each origin that they were asked about, for the pages of this session. */
  origins: Map<string, boolean>;
  meter: Pick<Meter, 'assertRoom'>;
  diagnostics: Diagnostics;
  /** What the user set in the composer for this turn's pictures. It outranks a call's arguments. */
  userChoices?: UserChoices;
  /** The user makes this call by hand, and no model gets its result. So an excluded picture may be its source. */
  byHand?: boolean;
  /** The model that a call names, or else the user's. Rejects with an error that says what to set. */
  imageModel(named?: string, signal?: AbortSignal): Promise<Model>;
  videoModel(named: string | undefined, signal: AbortSignal): Promise<VideoModel>;
  /** Whether the caller has this other tool too. */
  canCall(tool: string): boolean;
  /** The session's media, oldest first. */
  media(): MediaRecord[];
  /** What the folder has beyond this session. */
  library: Pick<Library, 'mediaIndex' | 'recipes' | 'lenders'>;
  /** Told of each file that the result is made from. `runOperation` gives each call its own. */
  dependencies?: Dependencies;
  /** Whether the user has kept these bytes from the model, under any id. */
  isExcluded(media: Pick<MediaRecord, 'hash'>): boolean;
  /** Where Easel's workspace file for `media` is now, if it has one. */
  fileOf(media: MediaRecord): Promise<string | undefined>;
  /** Whether an editor holds changes to this absolute path that are not on disk. */
  hasUnsavedChanges(path: string): boolean;
}

/** Jobs whose results go to the call's session. */
export interface JobEffects extends Pick<Jobs, 'wait'> {
  submit: (backend: MediaBackend, order: Order, intent: Omit<Intent, 'sessionId'>) => Promise<string>;
  begin: BeginJob;
}

/** What only a call that runs may do. */
export interface ToolEffects {
  /** Never rejects for a failed write: the part says what went wrong. */
  keep: (item: IncomingMedia) => Promise<KeptMedia>;
  /** Enters a workspace file that the tool wrote itself into the manifest and the recipes. */
  recordFile: (media: MediaRecord & { path: string }) => Promise<RecordedFile>;
  /**
   * For a rebuild: whether the file at the path will do in place of these bytes. By default only the same bytes do.
   * It is asked before anything is stored, and rejects for a picture that must not be written.
   */
  canStay?: (
    file: { relative: string; content: Buffer | undefined },
    bytes: Uint8Array,
    dependencies: Dependencies,
  ) => Promise<boolean>;
  /** Shows a draft while a picture is being made. */
  progress: (draft?: Uint8Array) => void;
  /** Shows how far a long call has come, in a few words. */
  tell?: (status: string) => void;
  /** Every request to a model goes through it. */
  meter: Meter;
  /** Takes over a paid request that goes on after Stop, and logs what it brings. Without it, the call waits for that. */
  finishLater?: (rest: Promise<NewEntry[]>) => void;
  jobs: JobEffects;
  /** Until when the caller waits for a job, as `Date.now()` counts. Without it, the tool decides. */
  waitUntil?: number;
  /**
   * Asks for what only running could show to be needed. Rejects with `Declined` if the user says no, and with
   * another error if they could not be asked.
   */
  approve: (request: ApprovalRequest) => Promise<void>;
}

/** For a call that must store and spend nothing. */
export function noEffects(meter: Meter, refuse: () => Promise<never>): Omit<ToolEffects, 'approve'> {
  return {
    keep: refuse,
    recordFile: refuse,
    jobs: { submit: refuse, begin: refuse, wait: refuse },
    progress: () => undefined,
    meter,
  };
}

export interface ApprovalRequest {
  /** One line: "Edit src/app.css". */
  title: string;
  /** Exactly what will happen: the diff, the command, the arguments. */
  detail: string;
  format: 'diff' | 'command' | 'text';
  /** Where it is not the tool's own, as for the file that a capture replaces. */
  effect?: Effect;
  /** What a yes is for, such as a file as it is now or an origin. A yes given beforehand covers only the same. */
  subject?: Record<string, string | number | undefined>;
  /** The origins that it is about. A lasting yes then covers these, and not the tool. */
  origins?: string[];
  /** The sign-ins, variables and input that it is about. A lasting yes covers these too. */
  uses?: OriginUse[];
  /** Neither `easel.tools.autoApprove` nor a tool that is allowed for the session covers it. */
  alwaysAsk?: boolean;
  /** Why it always asks, where a file is the reason. */
  risk?: Risk;
}

/** What one origin gets: a sign-in, a variable, or clicks and keys. The name of a `storageState` is its path. */
export interface OriginUse {
  kind: 'profile' | 'storageState' | 'variable' | 'input';
  name: string;
  origin: string;
}

/**
 * A call may show secrets, or write a file that makes something run. The second is no more than a command can do,
 * so `easel.tools.autoApprove` covers it for a user who lists commands there too.
 */
export type Risk = 'secrets' | 'runs';

/** The user said no, or stopped the turn. */
export class Declined extends EaselError {
  override readonly name = 'Declined';

  constructor() {
    super('The user declined this.');
  }
}

/** A tool whose input is checked against the same schema that the model is shown. */
export function defineTool<Schema extends z.ZodObject, Facts>(
  tool: Declaration<z.infer<Schema>, Facts> & Offer & { input: Schema },
): Tool<Facts> {
  const inputSchema: Record<string, unknown> = {
    ...z.toJSONSchema(tool.input, {
      io: 'input',
      // Zod gives every integer this bound, which costs tokens and tells nothing.
      override: ({ jsonSchema }) =>
        jsonSchema.maximum === Number.MAX_SAFE_INTEGER && delete jsonSchema.maximum,
    }),
  };
  delete inputSchema.$schema;
  return {
    ...tool,
    inputSchema,
    prepare: (input, context) =>
      tool.prepare(parseArguments(input, tool.input, inputSchema, context.store.folder), context),
    changePaths: (input, folder, change) =>
      changePaths(tool.input, parseArguments(input, tool.input, inputSchema, folder), change),
  };
}

/** The `report` of a tool whose result is text, such as a file's lines or a command's output. */
export const asText = ({ facts }: Result<string>): string => facts;

export function folderOf({ store }: Pick<ToolContext, 'store'>): string {
  if (store.folder === undefined) throw new EaselError('No folder is open in this session.');
  return store.folder;
}

/** For a file of the folder, which may be an excluded picture without its position. */
export async function isExcludedFile(context: ToolContext, bytes: Uint8Array): Promise<boolean> {
  return context.isExcluded({ hash: await context.store.strippedCopies.pictureIn(sha256(bytes)) });
}

export function assertTrusted({ trusted }: ToolContext): void {
  if (!trusted) throw new EaselError('This workspace is not trusted, so nothing is run or edited in it.');
}

/** For a call that has nothing to do, or that found its answer while it was being checked. */
export function nothingToRun(answer: string): PreparedCall<string> {
  return { run: () => Promise.resolve({ facts: answer }) };
}
