import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { isAbsolute, join, parse, relative, sep } from 'node:path';
import { isObject } from '../../base/json';
import { isSamePath, pathInside } from '../../base/paths';
import { oneLine } from '../../base/text';
import { localPathOf, MAX_ABSOLUTE_CHARS } from '../../library/given-path';
import { PathRefused } from '../../library/workspace-paths';
import type { IsPath } from '../../tools/path-arguments';
import type { FoundProject } from './find-project';

/** The fields of records and facts that name a file. */
const PATH_FIELDS = new Set(['path', 'formerPath']);
/** These say how a picture was made, and stay as a recipe has them. */
const RECIPE_FIELDS = new Set(['steps', 'madeBy']);

/**
 * Where the caller of one command stands. Its paths start there, while those of tools, logs and recipes start at the
 * top of the project.
 */
export class Place {
  readonly folder: string;
  readonly base: string;
  readonly others: string[];
  private readonly isOutside: boolean;
  /** A caller outside the project may write its paths from the top, and then gets them back that way. */
  private writesFromTop = false;

  constructor({ folder, base, others }: Omit<FoundProject, 'foundBy'>) {
    this.folder = folder;
    this.base = base;
    this.others = others;
    this.isOutside = pathInside(folder, base) === undefined;
  }

  /** An argument as a tool takes it. */
  async inProject(given: string, isPath: IsPath = () => true): Promise<string> {
    // The tools know best what to make of a URL. To look at a path on another server would sign the user in to it.
    if (/^(file:|[\\/]{2})/i.test(given) || given.length > MAX_ABSOLUTE_CHARS) return given;
    const path = localPathOf(given);
    const { root } = parse(path);
    if (isAbsolute(path)) return (await this.follow(root, path.slice(root.length))) ?? given;
    // On Windows, `C:logo.png` starts where the caller stands if that is on drive C.
    if (root) return isSamePath(root, this.base.slice(0, 2)) ? this.inProject(`./${path.slice(2)}`) : given;
    if (!isPath(given, existsSync(join(this.base, path)))) return given;

    const fromBase = await this.follow(this.base, path);
    if (fromBase !== undefined) return fromBase;
    const fromTop = this.isOutside ? await this.follow(this.folder, path) : undefined;
    if (fromTop === undefined)
      throw new PathRefused(given, `leads out of the project, ${oneLine(this.folder, 300)}`);
    this.writesFromTop = true;
    return fromTop;
  }

  /** A copy of plain data, with each file named as the caller can use it. */
  shown<Data>(data: Data): Data {
    if (Array.isArray(data)) return data.map((item: unknown) => this.shown(item)) as Data;
    if (!isObject(data) || ArrayBuffer.isView(data)) return data;
    const fields = Object.entries(data).map(([name, value]) => {
      if (PATH_FIELDS.has(name) && typeof value === 'string') return [name, this.shownPath(value)];
      return [name, RECIPE_FIELDS.has(name) ? value : this.shown(value)];
    });
    return Object.fromEntries(fields) as Data;
  }

  private shownPath(path: string): string {
    if (this.writesFromTop) return path;
    const absolute = join(this.folder, path);
    return this.isOutside ? absolute : relative(this.base, absolute).replaceAll(sep, '/');
  }

  /**
   * Follows `path` as the system would, past its last `..` and into the project. The rest stays as it is written, with
   * a last slash or a page's query, and its links are left for the tools to judge.
   */
  private async follow(start: string, path: string): Promise<string | undefined> {
    const names = path.split(/[\\/]/);
    for (let at = start; ;) {
      const inside = pathInside(this.folder, at);
      if (inside !== undefined && !names.includes('..'))
        return (inside ? [inside, ...names] : names).join('/') || '.';
      const name = names.shift();
      if (name === undefined) return undefined;
      const next = join(at, name);
      at = await realpath(next).catch(() => next);
    }
  }
}
