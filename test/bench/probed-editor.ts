import { statSync } from 'node:fs';
import { join } from 'node:path';
import { launchEditor } from '../support/editor/launch';
import { startScriptedProvider } from '../support/provider';
import { filesIn } from '../support/window';
import { sum } from './figure';

/** A real editor with the VSIX installed, and a scripted provider in another process than its extension host. */
export async function launchProbedEditor() {
  const server = await startScriptedProvider({ keepBodies: false });
  const editor = await launchEditor({
    settings: { 'easel.providers': server.settings, 'easel.tools.stepLimit': 200 },
  });
  const probe = <Result = number>(name: string, ...args) =>
    editor.callInHost(join(import.meta.dirname, 'probe.cjs'), name, ...args) as Promise<Result>;
  return {
    server,
    editor,
    probe,
    memory: () => probe<{ now: number; peak: number }>('memory'),
    /** Caches aside. */
    storedBytes: () =>
      sum(
        filesIn(editor.easelHome)
          .filter((file) => !file.includes('/cache/'))
          .map((file) => statSync(join(editor.easelHome, file)).size),
      ),
    close: () => Promise.all([editor.close(), server.close()]),
  };
}
