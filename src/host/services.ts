import { homedir } from 'node:os';
import { join } from 'node:path';
import * as vscode from 'vscode';
import type { Services } from '../agent/services';
import { FittedCopies } from '../context/fitted-copies';
import { ImageWorker } from '../imaging/image-worker';
import { storageRoot } from '../library/store-location';
import { ProviderCatalog } from '../providers/catalog';
import type { Diagnostics } from '../text/errors';
import { McpServers } from '../tools/mcp/servers';
import { folderUri, realPathOf, workspaceFolders } from './folders';
import { mcpQuestions } from './mcp-questions';
import { EditorProvider } from './models/editor-provider';
import { secretName } from './models/keys';
import { rawSetting, readSettings, requestTimeoutMs, storageLocation } from './settings';

export interface HostServices extends Services {
  catalog: ProviderCatalog;
  editorModels: EditorProvider;
  restartMcpServers(): Promise<unknown>;
  dispose(): void;
}

export function createServices(
  context: vscode.ExtensionContext,
  output: vscode.LogOutputChannel,
): HostServices {
  const diagnostics: Diagnostics = (message, error) => {
    if (error === undefined) output.info(message);
    else output.error(`${message}: ${describe(error)}`);
  };
  const imaging = new ImageWorker(context.asAbsolutePath('dist/imaging/worker.cjs'));
  const editorModels = new EditorProvider();
  const mcpServers: McpServers[] = [];
  return {
    diagnostics,
    imaging,
    editorModels,
    copies: new FittedCopies(imaging),
    workspaceState: context.workspaceState,
    catalog: new ProviderCatalog({
      settings: () => rawSetting('providers'),
      storedKey: async (provider) => context.secrets.get(secretName(provider)),
      env: process.env,
      timeoutMs: requestTimeoutMs,
      extra: [editorModels],
      log: diagnostics,
    }),
    storageRoot: () => storageRoot(storageLocation(), process.env, homedir()),
    folders: () => workspaceFolders().map(({ uri }) => uri.fsPath),
    settings: (folder) => readSettings(folder === undefined ? undefined : folderUri(folder)),
    toolSource({ folder, cacheDirectory }) {
      const servers = new McpServers({
        folder,
        scratch: join(cacheDirectory, 'mcp'),
        settings: () => rawSetting('mcpServers'),
        trusted: () => vscode.workspace.isTrusted,
        env: process.env,
        diagnostics,
        ...mcpQuestions(context.globalState),
      });
      mcpServers.push(servers);
      return servers;
    },
    restartMcpServers: () => Promise.all(mcpServers.map((servers) => servers.restart())),
    isTrusted: () => vscode.workspace.isTrusted,
    hasUnsavedChanges: (path) =>
      vscode.workspace.textDocuments.some(({ isDirty, uri }) => isDirty && realPathOf(uri) === path),
    // A built-in command with no effect, which only the window can answer.
    pingWindow: async () => vscode.commands.executeCommand('setContext', 'easel.running', true),
    dispose: () => imaging.dispose(),
  };
}

function describe(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const own = error.stack ?? error.message;
  return error.cause === undefined ? own : `${own}\nCaused by ${describe(error.cause)}`;
}
