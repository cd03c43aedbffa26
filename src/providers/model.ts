import { EaselError } from '../base/errors';
import type { ImageLimits, Size } from '../imaging/types';
import type { Cost, EntryOf, Failure, Signature, Usage } from '../log/entries';
import type { MediaBackend, VideoService } from './backend';

/** What the request plan needs to know about a model. */
export interface ModelProfile {
  /** `<provider>/<model id>`. */
  ref: string;
  imageInput: boolean;
  imageOutput: boolean;
  /** Its pictures can have real alpha. */
  transparency: boolean;
  /** What marks the edit in a mask: alpha 0, or white. Undefined for a model that takes no mask. */
  masks: 'alpha' | 'white' | undefined;
  tools: boolean;
  /** False for a model that reads only the newest prompt, such as the Images API or speech. */
  readsHistory: boolean;
  /** False for the demo, whose pictures cost nothing. */
  billed: boolean;
  contextWindow: number;
  image: ImageLimits;
  /** Most images, and most base64 bytes of images, in one request. */
  maxImages: number;
  maxRequestBytes: number;
  /** What its user should be told once, such as that it is retired. */
  warning?: string;
}

/** What requests to a model cost. */
export interface Pricing {
  /** The catalogue's date, where the price is the catalogue's. */
  asOf?: string;
  /** At today's price. */
  estimate(request: ModelRequest): Cost;
  /** `usage` is absent when the reply broke off, or did not report it. */
  costOf(request: ModelRequest, reply: { usage?: Usage; pictures: number; sentAt: Date }): Cost;
}

export interface Model {
  readonly profile: ModelProfile;
  /** Absent where requests are not billed in dollars: for the demo, and for the editor's models. */
  readonly pricing?: Pricing;
  /**
   * Makes one request. Ends quietly and at once when `signal` aborts; any other early end throws a
   * `ProviderError`, after the events that had arrived. Never repeats a request that may have been billed
   * for a picture. `onSent` gets the size of each body that leaves, retries and redirects included.
   */
  stream(
    request: ModelRequest,
    signal: AbortSignal,
    onSent: (bytes: number) => void,
  ): AsyncIterable<ReplyEvent>;
  /** Fetches the picture of a `link` event. Rejects with a `ProviderError`. */
  download?(url: string, signal: AbortSignal): Promise<Uint8Array>;
  /** Absent where a request cannot name a file. */
  readonly files?: FileStore;
  /** Present where a picture is a job that is waited for. Elsewhere it comes with the reply of `stream`. */
  readonly backend?: MediaBackend;
}

/** Where a provider keeps pictures for requests to name. Its methods reject with a `ProviderError`. */
export interface FileStore {
  /** A short hash that tells accounts apart, without revealing the address or the key. */
  readonly account: string;
  upload(image: ImagePart, signal: AbortSignal, onSent: (bytes: number) => void): Promise<StoredFile>;
  /** False when this account has no such file. */
  delete(id: string, signal: AbortSignal): Promise<boolean>;
}

export interface StoredFile {
  id: string;
  /** When the provider deletes it unasked, if ever. */
  expiresAt?: number;
}

export interface ModelRequest {
  system: string;
  /** Starts with a user message. No message is empty, and every tool call is followed by its result. */
  messages: ModelMessage[];
  tools: ToolSpec[];
  /**
   * `none` for summaries, `allowed` in chat, and options when a picture is the whole point. A provider meets
   * the options as nearly as it can; the caller converts the rest.
   */
  pictures: 'none' | 'allowed' | ImageOptions;
  /** A PNG of the size of the newest message's first image, marked as the profile's `masks` says. */
  mask?: ImagePart;
  /** Not even a passing error is retried. */
  once?: boolean;
}

export const QUALITIES = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
export type Quality = (typeof QUALITIES)[number];

export interface ImageOptions {
  size?: Size;
  format?: 'png' | 'jpeg' | 'webp';
  background?: 'transparent' | 'opaque';
  quality?: Quality;
}

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema of an object. */
  inputSchema: Record<string, unknown>;
}

export type ModelMessage =
  | { role: 'user'; parts: (TextPart | ImagePart)[] }
  | { role: 'assistant'; parts: (TextPart | ReasoningPart | ToolCallPart)[] }
  | { role: 'tool'; results: ToolResult[] };

type LoggedPart<Type> = Extract<EntryOf<'reply'>['part'], { type: Type }>;
/** Only what a model wrote has a signature. */
export type TextPart = LoggedPart<'text'>;
export type ReasoningPart = LoggedPart<'reasoning'>;
/** Its `input` is JSON text exactly as the model wrote it, so it may not parse. */
export type ToolCallPart = LoggedPart<'tool-call'>;

export interface ImagePart {
  type: 'image';
  bytes: Uint8Array;
  mimeType: string;
  /** The id of these bytes in the model's file store. It goes in their place. */
  fileId?: string;
  /** The picture of the session that it shows. No provider is sent this. */
  mediaId?: string;
}

export interface ToolResult {
  callId: string;
  name: string;
  isError: boolean;
  parts: (TextPart | ImagePart)[];
}

export type ReplyEvent =
  | { type: 'text'; delta: string }
  /** Closes a text that the provider wants back with a mark of its own. */
  | { type: 'text-end'; signature: Signature }
  | { type: 'reasoning'; delta: string }
  /** Closes a thinking block, which may have had no text. */
  | { type: 'reasoning-end'; signature?: Signature }
  | ToolCallPart
  /** A picture is on its way. `bytes` is a draft or partial image: shown, never kept. */
  | { type: 'progress'; bytes?: Uint8Array }
  | { type: 'media'; bytes: Uint8Array; name?: string; revisedPrompt?: string }
  /** A picture that was made, and could not be downloaded. `reason` holds no part of the address. */
  | { type: 'link'; url: string; reason: string; revisedPrompt?: string }
  /** Something the user should know about a reply that otherwise went on, or with `cutOff` did not. */
  | { type: 'notice'; text: string; cutOff?: boolean }
  /** The request failed, and goes again in this many milliseconds. It comes once more, with 0, when it goes. */
  | { type: 'retry'; inMs: number }
  | { type: 'usage'; usage: Usage };

/** A source of models: a wire format at an address, the editor's own models, or the demo. */
export interface Provider {
  readonly name: string;
  readonly label: string;
  /** What the provider offers now. Rejects with a `ProviderError`. */
  listModels(signal: AbortSignal): Promise<ModelListing[]>;
  /** Takes any id, listed or not. Rejects with a `ProviderError` when there is no key. */
  model(id: string, options?: ModelOptions): Promise<Model>;
  /** Undefined for a provider that makes no video. Rejects with a `ProviderError` when there is no key. */
  video?(): Promise<VideoService | undefined>;
}

export interface ModelOptions {
  /** Given when a request is to follow. Only then may the provider's server be asked about the model. */
  signal?: AbortSignal;
  /** The user chose it as their image model, so a chat model may use its provider's hosted image tool. */
  isImageModel?: boolean;
}

export interface ModelListing {
  id: string;
  label?: string;
  imageOutput: boolean;
  // The rest is absent where it is not known.
  imageInput?: boolean;
  tools?: boolean;
  speaks?: boolean;
  transparency?: boolean;
  contextWindow?: number;
  /** Today's. `asOf` is the catalogue's date, where the price is the catalogue's. */
  price?: ListedPrice & { asOf?: string; next?: ListedPrice & { from: string } };
  warning?: string;
}

/** US dollars for a million tokens, and for a picture of the default size. */
export interface ListedPrice {
  input?: number;
  output?: number;
  picture?: number;
}

/** Why a provider turned a request down because of its images, so that they can be left out. */
export interface ImageRefusal {
  reason: 'too-large' | 'too-many' | 'unreadable' | 'no-vision';
  /** The provider's limit, where its message states one: images, or bytes. */
  limit?: number;
}

/** Its message names the cause and the next step, and holds no key. */
export class ProviderError extends EaselError {
  override readonly name = 'ProviderError';
  /** The provider gave a 4xx status that is no timeout or trouble of its own, and so did no work that it could bill. */
  wasTurnedAway = false;
  /** The HTTP status, where the provider itself reported the failure. */
  status?: number;
  /** How long the provider asked to wait before a retry. */
  waitMs?: number;

  constructor(
    readonly kind: Failure['kind'],
    message: string,
    readonly imageRefusal?: ImageRefusal,
    /** The provider refused thinking that was sent back. The same request without it can succeed. */
    readonly staleThinking = false,
  ) {
    super(message);
  }
}

export function imagesIn(messages: ModelMessage[]): ImagePart[] {
  const holders = messages.flatMap<{ parts: { type: string }[] }>((message) =>
    message.role === 'tool' ? message.results : [message],
  );
  return holders.flatMap(({ parts }) => parts).filter((part): part is ImagePart => part.type === 'image');
}

export function imageOptionsOf({ pictures }: ModelRequest): ImageOptions | undefined {
  return typeof pictures === 'object' ? pictures : undefined;
}
