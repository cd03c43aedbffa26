import { isDeepStrictEqual } from 'node:util';
import type {
  ContentBlock,
  ContentChunk,
  PlanEntry,
  SessionUpdate,
  StopReason,
  ToolCallUpdate,
} from '@agentclientprotocol/sdk';
import { EaselError } from '../../base/errors';
import { oneLine } from '../../base/text';
import { assertNotStopped } from '../../base/waiting';
import { elideBase64 } from '../../imaging/base64';
import type { NewEntry } from '../../log/entries';
import { newEntryId } from '../../log/ids';
import { findTurn, liveEntries, type ToolCall } from '../../log/turns';
import { MAX_MESSAGE_BYTES } from '../../mcp/limits';
import { ProviderError } from '../../providers/model';
import { MCP_WAIT_MS } from '../../tools/job-result';
import { NEVER_ALLOWED } from '../approvals';
import { commit, type Doing, record, type TurnContext, type TurnEvent } from '../driver';
import { newNoticeEntries, noticeEntries } from '../notices';
import { failedWith } from '../operation';
import { runToolCalls } from '../tool-calls';
import type { AgentConnection } from './connection';
import type { Ending, Incoming, Permission, ServedCall, ToolAnswer } from './inbox';
import { allowedOnce, decide } from './permission';
import { FoundMedia, type Pictures, TurnPictures } from './pictures';
import { optionEntries } from './saved-options';
import { AgentCall, blocksIn, loggable } from './tool-call';

type Events = AsyncGenerator<TurnEvent, void, void>;

interface OpenCall {
  call: AgentCall;
  found: FoundMedia;
  /** Set if the agent asked for permission and did not get it. */
  endedBy?: 'declined' | 'stopped';
}

/** Time for an agent to wind up after Stop. */
const STOP_MS = 3000;
/** A turn that the agent began by itself is over when it has been quiet for this long. */
const QUIET_MS = 1500;
/** So many times as long after a tool call or a thought, to which its model has yet to reply. */
const QUIETS_BEFORE_REPLY = 8;
const MAX_REPLY_LENGTH = 2_000_000;
const MAX_LIVE_LENGTH = 100_000;
const MAX_STEPS = 100;
const MAX_SHOWN_CALLS = 8;

/** A Markdown image that holds its data, which gets a card in its place. A few digits are only an example. */
const EMBEDDED_IMAGE = /!\[[^\]\n]{0,500}\]\(data:[^,\n]{0,200},(?=[\w+/-]{60})[\w+/=\s-]*\)/g;

/** Turns what an agent sends in answer to one prompt, or by itself, into a turn's events. */
export class AgentTurn {
  private streaming:
    { type: 'text' | 'reasoning'; text: string; messageId: ContentChunk['messageId'] } | undefined;
  /** A call is logged with its result, since its title and input may change until then. */
  private readonly open = new Map<string, OpenCall>();
  private readonly finished = new Set<string>();
  /** The names of Easel's tools that ran, until the agent has reported its side of each call. */
  private readonly served: string[] = [];
  private readonly pictures: TurnPictures;
  private readonly label: string;
  private hasStrayNotice = false;
  private hasCalled = false;

  constructor(
    private readonly turn: TurnContext,
    private readonly connection: AgentConnection,
    private readonly timeoutMs: () => number,
  ) {
    this.pictures = new TurnPictures(turn);
    this.label = connection.launch.label;
  }

  /** Rejects when the agent fails, after the events for all that it had sent. An unprompted turn has no `prompt`. */
  async *run(prompt?: ContentBlock[]): AsyncGenerator<TurnEvent, void, void> {
    const { connection, turn } = this;
    let timer: NodeJS.Timeout | undefined;
    const stop = () => {
      connection.cancel();
      timer = setTimeout(() => void connection.end('did not stop'), STOP_MS);
    };
    if (prompt) yield* this.catchUp();
    assertNotStopped(turn.signal);
    turn.signal.addEventListener('abort', stop);
    if (prompt) connection.prompt(prompt);
    let ending: Ending | undefined;
    try {
      ending = yield* this.follow();
    } finally {
      turn.signal.removeEventListener('abort', stop);
      clearTimeout(timer);
      // An agent must not work on with nothing to log it. A new process also reads a new sign-in.
      if (ending?.type !== 'done') void connection.end();
    }

    yield* this.endStreaming();
    for (const id of [...this.open.keys()]) yield* this.finish(id);
    if (turn.signal.aborted) yield { type: 'outcome', outcome: 'stopped' };
    else if (ending.type === 'failed') throw ending.error;
    else yield* this.eventsFor(ending.stopReason);
  }

  /** What the agent sent just before this prompt is no part of its answer. */
  private async *catchUp(): Events {
    for (const incoming of this.connection.inbox.takeAll())
      if (incoming.type !== 'done' && incoming.type !== 'failed') yield* this.receive(incoming);
    yield* this.endStreaming();
  }

  private async *follow(): AsyncGenerator<TurnEvent, Ending, void> {
    const { connection, turn } = this;
    for (let silences = 0; ;) {
      if (connection.inbox.size === 0) yield { type: 'doing', doing: this.doing() };
      const mayBeOver = turn.prompt.unprompted && !this.runningCall;
      const incoming = await connection.inbox.take(mayBeOver ? QUIET_MS : this.timeoutMs());
      if (incoming?.type === 'done' || incoming?.type === 'failed') return incoming;
      silences = incoming ? 0 : silences + 1;
      if (incoming) {
        yield* this.receive(incoming);
      } else if (!mayBeOver) {
        if (silences === 1) yield* this.afterSilence();
      } else if (!this.owesReply || turn.signal.aborted || silences === QUIETS_BEFORE_REPLY) {
        connection.endUnprompted();
        return { type: 'done', stopReason: 'end_turn' };
      }
    }
  }

  private get runningCall(): AgentCall | undefined {
    return [...this.open.values()].find(({ call }) => call.isAnnounced)?.call;
  }

  private get owesReply(): boolean {
    return this.streaming ? this.streaming.type === 'reasoning' : this.hasCalled;
  }

  private doing(): Doing {
    const { streaming } = this;
    if (streaming)
      return { type: streaming.type, text: elideBase64(streaming.text.slice(0, MAX_LIVE_LENGTH)) };
    const running = [...this.open.values()].filter(
      ({ call }) => call.isAnnounced && call.servedTool === undefined,
    );
    const lines = running.slice(-MAX_SHOWN_CALLS).map(({ call }) => call.title || call.name);
    return lines.length > 0 ? { type: 'agent', lines } : { type: 'waiting' };
  }

  /** A build or a test run may well be silent for long, so only Stop ends an agent that is running a tool. */
  private *afterSilence(): Generator<TurnEvent> {
    const silence = `sent nothing for ${this.timeoutMs() / 1000} s`;
    const running = this.runningCall;
    if (!running) {
      void this.connection.end(`${silence} (easel.requestTimeout), so Easel ended it`);
      return;
    }
    const notice = `${this.label} has ${silence} while it runs "${running.title}". If it hangs, Stop ends it.`;
    yield record(...noticeEntries([notice]));
  }

  private async *receive(incoming: Exclude<Incoming, Ending>): Events {
    switch (incoming.type) {
      case 'update':
        return yield* this.update(incoming.update);
      case 'permission':
        return yield* this.askPermission(incoming);
      case 'call':
        return yield* this.runServed(incoming);
      case 'stray':
        if (this.hasStrayNotice) return;
        this.hasStrayNotice = true;
        yield* this.tell(
          `${this.label} printed something that is not the Agent Client Protocol, which was passed over: "${incoming.line}"`,
        );
    }
  }

  private async *update(update: SessionUpdate): Events {
    switch (update.sessionUpdate) {
      case 'agent_message_chunk':
        return yield* this.stream('text', update);
      case 'agent_thought_chunk':
        return yield* this.stream('reasoning', update);
      case 'tool_call':
        this.hasCalled = true;
        this.finished.delete(update.toolCallId);
        yield* this.endStreaming();
        return yield* this.updateCall(update);
      case 'tool_call_update':
        return yield* this.updateCall(update);
      case 'plan':
        return yield* this.showPlan(update.entries);
      case 'config_option_update':
      case 'current_mode_update':
        return yield record(...optionEntries(this.connection.controls, this.turn.history()));
      case 'notice':
        return yield* this.tell(
          `${this.label}: ${loggable([update.title, update.description].filter(Boolean).join('. '), 2000)}`,
        );
      default:
    }
  }

  /** Claude Code sends its plan again with every turn. */
  private async *showPlan(entries: Pick<PlanEntry, 'content' | 'status'>[]): Events {
    const steps = entries
      .slice(0, MAX_STEPS)
      .map(({ content, status }) => ({ text: oneLine(elideBase64(content), 500), status }));
    const last = liveEntries(this.turn.history()).findLast((entry) => entry.type === 'plan');
    if (isDeepStrictEqual(steps, last?.steps ?? [])) return;
    yield* this.endStreaming();
    yield record({ type: 'plan', steps });
  }

  /** Once in a session, since agents repeat a warning with every turn. */
  private async *tell(notice: string): Events {
    const entries = newNoticeEntries(this.turn.history(), [notice]);
    if (entries.length === 0) return;
    yield* this.endStreaming();
    yield record(...entries);
  }

  private async *stream(type: 'text' | 'reasoning', { content, messageId }: ContentChunk): Events {
    if (content.type !== 'text' || this.streaming?.type !== type || this.streaming.messageId !== messageId)
      yield* this.endStreaming();
    const found = new FoundMedia();
    if (content.type === 'text' || (content.type === 'resource' && 'text' in content.resource)) {
      const streaming = (this.streaming ??= { type, text: '', messageId });
      streaming.text +=
        content.type === 'text' ? content.text : 'text' in content.resource ? content.resource.text : '';
      if (streaming.text.length <= MAX_MESSAGE_BYTES / 3) return;
      void this.connection.end('wrote a reply that does not end, so Easel ended it');
      return yield* this.endStreaming();
    }
    await found.add([content]);
    const pictures = await this.pictures.ofMessage(found);
    yield record(...replyEntries(pictures));
    if (content.type === 'resource_link' && pictures.parts.length === 0)
      yield* this.stream(type, {
        content: { type: 'text', text: `[${content.name}](<${content.uri}>)` },
        messageId,
      });
  }

  /** The session could gather the text itself, but would log base64 that an agent writes into it. */
  private async *endStreaming(): Events {
    const { streaming } = this;
    if (!streaming) return;
    this.streaming = undefined;
    const text = loggable(streaming.text.replace(EMBEDDED_IMAGE, ''), MAX_REPLY_LENGTH);
    const found = new FoundMedia();
    // Thinking is no place for a picture.
    if (streaming.type === 'text') await found.add([], streaming.text);
    const pictures = await this.pictures.ofMessage(found, streaming.type === 'text' ? text : '');
    const said: NewEntry[] =
      text.trim() === '' ? [] : [{ type: 'reply', part: { type: streaming.type, text } }];
    yield record(...said, ...replyEntries(pictures));
  }

  private async openCall(update: ToolCallUpdate): Promise<OpenCall> {
    const { toolCallId: id } = update;
    const open = this.open.get(id) ?? {
      call: new AgentCall(this.turn.toolContext.store.folder),
      found: new FoundMedia(),
    };
    this.open.set(id, open);
    // For a call that is already logged, a late update matters only if it brings a picture.
    open.call.apply(this.finished.has(id) ? { ...update, title: undefined } : update);
    await open.found.add(blocksIn(update.content ?? []), update.rawOutput);
    return open;
  }

  private async *updateCall(update: ToolCallUpdate): Events {
    const { call } = await this.openCall(update);
    if (call.status !== 'completed' && call.status !== 'failed') return;
    yield* this.finish(update.toolCallId);
    // An agent that asks no permission would otherwise work on after the log has failed, or passed to another window.
    yield commit();
  }

  private async *finish(id: string): Events {
    const open = this.open.get(id);
    if (!open) return;
    this.open.delete(id);
    this.finished.add(id);
    const { call, found, endedBy } = open;
    const served = this.served.findIndex((name) => call.isReportOf(name));
    // Easel has logged that call itself, with the originals of which the agent has copies.
    if (served >= 0) return void this.served.splice(served, 1);

    if (call.plan) return yield* this.showPlan(call.plan);

    const pictures = await this.pictures.ofCall(call, found);
    if (!call.isAnnounced && pictures.parts.length === 0) return;
    yield* this.endStreaming();
    if (!call.isAnnounced) return yield record(...replyEntries(pictures));

    const isError = call.status !== 'completed';
    const unfinished =
      call.status === 'failed'
        ? ''
        : 'The turn ended during this call, so it may or may not have taken effect.';
    const why = endedBy
      ? { declined: 'The user declined this.', stopped: NEVER_ALLOWED }[endedBy]
      : unfinished;
    // A call that was not allowed has no result, though Codex sends an empty one as JSON.
    const said = isError && endedBy ? call.texts.join('\n') : call.resultText;
    const text = loggable([isError && why, said].filter(Boolean).join('\n'));
    const named = { callId: newEntryId(), name: call.name };
    yield record(
      { type: 'reply', part: { type: 'tool-call', ...named, input: call.loggedInput, title: call.title } },
      {
        type: 'tool-result',
        ...named,
        isError,
        ...(isError && endedBy && { endedBy }),
        parts: [...(text === '' ? [] : [{ type: 'text' as const, text }]), ...pictures.parts],
        diff: loggable(call.diff) || undefined,
      },
      ...noticeEntries(pictures.notices.map((notice) => `${call.title}: ${notice}`)),
    );
  }

  private async *askPermission(permission: Permission): Events {
    const { connection, turn } = this;
    yield* this.endStreaming();
    this.finished.delete(permission.request.toolCall.toolCallId);
    const open = await this.openCall(permission.request.toolCall);
    const isServed = connection.tools.some(({ name }) => name === open.call.servedTool);
    const allowed = isServed ? allowedOnce(permission) : undefined;
    // Checks that the log is writable first, so that nothing is approved whose result could not be recorded.
    yield commit();
    if (allowed) {
      permission.answer(allowed);
      return;
    }
    const { outcome, endedBy, notice } = await decide(turn, connection.launch, open.call, permission);
    open.endedBy = endedBy;
    permission.answer(outcome);
    yield record(...noticeEntries([notice]));
  }

  /** An agent that gives up takes its question back. A request that is being paid for goes on, and its picture is kept. */
  private async *runServed({ name, input, withdrawn, answer }: ServedCall): Events {
    const { turn } = this;
    const asked = AbortSignal.any([turn.signal, withdrawn]);
    const approve: TurnContext['approve'] = (tool, request) =>
      turn.ask(tool, request, asked).catch((error: unknown) => {
        throw withdrawn.aborted ? new EaselError(`${this.label} stopped waiting for this call.`) : error;
      });
    let result: ToolAnswer = failedWith('The turn ended before this call ran.');
    try {
      if (asked.aborted) return;
      yield* this.endStreaming();
      const call: ToolCall = { type: 'tool-call', callId: newEntryId(), name, input: JSON.stringify(input) };
      this.served.push(name);
      yield commit({ type: 'reply', part: call });
      const effects = { ...turn.effects, waitUntil: Date.now() + MCP_WAIT_MS };
      for await (const event of runToolCalls({ ...turn, approve, effects }, this.connection.tools, [call])) {
        yield event;
        if (event.type === 'record')
          result = event.entries.find((entry) => entry.type === 'tool-result') ?? result;
      }
      this.pictures.didShow(result.parts);
    } finally {
      answer(result);
    }
  }

  private *eventsFor(stopReason: StopReason): Generator<TurnEvent, void, void> {
    switch (stopReason) {
      case 'refusal':
        throw new ProviderError(
          'refused',
          `${this.label}'s model refused to go on. Word the message differently, or choose another model.`,
        );
      case 'max_tokens':
        return yield record(
          ...noticeEntries([`${this.label} reached its output limit, so the reply is cut off.`]),
        );
      case 'max_turn_requests':
        return yield { type: 'outcome', outcome: 'step-limit' };
      case 'cancelled':
        return yield { type: 'outcome', outcome: 'stopped' };
      case 'end_turn':
        if (!this.hasReplied && !this.turn.prompt.unprompted)
          yield record(...noticeEntries([`${this.label} ended its turn without a reply.`]));
    }
  }

  /** Reasoning is no reply. */
  private get hasReplied(): boolean {
    const { entries = [] } = findTurn(this.turn.history(), this.turn.prompt.id) ?? {};
    return entries.some(
      (entry) => entry.type === 'plan' || (entry.type === 'reply' && entry.part.type !== 'reasoning'),
    );
  }
}

function replyEntries({ parts, notices }: Pictures): NewEntry[] {
  return [...parts.map((part): NewEntry => ({ type: 'reply', part })), ...noticeEntries(notices)];
}
