import type { LanguageModelV4CallOptions } from '@ai-sdk/provider';
import { wavFromPcm } from '../../imaging/wav';
import { parseJson } from '../../text/json';
import type { Exchange } from '../http/exchange';
import type { ReplyEvent } from '../model';
import { type Call, newestPrompt } from './call';
import { MAX_MEDIA_BASE64, TOO_LARGE_NOTICE } from './media-bytes';
import { isObject } from './tool-specs';

const GENERATION_CONFIG = {
  responseModalities: ['AUDIO'],
  speechConfig: { voiceConfig: { prebuiltVoiceConfig: { voiceName: 'Kore' } } },
};

/** A speech model reads out one message, and refuses a system prompt or a history. */
export function speechOptions(call: Call): LanguageModelV4CallOptions {
  return { prompt: [{ role: 'user', content: [{ type: 'text', text: newestPrompt(call).text }] }] };
}

/** The SDK's language model has no option for a voice, and its speech model hides refusals. */
export function withVoice(fetch: Exchange['fetch']): Exchange['fetch'] {
  return (url, init) => {
    const body = typeof init?.body === 'string' ? parseJson(init.body) : undefined;
    if (!isObject(body)) return fetch(url, init);
    return fetch(url, { ...init, body: JSON.stringify({ ...body, generationConfig: GENERATION_CONFIG }) });
  };
}

/** Joins headerless PCM, which comes in any number of parts, into one playable WAV. */
export class SpeechBuffer {
  private chunks: Buffer[] = [];
  private length = 0;
  private format = { sampleRate: 24_000, channels: 1 };

  /** False when the part is not PCM. */
  take(mediaType: string, base64: string): boolean {
    if (!/^audio\/(l16|pcm)\b/i.test(mediaType)) return false;
    this.format = {
      sampleRate: Number(/\brate=([1-9]\d{3,5})\b/.exec(mediaType)?.[1] ?? this.format.sampleRate),
      channels: Number(/\bchannels=([1-8])\b/.exec(mediaType)?.[1] ?? this.format.channels),
    };
    this.length += base64.length;
    if (this.length <= MAX_MEDIA_BASE64) this.chunks.push(Buffer.from(base64, 'base64'));
    return true;
  }

  flush(): ReplyEvent[] {
    if (this.length > MAX_MEDIA_BASE64) return [TOO_LARGE_NOTICE];
    if (this.chunks.length === 0) return [];
    return [{ type: 'media', bytes: wavFromPcm(Buffer.concat(this.chunks.splice(0)), this.format) }];
  }
}
