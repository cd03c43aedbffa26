import type { HTTPRequest, HTTPResponse, Page } from 'puppeteer-core';
import { messageOf } from '../base/errors';
import type { Clock } from './clock';
import { clientOf } from './in-page';

/** Of each kind. A page can fail in a loop. */
const MAX_KEPT = 200;

/** These may stay open for as long as the page does. */
const ENDLESS = new Set(['eventsource', 'websocket', 'media', 'ping']);

/** A message on a WebSocket need not be answered, so it gets only this share of a request's time. */
const SOCKET_SHARE = 1 / 8;

/** What went wrong in a page, and what it is still waiting for. */
export class PageLog {
  readonly errors = new Set<string>();
  /** The reason, by address. */
  readonly failures = new Map<string, string>();
  /** What else happened, in sentences: dialogs, downloads and new tabs. */
  readonly notes = new Set<string>();
  /** The latest answers, by the address that the page asked for. */
  readonly styleSheets = new Map<string, HTTPResponse>();
  /** When each started. */
  private readonly open = new Map<HTTPRequest, number>();
  /** By a WebSocket's id, since when it has heard nothing after opening or sending. */
  private readonly unanswered = new Map<string, number>();
  private readonly documents = new Map<Page, HTTPResponse>();
  /** Grows whenever a request starts or ends. */
  activity = 0;

  constructor(
    /** The tab that shows. */
    private readonly front: () => Page,
    private readonly clock: Clock,
  ) {}

  watch(page: Page): void {
    this.watchSockets(page);
    let answer: HTTPResponse | undefined;
    // An answer that is a download or is empty leaves the page as it was.
    clientOf(page).on('Page.frameNavigated', ({ frame }) => {
      if (answer && !frame.parentId) this.documents.set(page, answer);
    });
    page.on('close', () => this.forget((request) => request.frame()?.page() === page));
    page.on('framedetached', (frame) => this.forget((request) => request.frame() === frame));
    page.on('console', (message) => {
      // "Failed to load" messages are skipped: the failed requests are listed with their addresses.
      if (message.type() !== 'error' || message.text().startsWith('Failed to load resource')) return;
      const { url, lineNumber } = message.location();
      this.addError(url ? `${message.text()} (${url}:${(lineNumber ?? 0) + 1})` : message.text());
    });
    page.on('pageerror', (error) => {
      const place =
        error instanceof Error ? /https?:\/\/\S+:\d+(?=:\d+\)?$)/m.exec(error.stack ?? '')?.[0] : undefined;
      const name = error instanceof Error ? `${error.name}: ` : '';
      this.addError(`Uncaught ${name}${messageOf(error)}${place ? ` (${place})` : ''}`);
    });
    page.on('request', (request) => {
      if (ENDLESS.has(request.resourceType()) || !request.url().startsWith('http') || isIcon(request)) return;
      this.open.set(request, this.clock.now());
      this.activity++;
    });
    page.on('response', (response) => {
      if (response.request().isNavigationRequest() && response.frame() === page.mainFrame())
        answer = response;
      const [asked = response.request()] = response.request().redirectChain();
      if (asked.resourceType() === 'stylesheet') this.styleSheets.set(asked.url(), response);
      if (response.status() >= 400) this.addFailure(response.request(), `HTTP ${response.status()}`);
      // A worker's script is never reported to the page as finished.
      if (response.request().resourceType() === 'other') this.close(response.request());
    });
    page.on('requestfinished', (request) => this.close(request));
    page.on('requestfailed', (request) => {
      const reason = request.failure()?.errorText ?? 'failed';
      if (reason !== 'net::ERR_ABORTED') this.addFailure(request, reason);
      this.close(request);
    });
  }

  /** The server's answer for the page that shows. */
  get document(): HTTPResponse | undefined {
    return this.documents.get(this.front());
  }

  get pending(): string[] {
    return [...this.open.keys()].map((request) => request.url());
  }

  /** Whether a request is open that started within this time. An older one has been waited for, and may be a long poll. */
  isWaiting(ms: number): boolean {
    const isWithin = (limit: number) => (start: number) => this.clock.now() - start < limit;
    return (
      [...this.open.values()].some(isWithin(ms)) ||
      [...this.unanswered.values()].some(isWithin(ms * SOCKET_SHARE))
    );
  }

  get isLoadingCode(): boolean {
    return [...this.open.keys()].some((request) => /document|script|stylesheet/.test(request.resourceType()));
  }

  note(sentence: string): void {
    if (this.notes.size < MAX_KEPT) this.notes.add(sentence);
  }

  /** With LiveView, Blazor or Streamlit, all that a click brings comes over a socket. */
  private watchSockets(page: Page): void {
    const expect = ({ requestId }: { requestId: string }) => {
      if (!this.unanswered.has(requestId)) this.unanswered.set(requestId, this.clock.now());
    };
    const end = ({ requestId }: { requestId: string }) => {
      if (this.unanswered.delete(requestId)) this.activity++;
    };
    const client = clientOf(page);
    client.on('Network.webSocketCreated', expect).on('Network.webSocketFrameSent', expect);
    client.on('Network.webSocketFrameReceived', end).on('Network.webSocketClosed', end);
  }

  private forget(isGone: (request: HTTPRequest) => boolean): void {
    for (const request of this.open.keys()) if (isGone(request)) this.close(request);
  }

  private close(request: HTTPRequest): void {
    if (this.open.delete(request)) this.activity++;
  }

  private addError(text: string): void {
    if (this.errors.size < MAX_KEPT) this.errors.add(text);
  }

  private addFailure(request: HTTPRequest, reason: string): void {
    const url = request.url();
    if (this.failures.size < MAX_KEPT && !this.failures.has(url) && !isIcon(request))
      this.failures.set(url, reason);
  }
}

/** Whether it is the favicon, which the browser requests although the page never asked for it. */
function isIcon(request: HTTPRequest): boolean {
  return request.resourceType() === 'other' && request.url().endsWith('/favicon.ico');
}
