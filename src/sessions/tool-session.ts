import { EaselError } from '../base/errors';
import { Serial, STOPPED } from '../base/waiting';
import { History } from '../log/history';
import { newEntryId } from '../log/ids';
import type { ToolCall } from '../log/turns';
import type { Tool, ToolContext } from '../tools/tool';
import { commit, type Driver } from '../turn/driver';
import type { Caller, Outcome } from '../turn/operation';
import { runToolCalls } from '../turn/tool-calls';
import { renameSession } from './changes';
import type { TurnResult } from './message';
import type { Project } from './project';
import type { Session } from './session';
import type { Sessions } from './sessions';

/** The caller of what a user does by hand. */
export const NO_MODEL = 'No model';

interface Purpose {
  /** Names it in workspace state. */
  key: string;
  title: string;
  /** Stands where a turn names its model. */
  caller: string;
}

export interface Calls<Facts> extends Partial<Pick<Caller, 'approve' | 'toWorkspace'>> {
  /** What the transcript shows in place of a message. */
  text: string;
  tool: Tool<Facts>;
  inputs: object[];
  signal: AbortSignal;
  /** The prompt of the turn that this one takes the place of. */
  revises?: string;
  /** In place of the session's own. */
  context?: Partial<ToolContext>;
  effects?: Partial<Caller['effects']>;
}

/** A session that each folder keeps for tool calls which no model of Easel's made. Each `run` is a turn in it. */
export class ToolSession {
  private readonly opening = new Serial();

  constructor(
    private readonly sessions: Sessions,
    private readonly purpose: Purpose,
  ) {}

  /** For preparing a call ahead of its turn. It creates no session. */
  async context(project: Project, signal: AbortSignal): Promise<ToolContext> {
    const session = await this.existing(project);
    const history = session?.history ?? new History();
    const origins = new Map(session?.approvals.origins);
    return { ...project.toolContext(() => history), origins, signal, canCall: () => false };
  }

  async run<Facts>(project: Project, calls: Calls<Facts>) {
    const session = await this.opening.run(
      async () => (await this.existing(project)) ?? this.create(project),
    );
    return { session, ...(await runCalls(session, this.purpose.caller, calls)) };
  }

  /** Undefined once it was deleted, and while it is damaged or another window holds it. */
  private async existing(project: Project): Promise<Session | undefined> {
    const id = project.services.workspaceState.get(this.stateKey(project));
    const session = typeof id === 'string' ? await this.sessions.open(id).catch(() => undefined) : undefined;
    return session?.readOnly ? undefined : session;
  }

  private async create(project: Project): Promise<Session> {
    const session = await this.sessions.create(project);
    await renameSession(session, this.purpose.title);
    await project.services.workspaceState.update(this.stateKey(project), session.id);
    return session;
  }

  private stateKey({ store }: Project): string {
    return `easel.${this.purpose.key}.${store.key}`;
  }
}

/** Makes the calls as one turn of `session`. Rejects if none could be made. */
export async function runCalls<Facts>(
  session: Session,
  caller: string,
  { text, tool, inputs, signal: callerSignal, revises, context, effects, ...rest }: Calls<Facts>,
): Promise<{ outcomes: [Outcome<Facts>, ...Outcome<Facts>[]]; entries: TurnResult['entries'] }> {
  const calls = inputs.map((input): ToolCall => ({
    type: 'tool-call',
    callId: newEntryId(),
    name: tool.name,
    input: JSON.stringify(input),
  }));
  let outcomes: Outcome<Facts>[] = [];
  const driver: Driver = {
    async *run(turn) {
      const signal = AbortSignal.any([turn.signal, callerSignal]);
      const own = {
        toolContext: { ...turn.toolContext, ...context },
        effects: { ...turn.effects, ...effects },
      };
      yield commit(...calls.map((part) => ({ type: 'reply' as const, part })));
      outcomes = yield* runToolCalls({ ...turn, ...rest, ...own, signal }, [tool], calls);
      if (signal.aborted) yield { type: 'outcome', outcome: 'stopped' };
    },
  };
  // A page's tool starts the engine itself, if its picture needs one.
  const warmEngine = tool.effect === 'reaches' ? undefined : session.project.services.imaging.keepWarm();
  const { entries } = await session
    .send({ text, model: caller, driver, revises })
    .finally(() => warmEngine?.dispose());
  const [first, ...others] = outcomes;
  if (first) return { outcomes: [first, ...others], entries };
  throw new EaselError(entries.find((entry) => entry.type === 'end')?.failure?.message ?? STOPPED);
}
