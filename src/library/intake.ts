import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import {
  type Diagnostics,
  DISK_PROBLEMS,
  type DiskProblem,
  diskProblemOf,
  EaselError,
  FileProblem,
} from '../base/errors';
import { Emitter } from '../base/events';
import { hashOfFile, sha256InSlices } from '../base/hash';
import { clip, oneLine } from '../base/text';
import { formatBytes, overLimit } from '../base/units';
import { MAX_ITEM_BYTES } from '../imaging/limits';
import { sniff } from '../imaging/sniff';
import type { MediaInfo } from '../imaging/types';
import { newMediaId } from '../log/ids';
import type { MediaPart, MediaRecord, Original, SaveFailure, SaveReason, UnsavedPart } from '../log/media';
import { isGeneration, madeFrom, originalSourcesOf, parentsOf } from './lineage';
import type { MediaIndex } from './media-index';
import type { Manifest } from './manifest';
import { candidateNames } from './naming';
import { missingOriginal } from './originals';
import { type OutgoingFile, outgoingFile, positionNotices, PositionRefused } from './outgoing';
import type { Recipes, RecordedRecipe } from './recipes';
import type { Store } from './store';
import { chooseDestination, createWorkspaceFile, type Destination, fileNameFor } from './workspace-file';
import { PathRefused } from './workspace-paths';

export interface IncomingMedia extends Pick<
  MediaRecord,
  'origin' | 'prompt' | 'revisedPrompt' | 'model' | 'madeBy'
> {
  bytes: Uint8Array;
  /** Where all of a clip is. `bytes` is then the clip without its frames, so that it never has to fit in memory. */
  file?: string;
  /** A process that was killed while it kept this may have written its workspace file. */
  isResumed?: boolean;
  /** From `encodeElementMap`. */
  elementMapBytes?: Uint8Array;
  /** For a record that takes the place of an earlier one, which was never logged. */
  id?: string;
  /** The provider's name for it, or the name of the file that it came from. */
  name?: string;
  /** Where the user or the model asked for its workspace file. */
  path?: string;
  /** Overrides the rule that only generated media, or all by setting, gets a workspace file. */
  toWorkspace?: boolean;
  /** Its place among its siblings, from 1, for messages. */
  number?: number;
  /** May throw to refuse the item, before anything is written. */
  check?: (info: MediaInfo) => void;
}

export interface KeptMedia<Part = MediaPart | UnsavedPart> {
  part: Part;
  notices: string[];
}

export type RecordedFile = RecordedRecipe;

type Wanted = Pick<IncomingMedia, 'path' | 'name' | 'number' | 'file' | 'isResumed'>;

export interface SaveSettings {
  mediaFolder: string;
  saveToWorkspace: 'generated' | 'all';
  /** Whether each workspace file gets a recipe, in a folder that has none yet. */
  recipes?: boolean;
}

/** The prompt entry has the whole text. A record repeats only enough to know the picture by. */
const MAX_PROMPT_BYTES = 4000;

/** The one way into a store: the original first, then the workspace file, then the manifest row. */
export class Intake {
  /** Fires before the media is stored, which may yet fail. */
  readonly incoming = new Emitter<{ media: MediaRecord; bytes: Uint8Array }>();

  constructor(
    private readonly store: Store,
    private readonly manifest: Manifest,
    private readonly recipes: Recipes,
    private readonly mediaIndex: MediaIndex,
    private readonly settings: () => SaveSettings,
    private readonly diagnostics: Diagnostics,
  ) {}

  /** The media stays held for the session until it is released. A failed write is reported in the part. */
  async keep(sessionId: string, item: IncomingMedia): Promise<KeptMedia> {
    const media = await describe(await this.withSource(sessionId, item));
    if (media.size > MAX_ITEM_BYTES) return this.unsaved(media, item, 'too-large');
    if (item.file === undefined) this.incoming.fire({ media, bytes: item.bytes });
    const originals: Stored[] = [[media, item.file ?? item.bytes]];
    if (media.elementMap && item.elementMapBytes) originals.push([media.elementMap, item.elementMapBytes]);
    try {
      await Promise.all(originals.map((each) => this.put(each)));
      await this.store.held.hold(sessionId, media);
    } catch (error) {
      this.diagnostics(`Could not store ${media.name}`, error);
      return this.unsaved(media, item, saveReasonOf(error));
    }
    await this.outlastCleanup(media, originals);
    const toWorkspace =
      item.toWorkspace ?? (item.origin === 'generated' || this.settings().saveToWorkspace === 'all');
    if (!toWorkspace) return { part: { type: 'media', media }, notices: [] };
    return this.saveToWorkspace(sessionId, media, item);
  }

  private put([original, content]: Stored): Promise<void> {
    const { originals } = this.store;
    return typeof content === 'string'
      ? originals.putFile(content, original)
      : originals.put(content, original);
  }

  /** A file that Easel wrote without its position is a copy of that picture, when it comes in again. */
  private async withSource(sessionId: string, item: IncomingMedia): Promise<IncomingMedia> {
    if (item.origin === 'generated' || parentsOf(item).length > 0) return item;
    const hash = await sha256InSlices(item.bytes);
    const picture = await this.store.strippedCopies.pictureIn(hash).catch(() => hash);
    if (picture === hash) return item;
    const all = await this.mediaIndex.items();
    const source = [...this.mediaIndex.itemsOf(sessionId), ...all].find(
      ({ media }) => media.hash === picture,
    );
    if (!source) return item;
    const { operation = 'remove-position', input } = item.madeBy ?? {};
    return { ...item, madeBy: madeFrom(operation, [source.media.id], input) };
  }

  /**
   * What a provider delivered cannot be had again, so the workspace takes it, whether or not it was meant to. The file
   * gets no manifest row: with no record to refer to it, cleanup would offer to remove the only copy.
   */
  private async unsaved(
    media: MediaRecord,
    item: IncomingMedia,
    reason: Cause,
  ): Promise<KeptMedia<UnsavedPart>> {
    const { id, name } = media;
    const failure = saveFailure(reason, 'store', { number: item.number, name });
    const part: UnsavedPart = { type: 'unsaved', id, name, failure };
    const isAsDelivered = isGeneration(item) && originalSourcesOf(item).length === 0;
    if (!isAsDelivered) return { part, notices: [] };
    try {
      const file = await outgoing(item.bytes, item, media);
      const written = await this.write(
        media,
        item,
        file.hadPosition ? file.bytes : (item.file ?? file.bytes),
      );
      if (typeof written === 'string') return { part, notices: [] };
      const { path, notices } = written;
      const message = `${failure.message} It is kept in the workspace, as ${oneLine(path, 200)}.`;
      return {
        part: { ...part, path, failure: { ...failure, message } },
        notices: [...notices, ...positionNotices(file, path)],
      };
    } catch (error) {
      this.diagnostics(`Could not write a workspace file for ${name}`, error);
      return { part, notices: [] };
    }
  }

  /**
   * An original is written without the lock, so a cleanup that was already running may have removed it. This restores
   * it.
   */
  private async outlastCleanup(media: MediaRecord, originals: Stored[]): Promise<void> {
    const { store } = this;
    try {
      await store.exclusively(async () => {
        for (const each of originals) if (!(await store.originals.has(each[0]))) await this.put(each);
      });
    } catch (error) {
      this.diagnostics(`Could not lock the store for ${media.name}`, error);
    }
  }

  /** Gives stored media a workspace file of its own. */
  async saveToWorkspace(
    sessionId: string,
    media: MediaRecord,
    wanted: Wanted & { bytes?: Uint8Array },
  ): Promise<KeptMedia<MediaPart>> {
    const notices: string[] = [];
    const failed = (failure: SaveFailure, record = media): KeptMedia<MediaPart> => {
      const wantedPath = wanted.path && clip(wanted.path, 1000);
      return { part: { type: 'media', media: record, failure: { ...failure, wantedPath } }, notices };
    };
    const failureOf = (reason: Cause, { name } = media) =>
      saveFailure(reason, 'workspace', { number: wanted.number, name });
    const { folder, originals, strippedCopies } = this.store;
    if (folder === undefined) return failed(failureOf('no-folder'));
    const original = wanted.bytes ?? (await originals.read(media));
    if (!original) throw missingOriginal(media);

    let path: string, hash: string;
    try {
      const file = await outgoing(original, wanted, media);
      hash = await strippedCopies.note(file, media);
      // Copying from the original's path, not from bytes, lets the file system make a reflink.
      const written = await this.write(
        media,
        wanted,
        file.hadPosition ? file.bytes : originals.pathOf(media),
      );
      if (typeof written === 'string') return failed(failureOf(written));
      path = written.path;
      notices.push(...written.notices, ...positionNotices(file, path));
    } catch (error) {
      this.diagnostics(`Could not write a workspace file for ${media.name}`, error);
      if (!(error instanceof PositionRefused)) return failed(failureOf(saveReasonOf(error)));
      return failed({
        reason: 'path-refused',
        message: `${error.message} It was not saved to the workspace.`,
      });
    }

    const saved = { ...media, path, name: posix.basename(path) };
    try {
      notices.push(...(await this.record(sessionId, { ...saved, hash })).notices);
    } catch (error) {
      this.diagnostics(`Could not record ${path}`, error);
      // If only the write to workspace state failed, the row is in memory and is rebuilt from the journal later.
      if (!this.manifest.rowOf(saved)) return failed(failureOf('not-recorded', saved), saved);
    }
    return { part: { type: 'media', media: saved }, notices };
  }

  private async write(
    media: MediaRecord,
    wanted: Wanted,
    source: string | Uint8Array,
  ): Promise<{ path: string; notices: string[] } | SaveReason> {
    const { folder, temporaryFiles } = this.store;
    if (folder === undefined) return 'no-folder';
    const names = { path: wanted.path, name: wanted.name, prompt: media.prompt, mimeType: media.mimeType };
    const destination = await chooseDestination(folder, this.settings().mediaFolder, names);
    const path =
      (wanted.isResumed ? await this.writtenBefore(folder, destination, media) : undefined) ??
      (await createWorkspaceFile({ folder, temporaryFiles }, destination, source));
    if (path === undefined) return 'names-used-up';
    return { path, notices: destination.notices.map((notice) => `${notice} Saved as ${path}.`) };
  }

  /** A file with one of the names that `media` could have got, which has its bytes and is no other record's. */
  private async writtenBefore(folder: string, destination: Destination, media: MediaRecord) {
    for (const name of candidateNames(destination)) {
      const path = posix.join(destination.directory, name);
      if (!existsSync(join(folder, path))) break;
      const owner = this.manifest.rowAt(path)?.mediaId ?? media.id;
      if (owner === media.id && (await hashOfFile(join(folder, path))) === media.hash) return path;
    }
    return undefined;
  }

  /**
   * Enters a workspace file that Easel has just written into the journal, the manifest and the recipes. `hash` is the
   * file's.
   */
  async record(sessionId: string, media: MediaRecord & { path: string }): Promise<RecordedFile> {
    const { id, path, hash, mimeType, size, prompt, model } = media;
    const file = { path, mediaId: id, sessionId, hash, mimeType, size, prompt, model };
    await this.manifest.record({ event: 'created', at: Date.now(), ...file });
    // A source that came in with the same call is held, and not logged yet.
    const lineage = async () => this.mediaIndex.lineage(await this.store.held.heldBy(sessionId));
    return this.recipes.record(media, lineage);
  }
}

/** An original with its bytes, or with the path of a file that has them. */
type Stored = [Original, Uint8Array | string];

/** A clip is read whole only if it has a position to remove. */
async function outgoing(bytes: Uint8Array, { file }: Wanted, media: MediaRecord): Promise<OutgoingFile> {
  const checked = outgoingFile(bytes, media);
  return checked.hadPosition && file !== undefined ? outgoingFile(await readFile(file), media) : checked;
}

export function assertItemSize(name: string, size: number): void {
  if (size <= MAX_ITEM_BYTES) return;
  throw new EaselError(`${oneLine(name, 200)} is ${overLimit(size, MAX_ITEM_BYTES)} an item.`);
}

async function describe(item: IncomingMedia): Promise<MediaRecord> {
  const { bytes, file, origin, prompt, revisedPrompt, model, madeBy, elementMapBytes: map } = item;
  assertItemSize(item.name ?? `Item ${item.number ?? 1}`, bytes.length);
  const info = await sniff(bytes);
  item.check?.(info);
  const hash = await (file === undefined ? sha256InSlices(bytes) : hashOfFile(file));
  if (hash === undefined) throw new EaselError('The downloaded clip could not be read.');
  const { stem, extension } = fileNameFor({ name: item.path ?? item.name, prompt, mimeType: info.mimeType });
  // A file that the user brought keeps the name that they know it by.
  const ownName = origin === 'generated' ? undefined : item.name?.split(/[\\/]/).at(-1);
  const madeUpName = `${stem || (origin === 'generated' ? `generated-${item.number ?? 1}` : 'media')}${extension}`;
  return {
    id: item.id ?? newMediaId(),
    hash,
    size: file === undefined ? bytes.length : (await stat(file)).size,
    ...info,
    origin,
    name: oneLine(ownName ?? '', 255) || madeUpName,
    prompt: prompt && clip(prompt, MAX_PROMPT_BYTES),
    revisedPrompt: revisedPrompt && clip(revisedPrompt, MAX_PROMPT_BYTES),
    model,
    ...(madeBy && { madeBy }),
    ...(map && {
      elementMap: { hash: await sha256InSlices(map), mimeType: 'application/gzip', size: map.length },
    }),
  };
}

type Cause = SaveReason | DiskProblem;

const REASONS: Record<Cause, string> = {
  ...DISK_PROBLEMS,
  'no-folder': 'no folder is open',
  'names-used-up': 'the names for it are used up',
  'too-large': `it is over the limit of ${formatBytes(MAX_ITEM_BYTES)} an item`,
  'path-refused': 'its path was refused',
  'not-recorded': 'it was saved but not recorded, so Easel will leave the file alone',
};

function saveReasonOf(error: unknown): Cause {
  return error instanceof PathRefused ? 'path-refused' : diskProblemOf(error);
}

/** The error for a file that cannot be replaced, because its old content could not be kept. */
export function notKept(path: string, reason: Cause, cause?: unknown): FileProblem {
  return new FileProblem(
    path,
    `was left alone, because Easel's store could not keep a copy: ${REASONS[reason]}`,
    cause,
  );
}

/** Fixed words around a bounded name, so the message is under 512 bytes and shows no absolute path. */
export function saveFailure(
  reason: Cause,
  where: 'workspace' | 'store',
  item: { number?: number; name: string },
): SaveFailure {
  const subject = `Item ${item.number ?? 1} (${oneLine(item.name, 200)})`;
  const outcome = where === 'store' ? ' could not be stored' : ' was not saved to the workspace';
  const message = `${subject}${reason === 'not-recorded' ? '' : outcome}: ${REASONS[reason]}.`;
  // The log's format has no word for a file in use.
  return { reason: reason === 'in-use' ? 'not-writable' : reason, message };
}
