// Writes l10n/bundle.l10n.json, the strings to translate into bundle.l10n.<language>.json beside it.
import { getL10nJson } from '@vscode/l10n-dev';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { checkout } from './checkout.mjs';

// The extractor knows `l10n.t(…)` but not a `t` that was imported by name, as the pages do.
const withNamespace = (code) =>
  code.includes("import { t } from '@vscode/l10n'")
    ? `import * as l10n from '@vscode/l10n';\n${code.replace(/(?<![\w.])t\(/g, 'l10n.t(')}`
    : code;

const source = join(checkout, 'src');
const files = readdirSync(source, { recursive: true })
  .filter((name) => /\.tsx?$/.test(name))
  .map((name) => ({
    extension: extname(name),
    contents: withNamespace(readFileSync(join(source, name), 'utf8')),
  }))
  .filter(({ contents }) => contents.includes('l10n'));
const strings = Object.entries(await getL10nJson(files)).sort(([a], [b]) => (a < b ? -1 : 1));

mkdirSync(join(checkout, 'l10n'), { recursive: true });
writeFileSync(
  join(checkout, 'l10n', 'bundle.l10n.json'),
  `${JSON.stringify(Object.fromEntries(strings), null, 2)}\n`,
);
console.log(`Exported ${strings.length} strings.`);
