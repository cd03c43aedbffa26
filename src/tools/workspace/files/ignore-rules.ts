import { join, posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { decodeText, withLineFeeds } from '../../../text/encoding';
import { readIfExists } from './reading';

const MAX_GITIGNORE_BYTES = 1_000_000;

interface RuleSet {
  /** Where its .gitignore is, relative to the folder. */
  directory: string;
  rules: Ignore;
}

/** The .gitignore files that hold in one directory. Paths are relative to the folder. */
export class IgnoreRules {
  private constructor(
    private readonly folder: string,
    /** The deepest first, since it has the last word. */
    private readonly sets: RuleSet[],
  ) {}

  /** The rules that `directory` inherits. */
  static async above(folder: string, directory: string): Promise<IgnoreRules> {
    let rules = new IgnoreRules(folder, [{ directory: '', rules: newRules().add('node_modules/') }]);
    const names = directory.split('/').filter(Boolean);
    for (const depth of names.keys()) rules = await rules.enter(names.slice(0, depth).join('/'));
    return rules;
  }

  /** The rules inside `directory`. Entering an ignored directory lifts the rule on it, and no other. */
  async enter(directory: string): Promise<IgnoreRules> {
    const sets = this.sets.map((set) => {
      const inner = within(set, directory);
      if (!inner) return set;
      const lifted = `!/${inner.replace(/[\\*?[\] ]/g, '\\$&')}/`;
      return { ...set, rules: newRules().add(set.rules).add(lifted) };
    });
    const relative = posix.join(directory, '.gitignore');
    const file = { relative, absolute: join(this.folder, relative) };
    const bytes = await readIfExists(file, MAX_GITIGNORE_BYTES).catch(() => undefined);
    const text = bytes && decodeText(bytes)?.text;
    if (text) sets.unshift({ directory, rules: newRules().add(withLineFeeds(text)) });
    return new IgnoreRules(this.folder, sets);
  }

  ignores(path: string, isDirectory: boolean): boolean {
    for (const set of this.sets) {
      const { ignored, unignored } = set.rules.test(within(set, path) + (isDirectory ? '/' : ''));
      if (ignored || unignored) return ignored;
    }
    return false;
  }
}

function within({ directory }: RuleSet, path: string): string {
  return directory ? path.slice(directory.length + 1) : path;
}

function newRules(): Ignore {
  // Without the option, a file named "..." is taken for a relative path and throws.
  return ignore({ ignorecase: process.platform !== 'linux', allowRelativePaths: true });
}
