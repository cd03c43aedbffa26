import { createHash } from 'node:crypto';
import type {
  ImagePart,
  ModelMessage,
  ReasoningPart,
  TextPart,
  ToolCallPart,
  ToolResult,
} from '../providers/model';

/** `digest` stands for the bytes when the conversation is hashed. */
export type ContentPart = TextPart | (ImagePart & { digest: string });

export const text = (value: string): TextPart => ({ type: 'text', text: value });

/**
 * Builds messages that every provider takes: none empty, each tool call answered before anything else is said.
 * It hashes all that goes in, so that two requests can be compared by what they began with.
 */
export class MessageList {
  readonly messages: ModelMessage[] = [];
  private readonly hash = createHash('sha256');
  private open: ModelMessage | undefined;
  private unanswered: ToolCallPart[] = [];

  constructor(setup: unknown) {
    this.absorb(setup);
  }

  /** Ends the last message, so that later requests only add messages, and returns the hash so far. */
  seal(): string {
    this.answerTheRest();
    this.open = undefined;
    return this.hash.copy().digest('hex').slice(0, 16);
  }

  user(parts: ContentPart[]): void {
    const said = parts.filter((part) => part.type !== 'text' || part.text.trim() !== '');
    if (said.length === 0) return;
    this.answerTheRest();
    if (this.open?.role !== 'user') this.messages.push((this.open = { role: 'user', parts: [] }));
    this.open.parts.push(...said);
    this.absorb('user', said);
  }

  assistant(part: TextPart | ReasoningPart | ToolCallPart): void {
    if (part.type === 'text' && part.text.trim() === '') return;
    // Only a repaired log can begin with a reply.
    if (this.messages.length === 0) this.user([text('(The start of this conversation is lost.)')]);
    if (this.open?.role !== 'assistant') {
      this.answerTheRest();
      this.messages.push((this.open = { role: 'assistant', parts: [] }));
    }
    this.open.parts.push(part);
    if (part.type === 'tool-call') this.unanswered.push(part);
    this.absorb('assistant', part);
  }

  result(result: Omit<ToolResult, 'parts'> & { parts: ContentPart[] }): void {
    const call = this.unanswered.findIndex(({ callId }) => callId === result.callId);
    const parts = result.parts.filter((part) => part.type !== 'text' || part.text !== '');
    if (parts.length === 0) parts.push(text('(No output.)'));
    if (call < 0) {
      this.user([text(`(${result.isError ? 'Error from' : 'Result of'} ${result.name}:)`), ...parts]);
      return;
    }
    this.unanswered.splice(call, 1);
    if (this.open?.role !== 'tool') this.messages.push((this.open = { role: 'tool', results: [] }));
    this.open.results.push({ ...result, parts });
    this.absorb('tool', result);
  }

  private answerTheRest(): void {
    for (const { callId, name } of [...this.unanswered]) {
      this.result({ callId, name, isError: true, parts: [text('The call did not finish.')] });
    }
  }

  private absorb(...values: unknown[]): void {
    this.hash.update(
      JSON.stringify(values, (_key, value: unknown) => (isImage(value) ? value.digest : value)),
    );
  }
}

function isImage(value: unknown): value is { digest: string } {
  return typeof value === 'object' && value !== null && 'digest' in value && 'bytes' in value;
}
