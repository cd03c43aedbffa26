import { type Diagnostics, EaselError } from '../../base/errors';
import { assertNotStopped, Serial } from '../../base/waiting';
import type { Cost } from '../../log/entries';
import { History } from '../../log/history';
import { costIn } from '../../providers/cost';
import { DEMO_MODEL } from '../../providers/demo/provider';
import type { Project } from '../../sessions/project';
import { Sessions } from '../../sessions/sessions';
import { type Calls, runCalls } from '../../sessions/tool-session';
import { noEffects, type Tool, type ToolContext } from '../../tools/tool';
import { type Caller, type ConsentRequest, type Outcome, runOperation } from '../../turn/operation';
import type { McpClient } from '../mcp-caller';
import { settingsOfProgram, type SharedSettings } from '../shared-settings';
import { assertLoggable, describeCall } from '../tools';
import { adviceOn, noKeyMessage } from './advice';
import { type Clues, findProject, type FoundProject } from './find-project';
import type { Place } from './place';
import { programServices } from './services';
import { inTerminalSession, terminalSessionIds } from './terminal-sessions';

export type CallOutcome<Facts = unknown> = Outcome<Facts> & { cost?: Cost };

interface ProgramCaller<Facts> extends Omit<Calls<Facts>, 'text' | 'tool' | 'inputs'> {
  /** Absent on the command line. */
  client?: McpClient;
}

const DEMO_NOTE = 'The offline demo drew this. It is not a model.';
const SET_NOTE = 'To rebuild these when their source changes, turn recipes on: easel build --init';

/** Easel's tools with no editor. Each call is a turn in a session of its project's store. */
export class FolderTools {
  private settings: SharedSettings | undefined;
  readonly services;
  private readonly sessions: Sessions;
  private readonly calls = new Serial();
  /** That of the latest call. A client may open another folder while its server runs. */
  private folders: string[] = [];
  /** By folder, the origins that calls have named. They belong to this process, whose calls may go to different sessions. */
  private readonly origins = new Map<string, ToolContext['origins']>();

  constructor(
    dist: string,
    readonly diagnostics: Diagnostics,
  ) {
    const settings = () => (this.settings ??= settingsOfProgram());
    this.services = programServices({ dist, folders: () => this.folders, settings, diagnostics });
    this.sessions = new Sessions(this.services);
  }

  /** Each call starts here. It reads the settings again, so that a server that runs for days keeps to a new limit. */
  async find(clues: Omit<Clues, 'storageRoot'>): Promise<FoundProject> {
    this.settings = settingsOfProgram();
    return findProject({ ...clues, storageRoot: this.services.storageRoot() });
  }

  project({ folder }: Place): Promise<Project> {
    return this.sessions.projects.of(folder);
  }

  /** The paths in `given` and in the outcome are those of `place`. The log has them from the top of the project. */
  call<Facts>(
    place: Place,
    tool: Tool<Facts>,
    given: Record<string, unknown>,
    { client, ...caller }: ProgramCaller<Facts>,
  ): Promise<CallOutcome<Facts>> {
    return this.calls.run(async () => {
      assertNotStopped(caller.signal);
      assertLoggable(given);
      const input =
        (await tool.changePaths?.(given, place.base, (...path) => place.inProject(...path))) ?? given;
      this.folders = [place.folder];
      const project = await this.project(place);
      await project.library.manifest.catchUp();
      const imageModel: ToolContext['imageModel'] = async (named, signal) => {
        if ((named ?? (await project.imageModel())) === undefined)
          throw new EaselError(noKeyMessage(client, 'image'));
        return project.imageModelFor(named, signal);
      };
      const videoModel: ToolContext['videoModel'] = async (named, signal) => {
        if ((named ?? (await project.videoModel())) === undefined)
          throw new EaselError(noKeyMessage(client, 'video'));
        return project.videoModelFor(named, signal);
      };
      // A server picks up what an earlier one left. A command would only be cut off at it.
      if (client) await project.jobs.resume();
      const origins = this.origins.get(place.folder) ?? new Map<string, boolean>();
      this.origins.set(place.folder, origins);
      const calls: Calls<Facts> = {
        ...caller,
        context: {
          origins,
          imageModel,
          videoModel,
          library: this.withLenders(project, place.others),
          ...caller.context,
        },
        effects: { waitUntil: client?.waitUntil, ...caller.effects },
        text: describeCall(tool, input),
        tool: reportingAt(place, tool),
        inputs: [input],
      };
      const {
        outcomes: [outcome],
        entries,
      } = await inTerminalSession(this.sessions, project, (session) =>
        runCalls(session, 'The easel program', calls),
      );
      const notes = caller.signal.aborted
        ? []
        : [
            ...adviceOn(outcome.error, client),
            ...this.notesOnDemo(tool, outcome),
            ...notesOnSet(project, outcome),
          ];
      return {
        ...outcome,
        ...place.shown({ made: outcome.made, facts: outcome.facts }),
        text: [...outcome.text, ...notes],
        parts: [...place.shown(outcome.parts), ...notes.map((text) => ({ type: 'text' as const, text }))],
        cost: costIn(entries),
      };
    });
  }

  /** A call that only looks at the store. It is not logged, and its session is all of the program's. */
  async read<Facts>(
    place: Place,
    tool: Tool<Facts>,
    input: Record<string, unknown>,
    signal: AbortSignal,
    client?: McpClient,
  ): Promise<Outcome<Facts>> {
    const project = await this.project(place);
    const { library, store } = project;
    await library.moves.follow();
    const own = await terminalSessionIds(store);
    const items = input.scope === 'session' ? await library.mediaIndex.items() : [];
    const media = items.flatMap(({ sessionId, media }) => (own.includes(sessionId) ? media : [])).reverse();
    const context = {
      ...project.contextByHand(() => new History(), signal),
      byHand: !client,
      library: this.withLenders(project, place.others),
      media: () => media,
    };
    const refuse = () => Promise.reject(new Error(`${tool.name} does more than read.`));
    const effects = noEffects(project.newMeter(), refuse);
    const approve = consentByCall({ whyNotWrite: () => 'this call only reads.' });
    const outcome = await runOperation(reportingAt(place, tool), input, { context, effects, approve });
    return { ...outcome, facts: place.shown(outcome.facts) };
  }

  /** Waits for the pictures that are paid for, also those of calls that were cancelled. Jobs stay on disk. */
  async close(): Promise<void> {
    await this.calls.run(() => Promise.all(this.sessions.loaded.map(({ late }) => late.settled())));
    await Promise.all(this.sessions.projects.loaded.map(({ jobs }) => jobs.dispose()));
    await this.sessions.dispose();
    this.services.imaging.dispose();
  }

  /** An id from one of a client's folders works in the others. */
  private withLenders({ library }: Project, folders: string[]): ToolContext['library'] {
    const lenders = async () => {
      const others = await Promise.all(folders.map((folder) => this.sessions.projects.of(folder)));
      return [...(await library.lenders()), ...others.map((other) => other.library)];
    };
    return { mediaIndex: library.mediaIndex, recipes: library.recipes, lenders };
  }

  private notesOnDemo({ effect }: Tool, { made = [] }: Outcome): string[] {
    const isDemo = made.some((part) => part.type === 'media' && part.media.model === DEMO_MODEL);
    return effect === 'spends' && isDemo && this.settings?.read('imageModel') !== DEMO_MODEL
      ? [DEMO_NOTE]
      : [];
  }
}

function notesOnSet({ library }: Project, { changes = [] }: Outcome): string[] {
  return changes.length > 1 && !library.recipes.isOn ? [SET_NOTE] : [];
}

function reportingAt<Facts>(place: Place, tool: Tool<Facts>): Tool<Facts> {
  return { ...tool, report: (result) => tool.report({ ...result, facts: place.shown(result.facts) }) };
}

interface Allowed {
  /** Why a write that needs an approval may not be made, if it may not. */
  whyNotWrite: (request: ConsentRequest) => string | false | undefined;
  /** Whether a page may use origins that its address does not name. */
  otherOrigins?: boolean;
}

/** The program can ask nobody. Making a call is the consent to its price and to its address, and the rest is said beforehand. */
export function consentByCall({ whyNotWrite, otherOrigins }: Allowed): Caller['approve'] {
  return (_tool, request) => {
    const { effect, isFollowUp, title } = request;
    const whyNot =
      effect === 'writes'
        ? whyNotWrite(request)
        : isFollowUp && !(effect === 'reaches' && otherOrigins) && 'nobody can be asked.';
    return whyNot ? Promise.reject(new EaselError(`${title}: ${whyNot}`)) : Promise.resolve(undefined);
  };
}
