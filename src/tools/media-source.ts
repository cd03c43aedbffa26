import { stat } from 'node:fs/promises';
import { posix } from 'node:path';
import { FileProblem } from '../base/errors';
import { hashOfFile, sha256 } from '../base/hash';
import { oneLine } from '../base/text';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import { kindOf, SVG, typeNamedBy } from '../imaging/media-types';
import { sniff } from '../imaging/sniff';
import type { MediaInfo, Output } from '../imaging/types';
import { withoutFrames } from '../imaging/video/without-frames';
import type { KeptMedia } from '../library/intake';
import { madeFrom, originalSourcesOf } from '../library/lineage';
import type { Store } from '../library/store';
import type { WorkspacePath } from '../library/workspace-paths';
import type { MadeBy, MediaRecord } from '../log/media';
import type { RecordingFile } from '../recordings/recordings';
import { locateGiven, readIfExists, statIfExists } from './files/reading';
import { containsSecret, holdsSecrets } from './files/sensitive';
import { assertLinksHold, embedLinks } from './svg-links';
import { folderOf, type Result, type ToolContext, type ToolEffects } from './tool';

/** What a `source` argument names: media of one of the folder's sessions, or a file in the folder. */
export interface Source {
  /** For messages. */
  label: string;
  name: string;
  /** Its path in the folder, or else its name: what a recipe calls it. */
  place: string;
  /** Absent for media that has no file in the folder. */
  path?: string;
  bytes: Uint8Array;
  /** Of a video that was opened by its path. `bytes` is then the file without its frames. */
  clip?: { path: string; size: number; isCutShort: boolean };
  /** By which records know it. For a file that Easel wrote without its position, that of the original. */
  hash: string;
  info: MediaInfo;
  /** The record of these bytes, if a session has one. */
  record?: MediaRecord;
  /** What the recipe of its file says of a model's part in it, where no record does. */
  sourceType?: Output['sourceType'];
  /** It is being redacted, so a file of the folder gets no record and no copy in the store. */
  isWithheld?: boolean;
  /** The store that has `record`, where that is another folder's. */
  lender?: Store;
  /** Of an SVG with its linked files embedded: the records of the files that it was put together from. */
  embedded?: MediaRecord[];
}

interface Opening {
  /** A video stays on the disk, and may be of any size. */
  byPath?: boolean;
}

/** An SVG of the folder comes with the files that it links embedded, and is then a picture of its own. */
export async function openSource(context: ToolContext, source: string, opening?: Opening): Promise<Source> {
  const found = await findSource(context, source, opening);
  const { label, path, info, bytes } = found;
  if (info.mimeType !== SVG || path === undefined) return found;
  const linked: Source[] = [];
  const embedded = await embedLinks(context, { path, bytes }, async (file) => {
    const picture = await openFile(context, file.path, file.path, file);
    if (!context.byHand) {
      assertNotExcluded(context, picture);
      await assertNotExcludedByLender(context, picture);
    }
    linked.push(picture);
  });
  if (embedded === bytes) return found;
  // Checked now, because embedding the links changes the hash by which the exclusion is known.
  if (!context.byHand) assertNotExcluded(context, found);
  const records = [found, ...linked].flatMap(({ record }) => record ?? []);
  return { ...(await openFile(context, label, path, { bytes: embedded })), embedded: records };
}

/** `openSource` for what is to be saved at `target`. An SVG that stays one keeps its bytes. */
export async function openSourceFor(
  context: ToolContext,
  source: string,
  target: string,
  opening?: Opening,
): Promise<Source> {
  if (typeNamedBy(target) !== SVG) return openSource(context, source, opening);
  const found = await findSource(context, source);
  const { path, info, bytes } = found;
  if (info.mimeType === SVG && path !== undefined)
    await assertLinksHold(folderOf(context), { path, bytes }, target);
  return found;
}

async function findSource(context: ToolContext, source: string, opening: Opening = {}): Promise<Source> {
  const found = await lookUp(context, source, opening);
  if (!context.byHand) await assertNotExcludedByLender(context, found);
  return found;
}

async function lookUp(context: ToolContext, source: string, opening: Opening): Promise<Source> {
  const hasId = ({ id }: MediaRecord) => id.toLowerCase() === source.trim().toLowerCase();
  // The user may have chosen a picture of another revision, or of a turn that was deleted since.
  const own = context.media().find(hasId) ?? context.userChoices?.sources?.find(hasId);
  if (own) return openRecord(context, own, opening);

  const { folder } = context.store;
  const file = folder === undefined ? undefined : await locateGiven(folder, source);
  const content = file && (await contentOf(file, opening));
  if (content) {
    const { bytes } = content;
    addDependency(context, file.relative, content);
    const opened = await openFile(context, oneLine(source, 300), file.relative, content);
    // Text with secrets is refused, since a renamed copy or a picture of it could reach a model without approval.
    const mayBeText = opened.info.mimeType === SVG || kindOf(opened.info.mimeType) === 'other';
    if (mayBeText && (holdsSecrets(file.named, file.absolute) || containsSecret(bytes)))
      throw new FileProblem(source, 'holds secrets, so it is not used as media');
    if (opened.record?.model !== undefined) return opened;
    return { ...opened, sourceType: await context.library.recipes.sourceTypeOf(file.relative, bytes) };
  }

  const [other] = await ofOtherSessions(context, source, hasId);
  if (other) return openRecord(context, other, opening);
  for (const { store, mediaIndex } of await context.library.lenders()) {
    const lent = (await mediaIndex.items()).find(({ media }) => hasId(media));
    if (lent) return openRecord(context, lent.media, {}, store);
  }
  const advice = context.canCall('list_media') ? '. See list_media' : '';
  throw new FileProblem(source, `is neither a media id of this workspace nor a file in its folder${advice}`);
}

/** `fileHash` comes with a `clip`, whose bytes do not give it. */
type Content = Pick<Source, 'bytes' | 'clip'> & { fileHash?: string };

/** Undefined for what is no MP4, MOV, WebM or Matroska file, or cannot be read. */
async function clipAt(path: string): Promise<Content | undefined> {
  const video = await withoutFrames(path).catch(() => undefined);
  const fileHash = video && (await hashOfFile(path));
  if (!video || !fileHash) return undefined;
  const { bytes, isCutShort } = video;
  return { bytes, fileHash, clip: { path, size: (await stat(path)).size, isCutShort } };
}

async function contentOf(file: WorkspacePath, { byPath }: Opening): Promise<Content | undefined> {
  const clip = byPath && (await statIfExists(file))?.isFile() ? await clipAt(file.absolute) : undefined;
  const bytes = clip ? undefined : await readIfExists(file, MAX_ITEM_BYTES);
  return bytes ? { bytes } : clip;
}

/** Undefined when it is gone, or damaged. */
async function originalOf(
  record: MediaRecord,
  { originals }: Store,
  { byPath }: Opening,
): Promise<Content | undefined> {
  const clip = byPath ? await clipAt(originals.pathOf(record)) : undefined;
  if (clip) return clip.fileHash === record.hash ? clip : undefined;
  const bytes = await originals.read(record);
  return bytes && { bytes };
}

function addDependency({ dependencies }: ToolContext, path: string, { bytes, fileHash }: Content): void {
  if (fileHash === undefined) dependencies?.addFile(path, bytes);
  else dependencies?.files.set(path, fileHash);
}

async function openRecord(
  context: ToolContext,
  record: MediaRecord,
  opening: Opening,
  lender?: Store,
): Promise<Source> {
  const { id, name, hash } = record;
  const label = `${oneLine(name, 200)} (${id})`;
  const content = await originalOf(record, lender ?? context.store, opening);
  if (!content) throw new FileProblem(label, "is missing from Easel's store, or damaged there");
  const { bytes, clip } = content;
  const path = await context.fileOf(record);
  if (path !== undefined) addDependency(context, path, content);
  return {
    label,
    name,
    place: path ?? name,
    path,
    bytes,
    clip,
    hash,
    info: await sniff(bytes),
    record,
    lender,
  };
}

async function openFile(
  context: ToolContext,
  label: string,
  place: string,
  { bytes, clip, fileHash = sha256(bytes) }: Content,
): Promise<Source> {
  const { originals, strippedCopies } = context.store;
  const [hash, info] = [await strippedCopies.pictureIn(fileHash), await sniff(bytes)];
  const hasBytes = (media: MediaRecord) => media.hash === hash;
  let known = context.media().filter(hasBytes);
  // Only bytes that the store has can be another session's, which saves reading every log.
  if (known.length === 0 && (await originals.has({ hash, ...info }))) {
    known = await ofOtherSessions(context, label, hasBytes);
  }
  // Several records can have these bytes, each with a prompt of its own.
  const places = await Promise.all(known.map((media) => context.fileOf(media)));
  const same = known[places.lastIndexOf(place)] ?? known[0];
  // Without its original a record is of no use, and keeping the file anew brings the original back.
  const record = same && (await originalOf(same, context.store, { byPath: !!clip })) ? same : undefined;
  return { label, name: posix.basename(place), place, path: place, bytes, clip, hash, info, record };
}

/** Oldest first. What one session excludes cannot be brought into another, where a copy would lose the mark. */
async function ofOtherSessions(
  { library: { mediaIndex }, byHand }: ToolContext,
  label: string,
  matches: (media: MediaRecord) => boolean,
): Promise<MediaRecord[]> {
  const found = (await mediaIndex.items()).map(({ media }) => media).filter(matches);
  const excluded = mediaIndex.excludedHashes();
  if (!byHand && found.some(({ hash }) => excluded.has(hash))) {
    throw new FileProblem(label, 'was excluded by the user, in the session that holds it');
  }
  return found.reverse();
}

/** It holds for the picture's file in this folder too, and for copies that were made here before the exclusion. */
async function assertNotExcludedByLender(context: ToolContext, { label, hash }: Source): Promise<void> {
  const { library } = context;
  for (const { store, mediaIndex } of await library.lenders()) {
    await mediaIndex.items();
    const marked = mediaIndex.excludedHashes();
    if (marked.size === 0) continue;
    const excluded = (await library.mediaIndex.lineage(context.media())).withCopies(marked);
    if (excluded.has(await store.strippedCopies.pictureIn(hash)))
      throw new FileProblem(label, 'was excluded by the user, in the folder that it came from');
  }
}

export function assertNotExcluded(context: ToolContext, source: Source): void {
  if (context.isExcluded(source)) throw new FileProblem(source.label, 'was excluded by the user');
}

/** Its record, which a file gets now. Excluding or erasing what an SVG links then covers the SVG too. */
export async function keepSource(
  { store }: ToolContext,
  { keep }: ToolEffects,
  { bytes, clip, name, record, lender, embedded = [] }: Source,
): Promise<KeptMedia> {
  if (record && lender) {
    // A copy under the same id, with its earlier states, so that no cleanup in the other folder breaks this session.
    const kept = await keep({ ...record, bytes, path: undefined, toWorkspace: false });
    for (const earlier of originalSourcesOf(record)) {
      const original = await lender.originals.read(earlier);
      if (original) await store.originals.put(original, earlier);
    }
    return kept;
  }
  if (record) return { part: { type: 'media', media: record }, notices: [] };
  const ids = embedded.map(({ id }) => id);
  const madeBy = ids.length > 0 ? madeFrom('embed-links', ids) : undefined;
  return keep({ bytes, file: clip?.path, name, origin: 'tool', toWorkspace: false, madeBy });
}

export const isTooLargeToKeep = ({ clip }: Source) => (clip?.size ?? 0) > MAX_ITEM_BYTES;

/** As ffmpeg or the browser is to read it. */
export const recordingOf = ({ bytes, clip, hash, info: { mimeType } }: Source): RecordingFile =>
  clip ? { path: clip.path, hash, mimeType } : { bytes, hash, mimeType };

/** A `madeBy` before the call's sources are in it. It may have others already, such as a full picture. */
export type Call = Omit<MadeBy, 'sources'> & Partial<Pick<MadeBy, 'sources'>>;

/**
 * The `madeBy` of what a call makes from `sources`. Those that are new to the session are kept, and belong in the
 * call's result.
 */
export async function keepSources(
  context: ToolContext,
  effects: ToolEffects,
  call: Call,
  sources: Source[],
): Promise<{ madeBy: MadeBy } & Required<Pick<Result<unknown>, 'sources'>>> {
  const ids = new Map<string, string>();
  const added = [];
  const own = new Set(context.media().map(({ id }) => id));
  for (const source of sources) {
    const { record, hash, label } = source;
    if (record && own.has(record.id)) ids.set(hash, record.id);
    if (ids.has(hash) || ((source.isWithheld || isTooLargeToKeep(source)) && !record)) continue;
    const { part } = await keepSource(context, effects, source);
    added.push({ label, part });
    if (part.type === 'media') ids.set(hash, part.media.id);
  }
  const given = sources.map(({ hash, place }) => ({ id: ids.get(hash), path: place }));
  return { madeBy: { ...call, sources: [...given, ...(call.sources ?? [])] }, sources: added };
}
