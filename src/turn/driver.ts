import type { EntryOf, NewEntry } from '../log/entries';
import type { History } from '../log/history';
import type { ReplyEvent } from '../providers/model';
import type { Uploads } from '../request/uploads';
import type { ToolContext } from '../tools/tool';
import type { Answer, Question } from './approvals';
import type { Caller, ConsentRequest } from './operation';

/** What runs a turn. The session logs its events without knowing which driver it is. */
export interface Driver {
  /** A failure ends the turn: the session logs it, and answers the tool calls that are still open. */
  run(turn: TurnContext): AsyncIterable<TurnEvent>;
}

/** What a session lends to the driver of one turn. */
export interface TurnContext {
  /** It is in the log already. */
  prompt: EntryOf<'prompt'>;
  signal: AbortSignal;
  /** With all that the driver has yielded so far, as far as the log could take it. */
  history: () => History;
  toolContext: Omit<ToolContext, 'signal' | 'canCall'>;
  effects: Caller['effects'];
  /** Adds what the session's jobs have brought since the turn began. */
  logEndedJobs: () => Promise<void>;
  /** Present while pictures are to go through the provider's file store. */
  uploadOnce?: { uploads: Uploads; sessionId: string };
  /** Resolves once the user, the session or a setting has agreed. Throws an `EaselError` otherwise. */
  approve: Caller['approve'];
  /** Like `approve`, for a question that may be taken back. */
  ask: (tool: string, question: Question | ConsentRequest, until: AbortSignal) => Promise<Answer>;
}

export type Doing =
  | { type: 'waiting' | 'compacting' }
  /** Before a request that failed goes again. */
  | { type: 'retrying'; seconds: number }
  | { type: 'text' | 'reasoning'; text: string }
  | { type: 'tool'; callId: string }
  /** An outside agent may do several things at once. */
  | { type: 'agent'; lines: string[] };

export type TurnEvent =
  /** Shown as it streams, and logged as one part when anything else comes. */
  | Extract<ReplyEvent, { type: 'text' | 'text-end' | 'reasoning' | 'reasoning-end' }>
  | { type: 'doing'; doing: Doing }
  /** Entries for what has already happened. They wait in memory if the log cannot be written. */
  | { type: 'record'; entries: NewEntry[] }
  /** Must be durable, with all before it, or the turn ends here. It goes before whatever spends or writes. */
  | { type: 'commit'; entries: NewEntry[] }
  /** Without one, a turn that does not fail is done. */
  | { type: 'outcome'; outcome: 'stopped' | 'step-limit' };

/** Shows the wait before a retry, and then `otherwise` again. */
export const retrying = (inMs: number, otherwise: Doing): TurnEvent => ({
  type: 'doing',
  doing: inMs > 0 ? { type: 'retrying', seconds: Math.ceil(inMs / 1000) } : otherwise,
});

export const record = (...entries: NewEntry[]): TurnEvent => ({ type: 'record', entries });
export const commit = (...entries: NewEntry[]): TurnEvent => ({ type: 'commit', entries });
