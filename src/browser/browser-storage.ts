import type { BrowserContext, CDPSession, Frame, Page, Protocol } from 'puppeteer-core';
import * as z from 'zod';
import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import { atMost } from '../base/waiting';
import { READ_STORAGE, WRITE_STORAGE } from './storage-scripts';
import {
  type Cookie,
  hasExpired,
  type SiteStorage,
  siteStorageSchema,
  type StorageState,
} from './storage-state';

/** A page that is busy, or shows a dialog, does not answer. */
const READ_MS = 5000;

const readSchema = siteStorageSchema.extend({ leftOut: z.array(z.string()) });

/** The cookies and storage of one browser context. It puts a state there, and reads what the pages make of it. */
export class BrowserStorage {
  private readonly context: BrowserContext;
  private cookies: Cookie[] = [];
  private readonly sites = new Map<string, SiteStorage>();
  private readonly unread = new Map<string, string[]>();
  private readonly visited = new Set<string>();

  /** `tab` is new, and so is its context. */
  constructor(private readonly tab: Page) {
    this.context = tab.browserContext();
  }

  /** As it was last read. */
  get state(): StorageState {
    return { cookies: this.cookies, origins: [...this.sites.values()] };
  }

  /** The names of the databases that `state` lacks. */
  get leftOut(): string[] {
    return [...this.unread.values()].flat().map((name) => oneLine(name, 100));
  }

  /** Comes before the first page is loaded. It asks no server for anything. */
  async restore({ cookies, origins }: StorageState): Promise<void> {
    for (const site of origins) this.sites.set(site.origin, site);
    await this.setCookies(cookies.filter((cookie) => !hasExpired(cookie)));
    await atOrigins(this.tab, [...this.sites.keys()], async (origin) => {
      const json = JSON.stringify(this.sites.get(origin));
      await this.tab.evaluate(`(${WRITE_STORAGE})(${JSON.stringify(json)})`).catch(() => {
        // The browser's own message could quote a value.
        throw new EaselError(
          `The browser does not take the storage of ${origin}. It is damaged or too large.`,
        );
      });
    });
    // The browser rounds dates and fills in defaults, which must not look like changes later.
    await this.readCookies();
    this.follow(this.tab);
    this.context.on('targetcreated', (target) => {
      target.page().then(
        (page) => page && this.follow(page),
        () => undefined,
      );
    });
  }

  async readCookies(): Promise<void> {
    const { cookies } = await this.inBrowser((session) =>
      session.send('Storage.getCookies', { browserContextId: this.context.id }),
    );
    this.cookies = cookies.map(cookieOf);
  }

  /** Reads the cookies, and the storage of the open pages, which notice nothing. Resolves to the origins that it read. */
  async readOpenPages(): Promise<Set<string>> {
    await this.readCookies();
    const read = new Set<string>();
    const pages = (await this.context.pages()).filter((page) => originOf(page.url()));
    const reading = pages.map(async (page) => read.add(await this.read(page)));
    await atMost(READ_MS, Promise.allSettled(reading));
    return read;
  }

  /** Also reads the origins that were visited and are shown no more, for which it takes `page` away from where it is. */
  async readAll(page: Page): Promise<void> {
    const read = await this.readOpenPages();
    const left = [...this.visited].filter((origin) => !read.has(origin));
    await atOrigins(page, left, () => this.read(page));
  }

  private async read(page: Page): Promise<string> {
    const { leftOut, ...site } = readSchema.parse(JSON.parse(String(await page.evaluate(READ_STORAGE))));
    // A page's own scripts can change the answer, and must not write to another origin's storage by that.
    if (site.origin !== originOf(page.url())) throw new Error('The page is no longer at its origin.');
    // Each tab has its own, so an empty one in another tab is no sign-out.
    if (page !== this.tab && site.sessionStorage.length === 0)
      site.sessionStorage = this.sites.get(site.origin)?.sessionStorage ?? [];
    this.sites.set(site.origin, site);
    this.unread.set(site.origin, leftOut);
    return site.origin;
  }

  /** A frame from another site has storage of its own under each page that shows it, which is not kept. */
  private follow(page: Page): void {
    const domainOf = (url: string) => URL.parse(url)?.hostname.split('.').slice(-2).join('.');
    const note = (frame: Frame) => {
      const origin = originOf(frame.url());
      if (origin && domainOf(origin) === domainOf(page.url())) this.visited.add(origin);
    };
    page.on('framenavigated', note).frames().forEach(note);
  }

  private setCookies(cookies: Cookie[]): Promise<unknown> {
    const set = (session: CDPSession, cookie: Cookie) =>
      session
        .send('Storage.setCookies', { cookies: [parameterOf(cookie)], browserContextId: this.context.id })
        .catch(() => {
          const { name, domain } = cookie;
          throw new EaselError(
            `The browser does not take the cookie "${oneLine(name, 100)}" of ${oneLine(domain, 200)}.`,
          );
        });
    return this.inBrowser((session) => Promise.all(cookies.map((cookie) => set(session, cookie))));
  }

  /** Puppeteer's own calls for cookies turn an unset SameSite into another value, and drop parts of a partition key. */
  private async inBrowser<T>(work: (session: CDPSession) => Promise<T>): Promise<T> {
    const session = await this.context.browser().target().createCDPSession();
    return work(session).finally(() => session.detach());
  }
}

function originOf(url: string): string | undefined {
  return /^https?:/.test(url) ? new URL(url).origin : undefined;
}

/** Shows an empty document of each origin in turn, since only a page of an origin reaches its storage. */
async function atOrigins(page: Page, origins: string[], work: (origin: string) => Promise<unknown>) {
  if (origins.length === 0) return;
  const session = await page.createCDPSession();
  const empty = {
    responseCode: 200,
    responseHeaders: [{ name: 'content-type', value: 'text/html' }],
    body: '',
  };
  session.on('Fetch.requestPaused', ({ requestId }) => {
    // It fails if the page has moved on.
    session.send('Fetch.fulfillRequest', { requestId, ...empty }).catch(() => undefined);
  });
  try {
    await Promise.all([session.send('Fetch.enable'), page.setBypassServiceWorker(true)]);
    for (const origin of origins) {
      await page.goto(`${origin}/.easel-storage`);
      await work(origin);
    }
    await Promise.all([session.send('Page.resetNavigationHistory'), page.setBypassServiceWorker(false)]);
  } finally {
    await session.detach();
  }
}

function cookieOf(cookie: Protocol.Network.Cookie): Cookie {
  const { name, value, domain, path, expires, httpOnly, secure, sameSite, partitionKey } = cookie;
  return {
    ...{ name, value, domain, path, expires, httpOnly, secure, sameSite },
    partitionKey: partitionKey?.topLevelSite,
    _crHasCrossSiteAncestor: partitionKey?.hasCrossSiteAncestor,
  };
}

function parameterOf(cookie: Cookie): Protocol.Network.CookieParam {
  const {
    partitionKey: topLevelSite,
    _crHasCrossSiteAncestor: hasCrossSiteAncestor = true,
    ...rest
  } = cookie;
  return {
    ...rest,
    // Playwright writes "None" for a cookie of Firefox or WebKit that has none. Chromium drops that unless it is secure.
    sameSite: cookie.sameSite === 'None' && !cookie.secure ? undefined : cookie.sameSite,
    partitionKey: topLevelSite ? { topLevelSite, hasCrossSiteAncestor } : undefined,
  };
}
