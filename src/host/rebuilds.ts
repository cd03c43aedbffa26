/** Recipes in the editor: the commands that build and prune, and the offers that lead to them. */
import * as vscode from 'vscode';
import { EaselError } from '../base/errors';
import { oneLine } from '../base/text';
import {
  build,
  type BuildReport,
  type BuildRequest,
  type FileReport,
  goneFrom,
  startRecipes,
} from '../build/build';
import { allOf, type Grants, NO_GRANTS } from '../build/consent';
import { describeCapture } from '../build/rebuild';
import { findRenames, withRenames } from '../build/renames';
import type { Status } from '../build/status';
import type { Library } from '../library/library';
import { parentsOf } from '../library/lineage';
import type { MadeFile } from '../library/recipe';
import { RECIPES } from '../library/recipes';
import type { MediaRecord } from '../log/media';
import type { Project } from '../sessions/project';
import type { Sessions } from '../sessions/sessions';
import { ToolSession } from '../sessions/tool-session';
import type { SavedFiles } from './explorer/saved-files';
import type { StaleFiles } from './explorer/stale-files';
import type { MediaIndexes } from './media/media-indexes';
import { saveAs } from './media/save-as';
import { ask, type Commands, type Guard, offer, orCancel, plainText, showText, tell } from './user-actions';

/** So many files from one picture are a set. */
const SET_SIZE = 3;
const OFFERED = 'easel.offeredRecipes';
const MAX_NAMED = 3;

interface Needs {
  sessions: Sessions;
  savedFiles: SavedFiles;
  staleFiles: StaleFiles;
  mediaIndexes: MediaIndexes;
  guard: Guard;
}

export class Rebuilds implements vscode.Disposable {
  readonly commands: Commands = {
    'easel.rebuildAssets': async (argument) => {
      for (const library of await this.librariesFor(argument)) await this.rebuild(library, NO_GRANTS);
    },
    'easel.pruneRecipes': async (argument) => {
      for (const library of await this.librariesFor(argument)) await prune(library);
    },
  };

  private readonly session: ToolSession;
  private readonly listeners: vscode.Disposable[];
  private readonly known = new WeakSet<Library>();
  /** By the id of their source, how many files were made without a recipe. */
  private readonly passedOver = new Map<string, number>();
  /** The hashes of the sources that the user was asked to save. */
  private readonly offeredSources = new Set<string>();

  constructor(
    private readonly needs: Needs,
    private readonly state: vscode.Memento,
  ) {
    const { sessions, savedFiles, staleFiles } = needs;
    this.session = new ToolSession(sessions, {
      key: 'rebuildSession',
      title: 'Rebuilds',
      caller: 'No model',
    });
    this.listeners = [
      staleFiles.wentStale.listen(({ library, files }) => this.offerToRebuild(library, files)),
      savedFiles.touches.listen(({ library }) => this.listenTo(library)),
    ];
  }

  dispose(): void {
    vscode.Disposable.from(...this.listeners).dispose();
  }

  private listenTo(library: Library): void {
    if (this.known.has(library)) return;
    this.known.add(library);
    this.listeners.push(
      library.recipes.passedOver.listen((file) => this.offerRecipes(library, file)),
      library.recipes.unsavedSources.listen(({ path, source }) => this.offerToSave(path, source)),
    );
  }

  /** That of a file in the Explorer, or else all that have recipes. Where none has, it offers to begin. */
  private async librariesFor(argument: unknown): Promise<Library[]> {
    const { savedFiles, guard } = this.needs;
    if (!vscode.workspace.isTrusted)
      throw new EaselError(vscode.l10n.t('This workspace is not trusted, so its recipes are not run.'));
    const all = await savedFiles.libraries(argument instanceof vscode.Uri ? argument : undefined);
    const [first] = all;
    if (!first) throw new EaselError(vscode.l10n.t('Open a folder first.'));
    const having = all.filter(({ recipes }) => recipes.exists);
    if (having.length === 0)
      offer(
        guard,
        vscode.l10n.t('This folder has no recipes, which say how its pictures are made.'),
        turnOn(first),
      );
    return having;
  }

  private async rebuild(library: Library, granted: Grants): Promise<void> {
    const { sessions, staleFiles } = this.needs;
    const project = await sessions.projects.of(library.store.folder);
    const call: BuildRequest['call'] = async (calls) => (await this.session.run(project, calls)).outcomes[0];
    const options = {
      title: vscode.l10n.t('Rebuilding assets'),
      location: vscode.ProgressLocation.Notification,
      cancellable: true,
    };
    const report = await vscode.window.withProgress(options, async (shown, token) => {
      const stop = new AbortController();
      token.onCancellationRequested(() => stop.abort());
      const progress: BuildRequest['progress'] = (path, number, total) =>
        shown.report({
          message: plainText(vscode.l10n.t('{0} of {1}, {2}', number, total, oneLine(path, 100))),
          increment: 100 / total,
        });
      return staleFiles
        .whileBuilding(library, () => build({ project, granted, signal: stop.signal, call, progress }))
        .catch((error: unknown) => {
          throw stop.signal.aborted ? new vscode.CancellationError() : error;
        });
    });
    this.showReport(project, granted, report);
  }

  private showReport(project: Project, granted: Grants, { files, renames }: BuildReport): void {
    const rebuilt = files.filter(({ state }) => state === 'rebuilt');
    const waiting = files.filter(({ needs }) => needs);
    const left = files.filter(({ message, needs }) => message && !needs);
    const isWarning = files.some(({ state, isStale }) => isStale || state === 'failed');
    const details = () => showText(left.map(({ message }) => message).join('\n'));
    const allow = async () =>
      this.rebuild(project.library, allOf([granted, await confirm(project, waiting)]));
    offer(
      this.needs.guard,
      [
        rebuilt.length > 0 && vscode.l10n.t('Rebuilt {0}.', namesOf(rebuilt)),
        rebuilt.length + waiting.length === 0 && !isWarning && vscode.l10n.t('All assets are up to date.'),
        renames.length > 0 &&
          vscode.l10n.t('Followed {0}.', namesOf(renames.map(({ to }) => ({ path: to })))),
        left[0]?.message,
        left.length > 1 && vscode.l10n.t('There is more about {0}.', namesOf(left.slice(1))),
        waiting.length > 0 && vscode.l10n.t('Capturing {0} needs your consent.', namesOf(waiting)),
      ],
      {
        ...(waiting.length > 0 && { [vscode.l10n.t('Review…')]: allow }),
        ...(left.length > 1 && { [vscode.l10n.t('Show All')]: details }),
      },
      { isWarning },
    );
  }

  private offerToRebuild(library: Library, files: Status[]): void {
    // Whoever has just deleted a file does not want it back.
    const buildable = files.filter(
      ({ problem, limit, isEdited, isMissing, recipe }) =>
        !(problem ?? limit) && !isEdited && !(isMissing && recipe?.hash),
    );
    if (buildable.length === 0 || !vscode.workspace.isTrusted) return;
    offer(this.needs.guard, vscode.l10n.t('Out of date: {0}.', namesOf(buildable)), {
      [vscode.l10n.t('Rebuild')]: () => this.rebuild(library, NO_GRANTS),
    });
  }

  /** Once for a workspace. */
  private offerRecipes(library: Library, file: MadeFile): void {
    const [source] = parentsOf(file);
    if (source === undefined || !file.madeBy?.files || this.state.get(OFFERED)) return;
    const count = (this.passedOver.get(source) ?? 0) + 1;
    this.passedOver.set(source, count);
    if (count < SET_SIZE) return;
    void this.state.update(OFFERED, true);
    const message = vscode.l10n.t(
      'Easel can rebuild these files when their source changes, from recipes in {0}.',
      RECIPES,
    );
    offer(this.needs.guard, message, turnOn(library));
  }

  private offerToSave(path: string, source: MediaRecord): void {
    const { guard, mediaIndexes, sessions } = this.needs;
    if (this.offeredSources.has(source.hash)) return;
    this.offeredSources.add(source.hash);
    const message = vscode.l10n.t(
      '{0} cannot be rebuilt, because its source, {1}, lies only in Easel’s store.',
      oneLine(path, 200),
      oneLine(source.name, 200),
    );
    offer(guard, message, {
      async [vscode.l10n.t('Save Source…')]() {
        const item = (await mediaIndexes.items()).find(({ media }) => media.hash === source.hash);
        if (!item) throw new EaselError(vscode.l10n.t('That picture is no longer in its session.'));
        await saveAs(await sessions.open(item.sessionId), item.media.id);
      },
    });
  }
}

function turnOn(library: Library): Record<string, () => Promise<void>> {
  return {
    async [vscode.l10n.t('Turn On Recipes')]() {
      await startRecipes(library);
      await vscode.window.showTextDocument(vscode.Uri.file(library.absolute(RECIPES)));
    },
  };
}

function namesOf(files: { path: string }[]): string {
  const names = files.slice(0, MAX_NAMED).map(({ path }) => oneLine(path, 100));
  return files.length > MAX_NAMED
    ? vscode.l10n.t('{0} and {1} more', names.join(', '), files.length - MAX_NAMED)
    : names.join(', ');
}

/** Resolves to what these files need, if the user allows it for one build. */
async function confirm(project: Project, files: FileReport[]): Promise<Grants> {
  const needs = allOf(files.flatMap((file) => file.needs ?? []));
  const book = await project.library.recipes.read();
  const labels: Record<keyof Grants, string> = {
    origins: vscode.l10n.t('Server'),
    profiles: vscode.l10n.t('Browser profile'),
    variables: vscode.l10n.t('Environment variable'),
    storageStates: vscode.l10n.t('File of cookies'),
  };
  const wanted = Object.entries(labels).flatMap(([kind, label]) =>
    needs[kind as keyof Grants].map((name) => `${label}: ${oneLine(name, 200)}`),
  );
  const calls = [...book.recipes]
    .filter(([path]) => files.some((file) => file.path === path))
    .map(async ([path, recipe]) => {
      const asWritten = () => oneLine(JSON.stringify(recipe.input), Infinity);
      const capture = await describeCapture(project, recipe).catch(asWritten);
      return `${oneLine(path, Infinity)} ← ${capture}`;
    });
  const warning = vscode.l10n.t(
    'The recipes come from the repository, and their steps can click and type on these pages.',
  );
  const detail = [wanted.join('\n'), ...(await Promise.all(calls)), warning].join('\n\n');
  orCancel(
    await ask(
      vscode.l10n.t('Let the recipes use these, for this build?'),
      detail,
      vscode.l10n.t('Allow and Capture'),
    ),
  );
  return needs;
}

async function prune(library: Library): Promise<void> {
  const stored = await library.recipes.read();
  const gone = await goneFrom(library, withRenames(stored, await findRenames(library, stored)));
  if (gone.length === 0) {
    tell(vscode.l10n.t('No recipe is of a file that is gone.'));
    return;
  }
  const picked = await vscode.window.showQuickPick(
    gone.map((path) => ({ label: plainText(oneLine(path, 300)), path, picked: true })),
    { canPickMany: true, placeHolder: vscode.l10n.t('These files are gone. Choose the recipes to remove') },
  );
  await library.recipes.remove(orCancel(picked).map(({ path }) => path));
}
