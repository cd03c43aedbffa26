/** `easel build`: its flags, and its report as lines and an exit status. */
import * as z from 'zod';
import { quoteForShell } from '../../base/programs';
import { oneLine } from '../../base/text';
import { plural } from '../../base/units';
import { build, type BuildReport, type BuildRequest, type FileReport, startRecipes } from '../../build/build';
import type { Grants } from '../../build/consent';
import { spelledPlainly } from '../../library/recipe';
import { RECIPES } from '../../library/recipes';
import { siteAddress } from '../../tools/pages/address';
import { type Command, EXIT, type Output } from './commands';
import { Place } from './place';
import { UsageError } from './usage-error';

const list = (description: string) => ({ type: 'array', items: { type: 'string' }, description });
const words = z.union([z.string(), z.array(z.string())]).transform((given) => [given].flat());

const FLAGS: Record<keyof Grants, string> = {
  origins: '--allow-origin',
  profiles: '--allow-profile',
  variables: '--allow-env',
  storageStates: '--allow-storage-state',
};

export const BUILD: Command = {
  name: 'build',
  summary: `Make the files in ${RECIPES} again whose sources have changed. It spends nothing.`,
  example: 'easel build --allow-origin http://localhost:5173',
  positionals: [],
  parameters: {
    check: { type: 'boolean', description: 'Write nothing, and exit with 3 if a file is out of date.' },
    init: {
      type: 'boolean',
      description: 'Turn recipes on, with those of the files that Easel has made here.',
    },
    prune: {
      type: 'boolean',
      description: 'Remove the recipes of files that are gone, and do not build those.',
    },
    allowOrigin: list('Servers that recipes may capture, act on or load from.'),
    allowProfile: list('Browser profiles that recipes may use.'),
    allowEnv: list('Variables that recipes may type into a page: NAME, or NAME=ORIGIN.'),
    allowStorageState: list('Files of cookies that recipes may use.'),
  },
  async run(values, { tools, place, signal }) {
    const { check, init, prune } = values;
    if (check && (init || prune))
      throw new UsageError(`--check writes nothing, so it cannot go with --${init ? 'init' : 'prune'}.`);
    const named = (flag: string) => words.parse(values[flag] ?? []);
    const granted: Grants = {
      origins: named('allowOrigin').map(originOf),
      profiles: named('allowProfile'),
      variables: named('allowEnv').map((name) => name.replace(/(?<==)(?!\.$).*/s, originOf)),
      storageStates: await Promise.all(
        named('allowStorageState').map(async (path) => spelledPlainly(await place.inProject(path))),
      ),
    };
    const project = await tools.project(place);
    const started = init ? await startRecipes(project.library) : undefined;
    if (!project.library.recipes.exists) {
      const message = `${oneLine(place.folder, 300)} has no ${RECIPES}. Start one with easel build --init.`;
      return { status: EXIT.failed, lines: [], messages: [message], media: [] };
    }

    // The paths in a recipe start at the top of the project.
    const top = new Place({ folder: place.folder, base: place.folder, others: [] });
    const call: BuildRequest['call'] = ({ tool, inputs: [input], ...caller }) =>
      tools.call(top, tool, { ...input }, caller);
    const report = await build({
      ...{ project, granted, signal, prunes: prune === true, call: check ? undefined : call },
      progress: (path, number, total) => console.error(`[${number}/${total}] ${oneLine(path, 300)}`),
    });
    const output = outputOf(place.shown(report), check === true);
    const gotOne = started?.length ? `${plural(started.length, 'file')} got one` : 'New files will get one';
    const opening = started ? [`Recipes are on. ${gotOne} in ${RECIPES}.`] : [];
    return { ...output, messages: [...opening, ...output.messages] };
  },
};

/** As a user types one: with a path, or without its scheme. */
function originOf(given: string): string {
  try {
    return siteAddress(given).origin;
  } catch {
    throw new UsageError(`"${oneLine(given, 100)}" is no origin. Write one as http://localhost:5173.`);
  }
}

function outputOf(report: BuildReport, isCheck: boolean): Output {
  const { files, renames, pruned } = report;
  const having = (state: FileReport['state']) => files.filter((file) => file.state === state);
  const [stale, hasFailed] = [files.filter(({ isStale }) => isStale), having('failed').length > 0];
  const counts = {
    rebuilt: 'rebuilt',
    stale: 'out of date',
    edited: 'edited by hand',
    skipped: 'skipped',
    failed: 'failed',
    current: 'up to date',
  };
  const tally = Object.entries(counts).flatMap(([state, word]) => {
    const { length } = having(state as FileReport['state']);
    return length > 0 ? `${length} ${word}` : [];
  });
  const canBeBuilt = isCheck && (having('stale').length > 0 || renames.length > 0);
  return {
    status:
      isCheck && stale.length > 0 ? EXIT.differs : hasFailed || stale.length > 0 ? EXIT.failed : EXIT.done,
    lines: (isCheck ? stale : having('rebuilt')).map(({ path }) => oneLine(path, 900)),
    messages: [
      ...renames.map(({ from, to }) => `${oneLine(from, 300)} has moved to ${oneLine(to, 300)}.`),
      ...pruned.map((path) => `Removed the recipe of ${oneLine(path, 300)}.`),
      ...files.flatMap(({ message, needs }) =>
        needs ? `${message ?? ''} It needs ${flagsFor(needs)}.` : (message ?? []),
      ),
      `${plural(files.length, 'file')}${tally.length > 0 ? `: ${tally.join(', ')}` : ''}.${canBeBuilt ? ' Run easel build.' : ''}`,
    ],
    media: [],
    facts: report,
  };
}

/** The names come from a repository, and the user may paste them into a shell. */
function flagsFor(needs: Grants): string {
  return Object.entries(FLAGS)
    .flatMap(([kind, flag]) =>
      needs[kind as keyof Grants].map((name) => `${flag} ${quoteForShell(oneLine(name, 200))}`),
    )
    .join(' ');
}
