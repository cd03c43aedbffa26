import { posix } from 'node:path';
import type { Sought } from '../library/content-hashes';
import type { Library } from '../library/library';
import { IN_STORE, isRebuilt, namedIn, type Recipe, withMovedSources } from '../library/recipe';
import type { RecipeBook } from '../library/recipes';
import { GitIgnore } from '../tools/files/git-ignore';

/** Where the assets and sources that are gone have moved to, by their old paths. They are known by their content. */
export async function findRenames(
  { store: { folder = '' }, recipes: { hashes } }: Library,
  { recipes }: RecipeBook,
): Promise<Map<string, string>> {
  const git = new GitIgnore(folder);
  const known = new Map<string, Sought>();
  for (const [path, { hash, bytes }] of recipes) if (hash) known.set(path, { path, hash, bytes });
  for (const recipe of recipes.values()) {
    const { pictures, others } = namedIn(recipe);
    for (const path of [...pictures, ...others]) {
      const hash = recipe.sources?.[path];
      if (hash && !known.has(path) && !path.startsWith(IN_STORE)) known.set(path, { path, hash });
    }
  }
  const gone = [];
  // Sources go first: an asset that is a plain copy of one can be made again.
  for (const file of [...known.values()].reverse()) {
    if ((await hashes.of(file.path)) !== 'missing') continue;
    const recipe = recipes.get(file.path);
    // What Git ignores is missing from each fresh clone, and is built there.
    if (!(recipe && isRebuilt(recipe) && (await git.ignores(file.path)))) gone.push(file);
  }

  const found = await hashes.find(gone);
  const renames = new Map<string, string>();
  const taken = new Set([...known.keys(), ...recipes.keys()]);
  for (const { path, hash } of gone) {
    const candidates = [];
    // A copy in a bundler's output is no rename.
    for (const each of found.get(hash) ?? [])
      if (!taken.has(each) && !(await git.ignores(each))) candidates.push(each);
    const to = onlyLikely(path, candidates);
    if (to === undefined) continue;
    renames.set(path, to);
    taken.add(to);
  }
  return renames;
}

/** Of several copies, the one that kept its name or else its directory. */
function onlyLikely(from: string, candidates: string[]): string | undefined {
  const sharing = (part: (path: string) => string) => candidates.filter((path) => part(path) === part(from));
  const choices = [
    candidates,
    sharing((path) => posix.basename(path)),
    sharing((path) => posix.dirname(path)),
  ];
  return choices.find(({ length }) => length === 1)?.[0];
}

/** The book as it will be once the renames are written into it. */
export function withRenames(book: RecipeBook, renames: ReadonlyMap<string, string>): RecipeBook {
  const moved = (path: string) => renames.get(path);
  const entries = [...book.recipes].map(([path, recipe]): [string, Recipe] => [
    moved(path) ?? path,
    withMovedSources(recipe, moved),
  ]);
  return { ...book, recipes: new Map(entries) };
}
