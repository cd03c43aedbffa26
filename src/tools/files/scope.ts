import { stat } from 'node:fs/promises';
import { sep } from 'node:path';
import { createContext, Script } from 'node:vm';
import picomatch from 'picomatch';
import * as z from 'zod';
import { EaselError, FileProblem } from '../../base/errors';
import { plural } from '../../base/units';
import { STOPPED } from '../../base/waiting';
import { resolveInFolder, type WorkspacePath } from '../../library/workspace-paths';
import { pathArgument } from '../path-arguments';
import { folderOf, type ToolContext } from '../tool';
import { locateGiven, statIfExists } from './reading';
import { Ripgrep } from './ripgrep';
import { holdsSecrets } from './sensitive';

/** Paths matched under one time limit, so that a huge folder is not taken for a slow pattern. */
const BATCH = 2000;

export const OUT_OF_TIME = 'Out of time before the end. Narrow the path.';

export const scopeSchema = z.object({
  path: pathArgument(z.string()).optional().describe('A directory or file. Default: the whole folder.'),
  glob: pathArgument(z.string().max(500))
    .optional()
    .describe('Such as "*.css" (at any depth) or "src/**/*.{ts,tsx}".'),
});

export type Scope = z.infer<typeof scopeSchema>;

/**
 * The regular files in a part of the folder, shallowest first, less what Git ignores. With `pattern`, which is
 * ripgrep's, only those that may hold a match, and those that hold secrets, match or not. `notes` has each way in which they are not all.
 */
export async function filesIn(
  context: ToolContext,
  scope: Scope,
  pattern?: string,
): Promise<{ files: WorkspacePath[]; notes: string[] }> {
  const folder = folderOf(context);
  const start = await locateGiven(folder, scope.path ?? '');
  const stats = await statIfExists(start);
  if (!stats) throw new FileProblem(start.relative, 'does not exist');
  if (!stats.isDirectory()) return { files: [start], notes: [] };

  const ripgrep = new Ripgrep(context, start.relative);
  const isAlwaysWanted = (relative: string) => pattern === undefined || holdsSecrets(`${folder}/${relative}`);
  // The names are judged while ripgrep is still reading.
  const [{ files, links, unreadableFolders, wanted }, matching] = await Promise.all([
    ripgrep.list().then((listing) => ({ ...listing, wanted: listing.files.map(isAlwaysWanted) })),
    pattern === undefined ? undefined : ripgrep.filesWith(pattern),
  ]);
  const found = [
    ...files
      .filter((relative, index) => wanted[index] === true || matching?.has(relative))
      .map((relative) => ({ relative, absolute: folder + sep + relative.replaceAll('/', sep) })),
    ...(await Promise.all(links.map((link) => linkedFile(folder, link)))).flat(),
  ];
  const ending = context.signal.aborted ? STOPPED : ripgrep.ranOutOfTime && OUT_OF_TIME;
  const unreadable = unreadableFolders > 0 && `Could not read ${plural(unreadableFolders, 'folder')}.`;
  const glob = scope.glob && withoutFolder(scope.glob, folder);
  return {
    files: shallowestFirst(glob ? matchingGlob(found, glob, start.relative) : found),
    notes: [ending, unreadable].filter((note) => note !== false),
  };
}

/** A link counts if it leads to a file in the folder. Links to directories are not entered: they can loop. */
async function linkedFile(folder: string, relative: string): Promise<WorkspacePath[]> {
  try {
    const { absolute } = await resolveInFolder(folder, relative);
    return (await stat(absolute)).isFile() ? [{ relative, absolute }] : [];
  } catch {
    return [];
  }
}

function shallowestFirst(files: WorkspacePath[]): WorkspacePath[] {
  return files
    .map((file) => {
      const names = file.relative.split('/');
      return { file, depth: names.length, key: names.join('\0') };
    })
    .sort((a, b) => a.depth - b.depth || (a.key < b.key ? -1 : 1))
    .map(({ file }) => file);
}

/** An absolute glob as one that starts at the folder. */
function withoutFolder(glob: string, folder: string): string {
  const [slashed, start] = [glob.replaceAll(sep, '/'), `${folder.replaceAll(sep, '/')}/`];
  return slashed.startsWith(start) ? `./${slashed.slice(start.length)}` : glob;
}

/** Not left to ripgrep, whose globs bring ignored files back. */
function matchingGlob(files: WorkspacePath[], glob: string, start: string): WorkspacePath[] {
  const isWanted = globMatcher(glob, start);
  const wanted = [];
  for (let from = 0; from < files.length; from += BATCH) {
    const batch = files.slice(from, from + BATCH);
    wanted.push(...withinTimeLimit('The glob', () => batch.filter(({ relative }) => isWanted(relative))));
  }
  return wanted;
}

/** Models write a glob from the folder or from the start directory, so both match. */
function globMatcher(glob: string, start: string): (path: string) => boolean {
  const anyDepth = glob.includes('/') ? glob : glob.replace(/^!?/, '$&**/');
  const plain = (text: string) => text.normalize().replace(/\s/g, ' ');
  const matcher = picomatch(plain(anyDepth).replace(/\/$/, '/**'), { dot: true, nocase: true });
  const matches = (path: string) => matcher(plain(path));
  if (!start) return matches;
  const forms = (path: string) => [path, path.slice(start.length + 1)];
  if (glob.startsWith('!')) return (path) => forms(path).every((form) => matches(form));
  return (path) => forms(path).some((form) => matches(form));
}

const LIMIT_MS = 1000;

export class PatternTooSlow extends EaselError {}

const call = new Script('work()');
let sandbox: { work?: () => unknown } | undefined;

/**
 * Runs pattern matching that might never end. Regular expressions and globs can both backtrack
 * exponentially, and a script's timeout is the one thing that interrupts them on this thread.
 */
export function withinTimeLimit<T>(pattern: string, work: () => T): T {
  sandbox ??= createContext({});
  sandbox.work = work;
  try {
    return call.runInContext(sandbox, { timeout: LIMIT_MS }) as T;
  } catch (error) {
    // The error comes from the sandbox's realm, so it is no instance of this realm's Error.
    if ((error as { code?: string }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new PatternTooSlow(`${pattern} takes too long to match. It needs to be simpler.`);
  } finally {
    sandbox.work = undefined;
  }
}
