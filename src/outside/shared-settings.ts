/** Which settings the editors and the program take from each other, and whose value holds. */
import { homedir } from 'node:os';
import { EaselError } from '../base/errors';
import { isObject } from '../base/json';
import { easelHome, storageRoot } from '../library/store-location';
import type { SpendingRules } from '../providers/ledger';
import { type ReadSetting, type SettingName, settingReader, spendingProblem } from '../sessions/settings';
import { type EditorSettings, readEditorSettings } from './editor-settings';
import { configPath, loadConfig, readConfig } from './program/config';

/** The program takes these from an editor unless config.json has them. No editor takes them from elsewhere. */
const PROGRAM_DEFAULTS: SettingName[] = ['imageModel', 'videoModel', 'mediaFolder', 'browserPath'];

export const SHARED_SETTINGS: SettingName[] = [
  'spending.dailyLimit',
  'providers',
  'storageLocation',
  ...PROGRAM_DEFAULTS,
];

type Written = (name: SettingName) => unknown;

interface Source {
  written: Written;
  /** Absent for the settings of the window that asks. */
  file?: { path: string; limitName: string };
  problem?: string;
}

export interface SharedSettings {
  read: ReadSetting;
  spendingRules(): SharedRules;
}

interface SharedRules extends SpendingRules {
  /** The file with the problem, or else with the limit, unless that is in the window's own settings. */
  path?: string;
}

/** Throws a `ConfigError` if config.json cannot be used, unless its `values` are given. */
export function settingsOfProgram(values = readConfig()): SharedSettings {
  const config = configSource({ values });
  const editors = readEditorSettings(easelHome()).map(editorSource);
  // Editors come first, since Connect an Agent used to leave a copy of their settings in config.json.
  const sources = [...editors, config];
  const read = settingReader((name) => {
    const own = config.written(name);
    if (!PROGRAM_DEFAULTS.includes(name)) return commonValue(name, config, sources);
    return own ?? editors.map(({ written }) => written(name)).find(Boolean);
  });
  return { read, spendingRules: () => spendingRules(read, sources) };
}

/** `written` gives a window's own settings, and `dataDirectory` is that of its editor. */
export function readerOfWindow(written: Written, dataDirectory: string): ReadSetting {
  // Profiles exist to differ, so only the limit of this editor's other ones counts.
  const isOfAnother = ({ editor }: EditorSettings) => editor?.dataDirectory !== dataDirectory;
  const own = { written };
  return settingReader((name) =>
    name === 'providers' || name === 'storageLocation'
      ? commonValue(name, own, [own, ...sharedSources(isOfAnother)])
      : written(name),
  );
}

export const spendingRulesOfWindow = (written: Written): SharedRules =>
  spendingRules(settingReader(written), [{ written }, ...sharedSources(() => true)]);

function sharedSources(isWanted: (file: EditorSettings) => boolean): Source[] {
  const home = usableRoot('');
  if (home === undefined) return [];
  return [...readEditorSettings(home).filter(isWanted).map(editorSource), configSource(loadConfig())];
}

/** The first source wins, among providers for each name. */
function commonValue(name: SettingName, own: Source, sources: Source[]): unknown {
  if (name === 'providers') {
    const lists = sources.map(({ written }) => written(name)).filter(isObject);
    const providers = new Map<string, unknown>();
    for (const [provider, entry] of lists.flatMap((list) => Object.entries(list)))
      if (!providers.has(provider)) providers.set(provider, entry);
    return Object.fromEntries(providers);
  }
  if (name !== 'storageLocation') return own.written(name);
  // A location that cannot be used is reported by the side that has it.
  const isChosen = (source: Source) =>
    locationOf(source) && (source === own || usableRoot(locationOf(source)));
  return sources.find(isChosen)?.written(name);
}

/** The lowest limit binds, and what is spent under any of the storage locations counts. */
function spendingRules(read: ReadSetting, sources: Source[]): SharedRules {
  const ownProblem = spendingProblem(read);
  const limits = sources.flatMap(({ written, file }) => {
    const usd = settingReader(written)('spending.dailyLimit');
    return usd === undefined ? [] : { usd, file };
  });
  const [lowest] = limits.sort((a, b) => a.usd - b.usd);
  const faulty = ownProblem ? undefined : sources.find(({ problem }) => problem);
  return {
    dailyLimit: lowest?.usd,
    dailyLimitName: lowest?.file?.limitName,
    spendingProblem: ownProblem ?? faulty?.problem,
    path: ownProblem ? undefined : (faulty ?? lowest)?.file?.path,
    otherStorageRoots: [...new Set(['', ...sources.map(locationOf)])].flatMap(
      (each) => usableRoot(each) ?? [],
    ),
  };
}

function configSource({ values, problem }: ReturnType<typeof loadConfig>): Source {
  const file = { path: configPath(), limitName: `spending.dailyLimit in ${configPath()}` };
  return { written: (name) => values.get(name), file, problem };
}

function editorSource({ values, problem, path, editor }: EditorSettings): Source {
  const limitName = `easel.spending.dailyLimit in the settings of ${editor?.name ?? 'an editor'} (${path})`;
  return { written: (name) => values.get(name), file: { path, limitName }, problem };
}

const locationOf = ({ written }: Source) => settingReader(written)('storageLocation').trim();

function usableRoot(location: string): string | undefined {
  try {
    return storageRoot(location, process.env, homedir());
  } catch (error) {
    if (error instanceof EaselError) return undefined;
    throw error;
  }
}
