import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { FileProblem } from '../../base/errors';
import { sha256 } from '../../base/hash';
import type { OwnResponse, Router } from '../../browser/browser';
import { type Admits, endpointOf } from '../../browser/gate';
import { mimeTypeOfExtension, UNKNOWN_TYPE } from '../../imaging/media-types';
import { PathRefused } from '../../library/workspace-paths';
import { locate, readIfExists, statIfExists } from '../files/reading';
import { holdsSecrets } from '../files/sensitive';
import { folderOf, type ToolContext } from '../tool';
import { FOLDER_ORIGIN, pathOf } from './address';

/** A file travels to the browser as base64 in one message, which takes 100 MB. */
const MAX_FILE_BYTES = 50_000_000;

const SECRET = 'usually holds secrets, so no page may show it';

const TEXT_TYPES: Partial<Record<string, string>> = {
  '.html': 'text/html',
  '.htm': 'text/html',
  '.xhtml': 'application/xhtml+xml',
  '.css': 'text/css',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.json': 'application/json',
  '.xml': 'text/xml',
  '.txt': 'text/plain',
};

/**
 * What one page may load, and what it was refused. A page of the folder can read the folder, so it reaches only
 * origins that the user allowed. A page from a server loads what it would in any browser, but shows a document
 * only from such an origin. Neither gets a file that holds secrets.
 */
export class PageAccess {
  /** The origins that it needs and may not use. */
  readonly wantedOrigins = new Set<string>();
  /** Why, by address. Each continues "It". */
  readonly refusals = new Map<string, string>();
  /** Each "host:port" that it tried to connect to by other means than a request. */
  readonly refusedEndpoints = new Set<string>();

  constructor(
    private readonly context: ToolContext,
    private readonly page: URL,
  ) {}

  get network(): 'open' | Admits {
    if (this.page.origin !== FOLDER_ORIGIN) return 'open';
    return (endpoint) => {
      const allowed = [...this.context.origins].filter(([, isAllowed]) => isAllowed);
      if (allowed.some(([origin]) => endpointOf(new URL(origin)) === endpoint)) return true;
      this.refusedEndpoints.add(endpoint);
      return false;
    };
  }

  readonly route: Router = async ({ url, isDocument }) => {
    const isFolderPage = this.page.origin === FOLDER_ORIGIN;
    try {
      if (url.origin === FOLDER_ORIGIN) {
        if (isFolderPage) return await this.serve(pathOf(url));
        throw new FileProblem(url.href, 'is a file of the folder, which a page from a server may not read');
      }
      await assertNoSecret(this.context, url);
      if (this.context.origins.get(url.origin) === true || !(isFolderPage || isDocument)) return 'send';
      this.wantedOrigins.add(url.origin);
      throw new FileProblem(url.href, 'is from an origin that the user has not allowed');
    } catch (error) {
      if (!(error instanceof FileProblem || error instanceof PathRefused)) throw error;
      this.refusals.set(url.href, error.why);
      return 'block';
    }
  };

  private async serve(path: string): Promise<OwnResponse> {
    const named = path === '' || path.endsWith('/') ? `${path}index.html` : path;
    // A built site, such as dist/index.html, takes its own directory for the root.
    for (const candidate of [named, `${posix.dirname(pathOf(this.page))}/${named}`]) {
      const file = await locate(folderOf(this.context), candidate);
      if (holdsSecrets(candidate, file.absolute)) throw new FileProblem(path, SECRET);
      const body = await readIfExists(file, MAX_FILE_BYTES);
      if (!body) continue;
      if (this.context.isExcluded({ hash: sha256(body) }))
        throw new FileProblem(path, 'was excluded by the user');
      return { status: 200, body, headers: { 'content-type': contentType(named, body) } };
    }
    return { status: 404 };
  }
}

function contentType(path: string, body: Buffer): string {
  const extension = posix.extname(path).toLowerCase();
  const text = TEXT_TYPES[extension];
  // A browser detects UTF-8 in a file that does not declare it, but not in a server's answer.
  if (text) return isUtf8(body) ? `${text}; charset=utf-8` : text;
  return extension === '.wasm' ? 'application/wasm' : (mimeTypeOfExtension(extension) ?? UNKNOWN_TYPE);
}

/** A server may be serving the folder, so an address is judged as the path that it would then be. */
export async function assertNoSecret({ store: { folder } }: ToolContext, url: URL): Promise<void> {
  const path = pathOf(url);
  const file = folder === undefined ? undefined : await locate(folder, path).catch(() => undefined);
  const existing = file && (await statIfExists(file).catch(() => undefined))?.isFile() ? [file.absolute] : [];
  // Plain words, such as /settings/secrets, are a route of an application unless the folder has that file.
  const names = /^[a-z\d/-]*$/i.test(path) ? existing : [path, ...existing];
  if (holdsSecrets(...names) || /(^|[\\/])\.git[\\/]/i.test(path)) throw new FileProblem(path, SECRET);
}
