import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream';
import type * as z from 'zod';
import { type HttpRequest, sendRequest } from '../base/http';
import { overLimit } from '../base/units';
import { unlessAborted } from '../base/waiting';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import type { Access, Endpoint } from './credentials';
import { diagnose, HttpRejection, tooLarge } from './failures';
import { ProviderError } from './model';

/** Room for the largest item twice, since some providers repeat it. */
const MAX_REPLY_BYTES = 3 * MAX_ITEM_BYTES;

/** Far above any clip. A link that gives more would otherwise fill the disk. */
const MAX_DOWNLOAD_BYTES = 10 * MAX_ITEM_BYTES;

const MAX_REDIRECTS = 3;
const MAX_ERROR_BYTES = 1_000_000;
/** The headers of a response that its reader gets. */
const PASSED_HEADERS = ['content-type', 'x-goog-upload-url'];
const CLOSED = new Error('The exchange was closed.');

interface Outgoing extends Pick<HttpRequest, 'method' | 'headers'> {
  body?: Uint8Array;
  /** Asked about the address, and about each redirect. */
  allows: (url: URL) => boolean;
  /** Goes to the provider's own origin, and to no other. */
  access?: Access;
}

interface Question {
  /** Makes it a POST. */
  body?: object;
  signal?: AbortSignal;
  onSent?: (bytes: number) => void;
}

/** The network side of one attempt. It alone sends credentials: the SDK never has them, nor does another origin. */
export class Exchange {
  /** Why a response's body ended early, if it did. */
  interruption?: Error;
  private readonly received: Buffer[] = [];
  private ended: Promise<unknown> | undefined;
  private readonly closing = new AbortController();

  constructor(
    readonly endpoint: Endpoint,
    readonly signal: AbortSignal,
    private readonly onSent?: (bytes: number) => void,
  ) {
    // Not `AbortSignal.any`, whose weak references keep each request's body until a full garbage collection.
    signal.addEventListener('abort', this.close);
    if (signal.aborted) this.close();
  }

  /** For any call but a reply. Closes the exchange afterwards, and rejects with a `ProviderError`. */
  async run<Result>(work: (exchange: Exchange) => Promise<Result>): Promise<Result> {
    try {
      return await work(this);
    } catch (thrown) {
      throw diagnose(thrown, { endpoint: this.endpoint, hadImages: false }).error;
    } finally {
      this.close();
    }
  }

  /** Calls the provider. Rejects with an `HttpRejection` for any status but 2xx. */
  readonly fetch = async (input: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    const url = new URL(input instanceof Request ? input.url : input);
    const { body, headers } = await encode(init);
    // Not the origin of `url`, which a reply may have chosen, as Gemini's does for an upload.
    const incoming = await this.withAccess(url, {
      method: init.method ?? 'GET',
      headers,
      body,
      allows: this.isOwn,
    });
    const response = this.responseOf(incoming, MAX_REPLY_BYTES);
    if (response.headers.get('content-type')?.startsWith('text/html')) {
      throw this.wrongAddress('answered with a web page');
    }
    return response;
  };

  /** One call under the provider's address, with its reply checked. Rejects with a `ProviderError`. */
  static ask<Answer>(
    endpoint: Endpoint,
    path: string,
    schema: z.ZodType<Answer>,
    { body, signal = new AbortController().signal, onSent }: Question,
  ): Promise<Answer> {
    return new Exchange(endpoint, signal, onSent).run(async (exchange) =>
      schema.parse(await exchange.json(endpoint.baseUrl + path, body)),
    );
  }

  /** Fetches a file that a reply links to, without the key. */
  static async download(endpoint: Endpoint, address: string, signal: AbortSignal): Promise<Buffer> {
    const url = new URL(address, endpoint.baseUrl);
    // An exchange of its own, so that a failed download does not count against the reply.
    const apart = new Exchange(endpoint, signal);
    return apart
      .follow(url, apart.forLinks)
      .then((incoming) => apart.read(apart.responseOf(incoming, MAX_ITEM_BYTES)))
      .finally(apart.close);
  }

  /** A job's file, at the reader's pace. The provider's own origin gets the key. Throws a `ProviderError`. */
  static async *stream(endpoint: Endpoint, address: string, signal: AbortSignal): AsyncGenerator<Buffer> {
    const exchange = new Exchange(endpoint, signal);
    try {
      const incoming = await exchange.withAccess(new URL(address, endpoint.baseUrl), exchange.forLinks);
      const assertRoom = (bytes: number) => {
        if (bytes > MAX_DOWNLOAD_BYTES)
          throw new ProviderError('storage', `It is ${overLimit(bytes, MAX_DOWNLOAD_BYTES)} for a download.`);
      };
      assertRoom(Number(incoming.headers['content-length']));
      let size = 0;
      for await (const chunk of incoming as AsyncIterable<Buffer>) {
        assertRoom((size += chunk.length));
        yield chunk;
      }
    } catch (thrown) {
      throw diagnose(thrown, { endpoint, hadImages: false }).error;
    } finally {
      exchange.close();
    }
  }

  /** The whole body. Rejects if it was cut short. */
  async read(response: Response): Promise<Buffer> {
    const bytes = Buffer.from(await response.arrayBuffer());
    if (this.interruption) throw this.interruption;
    return bytes;
  }

  /** The raw body, whatever the SDK made of it: all received so far, or with `toEnd` the whole response. */
  async rawBody(toEnd: boolean): Promise<string> {
    if (toEnd) await this.ended;
    return Buffer.concat(this.received).toString('latin1');
  }

  readonly close = (): void => {
    this.signal.removeEventListener('abort', this.close);
    this.closing.abort(this.signal.reason ?? CLOSED);
  };

  private readonly isOwn = ({ origin }: URL): boolean => origin === new URL(this.endpoint.baseUrl).origin;

  /** Plain HTTP may reach only the provider's own host. */
  private get forLinks(): Outgoing {
    const home = new URL(this.endpoint.baseUrl);
    const allows = ({ protocol, hostname }: URL) =>
      protocol === 'https:' || (protocol === 'http:' && hostname === home.hostname);
    return { method: 'GET', headers: {}, allows };
  }

  /** A 401 did no work, so even a paid request may go once more with a new token. */
  private async withAccess(url: URL, outgoing: Outgoing, isRenewed = false): Promise<IncomingMessage> {
    const access = await unlessAborted(this.endpoint.credentials.access(), this.closing.signal);
    if (!access) throw CLOSED;
    const { forget } = access;
    try {
      return await this.follow(url, { ...outgoing, access });
    } catch (error) {
      const status = error instanceof HttpRejection ? error.status : undefined;
      // Some services answer an expired token with 403. The next request then gets a new one.
      if (status === 401 || status === 403) forget?.();
      if (status !== 401 || !forget || isRenewed) throw error;
      return this.withAccess(url, outgoing, true);
    }
  }

  /** A call whose reply is one JSON value. With a body it is a POST. */
  async json(url: string, body?: object): Promise<unknown> {
    const headers = {
      ...(body && { 'content-type': 'application/json' }),
      ...(this.endpoint.api === 'anthropic' && { 'anthropic-version': '2023-06-01' }),
    };
    const response = await this.fetch(url, {
      method: body ? 'POST' : 'GET',
      headers,
      body: body && JSON.stringify(body),
    });
    return JSON.parse((await this.read(response)).toString());
  }

  private async follow(first: URL, outgoing: Outgoing): Promise<IncomingMessage> {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (!outgoing.allows(url))
        throw this.wrongAddress(`pointed to ${url.protocol}//${url.host}, which Easel does not follow`);
      const access = this.isOwn(url) ? outgoing.access : undefined;
      for (const [name, value] of Object.entries(access?.query ?? {})) url.searchParams.set(name, value);
      const incoming = await sendRequest(url, {
        ...outgoing,
        headers: { ...outgoing.headers, ...access?.headers },
        signal: this.closing.signal,
        silenceMs: this.endpoint.timeoutMs(),
        onSent: () => this.onSent?.(outgoing.body?.length ?? 0),
      });
      const { statusCode: status = 0, headers } = incoming;
      // Only 307 and 308 promise that a POST was not acted on.
      const moves = outgoing.method === 'GET' ? [301, 302, 303, 307, 308] : [307, 308];
      if (headers.location && moves.includes(status)) {
        incoming.destroy();
        url = new URL(headers.location, url);
      } else if (status >= 300) {
        const body = await new Response(bodyOf(incoming, MAX_ERROR_BYTES)).text();
        throw new HttpRejection(status, body, headers['retry-after']);
      } else {
        return incoming;
      }
    }
    throw this.wrongAddress('redirected the request too many times');
  }

  private responseOf(incoming: IncomingMessage, maxBytes: number): Response {
    const headers = PASSED_HEADERS.map((name): [string, string] => [
      name,
      String(incoming.headers[name] ?? ''),
    ]);
    const body = bodyOf(incoming, maxBytes, (reason) => (this.interruption = reason));
    incoming.on('data', (chunk: Buffer) => this.received.push(chunk));
    this.ended = new Promise((resolve) => finished(incoming, resolve));
    return new Response(body, { headers });
  }

  private wrongAddress(what: string): ProviderError {
    const { label, baseUrl } = this.endpoint;
    return new ProviderError(
      'settings',
      `${label} at ${baseUrl} ${what}. Check its baseUrl in the easel.providers setting.`,
    );
  }
}

/** The exact bytes to send, and the headers without the SDK's dummy key. */
async function encode(init: RequestInit): Promise<Pick<Outgoing, 'headers' | 'body'>> {
  const headers = new Headers(init.headers);
  for (const name of ['authorization', 'x-api-key', 'x-goog-api-key']) headers.delete(name);
  let body: Uint8Array | undefined;
  if (typeof init.body === 'string') {
    body = Buffer.from(init.body);
  } else if (init.body instanceof Uint8Array) {
    body = init.body;
  } else if (init.body) {
    const form = new Response(init.body);
    headers.set('content-type', form.headers.get('content-type') ?? '');
    body = new Uint8Array(await form.arrayBuffer());
  }
  return { headers: Object.fromEntries(headers), body };
}

/**
 * A response's body. It closes and never fails, since a failed stream discards what it has queued: `onCut`
 * gets the reason. It reads without back pressure, so that a busy reader is not taken for a silent server.
 */
function bodyOf(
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
    // The response goes on until the exchange is closed, since a picture may still be on its way.
    cancel: () => void (open = false),
  });
}
