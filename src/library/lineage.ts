import type { Output } from '../imaging/types';
import type { History } from '../log/history';
import type { Match } from '../log/match';
import type { GivenSource, MadeBy, MediaRecord, Original, OriginalSource, Step } from '../log/media';

/** A record, or what is about to be one. */
type Made = Partial<Pick<MediaRecord, 'origin' | 'madeBy'>>;

/** These only show a model something. */
const LOOKS = new Set(['capture_page', 'compare_media', 'match_page', 'view_media']);
/** These put several pictures together. */
const COMPOSITIONS = new Set(['compose_media', 'compare_media', 'match_page', 'embed-links']);
const MAX_STEPS = 12;

/** How records came from one another. Exclusion, Erase, cleanup, recipes and the viewer all ask here. */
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

  recordOf(id: string | undefined): MediaRecord | undefined {
    return id === undefined ? undefined : this.byId.get(id);
  }

  /** Its parents. A file that comes in again, as an attachment in another session, has its first record for one. */
  sourcesOf(media: MediaRecord): MediaRecord[] {
    const { id, hash, origin } = media;
    const parents = parentsOf(media);
    const sameBytes = origin === 'generated' ? undefined : this.firstWithHash.get(hash);
    const named = parents.length > 0 ? parents.map((parent) => this.byId.get(parent)) : [sameBytes];
    return named.filter((source): source is MediaRecord => source !== undefined && source.id !== id);
  }

  /** The calls that led to a picture, oldest first. Of a long chain, the newest. */
  stepsOf(media: MediaRecord, limit = MAX_STEPS): Step[] {
    const step = limit > 0 && stepOf(media);
    if (!step) return [];
    const sources = step.sources ? givenSourcesOf(media) : [];
    // A composition has its prompt from the first of its sources that was generated.
    const main = isComposition(media)
      ? sources.find((source) => source.steps ?? this.recordOf(source.id)?.model)
      : sources[0];
    const source = this.recordOf(main?.id);
    const { prompt, model } = media;
    // Where the source's session is gone, this record still has the prompt and the model that it inherited.
    const inherited =
      model === undefined || isGeneration(media) ? [] : [{ tool: 'generate_image', prompt, model }];
    const earlier = main?.steps ?? (source ? this.stepsOf(source, limit - 1) : inherited);
    return [...earlier, step].slice(-limit);
  }

  /**
   * The originals that must stay while `records` are in use, each with a record that has it: their own, and the
   * full picture of all that they were made from.
   */
  originalsHeldBy(records: Iterable<MediaRecord>): Map<string, MediaRecord> {
    const line = new Set(records);
    const held = new Map<string, MediaRecord>();
    for (const media of line)
      for (const { hash } of ownOriginalsOf(media)) if (!held.has(hash)) held.set(hash, media);
    for (const media of line) {
      for (const { hash } of originalSourcesOf(media)) if (!held.has(hash)) held.set(hash, media);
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

  /** The hashes of these pictures, and of every copy of them: crops, conversions, maps of elements, and copies of those. */
  withCopies(hashes: Iterable<string>): Set<string> {
    const copiesByHash = new Map<string, string[]>();
    const link = (from: string, copy: string) =>
      copiesByHash.set(from, [...(copiesByHash.get(from) ?? []), copy]);
    for (const media of this.records) {
      for (const { hash } of originalSourcesOf(media)) {
        link(hash, media.hash);
        // What a provider delivered has no card of its own, so the finished picture stands for it.
        if (!isCopy(media) || isPastedBack(media)) link(media.hash, hash);
      }
      if (media.elementMap) link(media.hash, media.elementMap.hash);
      if (isCopy(media)) for (const { hash } of this.sourcesOf(media)) link(hash, media.hash);
    }

    const found = new Set(hashes);
    for (const hash of found) for (const copy of copiesByHash.get(hash) ?? []) found.add(copy);
    return found;
  }
}

/** Undefined for a call that shapes no asset. */
function stepOf(media: MediaRecord): Step | undefined {
  const { prompt, model, madeBy: { operation: tool = '', input = {} } = {} } = media;
  const sources = givenSourcesOf(media).flatMap(({ path }) => path ?? []);
  if (tool === 'save_media' || tool === 'compose_media') return { tool, ...input, sources };
  if (!isGeneration(media)) return undefined;
  // How many variants were made, and where they went, does not shape this one.
  const options = { ...input, count: undefined, path: undefined, prompt: undefined, model: undefined };
  const given = Object.entries<unknown>(options).filter(([, value]) => value !== undefined);
  const isPlain = given.length + sources.length === 0;
  return {
    tool: generatorOf(media),
    ...Object.fromEntries(given),
    ...(!isPlain && { sources }),
    prompt,
    model,
  };
}

/** For an operation whose sources are known by their ids alone. */
export function madeFrom(operation: string, ids: string[], input: MadeBy['input'] = {}): MadeBy {
  return { operation, input, sources: ids.map((id) => ({ id })) };
}

export function givenSourcesOf({ madeBy }: Made): GivenSource[] {
  return madeBy?.sources.filter((source): source is GivenSource => !('hash' in source)) ?? [];
}

/** The earlier states of a picture that are stored with it. */
export function originalSourcesOf({ madeBy }: Made): OriginalSource[] {
  return madeBy?.sources.filter((source) => 'hash' in source) ?? [];
}

/** The originals that must stay for as long as a record is in use. */
export function originalsOf(media: MediaRecord): Original[] {
  return [...ownOriginalsOf(media), ...originalSourcesOf(media)];
}

function ownOriginalsOf(media: MediaRecord): Original[] {
  return media.elementMap ? [media, media.elementMap] : [media];
}

/** The ids of the pictures that it was made from, each once. */
export function parentsOf(media: Made): string[] {
  return [...new Set(givenSourcesOf(media).flatMap(({ id }) => id ?? []))];
}

/** The generated picture at its full size, where this one is a sized or converted copy of that. */
export function fullPictureOf(media: Made | undefined): OriginalSource | undefined {
  return media && originalSourcesOf(media).find(({ role }) => role === 'full');
}

/** For a picture of the differences between its parents: the share of their pixels that differ. */
export function differingShareOf(media: Made | undefined): number | undefined {
  return media?.madeBy?.facts?.differingShare;
}

/** For the numbered picture of a match. */
export function matchOf(media: Made | undefined): Match | undefined {
  return media?.madeBy?.facts?.match;
}

/** For a file that Easel replaced: where it was. */
export function formerPathOf({ madeBy }: Made): string | undefined {
  return madeBy?.operation === 'replace-file' ? String(madeBy.input.path) : undefined;
}

/** A model made it. A saved copy of such a picture may have the same `origin`. */
export function isGeneration({ origin, madeBy }: Made): boolean {
  return origin === 'generated' && madeBy?.operation !== 'save_media';
}

/** The tool that stands for a generation in a history or a recipe, where a picture of a reply has none. */
export function generatorOf({ madeBy }: Made): 'generate_image' | 'generate_video' {
  return madeBy?.operation === 'generate_video' ? 'generate_video' : 'generate_image';
}

export function isComposition({ madeBy }: Made): boolean {
  return COMPOSITIONS.has(madeBy?.operation ?? '');
}

export function isPastedBack(media: Made): boolean {
  return givenSourcesOf(media).some(({ role }) => role === 'pasted-into');
}

/** A model's edit of a whole picture is a new one. All else keeps pixels of its parents, an edit by hand too. */
export function isCopy(media: MediaRecord): boolean {
  return parentsOf(media).length > 0 && (!isGeneration(media) || isPastedBack(media));
}

/** Made or replaced on purpose, unlike what a tool only had a look at. A crop or a capture becomes one when it is saved. */
export function isAsset({ origin, madeBy, path }: MediaRecord): boolean {
  if (!madeBy) return origin === 'generated';
  const savedAt = madeBy.operation === 'view_media' ? path : madeBy.input.path;
  return !LOOKS.has(madeBy.operation) || savedAt !== undefined;
}

/**
 * A frame of a watch, or what a tool showed. `siblings` are the records that were logged with it: a file that a call
 * took as its source, such as a logo or a mockup, comes in as a tool's picture too, and is no screenshot.
 */
export function isScreenshot(media: MediaRecord, siblings: MediaRecord[]): boolean {
  if (media.origin !== 'tool') return media.origin === 'frame';
  if (media.madeBy?.operation === 'match_page') return true;
  return !isAsset(media) && !siblings.some((sibling) => parentsOf(sibling).includes(media.id));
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
  const [only] = records.length === 1 ? records : [];
  const isWhole = only && !isComposition(only) && !isPastedBack(only);
  return isWhole ? 'trainedAlgorithmicMedia' : 'compositeWithTrainedAlgorithmicMedia';
}
