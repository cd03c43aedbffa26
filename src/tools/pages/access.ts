import { FileProblem } from '../../base/errors';
import type { Router } from '../../browser/browser';
import { type Admits, endpointOf } from '../../browser/gate';
import { PathRefused } from '../../library/workspace-paths';
import { locate, statIfExists } from '../files/reading';
import { holdsSecrets } from '../files/sensitive';
import type { ToolContext } from '../tool';
import { FOLDER_ORIGIN, type PageAddress, pathOf } from './address';
import { FolderSite, SECRET } from './folder-site';
import type { OriginConsent } from './origin-consent';

/** A page can try in a loop. */
const MAX_KEPT = 200;

/**
 * What one page may load, and what it was refused. A page of the folder can read the folder, so its network is closed
 * but for origins that the user allowed. A page from a server loads what it would in any browser, but shows a document
 * only from such an origin. Neither gets a file that holds secrets.
 */
export class PageAccess {
  /** The origins that it needs and may not use. */
  readonly wantedOrigins = new Set<string>();
  /** Why, by address. Each continues "It". */
  readonly refusals = new Map<string, string>();
  /** Absent for a page from a server. */
  readonly site: FolderSite | undefined;
  private readonly endpoints = new Set<string>();

  constructor(
    private readonly context: ToolContext,
    { file }: PageAddress,
    private readonly consent: OriginConsent,
  ) {
    this.site = file && new FolderSite(context, file);
  }

  get network(): 'open' | Admits {
    return this.site ? this.admits : 'open';
  }

  /** Each "host:port" that it tried to reach by other means than a request, such as a WebSocket or a hint to prefetch. */
  get refusedEndpoints(): string[] {
    // The browser connects ahead of a request by itself.
    const allowed = [...this.consent.origins].flatMap(([origin, isAllowed]) => (isAllowed ? origin : []));
    const requested = [FOLDER_ORIGIN, ...this.wantedOrigins, ...allowed].map((origin) =>
      endpointOf(new URL(origin)),
    );
    return [...this.endpoints].filter((endpoint) => !requested.includes(endpoint));
  }

  readonly route: Router = async ({ url, isDocument }) => {
    try {
      if (url.origin === FOLDER_ORIGIN) {
        if (this.site) return await this.site.serve(pathOf(url));
        throw new FileProblem(url.href, 'is a file of the folder, which a page from a server may not read');
      }
      await assertNoSecret(this.context, url);
      if (!(this.site || isDocument) || (await this.consent.allows(url.origin))) return 'send';
      this.wantedOrigins.add(url.origin);
      this.context.dependencies?.blockedOrigins.add(url.origin);
      throw new FileProblem(url.href, 'is from an origin that the user has not allowed');
    } catch (error) {
      if (!(error instanceof FileProblem || error instanceof PathRefused)) throw error;
      this.refusals.set(url.href, error.why);
      return 'block';
    }
  };

  private readonly admits: Admits = (endpoint) => {
    for (const [origin, isAllowed] of this.consent.origins) {
      if (isAllowed && endpointOf(new URL(origin)) === endpoint) return true;
    }
    if (this.endpoints.size < MAX_KEPT) this.endpoints.add(endpoint);
    return false;
  };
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
