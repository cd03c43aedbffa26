import { realpath, stat } from 'node:fs/promises';
import { type Diagnostics, EaselError, unlessMissing } from '../../base/errors';
import { oneLine } from '../../base/text';
import { assertNotStopped, Serial, STOPPED } from '../../base/waiting';
import type { Cost, ResultPart } from '../../log/entries';
import { costIn } from '../../providers/cost';
import { DEMO_MODEL } from '../../providers/demo/provider';
import { ProviderError } from '../../providers/model';
import type { Project } from '../../sessions/project';
import { Sessions } from '../../sessions/sessions';
import { settingReader } from '../../sessions/settings';
import { runCalls } from '../../sessions/tool-session';
import type { ApprovalRequest, Tool, ToolEffects } from '../../tools/tool';
import { assertLoggable, describeCall, type OutsideTool, outsideTools } from '../tools';
import { type Config, configPath, readConfig } from './config';
import { programServices } from './services';
import { inTerminalSession } from './terminal-sessions';
import { UsageError } from './usage-error';

/** The program can ask nobody, so a caller says beforehand what it agrees to. */
export interface Consent {
  /** Why a write that needs an approval may not be made, if it may not. */
  objectToWrite(request: ApprovalRequest): string | undefined;
  /** Whether a page may use origins that its address does not name. */
  otherOrigins: boolean;
}

export interface CallResult {
  parts: ResultPart[];
  isError: boolean;
  cost?: Cost;
  /** What was thrown, where the call failed its checks. */
  refusal?: unknown;
}

const DEMO_NOTE =
  'The offline demo drew this. It is not a model: for one, put OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY in the environment of easel.';

/** Easel's tools on one folder, with no editor. Each call is a turn in a session of the folder's store. */
export class FolderTools {
  private config: Config = new Map();
  private readonly services;
  private readonly sessions: Sessions;
  private readonly calls = new Serial();
  readonly tools = outsideTools(() => this.project());

  static async open(dist: string, folder: string, diagnostics: Diagnostics): Promise<FolderTools> {
    const isFolder = (await unlessMissing(stat(folder)))?.isDirectory();
    if (!isFolder) throw new UsageError(`There is no folder "${oneLine(folder, 300)}".`);
    return new FolderTools(dist, await realpath(folder), diagnostics);
  }

  private constructor(
    dist: string,
    private readonly folder: string,
    readonly diagnostics: Diagnostics,
  ) {
    const read = settingReader((name) => this.config.get(name));
    this.services = programServices({ dist, folder, read, diagnostics });
    this.sessions = new Sessions(this.services);
  }

  /** Reads config.json again, so that a server that runs for days keeps to a new limit. */
  async project(): Promise<Project> {
    this.config = await readConfig();
    return this.sessions.projects.of(this.folder);
  }

  tool(name: string): OutsideTool {
    const tool = this.tools.find((each) => each.name === name);
    if (!tool) throw new Error(`There is no tool named ${name}.`);
    return tool;
  }

  call(tool: OutsideTool, input: object, consent: Consent, signal: AbortSignal): Promise<CallResult> {
    return this.calls.run(async () => {
      assertNotStopped(signal);
      assertLoggable(input);
      const project = await this.project();
      await project.library.manifest.catchUp();
      let refusal: unknown;
      const agreed = withConsent(tool, consent, (error) => (refusal = error));
      const calls = {
        text: describeCall(tool.name, input),
        tool: agreed,
        inputs: [input],
        confirmed: [],
        signal,
      };
      const entries = await inTerminalSession(this.sessions, project, (session) =>
        runCalls(session, 'The easel program', calls),
      );
      const result = entries.find((entry) => entry.type === 'tool-result');
      if (!result)
        throw new EaselError(entries.find((entry) => entry.type === 'end')?.failure?.message ?? STOPPED);

      const note =
        tool.name === 'generate_image' && !signal.aborted
          ? this.noteOnGeneration(result, refusal)
          : undefined;
      const parts: ResultPart[] =
        note === undefined ? result.parts : [...result.parts, { type: 'text', text: note }];
      return { parts, isError: result.isError, cost: costIn(entries), refusal };
    });
  }

  /** Waits for the pictures that are paid for, also those of calls that were cancelled. */
  async close(): Promise<void> {
    await this.calls.run(() => Promise.all(this.sessions.loaded.map(({ late }) => late.settled())));
    await this.sessions.dispose();
    this.services.imaging.dispose();
  }

  /** A provider's failure advises the editor's commands and settings, which have no hold here. */
  private noteOnGeneration({ parts, isError }: CallResult, refusal: unknown): string | undefined {
    if (refusal instanceof ProviderError || (isError && refusal === undefined))
      return `Outside the editor, keys come from the environment, and settings from ${configPath()}, without "easel.".`;
    const last = parts.findLast((part) => part.type === 'media');
    return last?.media.model === DEMO_MODEL && this.config.get('imageModel') !== DEMO_MODEL
      ? DEMO_NOTE
      : undefined;
  }
}

/** Making the call is the consent to its price and to its address. */
function withConsent(tool: OutsideTool, consent: Consent, onRefusal: (error: unknown) => void): Tool {
  const approve: ToolEffects['approve'] = () =>
    consent.otherOrigins ? Promise.resolve() : Promise.reject(new EaselError('Nobody can be asked.'));
  return {
    ...tool,
    async prepare(input, context) {
      try {
        const call = await tool.prepare(input, context);
        const objection = call.approval && tool.hints.destructiveHint && consent.objectToWrite(call.approval);
        if (objection) throw new EaselError(objection);
        return { run: (effects) => call.run({ ...effects, approve }) };
      } catch (error) {
        onRefusal(error);
        throw error;
      }
    },
  };
}
