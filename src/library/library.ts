import type { Stats } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Diagnostics } from '../base/errors';
import { Emitter } from '../base/events';
import type { MediaRecord } from '../log/media';
import { MediaIndex } from './media-index';
import { Intake, type SaveSettings } from './intake';
import type { Created } from './journal';
import { Manifest, type ManifestRow, type WorkspaceState } from './manifest';
import { Moves } from './moves';
import { FileHashes, type Found, PlainFiles } from './plain-files';
import { Recipes } from './recipes';
import type { Store } from './store';
import { locateStore } from './store-location';
import type { WorkspacePath } from './workspace-paths';
import { mainCheckoutOf } from './worktree';

/** 'none' was never saved to the workspace. 'unavailable' claims a file that is not known to be Easel's. */
export type FileState =
  { state: 'none' | 'unavailable' } | { state: 'present' | 'edited' | 'deleted'; path: string };

/** What a file with a manifest row shows now. */
interface FileContent {
  row: ManifestRow;
  /** How its picture was made or, if it is edited, the picture that it began as. Lost with the store. */
  made?: Created;
  isEdited: boolean;
}

/** Another folder, whose pictures this one may read, and copy into its own store. */
export type Lender = Pick<Library, 'store' | 'mediaIndex'>;

/** All the media of one workspace folder: its store, its manifest, and the way in. */
export class Library {
  readonly manifest: Manifest;
  readonly intake: Intake;
  readonly moves: Moves;
  readonly recipes: Recipes;
  readonly mediaIndex: MediaIndex;
  private readonly hashes = new FileHashes();
  private mainCheckout: Lender | undefined;

  /** Fires when workspace files, manifest rows or originals have changed. */
  readonly changes = new Emitter();

  constructor(
    readonly store: Store,
    state: WorkspaceState,
    readonly settings: () => SaveSettings,
    readonly diagnostics: Diagnostics,
  ) {
    this.manifest = new Manifest(store, state, () => {
      this.mediaIndex.filesChanged();
      this.changes.fire();
    });
    this.recipes = new Recipes(store, () => settings().recipes === true, diagnostics);
    this.mediaIndex = new MediaIndex(store, diagnostics, (media) => this.manifest.rowOf(media)?.path);
    this.intake = new Intake(store, this.manifest, this.recipes, this.mediaIndex, settings, diagnostics);
    this.moves = new Moves(store, this.manifest, this.hashes);
  }

  /** The main checkout, if the folder is in a git worktree. */
  async lenders(): Promise<Lender[]> {
    const { folder, directory } = this.store;
    const main = folder === undefined ? undefined : await mainCheckoutOf(folder);
    if (main === undefined) return [];
    if (this.mainCheckout?.store.folder !== main) {
      const store = await locateStore(dirname(dirname(directory)), main);
      this.mainCheckout = { store, mediaIndex: new MediaIndex(store, this.diagnostics, () => undefined) };
    }
    return [this.mainCheckout];
  }

  /** The workspace file of `media`: only one that the manifest lists, that exists, and that no link leads to. */
  async fileOf(media: Pick<MediaRecord, 'id' | 'path'>): Promise<WorkspacePath | undefined> {
    const { row, found } = await this.locate(media);
    if (!row || typeof found === 'string') return undefined;
    return { relative: row.path, absolute: this.absolute(row.path) };
  }

  /** What the user calls it now: the name of its workspace file, wherever that has been followed to. */
  nameOf(media: Pick<MediaRecord, 'id' | 'path' | 'name'>): string {
    return this.manifest.rowOf(media)?.path.split('/').at(-1) ?? media.name;
  }

  async stateOf(media: Pick<MediaRecord, 'id' | 'path' | 'hash'>): Promise<FileState> {
    if (media.path === undefined) return { state: 'none' };
    const { row, found } = await this.locate(media);
    if (!row || found === 'refused') return { state: 'unavailable' };
    if (found === 'missing') return { state: 'deleted', path: row.path };
    return { state: (await this.isEdited(row, found, media.hash)) ? 'edited' : 'present', path: row.path };
  }

  /**
   * The one answer to which prompt a file has. Its own row wins over any other record of the same bytes, unless
   * the file has been overwritten with another picture that Easel made.
   */
  async contentOf(path: string): Promise<FileContent | undefined> {
    const row = this.manifest.rowAt(path);
    const found = new PlainFiles(this.store.folder).at(path);
    if (!row || found === 'refused') return undefined;
    const made = (await this.manifest.details())(row);
    if (!made || found === 'missing') return { row, made, isEdited: false };
    this.moves.sawInPlace(row, found);
    if (!(await this.isEdited(row, found, made.hash))) return { row, made, isEdited: false };
    const alike = (await this.manifest.allCreated()).filter(({ size }) => size === found.size);
    const hash = alike.length > 0 ? await this.hashes.of(this.absolute(path), found) : undefined;
    const other = alike.find((created) => created.hash === hash);
    return { row, made: other ?? made, isEdited: !other };
  }

  /** A file that has not changed since it was entered is not read. `hash` is the file's as written, or its original's. */
  async isEdited(row: ManifestRow, stats: Stats, hash: string): Promise<boolean> {
    if (stats.size !== row.size) return true;
    if (stats.ctimeMs <= row.time) return false;
    const now = await this.hashes.of(this.absolute(row.path), stats);
    return now === undefined || (now !== hash && (await this.store.strippedCopies.pictureIn(now)) !== hash);
  }

  /** Lets Erase name a file that no manifest lists. The file is written by now, so this never rejects. */
  async noteOutsideCopies(path: string, pictures: Pick<MediaRecord, 'hash'>[]): Promise<void> {
    try {
      for (const { hash } of pictures) await this.store.outsideCopies.add({ kind: 'file', path, hash });
    } catch (error) {
      this.diagnostics(`Could not note the copy at ${path}`, error);
    }
  }

  absolute(path: string): string {
    return join(this.store.folder ?? '', path);
  }

  private async locate(
    media: Pick<MediaRecord, 'id' | 'path'>,
  ): Promise<{ row?: ManifestRow; found: Found }> {
    const look = () => {
      const row = this.manifest.rowOf(media);
      const found: Found = !row || row.replaced ? 'missing' : new PlainFiles(this.store.folder).at(row.path);
      if (row && typeof found !== 'string') this.moves.sawInPlace(row, found);
      return { row, found };
    };
    const first = look();
    if (!first.row || first.found !== 'missing') return first;
    await this.moves
      .lookFor(first.row)
      .catch((error: unknown) => this.diagnostics('Could not look for a moved file', error));
    return look();
  }
}
