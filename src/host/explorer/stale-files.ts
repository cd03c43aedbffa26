import * as vscode from 'vscode';
import type { Diagnostics } from '../../base/errors';
import { Emitter } from '../../base/events';
import { Serial } from '../../base/waiting';
import { findRenames, withRenames } from '../../build/renames';
import { type Status, Statuses } from '../../build/status';
import type { Library } from '../../library/library';
import { namedIn } from '../../library/recipe';
import { RECIPES } from '../../library/recipes';
import type { SavedFiles } from './saved-files';

interface Survey {
  /** The files that are out of date or cannot be built. */
  marked: Map<string, Status>;
  /** The files whose changes can alter that. */
  watched: string[];
}

/** Knows which files of the open folders are out of date. */
export class StaleFiles implements vscode.Disposable {
  private readonly changes = new Emitter<undefined>();
  readonly onDidChange = this.changes.listen;
  /** Fires with the files that a change has just put out of date, and not for those that were so at the start. */
  readonly wentStale = new Emitter<{ library: Library; files: Status[] }>();
  private readonly surveys = new WeakMap<Library, Survey>();
  private readonly looks = new Serial();
  private readonly due = new Set<Library>();
  private readonly listener: vscode.Disposable;

  constructor(
    private readonly files: SavedFiles,
    private readonly diagnostics: Diagnostics,
  ) {
    this.listener = files.touches.listen(({ library, isTouched }) => {
      if ([RECIPES, ...(this.surveys.get(library)?.watched ?? [])].some(isTouched)) this.lookSoon(library);
    });
  }

  statusOf(uri: vscode.Uri): Status | undefined {
    const places = this.files.placesOf(uri);
    return places.flatMap(({ library, path }) => this.surveys.get(library)?.marked.get(path) ?? [])[0];
  }

  uris(): vscode.Uri[] {
    return this.files.folders.flatMap(({ uri, library }) =>
      [...(this.surveys.get(library)?.marked.keys() ?? [])].map((path) => vscode.Uri.joinPath(uri, path)),
    );
  }

  /** Half way through a build, the files further down a chain would seem to have just gone stale. */
  whileBuilding<T>(library: Library, work: () => Promise<T>): Promise<T> {
    return this.looks.run(work).finally(() => this.lookSoon(library));
  }

  dispose(): void {
    this.listener.dispose();
  }

  private lookSoon(library: Library): void {
    if (this.due.has(library)) return;
    this.due.add(library);
    this.looks
      .run(() => this.look(library))
      .catch((error: unknown) => this.diagnostics('Could not read the recipes', error));
  }

  private async look(library: Library): Promise<void> {
    this.due.delete(library);
    const before = this.surveys.get(library)?.marked;
    const survey = await surveyOf(library);
    this.surveys.set(library, survey);
    if (survey.marked.size > 0 || before?.size) this.changes.fire(undefined);
    const files = [...survey.marked.values()].filter(({ path }) => before && !before.get(path)?.whyStale);
    if (files.length > 0) this.wentStale.fire({ library, files });
  }
}

async function surveyOf(library: Library): Promise<Survey> {
  if (!library.recipes.exists) return { marked: new Map(), watched: [] };
  const stored = await library.recipes.read();
  const book = withRenames(stored, await findRenames(library, stored));
  const statuses = await new Statuses(book, library.recipes.hashes).all();
  return {
    marked: new Map(
      statuses.filter((each) => each.whyStale ?? each.problem).map((each) => [each.path, each]),
    ),
    watched: [...book.recipes].flatMap(([path, recipe]) => [
      path,
      ...namedIn(recipe).pictures,
      ...Object.keys(recipe.sources ?? {}),
    ]),
  };
}
