import type { Dirent } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { resolveInFolder, type WorkspacePath } from '../../../library/workspace-paths';
import { plural } from '../../../text/units';
import type { ToolContext } from '../../tool';
import { folderOf, STOPPED } from '../access';
import { IgnoreRules } from './ignore-rules';
import { FileProblem, locate, statIfExists } from './reading';
import { withinTimeLimit } from './time-limit';

const MAX_WALK_MS = 20_000;
/** Entries matched under one time limit, so that a huge directory is not taken for a slow pattern. */
const BATCH = 200;

export const scopeSchema = z.object({
  path: z.string().optional().describe('A directory or file. Default: the whole folder.'),
  glob: z.string().max(500).optional().describe('Such as "*.css" (at any depth) or "src/**/*.{ts,tsx}".'),
});

/** The regular files in a part of the folder, shallowest first, less what Git ignores. */
export class FileWalk {
  private readonly folder: string;
  private readonly deadline = Date.now() + MAX_WALK_MS;
  private endedEarly: string | undefined;
  private unreadable = 0;

  constructor(
    private readonly context: ToolContext,
    private readonly scope: z.infer<typeof scopeSchema>,
  ) {
    this.folder = folderOf(context);
  }

  /** Each way in which the walk so far was not complete. */
  notes(): string[] {
    const unreadable = this.unreadable > 0 ? [`Could not read ${plural(this.unreadable, 'folder')}.`] : [];
    return this.endedEarly ? [this.endedEarly, ...unreadable] : unreadable;
  }

  async *files(): AsyncGenerator<WorkspacePath> {
    const start = await locate(this.folder, this.scope.path ?? '');
    const stats = await statIfExists(start);
    if (!stats) throw new FileProblem(start.relative, 'does not exist');
    if (!stats.isDirectory()) {
      yield start;
      return;
    }
    const isWanted = globMatcher(this.scope.glob, start.relative);
    const queue = [
      { directory: start.relative, above: await IgnoreRules.above(this.folder, start.relative) },
    ];
    for (const { directory, above } of queue) {
      if (this.mustEnd()) return;
      const rules = await above.enter(directory);
      const pathOf = (entry: Dirent) => posix.join(directory, entry.name);
      const isKept = (entry: Dirent) =>
        !rules.ignores(pathOf(entry), entry.isDirectory()) &&
        (entry.isDirectory() || isWanted(pathOf(entry)));
      const entries = await this.entriesOf(directory);
      for (let from = 0; from < entries.length; from += BATCH) {
        const batch = entries.slice(from, from + BATCH);
        for (const entry of withinTimeLimit('The glob or a .gitignore rule', () => batch.filter(isKept))) {
          if (this.mustEnd()) return;
          if (entry.isDirectory()) queue.push({ directory: pathOf(entry), above: rules });
          const file = await this.fileAt(pathOf(entry), entry);
          if (file) yield file;
        }
      }
    }
  }

  private mustEnd(): boolean {
    if (this.context.signal.aborted) this.endedEarly = STOPPED;
    else if (Date.now() > this.deadline) this.endedEarly = 'Out of time before the end. Narrow the path.';
    return this.endedEarly !== undefined;
  }

  private async entriesOf(directory: string): Promise<Dirent[]> {
    const entries = await readdir(join(this.folder, directory), { withFileTypes: true }).catch(
      () => undefined,
    );
    if (!entries) this.unreadable++;
    return (entries ?? [])
      .filter(({ name }) => name.toLowerCase() !== '.git')
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** A link counts if it leads to a file in the folder. Links to directories are not entered: they can loop. */
  private async fileAt(relative: string, entry: Dirent): Promise<WorkspacePath | undefined> {
    if (entry.isFile()) return { relative, absolute: join(this.folder, relative) };
    if (!entry.isSymbolicLink()) return undefined;
    try {
      const { absolute } = await resolveInFolder(this.folder, relative);
      return (await stat(absolute)).isFile() ? { relative, absolute } : undefined;
    } catch {
      return undefined;
    }
  }
}

/** Models write a glob from the folder or from the start directory, so both match. */
function globMatcher(glob: string | undefined, start: string): (path: string) => boolean {
  if (!glob) return () => true;
  const anyDepth = glob.includes('/') ? glob : glob.replace(/^!?/, '$&**/');
  const matches = picomatch(anyDepth.replace(/\/$/, '/**'), { dot: true, nocase: true });
  if (!start) return (path) => matches(path);
  const spellings = (path: string) => [path, path.slice(start.length + 1)];
  if (glob.startsWith('!')) return (path) => spellings(path).every((spelling) => matches(spelling));
  return (path) => spellings(path).some((spelling) => matches(spelling));
}
