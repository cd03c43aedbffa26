import { EaselError, messageOf } from '../base/errors';
import { oneLine } from '../base/text';
import { clientOf } from './in-page';
import type { OpenPage } from './open-page';
import type { PageLog } from './page-log';

const PROXY_SETTING = "its address in HTTPS_PROXY, HTTP_PROXY or the system's settings";

const NETWORK_ERRORS: Partial<Record<string, string>> = {
  ERR_CONNECTION_REFUSED: 'The connection was refused. Is the server running, and on this port?',
  ERR_NAME_NOT_RESOLVED: 'No host has this name.',
  ERR_PROXY_CONNECTION_FAILED: `The proxy could not be reached. Check that it is running, and ${PROXY_SETTING}.`,
  ERR_SOCKS_CONNECTION_FAILED: `The SOCKS proxy did not connect to this host. A browser cannot give it a password. Check ${PROXY_SETTING}.`,
  ERR_TUNNEL_CONNECTION_FAILED:
    'The proxy refused this host, or could not reach it. Ask its administrator, or add the host to NO_PROXY.',
  ERR_CERT_AUTHORITY_INVALID:
    "The server's certificate is not trusted. If your company issued it, name a file with the company's certificate in NODE_EXTRA_CA_CERTS. The headless shell does not take that, so set easel.browserPath to Chrome, Edge or Chromium.",
  ERR_EMPTY_RESPONSE: 'The server closed the connection without an answer.',
  ERR_SSL_PROTOCOL_ERROR: 'The server does not speak HTTPS. Try http://.',
  ERR_TOO_MANY_REDIRECTS: 'The page redirects in a circle.',
  ERR_UNSAFE_PORT: 'Browsers refuse this port. Serve the page on another.',
  ERR_ABORTED: 'The answer is a download or is empty, and not a page.',
  ERR_BLOCKED_BY_ADMINISTRATOR: 'The page leads to an address that the browser may not open.',
  ERR_BLOCKED_BY_CLIENT: 'The page leads to an address that was not loaded.',
};

const PROXY_SIGN_IN = 407;

/** Resolves once the document is there. Throws an `EaselError` if there is nothing to show. */
export async function load(open: OpenPage, url: URL): Promise<void> {
  const { page, log } = open;
  // Not `load`, which one slow picture holds up. The rest of the page is still worth seeing then.
  const loading = page
    .goto(url.href, { waitUntil: 'domcontentloaded', timeout: 0 })
    .catch((error: unknown) => {
      const code = /^net::(\w+)/.exec(messageOf(error))?.[1];
      throw code === undefined ? error : new EaselError(networkError(code));
    });
  await whileLoading(open, loading);
  // The headless shell never draws a page for that status.
  if (log.document?.status() === PROXY_SIGN_IN) throw new EaselError(httpError(log));
}

/** For a call into the page, which the browser holds back for as long as a server keeps the next page waiting. */
export async function whileLoading<T>(
  { page, clock, limits: { loadMs } }: OpenPage,
  work: Promise<T>,
): Promise<T> {
  const outcome = await clock.within(loadMs, Promise.all([work]));
  if (outcome) return outcome[0];
  // The page that was there can then be seen.
  clientOf(page)
    .send('Page.stopLoading')
    .catch(() => undefined);
  throw new EaselError(`The page did not load within ${loadMs / 1000} s.`);
}

const networkError = (code: string) => NETWORK_ERRORS[code] ?? `The page could not be loaded: ${code}.`;

/** Throws if the browser shows its own page of errors. */
export function assertLoaded({ page }: OpenPage): void {
  if (page.url().startsWith('chrome-error:')) throw new EaselError(networkError('ERR_BLOCKED_BY_CLIENT'));
}

/** The error with which the server answered for the page that shows, if it did. */
export function httpError({ document }: PageLog): string | undefined {
  if (!document || document.status() < 400) return undefined;
  return document.status() === PROXY_SIGN_IN
    ? 'The proxy wants a user name and password, and has not had the right ones. Put them in HTTPS_PROXY and HTTP_PROXY, as http://USER:PASSWORD@HOST:PORT.'
    : `The server answered ${oneLine(`${document.status()} ${document.statusText()}`, 100)}.`;
}

/** Whether a call into a page or a frame failed because its document has gone. */
export const isNavigation = (error: unknown): boolean =>
  /context was destroyed|Cannot find context|navigated|detached|same JavaScript world|does not belong to the document/i.test(
    messageOf(error),
  );

export const isClosing = (error: unknown): boolean => /(Target|Session) closed/.test(messageOf(error));

/** For what must not be done twice. Resolves to undefined if the document went, or its tab closed, before it answered. */
export function unlessNavigated<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (isNavigation(error) || isClosing(error)) return undefined;
    throw error;
  });
}

const MAX_NAVIGATIONS = 5;

/** A script may send the page elsewhere, and a development server reloads it. `work` must be safe to repeat. */
export async function acrossNavigations<T>(work: () => Promise<T>): Promise<T> {
  for (let attempt = 0; attempt < MAX_NAVIGATIONS; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!isNavigation(error)) throw error;
    }
  }
  throw new EaselError('The page keeps reloading.');
}
