import type { Output } from '../imaging/types';
import type { History } from '../log/history';
import { type MediaRecord, originalsOf } from '../log/media';

/** How records came from one another. Exclusion, Erase and the viewer all ask here. */
export class Lineage {
  private readonly byId = new Map<string, MediaRecord>();
  private readonly firstWithHash = new Map<string, MediaRecord>();

  /** `records` are oldest first. */
  constructor(private readonly records: readonly MediaRecord[]) {
    for (const media of records) {
      this.byId.set(media.id, media);
      if (!this.firstWithHash.has(media.hash)) this.firstWithHash.set(media.hash, media);
    }
  }

  /** Its parents. A file that comes in again, as an attachment in another session, has its first record for one. */
  sourcesOf({ id, hash, origin, parents }: MediaRecord): MediaRecord[] {
    const sameBytes = origin === 'generated' ? undefined : this.firstWithHash.get(hash);
    const named = parents ? [...new Set(parents)].map((parent) => this.byId.get(parent)) : [sameBytes];
    return named.filter((source): source is MediaRecord => source !== undefined && source.id !== id);
  }

  /**
   * The originals that must stay while `records` are in use, each with a record that has it: their own, and the
   * full picture of all that they were made from.
   */
  originalsHeldBy(records: Iterable<MediaRecord>): Map<string, MediaRecord> {
    const line = new Set(records);
    const held = new Map<string, MediaRecord>();
    for (const media of line) if (!held.has(media.hash)) held.set(media.hash, media);
    for (const media of line) {
      for (const { hash } of originalsOf(media).slice(1)) if (!held.has(hash)) held.set(hash, media);
      for (const source of this.sourcesOf(media)) line.add(source);
    }
    return held;
  }

  /** These ids, and those of all that was made from them, in any way and by any number of steps. */
  withDescendants(ids: Iterable<string>): Set<string> {
    const found = new Set(ids);
    // A source is older than what was made from it, so one pass is enough.
    for (const media of found.size > 0 ? this.records : [])
      if (this.sourcesOf(media).some(({ id }) => found.has(id))) found.add(media.id);
    return found;
  }

  /** The hashes of these pictures, and of every copy of them: crops, conversions, and copies of those. */
  withCopies(hashes: Iterable<string>): Set<string> {
    const copiesByHash = new Map<string, string[]>();
    const link = (from: string, copy: string) =>
      copiesByHash.set(from, [...(copiesByHash.get(from) ?? []), copy]);
    for (const media of this.records) {
      for (const { hash } of originalsOf(media).slice(1)) {
        link(hash, media.hash);
        // A result that was finished on arrival stands for what it came as, which has no card of its own.
        if (!isCopy(media) || media.isPastedBack) link(media.hash, hash);
      }
      if (isCopy(media)) for (const { hash } of this.sourcesOf(media)) link(hash, media.hash);
    }

    const found = new Set(hashes);
    for (const hash of found) for (const copy of copiesByHash.get(hash) ?? []) found.add(copy);
    return found;
  }
}

/** A model's edit of a whole picture is a new one. All else keeps pixels of its parents, an edit by hand too. */
export function isCopy({ origin, derivedBy = 'edit', parents, isPastedBack = false }: MediaRecord): boolean {
  return parents !== undefined && (origin !== 'generated' || derivedBy !== 'edit' || isPastedBack);
}

/** Made or replaced on purpose, unlike what a tool only had a look at. */
export function isAsset({
  origin,
  steps,
  path,
  formerPath,
  derivedBy,
  differingShare,
}: MediaRecord): boolean {
  const isMade =
    derivedBy === 'convert' ||
    (derivedBy === 'crop' && path !== undefined) ||
    (derivedBy === 'compose' && differingShare === undefined);
  return origin === 'generated' || isMade || steps !== undefined || formerPath !== undefined;
}

/** What the user has kept from the model: an exclusion covers the bytes under any id, and every copy. */
export function excludedHashes(history: History): Set<string> {
  const marked = [...history.marks].flatMap(
    ([id, mark]) => (mark === 'excluded' && history.record(id)?.hash) || [],
  );
  return marked.length > 0 ? new Lineage(history.allRecords()).withCopies(marked) : new Set();
}

/** What a file made of these pictures says of itself. Converting drops a provider's own signature. */
export function sourceTypeOf(records: (MediaRecord | undefined)[]): Output['sourceType'] {
  if (records.every((media) => media?.model === undefined)) return undefined;
  const isWhole = records.length === 1 && records[0]?.derivedBy !== 'compose' && !records[0]?.isPastedBack;
  return isWhole ? 'trainedAlgorithmicMedia' : 'compositeWithTrainedAlgorithmicMedia';
}
