import type { ModelRequest, ReplyEvent } from '../model';

export declare function demoReply(request: ModelRequest, signal: AbortSignal): AsyncIterable<ReplyEvent>;
