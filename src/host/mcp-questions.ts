import * as vscode from 'vscode';
import type { McpServersOptions } from '../tools/mcp/servers';
import { plainText } from './plain-text';

/** What the user is asked before an MCP server starts. Consent is kept where a repository cannot write. */
export function mcpQuestions(
  state: vscode.Memento,
): Pick<McpServersOptions, 'consent' | 'consents' | 'input'> {
  return {
    consents: {
      get: (key) => state.get<string>(`easel.mcpConsent.${key}`),
      set: async (key, fingerprint) => state.update(`easel.mcpConsent.${key}`, fingerprint),
    },
    async consent({ server, entry, changed }) {
      const allow = vscode.l10n.t('Allow');
      const question = changed
        ? vscode.l10n.t('The MCP server "{0}" of this workspace has changed. Let Easel start it?', server)
        : vscode.l10n.t('Let Easel start the MCP server "{0}" of this workspace?', server);
      return (
        (await vscode.window.showWarningMessage(question, { modal: true, detail: entry }, allow)) === allow
      );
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
