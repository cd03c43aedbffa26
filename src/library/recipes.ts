import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { getNodeValue, parse } from 'jsonc-parser';
import * as z from 'zod';
import { removeFile, replaceFile, writeSynced } from '../base/durable';
import { type Diagnostics, explain, FileProblem } from '../base/errors';
import { Emitter } from '../base/events';
import { contentHash } from '../base/hash';
import { describeIssues } from '../base/json';
import { lineAt, parseJsonc } from '../base/jsonc';
import { oneLine, withLineFeeds } from '../base/text';
import { overLimit } from '../base/units';
import { hasText, leadingText } from '../imaging/bytes';
import type { Output } from '../imaging/types';
import type { FileChange } from '../log/entries';
import type { MediaRecord, Step } from '../log/media';
import { ContentHashes } from './content-hashes';
import type { Lineage } from './lineage';
import { PlainFiles } from './plain-files';
import {
  derivationOf,
  IN_STORE,
  isRebuilt,
  type MadeFile,
  type Recipe,
  recipeSchema,
  spelledPlainly,
  stepsOfRecipe,
  withMovedSources,
} from './recipe';
import {
  entriesIn,
  textOfRecipe,
  withEntriesChanged,
  withEntry,
  withoutEntries,
  withVersion,
} from './recipe-text';
import { type OldEntry, oldEntryOf, upgraded } from './recipes-v1';
import type { Store } from './store';
import { makeDirectoriesFor } from './workspace-file';

export const RECIPES = '.easel/recipes.json';
export const RECIPES_VERSION = 2;
/** Some forty thousand assets. */
const MAX_BYTES = 20_000_000;
const EMPTY = `{\n  "version": ${RECIPES_VERSION},\n  "assets": {}\n}\n`;
const NOT_UTF8 = 'is not in UTF-8, so it was left alone. Save it as UTF-8';
const NEWER = 'was written by a newer Easel';

const fileSchema = z.looseObject({ version: z.coerce.number(), assets: z.record(z.string(), z.unknown()) });

/** What the file says, by the path of each asset. */
export interface RecipeBook {
  recipes: Map<string, Recipe>;
  /** What is wrong with each entry that is no recipe. */
  invalid: Map<string, string>;
}

/** The recipe of a file that is in the folder. */
export interface PresentRecipe extends Pick<Recipe, 'prompt' | 'model'> {
  path: string;
  hash: string;
  steps: Step[];
}

/** What an undo needs, and what the user should know. */
export interface RecordedRecipe extends Pick<FileChange, 'created' | 'recipe'> {
  notices: string[];
}

/** The folder's `.easel/recipes.json`. */
export class Recipes {
  readonly hashes: ContentHashes;
  /** Fires for a file that would have got a recipe, if they were on. */
  readonly passedOver = new Emitter<MadeFile>();
  /** Fires for a source that keeps a file from being rebuilt, because it lies only in the store. */
  readonly unsavedSources = new Emitter<{ path: string; source: MediaRecord }>();

  constructor(
    private readonly store: Store,
    private readonly isTurnedOn: () => boolean,
    private readonly diagnostics: Diagnostics,
  ) {
    this.hashes = new ContentHashes(store);
  }

  get exists(): boolean {
    return this.store.folder !== undefined && existsSync(this.path);
  }

  get isOn(): boolean {
    return this.isTurnedOn() || this.exists;
  }

  /** Rejects, with the cause, for a file that cannot be read. */
  async read(): Promise<RecipeBook> {
    const { old, ...book } = parseRecipes(textOf(await this.bytes()));
    for (const { path, recipe } of await this.placed(old, book)) book.recipes.set(path, recipe);
    return book;
  }

  /** Those whose asset is in the folder, each with the path that has its bytes now. */
  async present(): Promise<PresentRecipe[]> {
    const { recipes } = await this.read();
    const all = [...recipes].flatMap(([path, { hash, bytes, prompt, model }]) =>
      hash === undefined ? [] : { path, hash, bytes, prompt, model, steps: stepsOfRecipe(recipes, path) },
    );
    const places = await this.placesOf(all);
    return all.flatMap((each) => places.get(each)?.map((path) => ({ ...each, path }))[0] ?? []);
  }

  /** Whether a model made this file, in whole or in part. In a fresh clone no record says so. */
  async sourceTypeOf(path: string, bytes: Uint8Array): Promise<Output['sourceType']> {
    const stored = await this.bytes().catch(() => undefined);
    // Every source is asked about, and few have a recipe. So the file is searched before it is parsed.
    const hash = stored?.includes('"model"') && contentHash(bytes);
    if (!hash || !stored?.includes(hash)) return undefined;
    const recipe = (await this.read().catch(() => undefined))?.recipes.get(path);
    if (recipe?.model === undefined || recipe.hash !== hash) return undefined;
    const isPart = recipe.operation === 'compose_media' || 'region' in recipe.input || 'mask' in recipe.input;
    return isPart ? 'compositeWithTrainedAlgorithmicMedia' : 'trainedAlgorithmicMedia';
  }

  /** Gives a file that Easel has written its recipe, if recipes are on. The file is there, so this never rejects. */
  async record(file: MadeFile, lineageOf: () => Lineage | Promise<Lineage>): Promise<RecordedRecipe> {
    const { path } = file;
    const name = oneLine(path, 300);
    if (!this.isOn) {
      this.passedOver.fire(file);
      return { notices: [] };
    }
    try {
      const { recipe, unsaved = [], enlarged } = derivationOf(file, await lineageOf()) ?? {};
      const recorded = await this.set(path, recipe);
      for (const source of unsaved) this.unsavedSources.fire({ path, source });
      const notices = unsaved.map(
        (source) =>
          `${name} cannot be rebuilt until its source, ${oneLine(source.name, 200)}, has a file of its own. ` +
          `That lies only in Easel's store: save ${source.id} as it is to a path in the folder.`,
      );
      if (enlarged) {
        notices.push(
          `${name} has detail that its source, ${oneLine(enlarged.name, 200)}, has only in Easel's store. ` +
            'For a sharp rebuild on another machine, make it from a file that is at least as large.',
        );
      }
      return { ...recorded, notices };
    } catch (error) {
      return { notices: [`No recipe was recorded for ${name}. ${explain(error, this.diagnostics)}`] };
    }
  }

  /** Turns recipes on for everybody who has the folder. */
  async create(): Promise<void> {
    if (!this.exists) await this.change((text) => text, { creates: true });
  }

  /** `moved` gives the new path of a file that has one. A recipe that was at that path gives way. */
  async follow(moved: (path: string) => string | undefined): Promise<void> {
    await this.change((text) => withMoves(text, moved));
  }

  async remove(paths: string[]): Promise<void> {
    await this.change((text) => withoutEntries(text, new Set(paths)));
  }

  /** Puts back the entries that these changes replaced, where no other has taken their place since. */
  async takeBack(changes: FileChange[]): Promise<void> {
    if (!changes.some(({ recipe }) => recipe) || !this.exists) return;
    await this.change((before) =>
      changes.reduceRight((text, { path, recipe }) => {
        if (!recipe || recipeIn(entriesIn(text).get(path))?.hash !== recipe.hash) return text;
        return recipe.replaced === undefined
          ? withoutEntries(text, new Set([path]))
          : withEntry(text, path, recipe.replaced);
      }, before),
    );
  }

  /** Removes the file if it holds no more than Easel begins one with. */
  removeIfEmpty(): Promise<void> {
    return this.store.exclusively(async () => {
      if ((await this.bytes())?.toString() === EMPTY) await removeFile(this.path);
    });
  }

  /** Removes the recipes of these files. Leaves a file alone that names none of them, whatever state it is in. */
  async forget(hashes: Set<string>): Promise<void> {
    const raw = (await this.bytes().catch(() => undefined))
      ?.toString('latin1')
      .replaceAll('\0', '')
      .toLowerCase();
    if (![...hashes].some((hash) => raw?.includes(hash))) return;
    await this.change((text) => {
      const doomed = [...parseRecipes(text).recipes].filter(([, { hash = '' }]) => hashes.has(hash));
      return withoutEntries(text, new Set(doomed.map(([path]) => path)));
    });
  }

  /** Without a recipe the file is only a source now, and loses any that it had. */
  private async set(path: string, made: Recipe | undefined): Promise<Omit<RecordedRecipe, 'notices'>> {
    const content = await this.hashes.of(path);
    if (typeof content === 'string') throw new FileProblem(path, 'cannot be read');
    let replaced: string | undefined;
    const created = await this.change((before) => {
      replaced = entriesIn(before).get(path);
      const text = made
        ? withEntry(
            before,
            path,
            textOfRecipe({ ...withPrompt(made, recipeIn(replaced)), ...content }, replaced),
          )
        : withoutEntries(before, new Set([path]));
      // This may be the file that other recipes were waiting for.
      const isThis = (source: string, { sources }: Recipe) =>
        source.startsWith(IN_STORE) && sources?.[source] === content.hash;
      return text.includes(IN_STORE)
        ? withMoves(text, (source, user) => (user && isThis(source, user) ? path : undefined))
        : text;
    });
    return { created, recipe: { replaced, hash: made && content.hash } };
  }

  /** The paths that have each file's content now: its own if that does, and otherwise any. */
  private async placesOf<File extends { path: string; hash: string; bytes?: number }>(files: File[]) {
    const places = new Map<File, string[]>();
    for (const file of files) if (await this.hashes.has(file.path, file.hash)) places.set(file, [file.path]);
    const lost = files.filter((file) => !places.has(file));
    const found = await this.hashes.find(lost);
    for (const file of lost) places.set(file, found.get(file.hash) ?? []);
    return places;
  }

  /** Gives each entry of version 1 a path of its own. One whose file has since been replaced gets none. */
  private async placed(old: OldEntry[], { recipes }: RecipeBook): Promise<OldEntry[]> {
    const files = upgraded(old);
    const places = await this.placesOf(files);
    const taken = new Set(recipes.keys());
    const placed = new Map<OldEntry, string>();
    const choices = [
      (file: OldEntry) => places.get(file)?.filter((path) => path === file.path),
      (file: OldEntry) => places.get(file),
      (file: OldEntry) => [file.path],
    ];
    for (const pathsFor of choices) {
      for (const file of files.filter((each) => !placed.has(each))) {
        const path = pathsFor(file)?.find((each) => !taken.has(each));
        if (path === undefined) continue;
        taken.add(path);
        placed.set(file, path);
      }
    }
    return [...placed].map(([entry, path]) => ({ ...entry, path }));
  }

  /** `update` gets the text in today's version. Resolves to the paths that had to be created. */
  private change(update: (text: string) => string, { creates = false } = {}): Promise<string[]> {
    return this.store.exclusively(async () => {
      const bytes = await this.bytes();
      const stored = textOf(bytes);
      const before = await this.inThisVersion(withLineFeeds(stored));
      const after = update(before);
      if (after === before && !creates) return [];
      if (bytes && !isUtf8(bytes)) throw new FileProblem(RECIPES, NOT_UTF8);
      const mark = bytes && hasText(bytes, 0, '\xef\xbb\xbf') ? '\uFEFF' : '';
      const text = stored.includes('\r\n') ? after.replaceAll('\n', '\r\n') : after;
      const directories = await makeDirectoriesFor({ relative: RECIPES, absolute: this.path });
      await this.store.temporaryFiles.in(dirname(this.path), async (temporary) => {
        await writeSynced(temporary, mark + text, 'wx', 0o666);
        await replaceFile(temporary, this.path);
      });
      return bytes ? [] : [...directories, RECIPES];
    });
  }

  private async inThisVersion(text: string): Promise<string> {
    const { old, version, ...book } = parseRecipes(text);
    if (old.length === 0 && version === RECIPES_VERSION) return text;
    const placed = await this.placed(old, book);
    const changes = new Map(
      placed.map(({ key, path, recipe }) => [key, [path, textOfRecipe(recipe)] as [string, string]]),
    );
    const outdated = old.map(({ key }) => key).filter((key) => !changes.has(key));
    return withVersion(withEntriesChanged(withoutEntries(text, new Set(outdated)), changes), RECIPES_VERSION);
  }

  private async bytes(): Promise<Buffer | undefined> {
    if (this.store.folder === undefined) return undefined;
    const stats = new PlainFiles(this.store.folder, { anyCase: true }).at(RECIPES);
    if (stats === 'missing') return undefined;
    if (stats === 'refused')
      throw new FileProblem(RECIPES, 'is a link or lies behind one, which Easel does not follow');
    if (stats.size > MAX_BYTES) throw new FileProblem(RECIPES, `is ${overLimit(stats.size, MAX_BYTES)}`);
    return readFile(this.path);
  }

  private get path(): string {
    return join(this.store.folder ?? '', RECIPES);
  }
}

const recipeIn = (entry = '') => recipeSchema.safeParse(parse(entry)).data;

/** In a fresh clone no record has the prompt, so the recipe keeps it while one of its sources stays the same. */
function withPrompt(recipe: Recipe, earlier: Recipe | undefined): Recipe {
  if (!earlier || !isRebuilt(recipe) || recipe.model !== undefined) return recipe;
  const sources = Object.entries(recipe.sources ?? {});
  const isAlike = !earlier.sources || sources.some(([path, hash]) => earlier.sources?.[path] === hash);
  return isAlike ? { ...recipe, prompt: earlier.prompt, model: earlier.model } : recipe;
}

/** `moved` is asked about each asset, and about each source with the recipe that uses it. */
function withMoves(text: string, moved: (path: string, user?: Recipe) => string | undefined): string {
  const entries = entriesIn(text);
  const changes = new Map<string, [string, string]>();
  for (const [path, recipe] of parseRecipes(text).recipes) {
    const [to, followed] = [moved(path), withMovedSources(recipe, (source) => moved(source, recipe))];
    if (to !== undefined || followed !== recipe)
      changes.set(path, [to ?? path, textOfRecipe(followed, entries.get(path))]);
  }
  if (changes.size === 0) return text;
  const overwritten = [...changes.values()].map(([path]) => path).filter((path) => !changes.has(path));
  return withEntriesChanged(withoutEntries(text, new Set(overwritten)), changes);
}

/** UTF-16 that names itself can be read, as PowerShell writes it. Any other encoding would be a guess. */
function textOf(bytes: Buffer = Buffer.alloc(0)): string {
  const isKnown = hasText(bytes, 0, '\xff\xfe') || (isUtf8(bytes) && !bytes.includes(0));
  if (!isKnown) throw new FileProblem(RECIPES, NOT_UTF8);
  const text = leadingText(bytes, MAX_BYTES);
  return text.trim() ? text : EMPTY;
}

function parseRecipes(text: string): RecipeBook & { version: number; old: OldEntry[] } {
  if (/^<{7} /m.test(text))
    throw new FileProblem(
      RECIPES,
      'has a merge conflict. Keep each recipe of both sides once, and build again',
    );
  const { root, problems } = parseJsonc(text);
  // Keeping both sides of a conflict at the end leaves a comma out.
  const problem = problems.find(({ cause }) => cause !== 'comma expected');
  if (problem) throw new FileProblem(RECIPES, `is not valid JSON, at line ${lineAt(text, problem.offset)}`);
  const file = fileSchema.safeParse(root && getNodeValue(root)).data;
  if (!file) throw new FileProblem(RECIPES, 'needs a "version" and an object of "assets"');
  if (file.version > RECIPES_VERSION) throw new FileProblem(RECIPES, NEWER);

  const [recipes, invalid, old] = [
    new Map<string, Recipe>(),
    new Map<string, string>(),
    new Array<OldEntry>(),
  ];
  for (const [key, value] of Object.entries(file.assets)) {
    const oldEntry = oldEntryOf(key, value);
    const parsed = oldEntry ? undefined : recipeSchema.safeParse(value);
    if (oldEntry) old.push(oldEntry);
    else if (parsed?.success) recipes.set(spelledPlainly(key), parsed.data);
    else if (parsed) invalid.set(spelledPlainly(key), describeIssues(parsed.error));
  }
  return { version: file.version, recipes, invalid, old };
}
