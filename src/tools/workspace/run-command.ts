import { basename } from 'node:path';
import * as z from 'zod';
import { defineTool, textOutput } from '../tool';
import { assertNotStopped, assertTrusted, folderOf, STOPPED } from './access';
import { type Ending, execute } from './command/execute';
import { commandEnvironment, shellCall, shellPath } from './command/shell';
import { withNotes } from './result-text';

const DEFAULT_SECONDS = 120;
const MAX_SECONDS = 600;

export const runCommand = defineTool({
  name: 'run_command',
  description:
    `Run a ${basename(shellPath())} command in the workspace folder, once the user approves. It has no input. ` +
    'Start a server in the background, with its output redirected to a file.',
  input: z.object({
    command: z.string().trim().min(1).max(100_000),
    timeoutSeconds: z
      .number()
      .positive()
      .optional()
      .describe(`Default ${DEFAULT_SECONDS}, at most ${MAX_SECONDS}.`),
  }),
  async run({ command, timeoutSeconds = DEFAULT_SECONDS }, context) {
    assertTrusted(context);
    const cwd = folderOf(context);
    const call = shellCall(command);
    await context.approve({ title: 'Run a command', detail: command, format: 'command' });
    assertNotStopped(context.signal);

    const seconds = Math.min(timeoutSeconds, MAX_SECONDS);
    const { ending, output, leftRunning } = await execute(call, {
      cwd,
      env: commandEnvironment(process.env, context.keyVariables),
      timeoutMs: seconds * 1000,
      signal: context.signal,
    });
    const text = withNotes(output, [
      describe(ending, seconds),
      leftRunning && 'A process that it started is still running. Its further output is not shown.',
    ]);
    return { ...textOutput(text), isError: ending.type !== 'exit' || ending.code !== 0 };
  },
});

function describe(ending: Ending, seconds: number): string {
  if (ending.type === 'stop') return STOPPED;
  if (ending.type === 'timeout') return `Timed out after ${seconds} s, and was ended.`;
  return ending.code === null ? `Ended by ${ending.signal ?? 'a signal'}.` : `Exit code ${ending.code}.`;
}
