import { createGoogle, type GoogleLanguageModelOptions } from '@ai-sdk/google';
import type { LanguageModelV4CallOptions, LanguageModelV4Prompt } from '@ai-sdk/provider';
import type { Exchange } from '../http/exchange';
import type { ReplyEvent } from '../model';
import { Base64Bypass } from './base64-bypass';
import { type Call, sdkSettings, wantsPictures, wishesOf } from './call';
import { SpeechBuffer, speechOptions, withVoice } from './gemini-speech';
import { draftEvent, mediaEvent } from './media-bytes';
import { geminiImageConfig } from './picture-options';
import { sdkPrompt, signedBy } from './prompt';
import { ReplyReader } from './reply-reader';
import { functionTools } from './tool-specs';

/** Google's stand-in for a signature that the client does not have. */
const STAND_IN = { google: { thoughtSignature: 'skip_thought_signature_validator' } };

export async function* gemini(call: Call, exchange: Exchange): AsyncGenerator<ReplyEvent> {
  const speaks = call.abilities.kind === 'speech';
  const id = call.id.replace(/^models\//, '');
  const bypass = new Base64Bypass();
  const fetch = bypass.around(exchange.fetch);
  const google = createGoogle(sdkSettings(call, speaks ? withVoice(fetch) : fetch));
  // The id becomes part of the URL.
  const model = google(id.split('/').map(encodeURIComponent).join('/'));
  const { stream } = await model.doStream(speaks ? speechOptions(call) : chatOptions(call, id));

  const reply = new ReplyReader(call);
  const speech = new SpeechBuffer();
  let detail: string | undefined;
  try {
    for await (const part of bypass.restore(stream)) {
      if (part.type === 'file' || part.type === 'reasoning-file') {
        const data = part.data.type === 'data' ? part.data.data : undefined;
        if (typeof data !== 'string' || data === '') continue;
        if (part.type === 'reasoning-file') yield draftEvent(data);
        else if (!speech.take(part.mediaType, data)) yield* reply.pass(mediaEvent(data));
      } else {
        const said = part.type === 'finish' ? part.providerMetadata?.google?.finishMessage : undefined;
        if (typeof said === 'string') detail = said;
        yield* reply.read(part);
      }
    }
  } catch (error) {
    yield* speech.flush();
    throw error;
  }
  yield* reply.pass(...speech.flush());

  // Gemini adds reasons often, and all but a few mean that something was withheld.
  const { unified, raw } = reply.finishReason ?? {};
  if (unified === 'other') {
    const usable = reply.has('tool-call') || (raw === 'NO_IMAGE' && reply.hasOutput);
    reply.finishReason = { unified: usable ? 'stop' : 'content-filter', raw };
  }
  yield* reply.end(detail);
}

function chatOptions(call: Call, id: string): LanguageModelV4CallOptions {
  const { imageOutput, thinking } = call.abilities;
  const google: GoogleLanguageModelOptions = {};
  if (thinking !== 'off') google.thinkingConfig = { includeThoughts: true };
  if (imageOutput) google.responseModalities = wantsPictures(call) ? ['TEXT', 'IMAGE'] : ['TEXT'];
  if (wantsPictures(call)) google.imageConfig = geminiImageConfig(id, wishesOf(call));
  if (imageOutput && wishesOf(call)?.background === 'transparent' && /banana-[3-9]/.test(id)) {
    google.imageConfig = { ...google.imageConfig, background: 'TRANSPARENT' };
  }

  const prompt = sdkPrompt(call, {
    imagesInResults: /^gemini-([3-9]|\d\d)/.test(id) && !imageOutput,
    replay: (parts) =>
      parts.filter(({ type }) => type !== 'reasoning').map((part) => signedBy('google', part)),
  });
  return { prompt: withStandIns(prompt), tools: functionTools(call), providerOptions: { google } };
}

/** Gemini wants a signature on the first part of each model turn, and on its first function call. */
function withStandIns(prompt: LanguageModelV4Prompt): LanguageModelV4Prompt {
  return prompt.map((message) => {
    if (message.role !== 'assistant') return message;
    const firstCall = message.content.findIndex(({ type }) => type === 'tool-call');
    const content = message.content.map((part, index) =>
      index === 0 || index === firstCall
        ? { ...part, providerOptions: part.providerOptions ?? STAND_IN }
        : part,
    );
    return { ...message, content };
  });
}
