import type { Browser as Chromium, CDPSession, Page, Protocol } from 'puppeteer-core';
import { type Diagnostics, EaselError } from '../base/errors';
import type { Subscription } from '../base/events';
import { IdleTimer } from '../base/idle';
import { assertNotStopped, atMost, Serial, STOPPED, unlessAborted } from '../base/waiting';
import { Clock } from './clock';
import { findBrowser } from './find';
import { type Admits, Gate } from './gate';
import { CLOSE_MS, launchBrowser, type Launched } from './launch';
import { proxyFlags, signInToProxies } from './network';

/** A request that has not left the browser yet. Each step of a redirect is one. */
interface PageRequest {
  url: URL;
  /** For a page or a frame, whose content shows. */
  isDocument: boolean;
  headers: Record<string, string>;
}

export interface OwnResponse {
  status: number;
  headers?: Record<string, string>;
  body?: Uint8Array;
}

/** Decides on each request of a page, and of its frames, workers and pop-ups. */
export type Router = (request: PageRequest) => Promise<'send' | 'block' | OwnResponse>;

/** Returns undefined while no visit is running. */
type MaybeRouter = (request: PageRequest) => ReturnType<Router> | undefined;

interface Visit {
  route: Router;
  /** `open` allows every connection. Otherwise only those that this function admits are made, or none without it. */
  network?: 'open' | Admits;
  signal: AbortSignal;
  limitMs: number;
  /** What `limitMs` is counted in, if that may stand still. */
  clock?: Clock;
}

interface Turn<T> {
  resolve: (result: T) => void;
  reject: (error: unknown) => void;
  /** Lets the next visit begin before this one has ended. */
  endTurn: () => void;
}

export interface BrowserOptions {
  /** The value of `easel.browserPath`. */
  path: () => string | undefined;
  env: NodeJS.ProcessEnv;
  diagnostics: Diagnostics;
  /** Lets GIFs and SVG animations run. Otherwise they stand still. */
  animates?: boolean;
}

interface Running extends Launched {
  program: string;
  /** Absent where the network is open. */
  gate?: Gate;
  /** The router of the visit that is running. */
  route?: Router;
  /** Opened ahead of time, since a new page takes longer than most captures. */
  nextPage?: Promise<Page>;
}

/** Each kind needs its own browser process, since the flags for DNS and WebRTC apply to all of a process's pages. */
type Network = 'open' | 'closed';

const GIVE_WAY_MS = 1000;
/** Opening the next page any sooner would take a processor from the caller, which is still storing its result. */
const NEXT_PAGE_MS = 150;

/** These turn off rendering shortcuts, so that two captures of a page have the same pixels. */
const FLAGS = [
  '--disable-smooth-scrolling',
  '--disable-partial-raster',
  '--disable-checker-imaging',
  '--disable-lcd-text',
];

/** The headless shell would otherwise draw web fonts unlike the full browser. */
const HINTING = '--font-render-hinting=slight';

/** Makes the `hover` and `pointer` media queries report a mouse, also on a machine without one. */
const MOUSE = 'primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4';
const STILL_PICTURES = 'imageAnimationPolicy=2';

/** Chromium takes a page that Easel serves for a public HTTPS site, and would block its local and plain HTTP requests. */
const BEHIND_GATE = {
  flags: [
    '--disable-features=LocalNetworkAccessChecks,AutoupgradeMixedContent',
    '--allow-running-insecure-content',
  ],
  blinkSetting: 'allowRunningOfInsecureContent=true',
};

/**
 * The user's Chrome, Edge or Chromium, headless and with nothing of the user's own. It starts when needed and ends when idle,
 * since on macOS it takes the links and the clicks on the Dock that are meant for the user's own.
 */
export class Browser {
  private readonly running = new Map<Network, Running>();
  private readonly visits = new Serial();
  private readonly closed = new AbortController();
  private readonly idle = new IdleTimer(() => {
    this.close().catch((error: unknown) => this.options.diagnostics('Could not end the browser', error));
  });

  constructor(readonly options: BrowserOptions) {}

  /** Rejects with an `EaselError` that says how to get one. */
  program(): Promise<string> {
    return findBrowser(this.options.path() ?? '', this.options.env);
  }

  /** Lends `work` a page with no cookies, storage or cache, one visit at a time. */
  async visit<T extends object>(visit: Visit, work: (page: Page) => Promise<T>): Promise<T> {
    const signal = AbortSignal.any([visit.signal, this.closed.signal]);
    const outcome = new Promise<T>((resolve, reject) => {
      // The caller has its result before the page is closed. The next visit waits for that.
      const takeTurn = () =>
        new Promise<void>((endTurn) => {
          const lending = this.idle.during(() =>
            this.lend({ ...visit, signal }, work, { resolve, reject, endTurn }),
          );
          lending.catch(reject).finally(endTurn);
        });
      void this.idle.during(() => this.visits.run(takeTurn));
    });
    const result = await unlessAborted(outcome, signal);
    if (!result) throw new EaselError(STOPPED);
    return result;
  }

  /** For a caller that is about to visit. That visit reports a failure to start. */
  startEarly(network: Network): void {
    if (this.visits.length > 0 || this.running.has(network)) return;
    this.idle.during(() => this.visits.run(() => this.takePage(network))).catch(() => undefined);
  }

  /** Keeps the processes that run until the result is disposed. */
  hold(): Subscription {
    return this.idle.hold();
  }

  /** Ends the processes. A later visit waits for that, and starts another. */
  async close(): Promise<void> {
    await this.visits.run(() => Promise.all([this.end('open'), this.end('closed')]));
  }

  dispose(): Promise<void> {
    this.closed.abort();
    return this.close();
  }

  private async lend<T extends object>(
    { route, network: admits, signal, limitMs, clock = new Clock() }: Visit,
    work: (page: Page) => Promise<T>,
    { resolve, reject, endTurn }: Turn<T>,
  ): Promise<void> {
    assertNotStopped(signal);
    const network = admits === 'open' ? 'open' : 'closed';
    const { running, page } = await this.takePage(network);
    running.route = route;
    if (admits !== 'open') running.gate?.admit(admits);
    const crashed = new Promise<never>((_, fail) => page.once('error', fail));
    // The user may not answer for hours. The visit then keeps this process, and those behind it get another.
    const givingWay = setInterval(() => {
      if (!clock.isStopped || this.visits.length === 1) return;
      clearInterval(givingWay);
      this.running.delete(network);
      endTurn();
    }, GIVE_WAY_MS);
    try {
      assertNotStopped(signal);
      const working = Promise.race([work(page), crashed]);
      const result = await unlessAborted(clock.within(limitMs, working), signal);
      if (!result)
        throw new EaselError(
          `The page did not respond within ${limitMs / 1000} s. A script may be in an endless loop.`,
        );
      resolve(result);
    } catch (error) {
      reject(
        error instanceof EaselError ? error : this.failure('The page crashed, or the browser stopped', error),
      );
    }
    clearInterval(givingWay);
    if (this.running.get(network) !== running) return endProcess(running);
    running.route = undefined;
    running.gate?.admit();
    await atMost(CLOSE_MS, page.browserContext().close());
    if (!page.browserContext().closed) return this.end(network);
    running.nextPage = undefined;
    setTimeout(() => {
      if (this.running.get(network) === running) running.nextPage ??= openPage(running);
    }, NEXT_PAGE_MS).unref();
  }

  private async takePage(network: Network): Promise<{ running: Running; page: Page }> {
    const program = await this.program();
    const warm = this.running.get(network);
    if (warm?.program === program && warm.chromium.connected) {
      const page = await (warm.nextPage ??= openPage(warm)).catch(() => undefined);
      if (page && !page.isClosed()) return { running: warm, page };
    }
    await this.end(network);
    const gate = network === 'closed' ? new Gate(this.options.env, this.options.diagnostics) : undefined;
    try {
      const running = await this.start(program, gate);
      this.running.set(network, running);
      return { running, page: await (running.nextPage ??= openPage(running)) };
    } catch (error) {
      gate?.close();
      await this.end(network);
      throw this.failure(
        `${program} did not start. It must be Chrome, Edge or Chromium, and easel.browserPath chooses another`,
        error,
      );
    }
  }

  private async start(program: string, gate: Gate | undefined): Promise<Running> {
    const blinkSettings = [MOUSE, !this.options.animates && STILL_PICTURES, gate && BEHIND_GATE.blinkSetting];
    const args = [
      ...FLAGS,
      HINTING,
      // No visit would use that window, and it is a quarter of the work of starting.
      '--no-startup-window',
      `--blink-settings=${blinkSettings.filter(Boolean).join()}`,
      ...(gate ? [...(await gate.listen()), ...BEHIND_GATE.flags] : proxyFlags(this.options.env)),
    ];
    const launched = await launchBrowser(program, this.options, {
      args,
      ignoreDefaultArgs: ['--disable-popup-blocking', 'about:blank'],
      waitForInitialPage: false,
      // A page waits for as long as the user is being asked. Each visit has its own limit.
      protocolTimeout: 0,
    });
    const intercepting = this.intercept(launched.chromium, (request) => running.route?.(request));
    const running: Running = { ...launched, program, gate };
    running.nextPage = intercepting.then(() => openPage(running));
    return running;
  }

  /** Intercepts requests for the whole browser. Doing so for a page would miss service workers and pop-ups. */
  private async intercept(chromium: Chromium, route: MaybeRouter): Promise<void> {
    const session = await chromium.target().createCDPSession();
    // Answering a request fails if its page has closed meanwhile, which is harmless.
    session.on(
      'Fetch.requestPaused',
      (paused) => void this.answer(session, route, paused).catch(() => undefined),
    );
    await session.send('Fetch.enable', { handleAuthRequests: signInToProxies(session, this.options.env) });
  }

  private async answer(
    session: CDPSession,
    route: MaybeRouter,
    { requestId, request, resourceType }: Protocol.Fetch.RequestPausedEvent,
  ): Promise<unknown> {
    const verdict = await route({
      url: new URL(request.url),
      isDocument: resourceType === 'Document',
      headers: request.headers,
    })?.catch((error: unknown) => {
      this.options.diagnostics("Could not answer a page's request", error);
      return undefined;
    });
    if (verdict === 'send') return session.send('Fetch.continueRequest', { requestId });
    if (typeof verdict !== 'object')
      return session.send('Fetch.failRequest', { requestId, errorReason: 'BlockedByClient' });
    return session.send('Fetch.fulfillRequest', {
      requestId,
      responseCode: verdict.status,
      responseHeaders: Object.entries(verdict.headers ?? {}).map(([name, value]) => ({ name, value })),
      body: Buffer.from(verdict.body ?? []).toString('base64'),
    });
  }

  private async end(network: Network): Promise<void> {
    const running = this.running.get(network);
    this.running.delete(network);
    if (running) await endProcess(running);
  }

  private failure(what: string, cause: unknown): EaselError {
    this.options.diagnostics(what, cause);
    return new EaselError(`${what}.`, { cause });
  }
}

function endProcess(running: Running): Promise<void> {
  running.gate?.close();
  return running.end();
}

function openPage({ chromium, gate }: Running): Promise<Page> {
  const page = chromium
    .createBrowserContext({ downloadBehavior: { policy: 'deny' }, ...(gate && Gate.CONTEXT) })
    .then((context) => context.newPage());
  // The visit that takes this page reports a failure to open it.
  page.catch(() => undefined);
  return page;
}
