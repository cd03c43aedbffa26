import { join } from 'node:path';
import * as vscode from 'vscode';
import type { Diagnostics } from '../base/errors';
import type { ConsentRequest } from '../mcp/admission';
import { McpServers, type McpServersOptions } from '../mcp/servers';
import { SignIns } from '../mcp/sign-ins';
import type { EditorKeys } from '../outside/keys/editor-keys';
import { opencodeEnvironment } from '../outside/opencode';
import { ProviderRegistry } from '../providers/registry';
import { mediaServices } from '../sessions/media-services';
import type { Services } from '../sessions/project';
import type { ReadSetting } from '../sessions/settings';
import { ripgrepIn } from '../tools/files/ripgrep';
import { AgentRegistry } from '../turn/acp/agents';
import { folderUri, unsavedDocumentAt, workspaceFolders } from './folders';
import { offerSignIn } from './mcp-sign-in';
import { EditorProvider } from './models/editor-provider';
import { readSettings, requestTimeoutMs, settingsOf, spendingRules, storageRootOf } from './settings';
import { editorCodec } from './text-codec';
import { ask, guardWith, plainText } from './user-actions';

interface HostServices extends Services {
  registry: ProviderRegistry;
  agents: AgentRegistry;
  editorModels: EditorProvider;
  signIns: SignIns;
  readSetting: ReadSetting;
  restartMcpServers(): Promise<unknown>;
  dispose(): void;
}

export function createServices(
  context: vscode.ExtensionContext,
  output: vscode.LogOutputChannel,
  keys: EditorKeys,
): HostServices {
  const diagnostics: Diagnostics = (message, error) => {
    if (error === undefined) output.info(message);
    else output.error(`${message}: ${describe(error)}`);
  };
  const readSetting = settingsOf(context);
  const media = mediaServices(
    context.asAbsolutePath('dist'),
    () => readSettings(undefined).browserPath,
    diagnostics,
  );
  const { imaging } = media;
  const editorModels = new EditorProvider();
  const mcpServers: McpServers[] = [];
  const signIns = new SignIns(context.secrets, join(context.globalStorageUri.fsPath, 'mcp-sign-ins'));
  const registry = new ProviderRegistry({
    settings: () => readSetting('providers'),
    storedKey: (provider, origin) => keys.find(provider, origin),
    env: process.env,
    timeoutMs: requestTimeoutMs,
    extra: [editorModels],
    imaging,
    log: diagnostics,
  });
  const agents = new AgentRegistry({
    settings: () => readSetting('agents'),
    isTrusted: () => vscode.workspace.isTrusted,
    env: process.env,
    keyVariables: () => registry.keyVariables(),
    opencodeEnvironment: (env) => opencodeEnvironment(context.asAbsolutePath('dist'), env),
  });
  return {
    ...media,
    codec: editorCodec,
    ripgrep: ripgrepIn(vscode.env.appRoot),
    editorModels,
    workspaceState: context.workspaceState,
    registry,
    agents,

    readSetting,
    storageRoot: () => storageRootOf(readSetting),
    folders: () => workspaceFolders().map(({ uri }) => uri.fsPath),
    settings: (folder) => readSettings(folder === undefined ? undefined : folderUri(folder)),
    spendingRules: (folder) => spendingRules(folder === undefined ? undefined : folderUri(folder)),
    toolSource({ folder, cacheDirectory }) {
      const servers = new McpServers({
        folder,
        scratch: join(cacheDirectory, 'mcp'),
        settings: () => readSetting('mcpServers'),
        // The API names no user directory, but global storage is User/globalStorage/<extension>.
        userFile: join(context.globalStorageUri.fsPath, '..', '..', 'mcp.json'),
        trusted: () => vscode.workspace.isTrusted,
        env: process.env,
        codec: editorCodec,
        resultScript: context.asAbsolutePath('dist/mcp-result.cjs'),
        diagnostics,
        signIns,
        offerSignIn: (server) => offerSignIn(guardWith(diagnostics), server),
        ...mcpQuestions(context.globalState),
      });
      mcpServers.push(servers);
      return servers;
    },
    signIns,
    restartMcpServers: () => Promise.all(mcpServers.map((servers) => servers.restart())),
    isTrusted: () => vscode.workspace.isTrusted,
    hasUnsavedChanges: (path) => unsavedDocumentAt(path) !== undefined,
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

/** What the user is asked before an MCP server starts. Consent is kept where a repository cannot write. */
function mcpQuestions(state: vscode.Memento): Pick<McpServersOptions, 'consent' | 'consents' | 'input'> {
  return {
    consents: {
      get: (key) => state.get<string>(`easel.mcpConsent.${key}`),
      set: async (key, fingerprint) => state.update(`easel.mcpConsent.${key}`, fingerprint),
    },
    async consent({ entry, ...request }) {
      return (await ask(consentQuestion(request), entry, vscode.l10n.t('Allow'))) !== undefined;
    },
    async input({ description, password, default: value, options }) {
      const title = vscode.l10n.t('Input for an MCP server');
      const prompt = plainText(description);
      if (options)
        return vscode.window.showQuickPick(options, { title, placeHolder: prompt, ignoreFocusOut: true });
      return vscode.window.showInputBox({ title, prompt, password, value, ignoreFocusOut: true });
    },
  };
}

function consentQuestion({ server, source, changed }: Omit<ConsentRequest, 'entry'>): string {
  if (source === 'user') {
    return changed
      ? vscode.l10n.t('The MCP server "{0}" in your user mcp.json has changed. Let Easel start it?', server)
      : vscode.l10n.t('Let Easel start the MCP server "{0}" in your user mcp.json?', server);
  }
  return changed
    ? vscode.l10n.t('The MCP server "{0}" of this workspace has changed. Let Easel start it?', server)
    : vscode.l10n.t('Let Easel start the MCP server "{0}" of this workspace?', server);
}
