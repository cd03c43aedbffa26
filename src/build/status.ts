/** Whether a file is as its recipe would make it. Only hashes are compared, so nothing is drawn, sent or written. */
import { oneLine } from '../base/text';
import { kindOf, typeNamedBy } from '../imaging/media-types';
import type { ContentHashes } from '../library/content-hashes';
import { IN_STORE, inputHashOf, isRebuilt, namedIn, REBUILT, type Recipe } from '../library/recipe';
import type { RecipeBook } from '../library/recipes';
import { PathRefused, splitRelativePath } from '../library/workspace-paths';
import { holdsSecrets, makesSomethingRun } from '../tools/files/sensitive';
import { isPagePath } from '../tools/pages/address';
import { inOrder } from './order';

export interface Status {
  path: string;
  recipe?: Recipe;
  /** Why it is out of date, as a clause: "logo.svg has changed". */
  whyStale?: string;
  /** Why it cannot be built. It continues the file's name. */
  problem?: string;
  /** Like `problem`, for a recipe that could never be run. That is no error while the file is as it was made. */
  limit?: string;
  isMissing?: boolean;
  /** Its bytes are not those that Easel made. */
  isEdited?: boolean;
  /** Only making the picture shows whether it is out of date. */
  isUnknown?: boolean;
}

const named = (path: string) => oneLine(path, 300);

/** The capture of a server, whose files Easel cannot see. */
export function isOfServer({ operation, input: { url }, sources = {} }: Recipe): boolean {
  return (
    operation === 'capture_page' &&
    typeof url === 'string' &&
    !isPagePath(url, Object.keys(sources).length > 0)
  );
}

export class Statuses {
  constructor(
    private readonly book: RecipeBook,
    private readonly hashes: ContentHashes,
  ) {}

  /** Of all files that can be built, each after its sources. A file is also stale if one of those is. */
  async all(): Promise<Status[]> {
    const { recipes, invalid } = this.book;
    const own = new Map<string, Status>();
    const sources = new Map<string, string[]>();
    for (const [path, recipe] of recipes) {
      if (['generate_image', 'generate_video'].includes(recipe.operation)) continue;
      const changed = await this.changedSources(recipe);
      own.set(path, await this.statusOf(path, recipe, changed, (source) => this.canBuild(source)));
      // What a page or an SVG linked may no longer be so, once it has changed.
      const isAsRecorded = !hasNewInput(recipe) && changed.every((source) => this.canBuild(source));
      const { pictures, others } = namedIn(recipe);
      sources.set(path, [...pictures, ...others, ...(isAsRecorded ? Object.keys(recipe.sources ?? {}) : [])]);
    }

    // A page may load files that its recipe does not know of yet.
    const { order, cycles } = inOrder(sources, (path) => recipes.get(path)?.operation === 'capture_page');
    const willChange = new Set<string>();
    const ordered = order.flatMap((path) => {
      const status = own.get(path) ?? { path };
      const stale = sources.get(path)?.find((source) => willChange.has(source));
      const whyStale = status.whyStale ?? (stale && `${named(stale)} is out of date`);
      if (whyStale && !(status.problem ?? status.limit) && !status.isEdited) willChange.add(path);
      return { ...status, whyStale };
    });
    return [
      ...[...invalid].map(([path, issues]) => ({
        path,
        problem: `has an invalid recipe: ${oneLine(issues, 600)}`,
      })),
      ...[...cycles].map(([path, cycle]) => {
        const how = cycle.includes(path)
          ? 'is made from itself'
          : 'is made from a file that is made from itself';
        return { path, problem: `${how}, in a cycle: ${oneLine(cycle.join(' ← '), 900)}` };
      }),
      ...ordered,
    ];
  }

  /** As the folder is now, when its sources have had their turn. */
  async of(path: string, recipe: Recipe): Promise<Status> {
    return this.statusOf(path, recipe, await this.changedSources(recipe), () => false);
  }

  private async statusOf(
    path: string,
    recipe: Recipe,
    changed: string[],
    willExist: (source: string) => boolean,
  ): Promise<Status> {
    const problem = objectionTo(path, recipe);
    if (problem) return { path, problem };
    const file = await this.hashes.of(path);
    if (file === 'refused') return { path, problem: 'is a link, lies behind one or cannot be read' };

    const isMissing = file === 'missing';
    const isUnmeasured = recipe.inputHash === undefined || recipe.hash === undefined;
    const whyStale = isMissing
      ? 'it is missing'
      : hasNewInput(recipe)
        ? 'its recipe has changed'
        : changed[0] && `${named(changed[0])} has changed`;
    const isEdited = !isMissing && recipe.hash !== undefined && recipe.hash !== file.hash;
    const status = {
      path,
      recipe,
      whyStale,
      isMissing,
      isEdited,
      isUnknown: isUnmeasured || isOfServer(recipe),
    };

    const { pictures, others } = namedIn(recipe);
    const stored = pictures.find((source) => source.startsWith(IN_STORE));
    if (stored) {
      const name = named(stored.slice(IN_STORE.length));
      return { ...status, limit: `is made from ${name}, which lies only in the store of whoever made it` };
    }
    for (const source of [...pictures, ...others.filter((other) => recipe.sources?.[other])]) {
      if (willExist(source) || (await this.hashes.of(source)) !== 'missing') continue;
      const lack = `is made from ${named(source)}, which is missing`;
      // Version 1 gave the name of a source that was only in the store as if it were a path.
      const isOld = recipe.inputHash === undefined && recipe.hash !== undefined;
      return isOld ? { ...status, limit: lack } : { path, recipe, problem: lack };
    }
    return status;
  }

  private async changedSources({ sources = {} }: Recipe): Promise<string[]> {
    const changed = [];
    for (const [path, hash] of Object.entries(sources)) {
      if (path.startsWith(IN_STORE)) continue;
      // Whether a guess at a secret is right must not show.
      const now = holdsSecrets(path) ? 'refused' : await this.hashes.of(path);
      if (hash === null ? now !== 'missing' : typeof now === 'string' || now.hash !== hash)
        changed.push(path);
    }
    return changed;
  }

  private canBuild(path: string): boolean {
    const recipe = this.book.recipes.get(path);
    return recipe !== undefined && isRebuilt(recipe);
  }
}

export const hasNewInput = (recipe: Recipe): boolean =>
  recipe.inputHash !== undefined && recipe.inputHash !== inputHashOf(recipe);

/** What no recipe may ask for, whoever wrote it. It continues the file's name. */
function objectionTo(path: string, recipe: Recipe): string | undefined {
  if (!isRebuilt(recipe))
    return `has the operation "${oneLine(recipe.operation, 60)}". A recipe can run only ${REBUILT.join(', ')}`;
  try {
    splitRelativePath(path);
  } catch (error) {
    if (error instanceof PathRefused) return `is refused, because its path ${error.why}`;
    throw error;
  }
  if (makesSomethingRun(path)) return 'lies where files make something run, so no recipe may write it';
  if (holdsSecrets(path)) return 'is named like a file of secrets, so no recipe may write it';
  if (kindOf(typeNamedBy(path) ?? '') === 'other')
    return 'is not named as media is, so no recipe may write it';
  const { path: other = path } = recipe.input;
  return other === path ? undefined : 'has another path in its input. The key of a recipe is its path';
}
