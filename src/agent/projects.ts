import { locateStore } from '../library/store-location';
import { Project } from './project';
import type { Services } from './services';

/** One `Project` for each store, however many paths lead to its folder. */
export class Projects {
  private readonly byPath = new Map<string, Promise<Project>>();
  private readonly byStore = new Map<string, Project>();

  constructor(private readonly services: Services) {}

  /** `folder` is undefined for sessions that have none. */
  of(folder: string | undefined): Promise<Project> {
    const root = this.services.storageRoot();
    const key = JSON.stringify([root, folder]);
    let project = this.byPath.get(key);
    if (!project) {
      project = this.locate(root, folder);
      this.byPath.set(key, project);
      project.catch(() => this.byPath.delete(key));
    }
    return project;
  }

  /** Those of the open folders, or the one without a folder when none is open. */
  async all(): Promise<Project[]> {
    const folders = this.services.folders();
    const projects = await Promise.all(
      (folders.length > 0 ? folders : [undefined]).map((path) => this.of(path)),
    );
    return [...new Set(projects)];
  }

  async dispose(): Promise<void> {
    await Promise.allSettled([...this.byStore.values()].map((project) => project.toolSource.dispose()));
  }

  private async locate(root: string, folder: string | undefined): Promise<Project> {
    const store = await locateStore(root, folder);
    const project = this.byStore.get(store.directory) ?? new Project(store, this.services);
    this.byStore.set(store.directory, project);
    return project;
  }
}
