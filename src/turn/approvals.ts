import picomatch from 'picomatch';
import { EaselError } from '../base/errors';
import type { Subscription } from '../base/events';
import { newEntryId } from '../log/ids';
import { type ApprovalRequest, Declined } from '../tools/tool';

/** A number is the index of one of the question's `choices`. */
type Verdict = 'once' | 'session' | 'decline' | number;

export interface Question extends ApprovalRequest {
  /** Further ways to say yes, in an outside agent's own words. */
  choices?: string[];
  /** The tool by which the asker runs commands, if that is not Easel's own. */
  commandTool?: string;
}

export interface PendingApproval extends Question {
  id: string;
  tool: string;
}

/** Declined by Easel and not by the user, who must therefore be told. */
export class NobodyToAsk extends EaselError {
  override readonly name = 'NobodyToAsk';
}

/** What a window remembers of a session, also while that is closed. */
export interface Consent {
  /** The tools that the user has allowed for the session. */
  allowed: Set<string>;
  /** Whether a panel has shown the session, so that there is somebody to ask. */
  wasShown: boolean;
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
    return { dispose: () => this.panels-- };
  }

  /** Throws unless the tool may go ahead. Resolves to the index of the choice, where the user took one. */
  async ask(tool: string, request: Question, signal: AbortSignal): Promise<number | undefined> {
    const { allowed, wasShown } = this.consent;
    const needed = toolsToList(tool, request);
    if ((allowed.has(tool) && !request.alwaysAsk) || needed?.every(this.isListed)) return undefined;
    const verdict = wasShown ? await this.show({ ...request, tool, id: newEntryId() }, signal) : 'nobody';
    if (verdict === 'session' && !request.alwaysAsk) allowed.add(tool);
    if (verdict === 'decline') throw new Declined();
    if (verdict === 'nobody') {
      const remedy = needed
        ? `Show the session, or list ${needed.join(' and ')} in easel.tools.autoApprove.`
        : `Show the session: easel.tools.autoApprove never covers "${request.title}".`;
      throw new NobodyToAsk(
        `${tool} needs approval and was declined, because no panel shows this session. ${remedy}`,
      );
    }
    return typeof verdict === 'number' ? verdict : undefined;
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

/** What `easel.tools.autoApprove` must list to answer a question. Undefined where only the user can. */
function toolsToList(tool: string, question: Question): string[] | undefined {
  const { alwaysAsk, risk, commandTool = 'run_command' } = question;
  if (!alwaysAsk) return [tool];
  return risk === 'runs' ? [...new Set([tool, commandTool])] : undefined;
}
