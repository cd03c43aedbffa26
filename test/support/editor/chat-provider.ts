// For in-host tests only.
import * as vscode from 'vscode';

interface Companion {
  registerChatProvider(provider: vscode.LanguageModelChatProvider): vscode.Disposable;
}

/**
 * Offers `provider`'s models under the vendor `easel-test`, as another extension would. One at a time.
 * No consent prompt comes up: VS Code asks only for models that declare `requiresAuthorization`.
 */
export async function registerChatProvider(
  provider: vscode.LanguageModelChatProvider,
): Promise<vscode.Disposable> {
  const companion = vscode.extensions.getExtension<Companion>('easel-test.companion');
  if (!companion) throw new Error('The companion extension is not loaded.');
  return (await companion.activate()).registerChatProvider(provider);
}
