// Default imports, because VS Code adds its proxy and certificate support by patching these objects.
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { finished } from 'node:stream';
import { tooLarge } from '../wire/media-bytes';
import { Silence } from './causes';

const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Transfer {
  method: string;
  headers: Record<string, string>;
  body?: Uint8Array;
}

interface Watch {
  signal: AbortSignal;
  silenceMs: number;
  /** Called once, when the request has left. */
  onSent: () => void;
}

/**
 * One request and the head of its response. It uses `node:http` because Node's `fetch` gives up after 300
 * silent seconds whatever the user chose, and a picture can take longer.
 */
export function send(url: URL, { method, headers, body }: Transfer, watch: Watch): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    watch.signal.throwIfAborted();
    const request = (url.protocol === 'https:' ? https : http).request(url, {
      method,
      headers: { ...headers, 'accept-encoding': 'identity' },
      signal: watch.signal,
    });
    let response: IncomingMessage | undefined;
    const limit = Math.min(watch.silenceMs, MAX_TIMER_MS);
    const silence = setTimeout(() => (response ?? request).destroy(new Silence(limit)), limit);
    const heard = () => silence.refresh();
    let reported = false;
    const sent = () => {
      if (!reported) watch.onSent();
      reported = true;
      heard();
    };

    request.on('finish', sent).on('error', reject);
    request.on('close', () => {
      clearTimeout(silence);
      request.socket?.off('data', heard);
    });
    request.on('response', (incoming) => {
      response = incoming;
      sent();
      incoming.socket.on('data', heard);
      resolve(incoming);
    });
    request.end(body);
  });
}

/**
 * A response's body. It closes and never fails, since a failed stream discards what it has queued: `onCut`
 * gets the reason. It reads without back pressure, so that a busy reader is not taken for a silent server.
 */
export function bodyOf(
  incoming: IncomingMessage,
  maxBytes: number,
  onCut?: (reason: Error) => void,
): ReadableStream<Uint8Array> {
  const announced = Number(incoming.headers['content-length'] ?? 0);
  let size = 0;
  let open = true;
  return new ReadableStream({
    start(controller) {
      incoming.on('data', (chunk: Buffer) => {
        size += chunk.length;
        if (Math.max(size, announced) > maxBytes) incoming.destroy(tooLarge());
        else if (open) controller.enqueue(chunk);
      });
      finished(incoming, (error) => {
        if (error) onCut?.(error);
        if (open) controller.close();
        open = false;
      });
    },
    cancel() {
      open = false;
      incoming.destroy();
    },
  });
}
