import { join } from 'node:path';
import { Library } from '../library/library';
import type { Store } from '../library/store';
import { SessionListing } from '../session/listing';
import type { Services, Settings, ToolSource } from './services';

/** What the sessions of one workspace folder share. */
export class Project {
  readonly library: Library;
  readonly listing: SessionListing;
  readonly toolSource: ToolSource;

  constructor(
    readonly store: Store,
    readonly services: Services,
  ) {
    this.library = new Library(store, services.workspaceState, () => this.settings, services.diagnostics);
    this.listing = new SessionListing(store.sessionsDirectory, join(store.cacheDirectory, 'titles.jsonl'));
    this.toolSource = services.toolSource(store);
  }

  get settings(): Settings {
    return this.services.settings(this.store.folder);
  }

  /** The model of a session that has not chosen one. */
  async defaultModel(): Promise<string> {
    return this.settings.model ?? (await this.services.catalog.defaultModel());
  }

  async imageModel(): Promise<string | undefined> {
    return this.settings.imageModel ?? (await this.services.catalog.defaultImageModel());
  }
}
