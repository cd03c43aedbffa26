import { existsSync } from 'node:fs';
import { win32 } from 'node:path';
import { EaselError } from '../../../text/errors';

export interface ShellCall {
  file: string;
  args: string[];
}

/** By its full path, since Windows looks for a bare name in the working directory first. */
export function systemProgram(name: string): string {
  return win32.join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', name);
}

/** Not the user's login shell, which may not speak the syntax that the model was told. */
export function shellPath(platform = process.platform): string {
  if (platform === 'win32') return systemProgram('cmd.exe');
  return existsSync('/bin/bash') ? '/bin/bash' : '/bin/sh';
}

/** Refuses a command that would not run as the approval shows it. */
export function shellCall(command: string, platform = process.platform): ShellCall {
  if (/(?![\t\n])[\p{Cc}\p{Bidi_Control}]/u.test(command)) {
    throw new EaselError('The command holds a control character, which an approval cannot show.');
  }
  const file = shellPath(platform);
  if (platform !== 'win32') return { file, args: ['-c', command] };
  if (command.includes('\n')) {
    throw new EaselError('cmd.exe runs only the first line of a command. Join the lines with &&.');
  }
  // Without code page 65001, output comes in the machine's legacy encoding.
  return { file, args: ['/d', '/s', '/c', `""${systemProgram('chcp.com')}" 65001 >nul & ${command}"`] };
}

/** No provider keys, and no colours, pagers or prompts. */
export function commandEnvironment(
  env: NodeJS.ProcessEnv,
  keyVariables: readonly string[] = [],
): NodeJS.ProcessEnv {
  // The extension host's ELECTRON_RUN_AS_NODE would make any Electron app start as plain Node.
  const kept = Object.entries(env).filter(
    ([name]) => !keyVariables.includes(name) && !/_API_KEY$|^ELECTRON_RUN_AS_NODE$|^FORCE_COLOR$/i.test(name),
  );
  return {
    ...Object.fromEntries(kept),
    NO_COLOR: '1',
    PAGER: 'cat',
    GIT_PAGER: 'cat',
    GIT_TERMINAL_PROMPT: '0',
  };
}
