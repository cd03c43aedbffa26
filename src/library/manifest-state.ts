import * as z from 'zod';
import type { JournalPosition } from './journal';

export interface ManifestRow {
  /** Where the file is now: relative to the folder, with forward slashes. */
  path: string;
  /** Where it was first saved, which is what its record says. */
  savedAs: string;
  mediaId: string;
  sessionId: string;
  mimeType: string;
  size: number;
  time: number;
  /** The user's for good. It is followed and shows its prompt, and no cleanup lists it. */
  kept: boolean;
  /** Followed by its content alone, so it may be a copy that the user made. */
  byContent: boolean;
  /** A later file has taken its path. */
  replaced: boolean;
}

const KEPT = 1;
const BY_CONTENT = 2;
const REPLACED = 4;

const n = z.number();
// Workspace state is written whole on every update. So rows are tuples, and what repeats is an index into `words`.
const savedSchema = z.object({
  version: z.literal(2),
  position: z.tuple([z.string(), n]).optional(),
  words: z.array(z.string()),
  rows: z.array(z.tuple([n, z.string(), z.string(), n, n, n, n, n, n.optional(), z.string().optional()])),
});
type Saved = z.infer<typeof savedSchema>;

export interface ManifestState {
  position?: JournalPosition;
  rows: ManifestRow[];
}

export function packManifest({ position, rows }: ManifestState): Saved {
  const words = new Map<string, number>();
  const word = (text: string): number => {
    const index = words.get(text) ?? words.size;
    words.set(text, index);
    return index;
  };
  const split = (path: string): [number, string] => {
    const cut = path.lastIndexOf('/') + 1;
    return [word(path.slice(0, cut)), path.slice(cut)];
  };
  const tuples = rows.map((row): Saved['rows'][number] => {
    const flags = (row.kept ? KEPT : 0) | (row.byContent ? BY_CONTENT : 0) | (row.replaced ? REPLACED : 0);
    const [directory, name] = split(row.path);
    const { mediaId, size, time } = row;
    const tuple = [
      directory,
      name,
      mediaId,
      word(row.sessionId),
      word(row.mimeType),
      size,
      time,
      flags,
    ] as const;
    if (row.savedAs === row.path) return [...tuple];
    const [firstDirectory, firstName] = split(row.savedAs);
    return firstName === name ? [...tuple, firstDirectory] : [...tuple, firstDirectory, firstName];
  });
  return { version: 2, position, words: [...words.keys()], rows: tuples };
}

/** State that cannot be read is an empty manifest, which then catches up from the start of the journal. */
export function unpackManifest(value: unknown): ManifestState {
  const saved = savedSchema.safeParse(value).data;
  if (!saved) return { rows: [] };
  const word = (index: number) => saved.words[index] ?? '';
  const rows = saved.rows.map(
    ([directory, name, mediaId, session, type, size, time, flags, firstDirectory, firstName]) => ({
      path: word(directory) + name,
      savedAs: word(firstDirectory ?? directory) + (firstName ?? name),
      mediaId,
      sessionId: word(session),
      mimeType: word(type),
      size,
      time,
      kept: (flags & KEPT) !== 0,
      byContent: (flags & BY_CONTENT) !== 0,
      replaced: (flags & REPLACED) !== 0,
    }),
  );
  return { position: saved.position, rows };
}
