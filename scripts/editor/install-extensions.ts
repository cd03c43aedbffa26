import { resolveCliPathFromVSCodeExecutablePath } from '@vscode/test-electron';
import spawn from 'cross-spawn';
import { codeServerCommand } from './code-server';
import { findDesktop } from './desktop';
import { editorKind } from './editor-kind';
import { type Environment, environmentWithout, profileArguments } from './profile';

/** Installs VSIX files with the editor's own command line, as a user would. */
export async function installExtensions(profile: string, packages: string[]): Promise<void> {
  const { program, args, env } =
    editorKind() === 'desktop'
      ? await desktopCommand(profile, environmentWithout())
      : codeServerCommand(profile, environmentWithout());
  const installs = packages.flatMap((vsix) => ['--install-extension', vsix]);
  // cross-spawn quotes the arguments of code.cmd on Windows.
  const result = spawn.sync(program, [...args, ...installs, '--force'], { env, encoding: 'utf8' });
  if (result.status !== 0) {
    const reason = result.error?.message ?? result.stdout + result.stderr;
    throw new Error(`Could not install ${packages.join(', ')}:\n${reason}`);
  }
}

async function desktopCommand(profile: string, env: Environment) {
  return {
    program: resolveCliPathFromVSCodeExecutablePath(await findDesktop()),
    args: profileArguments(profile),
    // Under WSL the launcher would stop to ask whether the Linux build is really meant.
    env: { ...env, DONT_PROMPT_WSL_INSTALL: '1' },
  };
}
