/** What keeps a browser signed in, in the form of Playwright's `storageState` file. A profile has the same form. */
import { domainToASCII } from 'node:url';
import * as z from 'zod';

const cookieSchema = z
  .object({
    name: z.string(),
    value: z.string(),
    /** With a leading dot, it covers subdomains. */
    domain: z.string().trim().transform(domainToASCII).pipe(z.string().min(1, 'Not a host name')).optional(),
    /** In place of `domain`, in a file that was written by hand. */
    url: z.url().optional(),
    path: z.string().default('/'),
    /** In seconds since 1970. A session cookie has -1. */
    expires: z.number().default(-1),
    httpOnly: z.boolean().default(false),
    secure: z.boolean().default(false),
    sameSite: z.enum(['Strict', 'Lax', 'None']).optional(),
    partitionKey: z.string().optional(),
    _crHasCrossSiteAncestor: z.boolean().optional(),
  })
  .refine(({ domain, url }) => domain ?? url, 'A cookie needs a domain or a url')
  .transform(({ url = '', domain = new URL(url).hostname, ...cookie }) => ({ ...cookie, domain }));

const itemsSchema = z.array(z.object({ name: z.string(), value: z.string() })).default([]);

/** Only the page's script reads a database's stores. */
const databaseSchema = z.object({ name: z.string(), version: z.int().min(1), stores: z.array(z.unknown()) });

export const siteStorageSchema = z.object({
  origin: z.url({ protocol: /^https?$/ }).transform((url) => new URL(url).origin),
  localStorage: itemsSchema,
  /** Playwright has none. Microsoft's and other sign-in libraries keep their tokens there. */
  sessionStorage: itemsSchema,
  indexedDB: z.array(databaseSchema).default([]),
});

export const storageStateSchema = z.object({
  cookies: z.array(cookieSchema).default([]),
  origins: z.array(siteStorageSchema).default([]),
});

export type Cookie = z.infer<typeof cookieSchema>;
export type SiteStorage = z.infer<typeof siteStorageSchema>;
export type StorageState = z.infer<typeof storageStateSchema>;

export const SIGNED_OUT: StorageState = { cookies: [], origins: [] };

export const hasExpired = ({ expires }: Cookie): boolean => expires >= 0 && expires < Date.now() / 1000;

/** The hosts that it holds something for. */
export function sitesOf({ cookies, origins }: StorageState): string[] {
  const hosts = [
    ...origins.map(({ origin }) => new URL(origin).hostname),
    ...cookies.flatMap((cookie) => (hasExpired(cookie) ? [] : cookie.domain.replace(/^\./, ''))),
  ];
  return [...new Set(hosts)];
}

/** Whether a page of the origin would get anything of it. Cookies go to every port of their host. */
export function holdsFor({ cookies, origins }: StorageState, origin: string): boolean {
  const host = `.${new URL(origin).hostname}`;
  const isSent = ({ domain }: Cookie) =>
    domain.startsWith('.') ? host.endsWith(domain) : host === `.${domain}`;
  return (
    origins.some((site) => site.origin === origin) ||
    cookies.some((each) => isSent(each) && !hasExpired(each))
  );
}

/** `current`, with what changed from `before` to `after`. So two browsers that share a state keep each other's changes. */
export function withChanges(current: StorageState, before: StorageState, after: StorageState): StorageState {
  const states = [current, before, after];
  const origins = new Set(states.flatMap((state) => state.origins.map(({ origin }) => origin)));
  const merged = [...origins].map((origin) => {
    const sites = states.map((state) => state.origins.find((site) => site.origin === origin));
    const part = <Item extends { name: string }>(of: (site: SiteStorage) => Item[]) =>
      mergeLists(
        sites.map((site) => (site ? of(site) : [])),
        ({ name }) => name,
      );
    return {
      origin,
      localStorage: part((site) => site.localStorage),
      sessionStorage: part((site) => site.sessionStorage),
      indexedDB: part((site) => site.indexedDB),
    };
  });
  return {
    cookies: mergeLists(
      states.map(({ cookies }) => cookies),
      ({ name, domain, path, partitionKey }) => JSON.stringify([name, domain, path, partitionKey]),
    ),
    origins: merged.filter(
      (site) => site.localStorage.length + site.sessionStorage.length + site.indexedDB.length > 0,
    ),
  };
}

function mergeLists<Item>([current = [], before = [], after = []]: Item[][], keyOf: (item: Item) => string) {
  const byKey = (items: Item[]) => new Map(items.map((item) => [keyOf(item), item]));
  const [merged, was, is] = [byKey(current), byKey(before), byKey(after)];
  for (const key of was.keys()) if (!is.has(key)) merged.delete(key);
  for (const [key, item] of is)
    if (JSON.stringify(item) !== JSON.stringify(was.get(key))) merged.set(key, item);
  return [...merged.values()];
}
