import type { ReplyEvent } from './model';

export declare function streamReply(call: object, signal: AbortSignal): AsyncIterable<ReplyEvent>;
