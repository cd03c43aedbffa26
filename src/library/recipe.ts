/** How one file is made: its `madeBy`, with paths for sources. It is text from a repository, and claims no file. */
import { posix } from 'node:path';
import * as z from 'zod';
import { sha256 } from '../base/hash';
import { isObject, lenient } from '../base/json';
import { hashSchema, type MediaRecord, type Step } from '../log/media';
import { fullPictureOf, generatorOf, givenSourcesOf, isGeneration, type Lineage } from './lineage';

/** The operations that cost nothing and can be run again. */
export const REBUILT = ['save_media', 'compose_media', 'capture_page'] as const;

/** Goes before the name of a source that has no file in the folder. No portable path has a colon. */
export const IN_STORE = 'store:';

const MAX_STEPS = 12;

const anyCaseHash = z.string().toLowerCase().pipe(hashSchema);

// What Easel measured may be spoilt by hand. The next build then measures it again.
export const recipeSchema = z.strictObject({
  operation: z.string(),
  input: z.record(z.string(), z.unknown()).default({}).describe('The arguments of the operation, less path.'),
  prompt: lenient(z.string()).describe('Of the generated picture that the file is, or is made from.'),
  model: lenient(z.string()).describe('The model that generated that picture.'),
  blockedOrigins: z.array(z.string()).optional().describe('Origins that the page may be captured without.'),
  sources: lenient(z.record(z.string(), anyCaseHash.nullable().catch(''))).describe(
    'Written by Easel: the SHA-256 of each file that the last build read, or null for one that was not there.',
  ),
  inputHash: lenient(z.string()).describe('Written by Easel, to notice a change of the input.'),
  hash: lenient(anyCaseHash).describe(
    'Written by Easel: the SHA-256 of the file, to notice an edit by hand.',
  ),
  bytes: lenient(z.number()).describe('Written by Easel: the size of the file.'),
});
export type Recipe = z.infer<typeof recipeSchema>;

export const isRebuilt = ({ operation }: Pick<Recipe, 'operation'>): boolean =>
  REBUILT.some((name) => name === operation);

/** A path as people type it, in the one spelling that recipes are looked up by. */
export const spelledPlainly = (path: string): string => posix.normalize(path.trim().replaceAll('\\', '/'));

export const byKey = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);

/** The same text, in whatever order the keys were written. */
export function sortedJson(data: unknown): string {
  return JSON.stringify(data, (_key, value: unknown) =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(byKey)) : value,
  );
}

export function inputHashOf({ operation, input }: Pick<Recipe, 'operation' | 'input'>): string {
  return sha256(sortedJson([operation, input])).slice(0, 12);
}

/** The arguments that name a picture, at any depth. */
const PICTURES = new Set(['source', 'sources']);
/** These may name something else: a font that Easel has, or a server. */
const MAYBE_FILES = new Set(['font', 'url']);

/** A copy of `value` with each name of a file changed. A page's query and fragment stay. */
function withPaths(value: unknown, change: (path: string, isPicture: boolean) => string, key = ''): unknown {
  if (Array.isArray(value)) return value.map((item) => withPaths(item, change, key));
  if (isObject(value))
    return Object.fromEntries(
      Object.entries(value).map(([name, item]) => [name, withPaths(item, change, name)]),
    );
  if (typeof value !== 'string') return value;
  if (PICTURES.has(key)) return change(value, true);
  return MAYBE_FILES.has(key) ? value.replace(/^[^?#]+/, (path) => change(path, false)) : value;
}

/** What the input names. `pictures` must be files, and `others` are if the folder has them. */
export function namedIn({ input }: Pick<Recipe, 'input'>): { pictures: string[]; others: string[] } {
  const [pictures, others] = [new Set<string>(), new Set<string>()];
  withPaths(input, (path, isPicture) => {
    (isPicture ? pictures : others).add(spelledPlainly(path));
    return path;
  });
  return { pictures: [...pictures], others: [...others] };
}

/**
 * The recipe after files have moved. Only a source that the input names is followed: a link in a page or an SVG
 * still leads to the old path, which the next build must find out.
 */
export function withMovedSources(recipe: Recipe, moved: (path: string) => string | undefined): Recipe {
  const followed = new Map<string, string>();
  const input = withPaths(recipe.input, (given) => {
    const [from, to] = [spelledPlainly(given), moved(spelledPlainly(given))];
    if (to !== undefined) followed.set(from, to);
    return to ?? given;
  }) as Recipe['input'];
  if (followed.size === 0) return recipe;
  const sources = Object.entries(recipe.sources ?? {}).map(([path, hash]): [string, string | null] => [
    followed.get(path) ?? path,
    hash,
  ]);
  return {
    ...recipe,
    input,
    sources: recipe.sources && Object.fromEntries(sources.sort(byKey)),
    inputHash:
      recipe.inputHash === inputHashOf(recipe) ? inputHashOf({ ...recipe, input }) : recipe.inputHash,
  };
}

/** A workspace file, as its record has it or would. */
export type MadeFile = Pick<MediaRecord, 'origin' | 'madeBy' | 'prompt' | 'model' | 'hash' | 'width'> & {
  path: string;
};

export interface Derivation {
  /** It lacks what is measured of the file itself. */
  recipe: Recipe;
  /** Its sources that have no file in the folder. */
  unsaved: MediaRecord[];
  /** Its source, if it is larger than that and has its detail from the full picture in the store. */
  enlarged?: MediaRecord;
}

/** Undefined for a file that is only a source, such as an attachment that was saved as it is. */
export function derivationOf(file: MadeFile, lineage: Lineage): Derivation | undefined {
  const { path, madeBy, prompt, model } = file;
  if (!madeBy && !isGeneration(file)) return undefined;
  const { operation = '', files = {}, blockedOrigins } = madeBy ?? {};
  const given = givenSourcesOf(file).map(({ id, path: place = '' }) => ({
    place,
    record: lineage.recordOf(id),
  }));
  const places = given.map(({ place }) => place);
  if (isGeneration(file)) {
    // How many variants were made, and where they went, does not shape this one.
    const options = { ...madeBy?.input, count: undefined, path: undefined, model: undefined };
    const input = plain({ ...options, sources: places.length > 0 ? places : undefined });
    return { recipe: { operation: generatorOf(file), input, prompt, model }, unsaved: [] };
  }
  if (!isRebuilt({ operation })) return undefined;

  // A picture that was converted in place has its source in the store too.
  const stored = given.filter(({ place }) => place === path || !Object.hasOwn(files, place));
  const original = stored[0]?.record;
  // A capture or a generated picture that gets its file only now.
  if (operation === 'save_media' && original?.hash === file.hash)
    return derivationOf({ ...original, path }, lineage);

  const nameInStore = (place: string) => IN_STORE + posix.basename(place);
  const isStored = (name: string) => stored.some(({ place }) => place === name);
  const call = { source: undefined, ...madeBy?.input, path: undefined };
  const input = plain(
    withPaths({ ...call, source: operation === 'save_media' ? places[0] : undefined }, (name, isPicture) =>
      isPicture && isStored(name) ? nameInStore(name) : name,
    ),
  );
  const sources: [string, string | null][] = [
    // A page may show its own picture, which would then never be up to date.
    ...Object.entries(files).filter(([source]) => source !== path),
    ...stored.map(({ place, record }): [string, string | null] => [nameInStore(place), record?.hash ?? null]),
  ];
  const first = operation === 'save_media' ? given[0]?.record : undefined;
  return {
    recipe: {
      ...{ operation, input, prompt, model, blockedOrigins },
      sources: Object.fromEntries(sources.sort(byKey)),
      inputHash: inputHashOf({ operation, input }),
    },
    unsaved: stored.flatMap(({ record }) => record ?? []),
    enlarged: fullPictureOf(first) && (file.width ?? 0) > (first?.width ?? 0) ? first : undefined,
  };
}

/** As it will be read back: without what is undefined. */
const plain = (input: unknown) => JSON.parse(JSON.stringify(input)) as Recipe['input'];

/** The calls that led to a file, oldest first, as far as recipes know them. Of a long chain, the newest. */
export function stepsOfRecipe(recipes: ReadonlyMap<string, Recipe>, path: string, limit = MAX_STEPS): Step[] {
  const recipe = recipes.get(path);
  if (!recipe || limit === 0) return [];
  const { operation: tool, input, prompt, model } = recipe;
  const sources = namedIn(recipe).pictures.filter((source) => recipes.has(source));
  const main = sources.find((source) => recipes.get(source)?.model !== undefined) ?? sources[0];
  const earlier = main === undefined ? [] : stepsOfRecipe(recipes, main, limit - 1);
  if (!isRebuilt(recipe)) return [...earlier, { ...input, tool, prompt, model }];
  const inherited =
    earlier.length === 0 && model !== undefined ? [{ tool: 'generate_image', prompt, model }] : [];
  return [...inherited, ...earlier, { tool, ...input }];
}
