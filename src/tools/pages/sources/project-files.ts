import { decodeText } from '../../../base/encoding';
import { EaselError } from '../../../base/errors';
import { withLineFeeds } from '../../../base/text';
import { isInGitOrPackages, walk } from '../../../base/walk';
import { GitIgnore } from '../../files/git-ignore';
import { locate, MAX_TEXT_FILE_BYTES, readIfExists } from '../../files/reading';
import { holdsSecrets } from '../../files/sensitive';
import type { ToolContext } from '../../tool';
import { MARKUP_FILE, SCRIPT_FILE, SourceFile, STYLE_FILE } from './source-file';

/** A walk is shallowest first, so these cut off the depths of a huge folder. */
const MAX_WALKED = 50_000;
const MAX_READ = 3000;
const READ_AT_ONCE = 32;

const BUILT = /(^|\/)(dist|build|out|_site|coverage|storybook-static)\/|\.min\.\w+$/;

/** Whether a path has a name that builds usually get. Such a file counts only where no other does. */
export const looksBuilt = (path: string): boolean => BUILT.test(path);

/** The files of the folder that a page may have been made from. Each is read once. */
export class ProjectFiles {
  private readonly files = new Map<string, Promise<SourceFile | undefined>>();
  private readonly kinds = new Map<string, Promise<SourceFile[]>>();
  private readonly git: GitIgnore | undefined;
  private listing: Promise<string[]> | undefined;

  constructor(private readonly context: Pick<ToolContext, 'store' | 'codec'>) {
    this.git = this.folder === undefined ? undefined : new GitIgnore(this.folder);
  }

  get folder(): string | undefined {
    return this.context.store.folder;
  }

  /** Undefined for what is missing, outside the folder, secret, too large or not text. */
  read(path: string): Promise<SourceFile | undefined> {
    const file = this.files.get(path) ?? this.load(path);
    this.files.set(path, file);
    return file;
  }

  /** Where the folder itself is ignored, as a scratch folder in a repository is, that tells nothing about its files. */
  async isIgnored(path: string): Promise<boolean> {
    const { git } = this;
    return git !== undefined && (await git.ignores(path)) && !(await git.ignores('any name'));
  }

  /** The project's own files with one of these kinds of name. */
  all(...kinds: RegExp[]): Promise<SourceFile[]> {
    const isWanted = (path: string) => kinds.some((kind) => kind.test(path));
    const files =
      this.kinds.get(kinds.join()) ??
      this.list().then((paths) => this.readOwn(paths.filter(isWanted).slice(0, MAX_READ)));
    this.kinds.set(kinds.join(), files);
    return files;
  }

  /**
   * The project's own files that a path from a server or a bundler may mean, which starts at a directory that we do not
   * know. Those that share the most of its end come first.
   */
  async endingLike(path: string): Promise<SourceFile[]> {
    const names = path.split(/[\\/]/).reverse();
    const shared = (other: string) => {
      const others = other.split('/').reverse();
      const differing = others.findIndex((name, index) => name !== names[index]);
      return differing < 0 ? others.length : differing;
    };
    const paths = (await this.list()).filter((each) => `/${each}`.endsWith(`/${names[0] ?? ''}`));
    return this.readOwn(
      paths.sort((a, b) => Number(looksBuilt(a)) - Number(looksBuilt(b)) || shared(b) - shared(a)),
    );
  }

  private async readOwn(paths: string[]): Promise<SourceFile[]> {
    const read = async (path: string) => ((await this.isIgnored(path)) ? undefined : this.read(path));
    const files = [];
    for (let from = 0; from < paths.length; from += READ_AT_ONCE)
      files.push(...(await Promise.all(paths.slice(from, from + READ_AT_ONCE).map(read))));
    return files.filter((file) => file !== undefined);
  }

  /** Not by ripgrep, which the program does not have. */
  private list(): Promise<string[]> {
    return (this.listing ??= (async () => {
      const paths: string[] = [];
      if (this.folder === undefined) return paths;
      const enters = (directory: string) => !isInGitOrPackages(directory) && !/(^|\/)\./.test(directory);
      for await (const found of walk(this.folder, { enters, skipUnreadable: true })) {
        if (paths.push(...found.slice(0, MAX_WALKED)) >= MAX_WALKED) break;
      }
      return paths.filter((path) => [STYLE_FILE, MARKUP_FILE, SCRIPT_FILE].some((kind) => kind.test(path)));
    })());
  }

  private async load(path: string): Promise<SourceFile | undefined> {
    if (this.folder === undefined) return undefined;
    try {
      const file = await locate(this.folder, path);
      if (holdsSecrets(path, file.absolute)) return undefined;
      const bytes = await readIfExists(file, MAX_TEXT_FILE_BYTES);
      const text = bytes && (await decodeText(this.context.codec, bytes, file.absolute));
      return text === undefined ? undefined : new SourceFile(file.relative, withLineFeeds(text));
    } catch (error) {
      if (error instanceof EaselError) return undefined;
      throw error;
    }
  }
}
