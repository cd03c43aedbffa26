import * as vscode from 'vscode';
import { textsOf } from '../../context/tokens';
import type { ImagePart, ModelMessage, ModelRequest, TextPart } from '../../providers/model';
import { acceptableHistory } from '../../providers/wire/history';
import { base64Length } from '../../text/units';

const { User, Assistant } = vscode.LanguageModelChatMessageRole;

/** There is no system role, so the system prompt opens the conversation as the user's. */
export function toEditorMessages(request: ModelRequest): vscode.LanguageModelChatMessage[] {
  // Behind the editor may be any API, so images go where all of them take one: in a user message.
  const history = acceptableHistory(
    { abilities: { tools: true }, request },
    { imagesInResults: false, replay: (parts) => parts.filter(({ type }) => type !== 'reasoning') },
  );
  const opening = request.system === '' ? [] : [new vscode.LanguageModelChatMessage(User, request.system)];
  return [...opening, ...history.map(toEditorMessage)];
}

function toEditorMessage(message: ModelMessage): vscode.LanguageModelChatMessage {
  switch (message.role) {
    case 'user':
      return new vscode.LanguageModelChatMessage(User, message.parts.map(toContent));
    case 'tool':
      return new vscode.LanguageModelChatMessage(
        User,
        message.results.map(
          ({ callId, parts }) => new vscode.LanguageModelToolResultPart(callId, parts.map(toContent)),
        ),
      );
    case 'assistant':
      return new vscode.LanguageModelChatMessage(
        Assistant,
        message.parts.map((part) =>
          part.type === 'tool-call'
            ? new vscode.LanguageModelToolCallPart(part.callId, part.name, JSON.parse(part.input) as object)
            : new vscode.LanguageModelTextPart(part.text),
        ),
      );
  }
}

function toContent(part: TextPart | ImagePart) {
  return part.type === 'text'
    ? new vscode.LanguageModelTextPart(part.text)
    : vscode.LanguageModelDataPart.image(part.bytes, part.mimeType);
}

/** About what goes out. The editor makes the request, so its exact size is not known. */
export function sizeOf({ system, tools, messages }: ModelRequest): number {
  const text = [system, JSON.stringify(tools), ...messages.flatMap(textsOf)].join('');
  const images = messages
    .flatMap<{ type: string }>((message) =>
      message.role === 'tool' ? message.results.flatMap(({ parts }) => parts) : message.parts,
    )
    .filter((part): part is ImagePart => part.type === 'image');
  return images.reduce((sum, { bytes }) => sum + base64Length(bytes.length), Buffer.byteLength(text));
}
