import { basename } from 'node:path';
import { t } from '@vscode/l10n';
import * as z from 'zod';
import { visible } from '../base/visible';
import { assertNotStopped, STOPPED, unlessAborted, withTimeLimit } from '../base/waiting';
import { Command } from './commands/command';
import { fileNamesIn } from './commands/file-names';
import { endingOf, stateOf, untilSettled } from './commands/progress';
import { commandEnvironment, shellCall, shellPath } from './commands/shell';
import { riskyFileAmong, withRiskOf } from './files/named-files';
import { withNotes } from './result-text';
import { asText, assertTrusted, defineTool, folderOf, type ToolContext, type Result } from './tool';

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 600;
/** For a command in the background that neither prints an address nor stops printing. */
const DEFAULT_START_SECONDS = 30;
const QUIET_MS = 3000;

export const runCommand = defineTool({
  name: 'run_command',
  title: 'Run Command',
  effect: 'runs',
  offeredTo: 'easel',
  needsFolder: true,
  description: `Run a ${basename(shellPath())} command in the workspace folder, once the user approves. It has no input.`,
  input: z.object({
    command: z.string().trim().min(1).max(100_000),
    timeoutSeconds: z
      .number()
      .positive()
      .optional()
      .describe(`Default ${DEFAULT_SECONDS}, at most ${MAX_SECONDS}.`),
    background: z
      .boolean()
      .optional()
      .describe(
        'For a server or watcher: keeps running, and returns once it prints an address or goes quiet.',
      ),
  }),
  async prepare({ command: text, timeoutSeconds, background = false }, context) {
    assertTrusted(context);
    if (background) context.commands.assertRoom();
    const folder = folderOf(context);
    const call = shellCall(text, folder);
    const seconds = Math.min(
      timeoutSeconds ?? (background ? DEFAULT_START_SECONDS : DEFAULT_SECONDS),
      MAX_SECONDS,
    );
    return {
      approval: withRiskOf(await riskyFileAmong(fileNamesIn(text), folder), {
        title: background ? 'Run a command in the background' : 'Run a command',
        detail: visible(text),
        format: 'command',
      }),
      async run() {
        assertNotStopped(context.signal);
        const env = commandEnvironment(process.env, context.keyVariables);
        const command = await Command.start({ text, folder, call, env, keepsInputOpen: background });
        const until = withTimeLimit(context.signal, seconds * 1000);
        return background
          ? inBackground(command, context, until)
          : toItsEnd(command, context, until, seconds);
      },
    };
  },
  report: asText,
  label: ({ input, text, isDone }) => {
    if (!isDone) return t('Run {0}', text('command'));
    return input.background === true ? t('Started {0}', text('command')) : t('Ran {0}', text('command'));
  },
});

async function toItsEnd(
  command: Command,
  { signal, commands }: ToolContext,
  until: AbortSignal,
  seconds: number,
): Promise<Result<string>> {
  await unlessAborted(command.exited, until);
  if (!command.exit) {
    const why = signal.aborted ? STOPPED : `Timed out after ${seconds} s, and was ended.`;
    await command.stop(signal.aborted ? 'user' : 'timeout');
    return result(command, [why], true);
  }
  await command.exited;
  if (command.isRunning) commands.add(command);
  const notes = [
    endingOf(command),
    command.isRunning && `A process that it started is still running, as ${command.id}. ${HOW_TO_FOLLOW}`,
    command.hasDetachedProcess &&
      'A process that it started is still running. Its further output is not shown.',
  ];
  return result(command, notes, command.exit.code !== 0);
}

async function inBackground(
  command: Command,
  { signal, commands }: ToolContext,
  until: AbortSignal,
): Promise<Result<string>> {
  commands.add(command);
  await untilSettled(command, QUIET_MS, until);
  // Output that ends with the shell's exit is still being read.
  if (command.exit) await command.exited;
  if (signal.aborted) await command.stop('user');
  if (command.isRunning)
    return result(command, [`Running in the background as ${command.id}. ${HOW_TO_FOLLOW}`], false);
  return result(command, [stateOf(command)], command.stoppedBy !== undefined || command.exit?.code !== 0);
}

const HOW_TO_FOLLOW = 'command_output reads more, or stops it.';

function result(command: Command, notes: (string | false)[], isError: boolean): Result<string> {
  return { facts: withNotes(command.takeOutput(), notes), isError };
}
