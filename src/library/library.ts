import { lstat } from 'node:fs/promises';
import { join } from 'node:path';
import type { MediaRecord } from '../session/media';
import type { Diagnostics } from '../text/errors';
import { Intake, type SaveSettings } from './intake';
import { Manifest, type WorkspaceState } from './manifest';
import type { Store } from './store';
import { resolveInFolder, type WorkspacePath } from './workspace-paths';

/** All the media of one workspace folder: its store, its manifest, and the way in. */
export class Library {
  readonly manifest: Manifest;
  readonly intake: Intake;

  constructor(
    readonly store: Store,
    state: WorkspaceState,
    settings: () => SaveSettings,
    diagnostics: Diagnostics,
  ) {
    this.manifest = new Manifest(store, state);
    this.intake = new Intake(store, this.manifest, settings, diagnostics);
  }

  /** The workspace file of `media`: only one that the manifest lists, that exists, and that no link leads to. */
  async fileOf(media: MediaRecord): Promise<WorkspacePath | undefined> {
    const row = this.manifest.rowOf(media);
    const { folder } = this.store;
    if (!row || folder === undefined) return undefined;
    try {
      const file = await resolveInFolder(folder, row.path);
      const isPlain = file.absolute === join(folder, row.path) && (await lstat(file.absolute)).isFile();
      return isPlain ? file : undefined;
    } catch {
      return undefined;
    }
  }
}
