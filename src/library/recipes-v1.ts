/** Version 1 kept each asset under its hash, with all the calls that led to it, and no hashes of their sources. */
import * as z from 'zod';
import { lenient } from '../base/json';
import { hashSchema, stepSchema } from '../log/media';
import { inputHashOf, isRebuilt, namedIn, type Recipe, spelledPlainly } from './recipe';

const entrySchema = z.object({
  path: z.string(),
  bytes: lenient(z.number()),
  prompt: lenient(z.string()),
  model: lenient(z.string()),
  steps: z.array(stepSchema).catch([]),
});

export interface OldEntry {
  key: string;
  /** Where it was saved. The file may have been renamed or replaced since. */
  path: string;
  hash: string;
  bytes?: number;
  recipe: Recipe;
}

/** Undefined for an entry of another kind. Each is judged alone, since a merge can bring both versions together. */
export function oldEntryOf(key: string, value: unknown): OldEntry | undefined {
  const hash = key.length === 64 ? hashSchema.safeParse(key.toLowerCase()).data : undefined;
  const entry = hash && entrySchema.safeParse(value).data;
  if (!hash || !entry) return undefined;
  const { path, bytes, prompt, model, steps } = entry;
  const { tool: operation, sources = [], ...given } = steps.at(-1) ?? { tool: 'generate_image' };
  const named = { save_media: { source: sources[0] }, generate_image: sources.length > 0 && { sources } }[
    operation
  ];
  const options = Object.entries(given).filter(([name]) => !['path', 'prompt', 'model'].includes(name));
  const input = { ...named, ...Object.fromEntries(options) };
  return { key, path: spelledPlainly(path), hash, bytes, recipe: { operation, input, prompt, model } };
}

/**
 * The entries with recipes of today. A source that only one entry ever had the path of must have had that hash. Other
 * sources are unknown, as are the files that an SVG links, so the next build has to make the picture to find out.
 */
export function upgraded(entries: OldEntry[]): OldEntry[] {
  const hashes = new Map<string, string | undefined>();
  for (const { path, hash } of entries)
    hashes.set(path, hashes.has(path) || /\.svg$/i.test(path) ? undefined : hash);
  return entries.map((entry) => {
    const { recipe, path, hash, bytes } = entry;
    const { pictures, others } = namedIn(recipe);
    const sources = pictures.flatMap((source) => {
      const known = source === path ? undefined : hashes.get(source);
      return known === undefined ? [] : [[source, known] as const];
    });
    const isKnown = isRebuilt(recipe) && sources.length === pictures.length && others.length === 0;
    const built = isKnown && { sources: Object.fromEntries(sources), inputHash: inputHashOf(recipe) };
    return { ...entry, recipe: { ...recipe, ...built, hash, bytes } };
  });
}
