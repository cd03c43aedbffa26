/** config.json: the editor's settings, for the program. */
import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { applyEdits, getNodePath, getNodeValue, modify } from 'jsonc-parser';
import { writeAtomically, writeUserFile } from '../../base/durable';
import { EaselError } from '../../base/errors';
import { isObject } from '../../base/json';
import { lineAt, parseJsonc } from '../../base/jsonc';
import { oneLine } from '../../base/text';
import { easelHome } from '../../library/store-location';
import { readProviderSettings } from '../../providers/settings';
import { problemWithSetting, SETTING_NAMES } from '../../sessions/settings';
import { type SettingsFile, settingsFileReader, settingsIn } from '../settings-file';

export class ConfigError extends EaselError {
  override readonly name = 'ConfigError';
}

export const configPath = (): string => join(easelHome(), 'config.json');

const KEY_NAME = /(key|token|secret|password|authorization)s?$/i;
const NO_KEYS =
  'must not hold a key. Store that with "easel key set", put it in an environment variable, or have apiKeyCommand fetch it';

/** Unlike the editor, it refuses what it cannot use: nobody would see that a mistyped limit was passed over. */
export function readConfig(): SettingsFile['values'] {
  const { values, problem } = loadConfig();
  if (problem) throw new ConfigError(`${problem}.`);
  return values;
}

export const loadConfig = (): SettingsFile => readFileOfConfig(configPath());

/** The rest stays as it is written, and the file as it was is kept beside it. */
export async function removeFromConfig(names: string[]): Promise<void> {
  const bytes = await readFile(configPath());
  let text = new TextDecoder().decode(bytes);
  for (const { name, node } of settingsIn(parseJsonc(text).root))
    if (names.includes(name)) text = applyEdits(text, modify(text, getNodePath(node), undefined, {}));
  await writeAtomically(`${configPath()}.backup`, bytes);
  await writeUserFile(configPath(), text);
}

const readFileOfConfig = settingsFileReader((bytes, path) => {
  const values = new Map<string, unknown>();
  if (!isUtf8(bytes)) return { values, problem: `${path} is not in UTF-8. Save it again in that encoding` };
  const text = new TextDecoder().decode(bytes);
  const at = (offset: number, problem: string) => `${path}, line ${lineAt(text, offset)}: ${problem}`;
  const { root, problems: mistakes } = parseJsonc(text);
  const problems = mistakes.map(({ offset, cause }) => at(offset, `this is not JSON (${cause})`));
  if (root && root.type !== 'object')
    return { values, problem: problems[0] ?? at(root.offset, 'it must be an object of settings') };

  for (const { name, node } of settingsIn(root)) {
    const value: unknown = getNodeValue(node);
    const problem = values.has(name) ? `${name} is set twice` : problemWith(name, value);
    if (problem) problems.push(at(node.offset, problem));
    values.set(name, value ?? undefined);
  }
  return { values, problem: problems[0] };
});

/** It quotes no value, which might be a key. */
function problemWith(name: string, value: unknown): string | undefined {
  const known = SETTING_NAMES.find((each) => each === name);
  if (known === undefined) {
    if (KEY_NAME.test(name)) return `the file ${NO_KEYS}`;
    const plain = (text: string) => text.toLowerCase().replace(/[^a-z]/g, '');
    const meant = SETTING_NAMES.find((each) => plain(name) !== '' && plain(each).endsWith(plain(name)));
    return `there is no setting "${oneLine(name, 60)}"${meant ? `. The name may be "${meant}"` : ''}`;
  }
  if (value === null) return undefined;
  return known === 'providers' ? problemWithProviders(value) : problemWithSetting(known, value);
}

function problemWithProviders(providers: unknown): string | undefined {
  if (!isObject(providers)) return 'providers must be an object, with an entry for each provider';
  for (const [name, entry] of readProviderSettings(providers)) {
    const which = `the provider "${oneLine(name, 60)}"`;
    if (holdsKey(providers[name])) return `${which} ${NO_KEYS}`;
    if ('fault' in entry) return `${which} cannot be used (${entry.fault})`;
  }
  return undefined;
}

function holdsKey(entry: unknown): boolean {
  if (!isObject(entry)) return false;
  return [entry, entry.headers, entry.query]
    .filter(isObject)
    .flatMap((fields) => Object.entries(fields))
    .some(([name, value]) => KEY_NAME.test(name) && !String(value).includes('${'));
}
