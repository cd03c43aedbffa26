import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { EaselError, FileProblem } from '../../base/errors';
import { oneLine } from '../../base/text';
import { locate, locateGiven, readIfExists, statIfExists } from '../files/reading';
import { folderOf, type ToolContext } from '../tool';

/**
 * Where the folder's files seem to be served from. Easel answers each request itself, and no host can have this
 * name. A `file:` page could show any file of the machine, and could load no module.
 */
export const FOLDER_ORIGIN = 'https://folder.invalid';

/** A file goes to the browser as base64 in one message, whose limit is 100 MB. */
export const MAX_FILE_BYTES = 50_000_000;

export interface PageAddress {
  url: URL;
  /** Absent for a page from a server. */
  file?: FolderPage;
}

export interface FolderPage {
  path: string;
  /** The directory that serves as the page's "/", with a trailing slash. Empty for the top of the folder. */
  root: string;
}

const LOCAL_HOST = /^(([\w-]+\.)*localhost|\d+(\.\d+){3}|\[[\da-f:]+\]|[\w.-]+(?=:\d))(:\d+)?([/?#]|$)/i;
const PUBLIC_HOST = /^([\w-]+\.)+[a-z]{2,}([/?#]|$)/i;
const PAGE_FILE = /\.(x?html?|svg)$/i;
const OTHER_SCHEME = /^(?!file:)[a-z][\w+.-]+:/i;

const mayBeHost = (given: string) =>
  PUBLIC_HOST.test(given) && !PAGE_FILE.test(given.split(/[/?#]/)[0] ?? '');

/** Whether the `url` argument is meant as a file. */
export function isPagePath(given: string, exists: boolean): boolean {
  return !LOCAL_HOST.test(given) && !OTHER_SCHEME.test(given) && (exists || !mayBeHost(given));
}

/** The page that the `url` argument means: a web address, with or without its scheme, or a file of the folder. */
export async function addressOf(context: ToolContext, given: string): Promise<PageAddress> {
  if (given.startsWith(`${FOLDER_ORIGIN}/`))
    return addressOf(context, `./${unescape(given.slice(FOLDER_ORIGIN.length + 1))}`);
  if (/^https?:/i.test(given)) return { url: webAddress(given) };
  if (LOCAL_HOST.test(given)) return { url: webAddress(`http://${given}`) };
  if (OTHER_SCHEME.test(given)) {
    throw new EaselError(
      `"${oneLine(given, 200)}" is neither an http or https address nor a file of the folder.`,
    );
  }
  const folder = folderOf(context);
  // A file's name may hold "#" or "?", so what follows one is a part of the address only if it is no part of the name.
  const splits = [given.length, ...[...given.matchAll(/[?#]/g)].map(({ index }) => index).slice(0, 8)];
  let refusal: EaselError | undefined;
  for (const at of splits) {
    try {
      const file = await pageFile(folder, given.slice(0, at));
      if (!file) continue;
      // The router of an application knows "/", and not "/index.html".
      const path = file.path.slice(file.root.length).replace(/(^|\/)index\.html$/, '$1');
      const encoded = path.split('/').map(encodeURIComponent).join('/');
      return { url: new URL(`/${encoded}${given.slice(at)}`, FOLDER_ORIGIN), file };
    } catch (error) {
      if (!(error instanceof EaselError)) throw error;
      refusal = error;
    }
  }
  throw (
    refusal ??
    new FileProblem(given, `does not exist${mayBeHost(given) ? '. Start a web address with https://' : ''}`)
  );
}

async function pageFile(
  folder: string,
  path: string,
  { isDirectory = false } = {},
): Promise<FolderPage | undefined> {
  const file = await locateGiven(folder, path);
  const stats = await statIfExists(file);
  if (!stats) return undefined;
  if (stats.isDirectory()) return pageFile(folder, `./${file.named}/index.html`, { isDirectory: true });
  if (!PAGE_FILE.test(file.named)) throw new FileProblem(path, 'is not an HTML file');
  const html = String(await readIfExists(file, MAX_FILE_BYTES));
  return { path: file.named, root: await rootOf(folder, file.named, html, isDirectory) };
}

/** A link whose meaning depends on the root: from it, or upwards. */
const LINK = /(?<=(?:href|src)\s{0,9}=\s{0,9}["']?)(?:\/(?!\/)|\.\.\/)[^"'\s>?#]+/gi;
const MAX_LINKS = 40;

/** The directory that a server of this page would serve: the nearest in which the most of its links lead somewhere. */
async function rootOf(folder: string, page: string, html: string, wasNamed: boolean): Promise<string> {
  const directories = directoriesAbove(page);
  const [own = ''] = directories;
  if (own === '') return '';
  const links = [...new Set(html.match(LINK))].slice(0, MAX_LINKS).map((link) => unescape(link));
  const exists = (path: string) =>
    locate(folder, path)
      .then(statIfExists)
      .then(Boolean, () => false);
  let best = { root: page.endsWith('/index.html') ? own : '', found: 0 };
  for (const root of directories) {
    const paths = links.map((link) => posix.join('.', link.startsWith('/') ? root : own, link));
    const inside = paths.filter((path) => path.startsWith(root));
    const found = (await Promise.all(inside.map(exists))).filter(Boolean).length;
    if (found > best.found) best = { root, found };
    if (wasNamed && root === own && found > 0) break;
  }
  return best.root;
}

/** Nearest first, each with a slash at the end. The last is the top of the folder, which is empty. */
export function directoriesAbove(path: string): string[] {
  const names = path.split('/').filter(Boolean);
  return names
    .map((_, depth) =>
      names
        .slice(0, depth)
        .map((name) => `${name}/`)
        .join(''),
    )
    .reverse();
}

/** The address of a site as a person types it, where no file can be meant. */
export function siteAddress(given: string): URL {
  const text = given.trim();
  if (/^https?:/i.test(text)) return webAddress(text);
  if (LOCAL_HOST.test(text)) return webAddress(`http://${text}`);
  if (PUBLIC_HOST.test(text)) return webAddress(`https://${text}`);
  throw new EaselError(`"${oneLine(text, 200)}" is not an address such as localhost:3000 or example.com.`);
}

function webAddress(text: string): URL {
  if (!URL.canParse(text)) throw new EaselError(`"${oneLine(text, 200)}" is not a valid address.`);
  const url = new URL(text);
  if (url.username || url.password)
    throw new EaselError('The address holds a login, which can disguise its host. Leave that out.');
  // Servers print the address that they listen on, which a browser cannot connect to.
  if (url.hostname === '0.0.0.0' || url.hostname === '[::]') url.hostname = 'localhost';
  return url;
}

/** The path of an address as a file system would get it. */
export function pathOf({ pathname }: URL): string {
  return unescape(pathname).replace(/^\/+/, '');
}
