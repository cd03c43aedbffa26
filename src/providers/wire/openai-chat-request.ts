import type {
  JSONObject,
  JSONValue,
  LanguageModelV4CallOptions,
  LanguageModelV4Message,
} from '@ai-sdk/provider';
import * as z from 'zod';
import type { Signature } from '../../session/entries';
import { parseJson } from '../../text/json';
import type { Exchange } from '../http/exchange';
import { type Call, wantsPictures, wishesOf } from './call';
import type { AssistantPart } from './history';
import { geminiImageConfig } from './picture-options';
import { isReplayable, sdkPrompt, signedBy } from './prompt';
import { functionTools } from './tool-specs';

/** The SDK files options and signatures under this name. */
export const CHAT = 'chat';

/** Marks thinking that came as `reasoning_content`. Servers that send it want it back; others refuse it. */
export const REASONING_CONTENT: Signature = { [CHAT]: { field: 'reasoning_content' } };

export function chatOptions(call: Call): LanguageModelV4CallOptions {
  const fields: JSONObject = {};
  if (call.abilities.imageOutput) fields.modalities = wantsPictures(call) ? ['image', 'text'] : ['text'];
  const config =
    wantsPictures(call) && call.id.includes('gemini') && geminiImageConfig(call.id, wishesOf(call));
  if (config) fields.image_config = { aspect_ratio: config.aspectRatio, image_size: config.imageSize };
  return {
    prompt: sdkPrompt(call, { imagesInResults: false, replay }).map(asOneMessage),
    tools: functionTools(call),
    includeRawChunks: true,
    providerOptions: { [CHAT]: fields },
  };
}

function replay(parts: AssistantPart[]): AssistantPart[] {
  const callsTools = parts.some(({ type }) => type === 'tool-call');
  return parts
    .map((part) => signedBy(CHAT, part))
    .filter((part) => isReplayable(part) && (callsTools || part.type !== 'reasoning'));
}

/** The SDK runs an assistant's texts together, and knows nothing of OpenRouter's encrypted thinking. */
function asOneMessage(message: LanguageModelV4Message): LanguageModelV4Message {
  if (message.role !== 'assistant') return message;
  const text = message.content.flatMap((part) => (part.type === 'text' ? [part.text] : [])).join('\n');
  const others = message.content.filter(({ type }) => type !== 'text');
  const details = others.flatMap(({ providerOptions }): JSONValue[] => {
    const stored = providerOptions?.[CHAT]?.reasoningDetails;
    return z.array(z.json()).safeParse(typeof stored === 'string' && parseJson(stored)).data ?? [];
  });
  return {
    role: 'assistant',
    content: [{ type: 'text', text }, ...others],
    providerOptions: details.length > 0 ? { openaiCompatible: { reasoning_details: details } } : undefined,
  };
}

const completionSchema = z.looseObject({ choices: z.array(z.looseObject({ message: z.unknown() })) });

/** Some gateways answer with one JSON object whatever was asked. It becomes a stream of one event. */
export function alwaysStreaming(exchange: Exchange): Exchange['fetch'] {
  return async (url, init) => {
    const response = await exchange.fetch(url, init);
    if (!response.headers.get('content-type')?.startsWith('application/json')) return response;
    const body = (await exchange.read(response)).toString();
    const whole = parseJson(body);
    if (whole === undefined) return new Response(body);
    const { data } = completionSchema.safeParse(whole);
    const choices = data?.choices.map(({ message, finish_reason }) => ({
      delta: message,
      finish_reason: finish_reason ?? 'stop',
    }));
    return new Response(`data: ${JSON.stringify(data ? { ...data, choices } : whole)}\n\n`);
  };
}
