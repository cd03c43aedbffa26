// Default imports, because VS Code adds its proxy and certificate support by patching these objects.
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { finished } from 'node:stream';
import { ProviderError } from '../model';
import type { Endpoint } from '../remote-provider';
import { MAX_REPLY_BYTES, tooLarge } from '../wire/media-bytes';
import { HttpRejection, Silence } from './causes';

const MAX_REDIRECTS = 3;
const MAX_ERROR_BYTES = 1_000_000;
const MAX_TIMER_MS = 2 ** 31 - 1;

interface Outgoing {
  method: string;
  headers: Record<string, string>;
  body?: Uint8Array;
  /** Asked about the address, and about each redirect. */
  allows: (url: URL) => boolean;
  /** The most of a response to read. */
  maxBytes: number;
}

/**
 * The network side of one attempt. It alone handles the key, which the SDK never sees.
 *
 * It uses `node:http` because Node's `fetch` gives up after 300 silent seconds whatever the user chose, and
 * follows redirects with keys other than `Authorization`.
 */
export class Exchange {
  /** Why a body ended early. Bodies close and never fail, since a failed stream discards what it has queued. */
  interruption: unknown;
  /** Resolves when the first request has left. */
  readonly departure: Promise<void>;

  private depart?: () => void;
  private readonly sizes: number[] = [];
  private readonly closing = new AbortController();

  constructor(
    private readonly endpoint: Endpoint,
    private readonly signal: AbortSignal,
  ) {
    this.departure = new Promise((resolve) => (this.depart = resolve));
  }

  /** Whether the caller has asked to stop. */
  get stopped(): boolean {
    return this.signal.aborted;
  }

  /** Calls the provider. Rejects with an `HttpRejection` for any status but 2xx. */
  readonly fetch = async (input: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    const url = new URL(input instanceof Request ? input.url : input);
    const { body, headers } = await encode(init);
    const response = await this.follow(url, {
      method: init.method ?? 'GET',
      headers: { ...headers, ...this.credentials() },
      body,
      allows: ({ origin }) => origin === url.origin,
      maxBytes: MAX_REPLY_BYTES,
    });
    if (response.headers.get('content-type')?.startsWith('text/html')) {
      throw this.wrongAddress('answered with a web page');
    }
    return response;
  };

  /** Fetches a file that a reply links to, without the key. Plain HTTP may reach only the provider's own host. */
  async download(address: string, maxBytes: number): Promise<Buffer> {
    const home = new URL(this.endpoint.baseUrl);
    const allows = ({ protocol, hostname }: URL) =>
      protocol === 'https:' || (protocol === 'http:' && hostname === home.hostname);
    // An exchange of its own, so that a failed download does not count against the reply.
    const apart = new Exchange(this.endpoint, AbortSignal.any([this.signal, this.closing.signal]));
    return apart.read(
      await apart.follow(new URL(address, home), { method: 'GET', headers: {}, allows, maxBytes }),
    );
  }

  /** The whole body. Rejects if it was cut short. */
  async read(response: Response): Promise<Buffer> {
    const bytes = Buffer.from(await response.arrayBuffer());
    if (this.interruption instanceof Error) throw this.interruption;
    return bytes;
  }

  /** The body sizes of the requests that have left since this was last called. */
  takeSizes(): number[] {
    return this.sizes.splice(0);
  }

  close(): void {
    this.closing.abort();
  }

  private credentials(): Record<string, string> {
    const { api, key } = this.endpoint;
    if (key === undefined) return {};
    if (api === 'gemini') return { 'x-goog-api-key': key };
    return api === 'anthropic' ? { 'x-api-key': key } : { authorization: `Bearer ${key}` };
  }

  private async follow(first: URL, outgoing: Outgoing): Promise<Response> {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (!outgoing.allows(url))
        throw this.wrongAddress(`pointed to ${url.protocol}//${url.host}, which Easel does not follow`);
      const incoming = await this.send(url, outgoing);
      const { statusCode: status = 0, headers } = incoming;
      // Only 307 and 308 promise that a POST was not acted on.
      const moves = outgoing.method === 'GET' ? [301, 302, 303, 307, 308] : [307, 308];
      if (headers.location && moves.includes(status)) {
        incoming.destroy();
        url = new URL(headers.location, url);
      } else if (status >= 300) {
        const body = await new Response(this.bodyOf(incoming, MAX_ERROR_BYTES)).text();
        throw new HttpRejection(status, body, headers['retry-after']);
      } else {
        const type = { 'content-type': headers['content-type'] ?? '' };
        return new Response(this.bodyOf(incoming, outgoing.maxBytes), { headers: type });
      }
    }
    throw this.wrongAddress('redirected the request too many times');
  }

  private send(url: URL, { method, headers, body }: Outgoing): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const signal = AbortSignal.any([this.signal, this.closing.signal]);
      signal.throwIfAborted();
      const request = (url.protocol === 'https:' ? https : http).request(url, {
        method,
        headers: { ...headers, 'accept-encoding': 'identity' },
        signal,
      });
      const limit = Math.min(this.endpoint.timeoutMs(), MAX_TIMER_MS);
      const silence = setTimeout(() => request.destroy((this.interruption = new Silence(limit))), limit);
      let counted = body === undefined;
      const count = () => {
        if (!counted) this.sizes.push(body?.length ?? 0);
        counted = true;
        this.depart?.();
        silence.refresh();
      };
      request.on('finish', count).on('error', reject);
      request.on('close', () => clearTimeout(silence));
      request.on('response', (incoming) => {
        count();
        const heard = () => silence.refresh();
        incoming.socket.on('data', heard);
        incoming.on('error', () => undefined);
        request.on('close', () => request.socket?.off('data', heard));
        resolve(incoming);
      });
      request.end(body);
    });
  }

  /** Reads without back pressure, so that a busy reader is not taken for a silent server. */
  private bodyOf(incoming: IncomingMessage, maxBytes: number): ReadableStream<Uint8Array> {
    let open = true;
    let size = 0;
    const announced = Number(incoming.headers['content-length'] ?? 0);
    return new ReadableStream({
      start: (controller) => {
        incoming.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (Math.max(size, announced) > maxBytes) incoming.destroy(tooLarge());
          else if (open) controller.enqueue(chunk);
        });
        finished(incoming, (error) => {
          this.interruption ??= error ?? undefined;
          if (open) controller.close();
          open = false;
        });
      },
      cancel: () => {
        open = false;
        incoming.destroy();
      },
    });
  }

  private wrongAddress(what: string): ProviderError {
    const { label, baseUrl } = this.endpoint;
    return new ProviderError(
      'settings',
      `${label} at ${baseUrl} ${what}. Check its baseUrl in the easel.providers setting.`,
    );
  }
}

/** The exact bytes to send, and the headers less whatever the SDK put in place of a key. */
async function encode(init: RequestInit): Promise<Pick<Outgoing, 'headers' | 'body'>> {
  const headers = new Headers(init.headers);
  for (const name of ['authorization', 'x-api-key', 'x-goog-api-key']) headers.delete(name);
  let body: Uint8Array | undefined;
  if (typeof init.body === 'string') {
    body = Buffer.from(init.body);
  } else if (init.body) {
    const form = new Response(init.body);
    headers.set('content-type', form.headers.get('content-type') ?? '');
    body = new Uint8Array(await form.arrayBuffer());
  }
  return { headers: Object.fromEntries(headers), body };
}
