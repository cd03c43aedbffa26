/** Brings the files that have recipes up to date. */
import { explain } from '../base/errors';
import { oneLine } from '../base/text';
import { assertNotStopped } from '../base/waiting';
import type { Library } from '../library/library';
import { isRebuilt, type Recipe } from '../library/recipe';
import type { RecipeBook } from '../library/recipes';
import { type Grants, NotGranted } from './consent';
import { type Builder, rebuild } from './rebuild';
import { findRenames, withRenames } from './renames';
import { type Status, Statuses } from './status';

/** Each round can find that a page loads a file which was built after it. */
const MAX_ROUNDS = 5;

export interface FileReport {
  path: string;
  /** `skipped` was not run, for lack of consent or of a source that it never had in the folder. */
  state: 'current' | 'rebuilt' | 'stale' | 'edited' | 'skipped' | 'failed';
  /** It is known to be out of date, and was left so. */
  isStale: boolean;
  /** Whole sentences, where there is something to say. */
  message?: string;
  /** What the user would have to allow. */
  needs?: Grants;
}

export interface BuildReport {
  /** Those that can be built, in the order in which they are. */
  files: FileReport[];
  renames: { from: string; to: string }[];
  /** The files whose recipes were removed. */
  pruned: string[];
}

export interface BuildRequest extends Omit<Builder, 'onStart'> {
  /** Removes the recipes of files that are gone, where a build would make them again. */
  prunes?: boolean;
  /** Called before each recipe that is run. */
  progress?: (path: string, number: number, total: number) => void;
}

/** Without `call` it is a check. One file's failure is in the report, and the rest is still built. */
export async function build(request: BuildRequest): Promise<BuildReport> {
  const { library } = request.project;
  const { recipes } = library;
  const stored = await recipes.read();
  const renames = await findRenames(library, stored);
  let book = withRenames(stored, renames);
  if (request.call && renames.size > 0) await recipes.follow((path) => renames.get(path));
  const pruned = request.prunes ? await goneFrom(library, book) : [];
  if (pruned.length > 0) await recipes.remove(pruned);
  for (const path of pruned) book.recipes.delete(path);

  const reports = new Map<string, FileReport>();
  for (let round = 1; (await buildRound(request, book, reports)) && round < MAX_ROUNDS; round++)
    book = await recipes.read();
  return { files: [...reports.values()], renames: [...renames].map(([from, to]) => ({ from, to })), pruned };
}

/** The files that have a recipe and are gone, but for those that another file is still made from. */
export async function goneFrom({ recipes: { hashes } }: Library, { recipes }: RecipeBook): Promise<string[]> {
  const gone = new Set<string>();
  for (const path of recipes.keys()) if ((await hashes.of(path)) === 'missing') gone.add(path);
  const needed = new Set([...recipes.keys()].filter((path) => !gone.has(path)));
  for (const path of needed) {
    for (const source of Object.keys(recipes.get(path)?.sources ?? {}))
      if (gone.delete(source)) needed.add(source);
  }
  return [...gone];
}

/** Resolves to whether it wrote a file. */
async function buildRound(
  request: BuildRequest,
  book: RecipeBook,
  reports: Map<string, FileReport>,
): Promise<boolean> {
  const { project, call, signal, progress } = request;
  const statuses = new Statuses(book, project.library.recipes.hashes);
  // Only a file whose sources have changed since gets another turn.
  const isDue = ({ path, whyStale }: Status) => {
    const { state } = reports.get(path) ?? {};
    return state === undefined || (whyStale !== undefined && (state === 'current' || state === 'rebuilt'));
  };
  const due = (await statuses.all()).filter(isDue);
  const mustRun = ({ problem, limit, whyStale, isUnknown, isEdited }: Status) =>
    !(problem ?? limit) && (whyStale ? call !== undefined : isUnknown === true && !isEdited);
  const total = due.filter(mustRun).length;

  let [number, hasWritten] = [0, false];
  for (const expected of due) {
    assertNotStopped(signal);
    const { path, recipe } = expected;
    if (mustRun(expected)) number++;
    // A source that was out of date may have turned out the same, or have failed.
    const status = call && recipe && mustRun(expected) ? await statuses.of(path, recipe) : expected;
    const isRun = recipe && mustRun(status);
    const report = isRun
      ? await run({ ...request, onStart: () => progress?.(path, number, total) }, status, recipe)
      : reportOn(status);
    hasWritten ||= report.state === 'rebuilt';
    if (report.state !== 'current' || !reports.has(path)) reports.set(path, report);
  }
  return hasWritten;
}

function reportOn({ path, problem, limit, whyStale, isEdited }: Status): FileReport {
  const name = oneLine(path, 300);
  if (problem) return { path, state: 'failed', isStale: false, message: `${name} ${problem}.` };
  const isStale = whyStale !== undefined;
  const stale = isStale ? ` It is out of date: ${whyStale}.` : '';
  if (limit) return { path, state: 'skipped', isStale, message: `${name} ${limit}.${stale}` };
  if (isEdited) {
    const message = `${name} was edited by hand, and is left alone.${stale} Delete it to have it built again.`;
    return { path, state: 'edited', isStale, message };
  }
  return isStale
    ? { path, state: 'stale', isStale, message: `${name} is out of date: ${whyStale}.` }
    : { path, state: 'current', isStale };
}

async function run(builder: Builder, status: Status, recipe: Recipe): Promise<FileReport> {
  const { path, whyStale } = status;
  const [name, isStale] = [oneLine(path, 300), whyStale !== undefined];
  try {
    const { verdict, notices } = await rebuild(builder, path, recipe);
    if (verdict === 'differs' || verdict === 'edited') {
      const isEdited = verdict === 'edited';
      return reportOn({ path, isEdited, whyStale: whyStale ?? 'its recipe gives another picture' });
    }
    const message = notices.length > 0 ? `${name}: ${notices.join(' ')}` : undefined;
    return { path, state: verdict === 'written' ? 'rebuilt' : 'current', isStale: false, message };
  } catch (error) {
    assertNotStopped(builder.signal);
    if (error instanceof NotGranted)
      return { path, state: 'skipped', isStale, needs: error.needs, message: `${name} was not captured.` };
    const cause = explain(error, builder.project.services.diagnostics);
    return { path, state: 'failed', isStale, message: `${name} could not be built. ${cause}` };
  }
}

/** Turns recipes on, beginning with the files that Easel has derived in this folder so far. Resolves to their paths. */
export async function startRecipes({ recipes, manifest, mediaIndex, moves }: Library): Promise<string[]> {
  await recipes.create();
  await moves.follow();
  const [known, lineage] = [await recipes.read(), await mediaIndex.lineage()];
  const recorded = [];
  for (const { path, mediaId } of manifest.rows()) {
    const media = lineage.recordOf(mediaId);
    if (!media?.madeBy?.files || !isRebuilt(media.madeBy) || known.recipes.has(path)) continue;
    if (!(await recipes.hashes.has(path, media.hash))) continue;
    const { recipe } = await recipes.record({ ...media, path }, () => lineage);
    if (recipe?.hash) recorded.push(path);
  }
  return recorded;
}
