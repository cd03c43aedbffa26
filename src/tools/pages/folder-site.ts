import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { FileProblem } from '../../base/errors';
import type { OwnResponse } from '../../browser/browser';
import { mimeTypeOfExtension, UNKNOWN_TYPE } from '../../imaging/media-types';
import type { WorkspacePath } from '../../library/workspace-paths';
import { GitIgnore } from '../files/git-ignore';
import { locate, readIfExists } from '../files/reading';
import { containsSecret, holdsSecrets } from '../files/sensitive';
import { folderOf, isExcludedFile, type ToolContext } from '../tool';
import { directoriesAbove, type FolderPage, MAX_FILE_BYTES } from './address';

export const SECRET = 'usually holds secrets, so no page may show it';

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

/** What pages are made of, beside pictures, sound and video. All else is data. */
const WEB_ASSET = /\.(x?html?|css|[cm]?js|wasm|woff2?|[ot]tf|ttc|eot|webmanifest|vtt|glb|gltf|lottie|riv)$/i;
const DATABASE = /\.(db3?|sqlite3?|duckdb|mdb|accdb|rdb|realm|dump)(-wal|-shm|-journal)?$/i;
const SQLITE = 'SQLite format 3\0';
/** `.mcp.json`, `.idea/…`. But `.well-known` is public, and `.pnpm` holds packages. */
const HIDDEN = /(^|\/)\.(?!(well-known|pnpm)\/)/;

/** Answers the requests of one page of the folder with the folder's files, but not with its private ones. */
export class FolderSite {
  /** The files that its root lacks, and that a directory above had. */
  readonly fromAbove = new Set<string>();
  private readonly folder: string;
  private readonly git: GitIgnore;

  constructor(
    private readonly context: ToolContext,
    private readonly page: FolderPage,
  ) {
    this.folder = folderOf(context);
    this.git = new GitIgnore(this.folder);
  }

  /** Throws a `FileProblem` or `PathRefused` for a file that the page may not have. */
  async serve(path: string): Promise<OwnResponse> {
    const named = path === '' || path.endsWith('/') ? `${path}index.html` : path;
    const { root } = this.page;
    // A browser drops a "../" that leads out of the root.
    const above = directoriesAbove(root);
    for (const directory of new Set([root, ...above, ...directoriesAbove(this.page.path).slice(0, 1)])) {
      const file = await locate(this.folder, directory + named);
      if (holdsSecrets(directory + named, file.absolute)) throw new FileProblem(path, SECRET);
      const body = await readIfExists(file, MAX_FILE_BYTES);
      if (!body) continue;
      const objection = await this.objectionTo(file, body);
      if (objection) throw new FileProblem(path, objection);
      if (above.includes(directory)) this.fromAbove.add(directory + named);
      this.context.dependencies?.addFile(file.relative, body);
      return { status: 200, body, headers: { 'content-type': contentType(named, body) } };
    }
    // A browser asks for this one by itself, when it likes.
    if (named !== 'favicon.ico') this.context.dependencies?.addFile(root + named, undefined);
    return { status: 404 };
  }

  /** By where the file really is, since a link can have any name. */
  private async objectionTo({ relative }: WorkspacePath, body: Buffer): Promise<string | undefined> {
    if (await isExcludedFile(this.context, body)) return 'was excluded by the user';
    if (DATABASE.test(relative) || body.toString('latin1', 0, SQLITE.length) === SQLITE)
      return 'is a database, which no page may read';
    const isMedia = /^(image|audio|video)\//.test(mimeTypeOfExtension(posix.extname(relative)) ?? '');
    if (isMedia) return undefined;
    if (containsSecret(body)) return 'holds a private key or a token, so no page may read it';
    if (WEB_ASSET.test(relative)) return undefined;

    const own = await this.withinBuild(relative);
    if (HIDDEN.test(own ?? relative)) return 'is a hidden file and no web asset, so no page may read it';
    if (own !== undefined || relative.split('/').includes('node_modules')) return undefined;
    return (await this.git.ignores(relative))
      ? 'is ignored by Git and is no web asset, so no page may read it'
      : undefined;
  }

  /** The path from the page's root, if that holds the file and is a build: a directory of which Git ignores everything. */
  private async withinBuild(path: string): Promise<string | undefined> {
    const { relative } = await locate(this.folder, this.page.root);
    const root = relative && `${relative}/`;
    if (!path.startsWith(root)) return undefined;
    // The second test finds rules such as "dist/*". At the top level, "*" only starts a list of exceptions.
    const isBuild =
      (await this.git.ignores(root, { isDirectory: true })) ||
      (root !== '' && (await this.git.ignores(`${root}any name`)));
    return isBuild ? path.slice(root.length) : undefined;
  }
}

function contentType(path: string, body: Buffer): string {
  const extension = posix.extname(path).toLowerCase();
  const text = TEXT_TYPES[extension];
  // A browser detects UTF-8 in a file that does not declare it, but not in a server's answer.
  if (text) return isUtf8(body) ? `${text}; charset=utf-8` : text;
  return extension === '.wasm' ? 'application/wasm' : (mimeTypeOfExtension(extension) ?? UNKNOWN_TYPE);
}
