import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { editorKind } from './editor-kind';

export type Settings = Record<string, unknown>;
export type Environment = Record<string, string | undefined>;

/** Keeps the editor's own greetings, chat and prompts out of Easel's way. */
export const quietSettings: Settings = {
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.enableExperiments': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'chat.disableAIFeatures': true,
  'git.openRepositoryInParentFolders': 'never',
  'extensions.ignoreRecommendations': true,
  'extensions.autoCheckUpdates': false,
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
};

/** A profile is a folder that holds all of one editor's settings, state and extensions. */
export const userDataFolder = (profile: string) => join(profile, 'data');
export const extensionsFolder = (profile: string) => join(profile, 'extensions');

export function profileArguments(profile: string): string[] {
  return [`--user-data-dir=${userDataFolder(profile)}`, `--extensions-dir=${extensionsFolder(profile)}`];
}

/** Replaces the user's settings. Call it before the editor starts. */
export function writeSettings(profile: string, settings: Settings): void {
  // code-server is a remote host, which reads machine-scoped settings only from its Machine file.
  const isRemote = editorKind() === 'code-server';
  const levelOf = (key: string) => (isRemote && key.startsWith('easel.') ? 'Machine' : 'User');
  for (const level of isRemote ? ['User', 'Machine'] : ['User']) {
    const file = join(userDataFolder(profile), level, 'settings.json');
    const entries = Object.entries(settings).filter(([key]) => levelOf(key) === level);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, JSON.stringify(Object.fromEntries(entries), null, 2));
  }
}

/** This process's environment, with the matching names set to `undefined`, which `spawn` leaves out. */
export function environmentWithout(...patterns: RegExp[]): Environment {
  // An editor's terminal sets these, and they would make the new editor join the old one or run as Node.
  const unwanted = [/^(VSCODE_|ELECTRON_|CODE_SERVER_)/, ...patterns];
  return Object.fromEntries(
    Object.entries(process.env).map(([name, value]) => [
      name,
      unwanted.some((pattern) => pattern.test(name)) ? undefined : value,
    ]),
  );
}
