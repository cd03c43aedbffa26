import * as vscode from 'vscode';
import type { Diagnostics } from '../../base/errors';
import { Emitter } from '../../base/events';
import { pathInside } from '../../base/paths';
import { batched } from '../../base/waiting';
import { isInGitOrPackages } from '../../base/walk';
import type { Library } from '../../library/library';
import type { Projects } from '../../sessions/project';
import { workspaceFolders } from '../folders';
import { storageChanges } from '../settings';

/** A move comes as a deletion and a creation, and a checkout as thousands of events. */
const SETTLE_MS = 200;

interface Place {
  library: Library;
  /** Relative to the library's folder, with forward slashes. */
  path: string;
}

interface Pending {
  created: Set<string>;
  touched: Set<string>;
}

/** Keeps each folder's library up to date with its files. */
export class SavedFiles implements vscode.Disposable {
  private readonly changes = new Emitter<undefined>();
  /** Fires a moment after any library has changed. */
  readonly onDidChange = this.changes.listen;
  /** Fires when files of a folder have changed, and with all of them when it is opened or may have changed unseen. */
  readonly touches = new Emitter<{ library: Library; isTouched: (path: string) => boolean }>();
  folders: { uri: vscode.Uri; library: Library }[] = [];
  private attaching: Promise<void>;
  private libraryListeners: vscode.Disposable[] = [];
  private readonly listeners: vscode.Disposable;
  private readonly pending = new Map<Library, Pending>();
  private readonly changed = batched(SETTLE_MS, () => this.changes.fire(undefined));
  private readonly settleSoon = batched(SETTLE_MS, () => {
    for (const [library, pending] of this.pending) this.settle(library, pending).catch(this.report);
    this.pending.clear();
  });

  constructor(
    private readonly projects: Projects,
    private readonly diagnostics: Diagnostics,
  ) {
    const watcher = vscode.workspace.createFileSystemWatcher('**/*');
    const attachAgain = () => (this.attaching = this.attaching.then(() => this.attach()));
    this.listeners = vscode.Disposable.from(
      watcher,
      watcher.onDidCreate((uri) => this.note(uri, 'created')),
      watcher.onDidChange((uri) => this.note(uri, 'touched')),
      watcher.onDidDelete((uri) => this.note(uri, 'touched')),
      vscode.workspace.onDidRenameFiles(({ files }) => files.forEach((file) => this.didRename(file))),
      vscode.workspace.onDidChangeWorkspaceFolders(attachAgain),
      storageChanges.listen(() => void attachAgain()),
      // Another window may have saved or cleaned, and the watcher skips what `files.watcherExclude` names.
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.lookAgain()),
    );
    this.attaching = this.attach();
  }

  async placeOf(uri: vscode.Uri): Promise<Place | undefined> {
    await this.attaching;
    return this.placesOf(uri).find(({ library, path }) => library.manifest.rowAt(path));
  }

  /** Of the folder that any file is in, with its path there. */
  async placeInFolder(uri: vscode.Uri): Promise<Place | undefined> {
    await this.attaching;
    return this.placesOf(uri)[0];
  }

  /** Of the folders that hold this file, or of all. */
  async libraries(uri?: vscode.Uri): Promise<Library[]> {
    await this.attaching;
    return (uri ? this.placesOf(uri) : this.folders).map(({ library }) => library);
  }

  /** Every file that has a manifest row. */
  uris(): vscode.Uri[] {
    return this.folders.flatMap(({ uri, library }) =>
      library.manifest.rows().map(({ path }) => vscode.Uri.joinPath(uri, path)),
    );
  }

  dispose(): void {
    vscode.Disposable.from(this.changed, this.settleSoon, this.listeners, ...this.libraryListeners).dispose();
  }

  /** One folder of a workspace may be inside another. */
  placesOf(file: vscode.Uri): Place[] {
    return this.folders.flatMap(({ uri, library }) => {
      const path = file.scheme === 'file' ? pathInside(uri.fsPath, file.fsPath) : undefined;
      return path === undefined ? [] : { library, path };
    });
  }

  private async attach(): Promise<void> {
    const folders = [];
    for (const { uri } of workspaceFolders()) {
      const project = await this.projects.of(uri.fsPath).catch(this.report);
      if (project) folders.push({ uri, library: project.library });
    }
    vscode.Disposable.from(...this.libraryListeners).dispose();
    this.folders = folders;
    this.libraryListeners = folders.map(({ library }) => library.changes.listen(() => this.changed()));
    for (const { library } of folders) {
      library.moves.follow().catch(this.report);
      this.touches.fire({ library, isTouched: () => true });
    }
    this.changed();
  }

  private lookAgain(): void {
    for (const { library } of this.folders) {
      library.manifest.catchUp().then(library.changes.fire, this.report);
      this.touches.fire({ library, isTouched: () => true });
    }
  }

  private didRename({ oldUri, newUri }: { oldUri: vscode.Uri; newUri: vscode.Uri }): void {
    for (const { library, path } of this.placesOf(oldUri)) {
      const to = this.placesOf(newUri).find((place) => place.library === library);
      if (!to) continue;
      library.moves.renamed(path, to.path).catch(this.report);
      const moved = (each: string) =>
        `${each}/`.startsWith(`${path}/`) ? to.path + each.slice(path.length) : undefined;
      if (library.recipes.exists) library.recipes.follow(moved).catch(this.report);
    }
  }

  private note(uri: vscode.Uri, what: keyof Pending): void {
    if (isInGitOrPackages(uri.path)) return;
    for (const { library, path } of this.placesOf(uri)) {
      const pending = this.pending.get(library) ?? { created: new Set(), touched: new Set() };
      this.pending.set(library, pending);
      pending.touched.add(path);
      pending[what].add(path);
    }
    this.settleSoon();
  }

  private async settle(library: Library, { created, touched }: Pending): Promise<void> {
    if (created.size > 0) await library.moves.follow([...created]);
    // A directory that goes or comes is one event, with none for the files in it.
    const isTouched = (path: string): boolean =>
      touched.has(path) || (path.includes('/') && isTouched(path.slice(0, path.lastIndexOf('/'))));
    if (library.manifest.rows().some(({ path }) => isTouched(path))) library.changes.fire();
    this.touches.fire({ library, isTouched });
  }

  private readonly report = (error: unknown): undefined => {
    this.diagnostics('Could not follow the workspace files', error);
    return undefined;
  };
}
