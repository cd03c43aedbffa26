import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { InvalidResponseDataError, type LanguageModelV4StreamPart } from '@ai-sdk/provider';
import * as z from 'zod';
import { Unfinished } from '../http/causes';
import type { Exchange } from '../http/exchange';
import type { ReplyEvent } from '../model';
import { Base64Bypass } from './base64-bypass';
import { type Call, sdkSettings } from './call';
import { DataUrlSplitter } from './data-urls';
import { linkedMedia } from './linked-media';
import { alwaysStreaming, CHAT, chatOptions, REASONING_CONTENT } from './openai-chat-request';
import { ReplyReader } from './reply-reader';
import { shortHash } from './tool-specs';

/** A field that is absent, or not as expected, is passed over. */
const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);

const extrasSchema = z.object({
  images: lenient(z.array(lenient(z.object({ image_url: z.object({ url: z.string() }) })))),
  reasoning_content: lenient(z.string()),
  reasoning_details: lenient(z.array(z.looseObject({ type: z.string() }))),
});

/** What the SDK drops from a chunk. */
const chunkSchema = z.object({
  choices: z.array(
    z.object({
      delta: lenient(extrasSchema),
      message: lenient(extrasSchema),
      finish_reason: lenient(z.string()),
    }),
  ),
});
type Choice = z.infer<typeof chunkSchema>['choices'][number];

export async function* openaiChat(call: Call, exchange: Exchange): AsyncGenerator<ReplyEvent> {
  const bypass = new Base64Bypass();
  const settings = sdkSettings(call, bypass.around(alwaysStreaming(exchange)));
  const provider = createOpenAICompatible({ ...settings, name: CHAT, includeUsage: true });
  const { stream } = await provider.chatModel(call.id).doStream(chatOptions(call));
  const reply = new ChatReply(call, exchange);
  try {
    for await (const part of bypass.restore(stream)) yield* await reply.read(part);
  } catch (error) {
    yield* reply.heldText(false);
    throw error;
  }
  yield* reply.end();
}

class ChatReply {
  private readonly reader: ReplyReader;
  private readonly splitter = new DataUrlSplitter();
  private readonly pictures = new Set<string>();
  private readonly encryptedThinking: object[] = [];
  private wantsThinkingBack = false;
  private finish?: string;

  constructor(
    call: Call,
    private readonly exchange: Exchange,
  ) {
    this.reader = new ReplyReader(call);
  }

  async read(part: LanguageModelV4StreamPart): Promise<ReplyEvent[]> {
    switch (part.type) {
      case 'raw': {
        const choice = chunkSchema.safeParse(part.rawValue).data?.choices[0];
        return choice ? this.readExtras(choice) : [];
      }
      case 'text-delta':
        return this.once(this.splitter.push(part.delta));
      case 'reasoning-end':
        return this.reader.closeThinking(this.wantsThinkingBack ? REASONING_CONTENT : undefined);
      case 'tool-call': {
        // The SDK also hands over half a call when a stream breaks off.
        if (!this.finish) return [];
        const details = this.encryptedThinking.splice(0);
        const own = {
          ...part.providerMetadata?.[CHAT],
          reasoningDetails: details.length > 0 ? JSON.stringify(details) : undefined,
        };
        return [...this.heldText(true), ...this.reader.read({ ...part, providerMetadata: { [CHAT]: own } })];
      }
      case 'error':
        throw InvalidResponseDataError.isInstance(part.error) && !this.finish ? new Unfinished() : part.error;
      default:
        return this.reader.read(part);
    }
  }

  heldText(complete: boolean): ReplyEvent[] {
    return this.once(this.splitter.end(complete));
  }

  *end(): Generator<ReplyEvent> {
    yield* this.heldText(!['length', 'content_filter', 'error'].includes(this.finish ?? 'error'));
    yield* this.reader.end();
  }

  private async readExtras({ delta, message, finish_reason }: Choice): Promise<ReplyEvent[]> {
    this.finish = finish_reason ?? this.finish;
    this.wantsThinkingBack ||= Boolean(delta?.reasoning_content);
    this.encryptedThinking.push(
      ...(delta?.reasoning_details ?? []).filter(({ type }) => type === 'reasoning.encrypted'),
    );
    const events: ReplyEvent[] = [];
    for (const image of [...(delta?.images ?? []), ...(message?.images ?? [])]) {
      if (image)
        events.push(
          ...this.heldText(true),
          ...this.once(await linkedMedia(image.image_url.url, this.exchange)),
        );
    }
    return events;
  }

  /** Gateways repeat a picture: in a delta, in the closing message, and in the text. */
  private once(events: ReplyEvent[]): ReplyEvent[] {
    const isNew = (bytes: Uint8Array) => this.pictures.size < this.pictures.add(shortHash(bytes, 64)).size;
    return this.reader.pass(...events.filter((event) => event.type !== 'media' || isNew(event.bytes)));
  }
}
