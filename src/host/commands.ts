import * as vscode from 'vscode';
import type { App, LazyApp } from './app';

/** Arguments come from menus and from other extensions, so each command checks its own. */
export type Commands = Record<`easel.${string}`, (app: App, ...args: unknown[]) => unknown>;

interface Contributions {
  contributes: { commands: { command: `easel.${string}` }[] };
}

/** Registers each command that package.json declares, without loading any of them. */
export function registerCommands(extension: vscode.Extension<unknown>, app: LazyApp): vscode.Disposable {
  const { commands } = (extension.packageJSON as Contributions).contributes;
  return vscode.Disposable.from(
    ...commands.map(({ command }) =>
      vscode.commands.registerCommand(command, async (...args: unknown[]) =>
        (await app()).run(command, args),
      ),
    ),
  );
}
