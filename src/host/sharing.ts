/** What a window does for the program and for other editors, from its start and without the rest of Easel. */
import { existsSync, watch } from 'node:fs';
import * as vscode from 'vscode';
import { makePrivateDirectory } from '../base/durable';
import type { Diagnostics } from '../base/errors';
import { batched } from '../base/waiting';
import { easelHome } from '../library/store-location';
import { noteEditor } from '../outside/editor-settings';
import { EditorKeys } from '../outside/keys/editor-keys';
import { systemKeychain } from '../outside/keys/keychain';
import { answerAsWindow } from '../outside/keys/open-windows';
import { SharedKeys } from '../outside/keys/shared-keys';
import { configPath, loadConfig, removeFromConfig } from '../outside/program/config';
import { programDirectory } from '../outside/program/installed-copy';
import { SHARED_SETTINGS } from '../outside/shared-settings';
import { defineProviders, originOf } from '../providers/settings';
import { dataDirectoryOf, settingsOf, storageChanges } from './settings';
import { guardWith, offer } from './user-actions';

/** There is no output channel until the rest of Easel is loaded. */
const diagnostics: Diagnostics = (message, error) => console.error(`Easel: ${message}`, error);

/** One write to the key index is several events: its lock, a temporary file and the rename. */
const SETTLE_MS = 100;

let started: EditorKeys | undefined;

/** Starts once, for whichever comes first: the window's start, or a use of Easel. */
export const startSharing = (context: vscode.ExtensionContext): EditorKeys => (started ??= start(context));

/** A failure is only logged, since a window works alone too. */
function start(context: vscode.ExtensionContext): EditorKeys {
  const { secrets, subscriptions } = context;
  const dataDirectory = dataDirectoryOf(context);
  const read = settingsOf(context);
  let known: string | undefined;
  // It throws for an `EASEL_HOME` that cannot be used.
  const home = () => (known ??= easelHome());
  const shared = new SharedKeys(home, systemKeychain(process.env));
  const keys = new EditorKeys({ secrets, shared, ownOrigins, diagnostics });
  const levelKeys = batched(SETTLE_MS, () => void keys.level());

  let location = read('storageLocation');
  const followLocation = () => {
    const before = location;
    location = read('storageLocation');
    if (location !== before) storageChanges.fire();
  };
  const followBoth = () => {
    followLocation();
    levelKeys();
  };
  subscriptions.push(
    levelKeys,
    secrets.onDidChange(levelKeys),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('easel') && followBoth()),
    // Another editor's settings change while this one is in the background.
    vscode.window.onDidChangeWindowState(({ focused }) => focused && followLocation()),
  );

  const steps = [
    async () => {
      if (await noteEditor(home(), { name: vscode.env.appName, dataDirectory })) offerToRemoveCopies();
    },
    async () => void subscriptions.push(await answerAsWindow(home(), keys.answer)),
    async () => {
      await makePrivateDirectory(home());
      const watcher = watch(home(), { persistent: false }, followBoth).on('error', () => undefined);
      subscriptions.push({ dispose: () => watcher.close() });
    },
    () => keys.level(),
  ];
  for (const step of steps)
    step().catch((error: unknown) => diagnostics('Could not share with the program', error));
  return keys;
}

const ownSetting = (name: string): unknown =>
  vscode.workspace.getConfiguration('easel').inspect(name)?.globalValue;

function ownOrigins(): Map<string, string> {
  const providers = defineProviders(vscode.workspace.getConfiguration('easel').get('providers'));
  return new Map(
    [...providers].flatMap(([name, entry]) => ('fault' in entry ? [] : [[name, originOf(entry)]])),
  );
}

/** Before 0.3, Connect an Agent copied settings to config.json. A copy cannot be told from what the user wrote. */
function offerToRemoveCopies(): void {
  const { values } = loadConfig();
  const names = SHARED_SETTINGS.filter((name) => values.has(name));
  if (names.length === 0 || !existsSync(programDirectory(easelHome()))) return;
  const message = vscode.l10n.t(
    'Easel’s program now reads this editor’s settings itself. Its config.json still sets {0}, perhaps copied by Connect an Agent, and such a copy does not follow your changes here.',
    names.join(', '),
  );
  // What only config.json has may be the user's one limit.
  const copies = names.filter((name) => (ownSetting(name) ?? '') !== '');
  offer(guardWith(diagnostics), message, {
    ...(copies.length > 0 && { [vscode.l10n.t('Remove the Copies')]: () => removeFromConfig(copies) }),
    [vscode.l10n.t('Open config.json')]: () => vscode.window.showTextDocument(vscode.Uri.file(configPath())),
  });
}
