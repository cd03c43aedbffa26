import type {
  LanguageModelV4FilePart,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4ToolResultOutput,
} from '@ai-sdk/provider';
import { parseJson } from '../../text/json';
import type { ImagePart, ModelMessage, TextPart, ToolResult } from '../model';
import type { Call } from './call';
import { acceptableHistory, type AssistantPart, type Dialect, wellFormed } from './history';

/** The request's system prompt and history, in the SDK's terms. */
export function sdkPrompt(call: Call, dialect: Dialect): LanguageModelV4Prompt {
  const { system } = call.request;
  const messages = acceptableHistory(call, dialect).map(sdkMessage);
  return system.trim() === '' ? messages : [{ role: 'system', content: wellFormed(system) }, ...messages];
}

/** The part with only the signature that `provider` made. Another's would be refused. */
export function signedBy(provider: string, part: AssistantPart): AssistantPart {
  if (part.type === 'text') return part;
  const own = part.signature?.[provider];
  return { ...part, signature: own && { [provider]: own } };
}

/** For `filter`: thinking can go back only with its signature. */
export function isReplayable(part: AssistantPart): boolean {
  return part.type !== 'reasoning' || part.signature !== undefined;
}

function sdkMessage(message: ModelMessage): LanguageModelV4Message {
  switch (message.role) {
    case 'user':
      return { role: 'user', content: message.parts.map(contentPart) };
    case 'assistant':
      return { role: 'assistant', content: message.parts.map(assistantPart) };
    case 'tool':
      return {
        role: 'tool',
        content: message.results.map((result) => ({
          type: 'tool-result',
          toolCallId: result.callId,
          toolName: result.name,
          output: toolOutput(result),
        })),
      };
  }
}

function contentPart(part: TextPart | ImagePart): TextPart | LanguageModelV4FilePart {
  if (part.type === 'text') return part;
  return { type: 'file', mediaType: part.mimeType, data: { type: 'data', data: part.bytes } };
}

function assistantPart(part: AssistantPart) {
  if (part.type === 'text') return part;
  const providerOptions = part.signature;
  if (part.type === 'reasoning') return { type: part.type, text: part.text, providerOptions };
  return {
    type: part.type,
    toolCallId: part.callId,
    toolName: part.name,
    input: parseJson(part.input),
    providerOptions,
  };
}

function toolOutput({ parts, isError }: ToolResult): LanguageModelV4ToolResultOutput {
  if (parts.every((part) => part.type === 'text')) {
    return { type: isError ? 'error-text' : 'text', value: parts.map(({ text }) => text).join('\n') };
  }
  // The SDK has no error flag for a result with images.
  const heading: TextPart[] = isError ? [{ type: 'text', text: 'The tool failed:' }] : [];
  return { type: 'content', value: [...heading, ...parts].map(contentPart) };
}
