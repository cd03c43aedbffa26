import picomatch from 'picomatch';
import { EaselError } from '../base/errors';
import type { Subscription } from '../base/events';
import { newEntryId } from '../log/ids';
import { describeUse } from '../tools/pages/origin-uses';
import { type ApprovalRequest, Declined } from '../tools/tool';
import type { AgentControls } from './acp/options';

/** A number is the index of one of the question's `choices`. */
type Verdict = 'once' | 'session' | 'decline' | number;

export interface Question extends ApprovalRequest {
  /** Further ways to say yes, in an outside agent's own words. */
  choices?: string[];
  /** The tool by which the asker runs commands, if that is not Easel's own. */
  commandTool?: string;
  /** What the user calls the tool, in the list of what is allowed. */
  toolLabel: string;
}

export interface PendingApproval extends Question {
  id: string;
  tool: string;
  /** What Allow for Session would cover. Empty where that is not offered. */
  forSession: Remembered[];
}

/** An answer that holds for the rest of a session. */
export interface Remembered {
  kind: 'tool' | 'origin' | 'use';
  /** The tool's name, the origin, or a use in words. */
  key: string;
  label: string;
  /** False for an origin that the user refused to a page. */
  isAllowed: boolean;
}

/** A yes. */
export interface Answer {
  /** It covers nothing beyond this call. */
  isOnce: boolean;
  /** The index of the question's choice, where the user took one. */
  choice?: number;
}

export const NEVER_ALLOWED = 'This call was never allowed, so it did not run.';

/** Declined by Easel and not by the user, who must therefore be told. */
export class NobodyToAsk extends EaselError {
  override readonly name = 'NobodyToAsk';
}

/** What a window remembers of a session, also while that is closed. It is not logged, so a fork starts without it. */
export class Consent {
  /** The labels of the tools that are allowed for the session, by name. */
  readonly tools = new Map<string, string>();
  /** Whether pages may use each origin that the user has answered for. */
  readonly origins = new Map<string, boolean>();
  /** The uses of sign-ins, variables and input that are allowed for the session, in words. */
  readonly uses = new Set<string>();
  /** The modes that outside agents were last seen in, by agent and option. */
  readonly modes = new Map<string, string>();
  /** Whether a panel has shown the session, so that there is somebody to ask. */
  wasShown = false;
}

/** Asks the user before a tool runs, edits or spends. One question at a time, as tools run in turn. */
export class Approvals {
  pending: PendingApproval | undefined;
  private settle: ((verdict: Verdict) => void) | undefined;
  private panels = 0;

  constructor(
    private readonly consent: Consent,
    private readonly autoApprove: () => string[],
    private readonly changed: () => void,
  ) {}

  get hasPanel(): boolean {
    return this.panels > 0;
  }

  /** Says that a panel shows this session, until the result is disposed. From then on its questions wait for the user. */
  addPanel(): Subscription {
    this.panels++;
    this.consent.wasShown = true;
    this.changed();
    return { dispose: () => this.panels-- };
  }

  get origins(): Map<string, boolean> {
    return this.consent.origins;
  }

  get remembered(): Remembered[] {
    const { tools, origins, uses } = this.consent;
    return [
      ...[...tools].map(([key, label]) => ({ kind: 'tool' as const, key, label, isAllowed: true })),
      ...[...origins].map(([key, isAllowed]) => ({ kind: 'origin' as const, key, label: key, isAllowed })),
      ...[...uses].map(grantOfUse),
    ];
  }

  /** The next call that needs one of these asks again. */
  forget(answers: Remembered[]): void {
    const { tools: tool, origins: origin, uses: use } = this.consent;
    for (const { kind, key } of answers) ({ tool, origin, use })[kind].delete(key);
    this.changed();
  }

  /** Ends all that was allowed when an outside agent goes into a mode that may be stricter than its last. */
  followMode(controls: AgentControls | undefined): void {
    if (!controls) return;
    for (const { id, category, value: mode } of controls.options) {
      // Codex has its Plan Mode in an option of its own.
      if (category !== 'mode' && category !== 'collaboration_mode') continue;
      const key = `${controls.model} ${id}`;
      const before = this.consent.modes.get(key) ?? mode;
      this.consent.modes.set(key, mode);
      if (mayBeStricter(mode, before)) this.forget(this.remembered.filter(({ isAllowed }) => isAllowed));
    }
  }

  /** Whether an earlier answer or a setting already says yes. */
  covers(tool: string, question: Question): boolean {
    const { uses, origins } = question;
    if (uses && !origins) return uses.every((use) => this.consent.uses.has(describeUse(use)));
    if (this.consent.tools.has(tool) && !question.alwaysAsk) return true;
    return toolsToList(tool, question)?.every(this.isListed) ?? false;
  }

  /** Throws unless the tool may go ahead. */
  async ask(tool: string, request: Question, signal: AbortSignal): Promise<Answer> {
    if (this.covers(tool, request)) return { isOnce: true };
    const forSession = grantsOf(tool, request);
    const pending = { ...request, tool, id: newEntryId(), forSession };
    const verdict = this.consent.wasShown ? await this.show(pending, signal) : 'nobody';
    if (verdict === 'decline') throw new Declined();
    if (verdict === 'nobody') {
      const needed = toolsToList(tool, request);
      const remedy = needed
        ? `Show the session, or list ${needed.join(' and ')} in easel.tools.autoApprove.`
        : `Show the session: easel.tools.autoApprove never covers "${request.title}".`;
      throw new NobodyToAsk(
        `${tool} needs approval and was declined, because no panel shows this session. ${remedy}`,
      );
    }
    if (verdict !== 'session') return { isOnce: true, choice: verdict === 'once' ? undefined : verdict };
    for (const { kind, key, label } of forSession) {
      if (kind === 'tool') this.consent.tools.set(key, label);
      if (kind === 'use') this.consent.uses.add(key);
    }
    return { isOnce: false };
  }

  /** An answer to a question that is no longer open is ignored. */
  answer(id: string, verdict: Verdict): void {
    const isOffered = typeof verdict !== 'number' || this.pending?.choices?.[verdict] !== undefined;
    if (this.pending?.id === id && isOffered) this.settle?.(verdict);
  }

  private readonly isListed = (tool: string): boolean =>
    this.autoApprove().some((glob) => glob !== '' && picomatch.isMatch(tool, glob, { nonegate: true }));

  private show(approval: PendingApproval, signal: AbortSignal): Promise<Verdict> {
    if (signal.aborted) return Promise.resolve('decline');
    return new Promise((resolve) => {
      const decline = () => this.settle?.('decline');
      signal.addEventListener('abort', decline);
      this.settle = (verdict) => {
        signal.removeEventListener('abort', decline);
        this.pending = this.settle = undefined;
        this.changed();
        resolve(verdict);
      };
      this.pending = approval;
      this.changed();
    });
  }
}

const grantOfUse = (key: string): Remembered => ({ kind: 'use', key, label: key, isAllowed: true });

function grantsOf(tool: string, { origins = [], uses = [], alwaysAsk, toolLabel }: Question): Remembered[] {
  const named = [
    ...origins.map((key): Remembered => ({ kind: 'origin', key, label: key, isAllowed: true })),
    ...uses.map(describeUse).map(grantOfUse),
  ];
  if (named.length > 0) return named;
  return alwaysAsk ? [] : [{ kind: 'tool', key: tool, label: toolLabel, isAllowed: true }];
}

/** The protocol does not say what a mode permits. These are the known agents' modes, from the strictest. */
const MODES = [
  ['plan', 'read-only', 'dontAsk'],
  ['default', 'ask', 'workspace-write'],
  ['acceptEdits', 'autoEdit', 'auto', 'agent', 'build'],
  ['bypassPermissions', 'full-access', 'agent-full-access', 'yolo'],
];

function mayBeStricter(mode: string, before: string): boolean {
  const [rank = -1, rankBefore = -1] = [mode, before].map((id) => MODES.findIndex((ids) => ids.includes(id)));
  return mode !== before && (rankBefore < 0 || rank <= rankBefore);
}

/** What `easel.tools.autoApprove` must list to answer a question. Undefined where only the user can. */
function toolsToList(tool: string, question: Question): string[] | undefined {
  const { alwaysAsk, risk, commandTool = 'run_command' } = question;
  if (!alwaysAsk) return [tool];
  return risk === 'runs' ? [...new Set([tool, commandTool])] : undefined;
}
