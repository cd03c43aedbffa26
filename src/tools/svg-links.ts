/**
 * The files that an SVG of the folder links. They are put into it before it is drawn or kept, so neither the engine
 * nor the browser reads the folder, and what a model saw stays what it was when one of them changes.
 */
import { posix } from 'node:path';
import { unescape } from 'node:querystring';
import { fileTypeFromBuffer } from 'file-type';
import { FileProblem } from '../base/errors';
import { oneLine } from '../base/text';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import { isShownByBrowsers, SVG } from '../imaging/media-types';
import { sniff } from '../imaging/sniff';
import { decodeSvg, elementsOf, parseSvg, serializeSvg, type SvgDocument } from '../imaging/svg/document';
import { adoptParts, isExternal, type Link, linksOf, replaceLinks } from '../imaging/svg/links';
import { ImageError } from '../imaging/types';
import { PathRefused } from '../library/workspace-paths';
import { locate, readIfExists } from './files/reading';
import { containsSecret, holdsSecrets } from './files/sensitive';
import { folderOf, type ToolContext } from './tool';

export interface FolderFile {
  /** Relative to the folder. */
  path: string;
  bytes: Uint8Array;
}

const MAX_NESTING = 4;
/** Most drawings have no link, and need not be parsed on this thread. */
const MAY_LINK = /(?:(?:href|src)\s*=\s*["']|url\(\s*["']?)(?!["'#]|data:)/i;

/** `admit` is asked about each linked picture, and refuses one with a `FileProblem`. */
export async function embedLinks(
  context: Pick<ToolContext, 'store' | 'dependencies'>,
  svg: FolderFile,
  admit: (picture: FolderFile) => Promise<void>,
): Promise<Uint8Array> {
  let room = MAX_ITEM_BYTES;

  async function embedded(file: FolderFile, depth: number): Promise<Uint8Array> {
    const document = withLinks(file.bytes);
    if (!document) return file.bytes;
    const addresses = new Map<string, string>();
    const prefixes = new Map<string, string>();
    const parts: [SvgDocument, string][] = [];
    const keyOf = ({ kind, url }: Link) => `${kind} ${url}`;

    async function addressOf({ kind, url }: Link): Promise<string> {
      const path = linkedPath(file.path, url);
      const fragment = /#([\w.:()=,-]+)$/.exec(url)?.[1];
      if (kind === 'part' && path === file.path) return `#${fragment ?? ''}`;
      if (depth > MAX_NESTING) throw new FileProblem(url, 'leads in a circle, or through too many files');
      const known = kind === 'part' ? prefixes.get(path) : undefined;
      if (known) return `#${known}${fragment ?? ''}`;

      const { bytes, mimeType } = await readLinked(folderOf(context), path);
      context.dependencies?.addFile(path, bytes);
      if (mimeType.startsWith('image/')) await admit({ path, bytes });
      const content = mimeType === SVG ? await embedded({ path, bytes }, depth + 1) : bytes;
      if (kind === 'part') {
        const prefix = `linked-${depth}-${prefixes.size}-`;
        prefixes.set(path, prefix);
        parts.push([partsIn(url, mimeType, content), prefix]);
        return `#${prefix}${fragment ?? ''}`;
      }
      if (kind === 'other' || (kind === 'css' && mimeType === SVG && fragment))
        throw new FileProblem(url, 'is a part of another file, and only <use> can take one');
      const view = mimeType === SVG && fragment ? `#${fragment}` : '';
      return `data:${mimeType};base64,${Buffer.from(content).toString('base64')}${view}`;
    }

    for (const link of linksOf(document).filter(isExternal)) {
      const address = addresses.get(keyOf(link)) ?? (await naming(file, link, () => addressOf(link)));
      addresses.set(keyOf(link), address);
      room -= address.length;
      if (room < 0)
        throw new FileProblem(svg.path, `is over ${MAX_ITEM_BYTES / 1e6} MB with the files that it links`);
    }
    if (addresses.size === 0) return file.bytes;
    replaceLinks(document.root, (link) => addresses.get(keyOf(link)));
    for (const [{ root }, prefix] of parts) adoptParts(document.root, root, prefix);
    return Buffer.from(serializeSvg(document));
  }
  return embedded(svg, 0);
}

/** A copy of an SVG in another directory looks for its files from there. */
export async function assertLinksHold(folder: string, svg: FolderFile, target: string): Promise<void> {
  const document = withLinks(svg.bytes);
  const found = async (from: string, { url }: Link) => {
    try {
      return (await readLinked(folder, linkedPath(from, url), { anyType: true })).bytes;
    } catch (error) {
      if (error instanceof FileProblem || error instanceof PathRefused) return undefined;
      throw error;
    }
  };
  for (const link of document ? linksOf(document).filter(isExternal) : []) {
    const [here, there] = [await found(svg.path, link), await found(target, link)];
    if (!here || there?.equals(here)) continue;
    throw new FileProblem(
      svg.path,
      `links "${oneLine(link.url, 200)}", which a copy at ${oneLine(target, 200)} would not find. ` +
        'Save that file there first, or save the SVG as a PNG',
    );
  }
}

/** Damage is left for the engine to name, since a damaged file may still be copied. */
function withLinks(bytes: Uint8Array): SvgDocument | undefined {
  try {
    return MAY_LINK.test(decodeSvg(bytes)) ? parseSvg(bytes) : undefined;
  } catch (error) {
    if (error instanceof ImageError) return undefined;
    throw error;
  }
}

/** As on a server whose root is the folder. */
function linkedPath(from: string, url: string): string {
  if (/^(https?:|\/\/)/i.test(url))
    throw new FileProblem(url, 'is on a server. None is reached for an SVG, so link a copy in the folder');
  const written = unescape(url.replace(/[?#].*/s, '')).replaceAll('\\', '/');
  const path = posix.join(written.startsWith('/') ? '.' : posix.dirname(from), written);
  if (/^[a-z][\w+.-]*:/i.test(url) || /^\.\.(\/|$)/.test(path))
    throw new FileProblem(url, 'is no path within the folder');
  return path;
}

async function readLinked(folder: string, path: string, { anyType = false } = {}) {
  const file = await locate(folder, path);
  if (holdsSecrets(path, file.absolute)) throw new FileProblem(path, 'usually holds secrets');
  const bytes = await readIfExists(file, MAX_ITEM_BYTES);
  if (!bytes) throw new FileProblem(path, 'does not exist');
  const { mimeType } = await sniff(bytes);
  if (mimeType === SVG && containsSecret(bytes)) throw new FileProblem(path, 'holds secrets');
  if (anyType || isShownByBrowsers(mimeType)) return { bytes, mimeType };
  const font = (await fileTypeFromBuffer(bytes).catch(() => undefined))?.mime;
  if (font?.startsWith('font/')) return { bytes, mimeType: font };
  throw new FileProblem(
    path,
    'is neither a font nor a picture that a browser shows. Nothing else is read for an SVG',
  );
}

function partsIn(url: string, mimeType: string, bytes: Uint8Array): SvgDocument {
  if (mimeType !== SVG) throw new FileProblem(url, 'is not an SVG, as <use> needs');
  const document = parseSvg(bytes);
  if (elementsOf(document.root).some(({ local }) => local === 'style'))
    throw new FileProblem(url, 'has a <style>, which cannot go with a part of it');
  return document;
}

async function naming<T>({ path }: FolderFile, { url }: Link, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const isRefusal = error instanceof FileProblem || error instanceof PathRefused;
    if (!isRefusal && !(error instanceof ImageError)) throw error;
    throw new FileProblem(
      path,
      `links "${oneLine(url, 200)}", which ${isRefusal ? error.why : error.message}`,
      error,
    );
  }
}
