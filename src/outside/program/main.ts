/** The program `easel`: its arguments, its output and its exit status. */
import { constants } from 'node:os';
import { stripVTControlCharacters } from 'node:util';
import { Command as Program, CommanderError } from 'commander';
import { version } from '../../../package.json';
import { type Diagnostics, EaselError, errorCode, messageOf } from '../../base/errors';
import { followEnvironment } from '../../base/http';
import { isObject } from '../../base/json';
import { formatUsd } from '../../providers/cost';
import { InvalidArguments } from '../../tools/arguments';
import { ALLOW_ENV } from './allowed-variables';
import { BUILD } from './build';
import { type Command, COMMANDS, EXIT, type Output } from './commands';
import { ConfigError } from './config';
import { SchemaCommand, type Syntax, type Values } from './flags';
import { FolderTools } from './folder-tools';
import { JOBS } from './jobs';
import { Place } from './place';
import { PROFILE_COMMANDS } from './profiles';
import { UsageError } from './usage-error';

const COMMON: Syntax['parameters'] = {
  folder: {
    type: 'string',
    description:
      "The project. Default: the agent's, or the nearest folder upward that has a store or is a repository.",
  },
  verbose: { type: 'boolean', description: 'Log requests and the details of failures to standard error.' },
};
const JSON_FLAG = { type: 'boolean', description: 'Print one JSON object, also for a failure.' };

const MCP = {
  name: 'mcp',
  summary: 'Serve the media tools to an agent, over standard input and output.',
  parameters: { allowEnv: ALLOW_ENV },
  positionals: [],
  example: 'claude mcp add easel -- easel mcp',
};

const KEY = {
  name: 'key',
  summary:
    "Set or remove a provider's API key, for the program and the editor. It is typed unseen, or piped in.",
  parameters: { force: { type: 'boolean', description: 'Store the key without trying it.' } },
  positionals: ['action', 'provider'],
  tooMany: 'A key is never an argument, which other programs can see. Type it at the prompt, or pipe it in.',
  example: 'easel key set openai, or easel key remove openai',
};

const DOCTOR = {
  name: 'doctor',
  summary: 'Check the setup, and say how to fix what fails. It spends nothing.',
  parameters: {},
  positionals: [],
  example: 'easel doctor --json',
  doing: 'Checking',
};

type Chosen = Command | typeof MCP | typeof KEY | typeof DOCTOR;

const ABOUT = `
Paths start at the current directory, and must lie in the project.
Keys come from easel key set, the editor, or a variable such as OPENAI_API_KEY. --model demo/sketch draws without one.
Settings come from the editor, and from config.json in $EASEL_HOME, or else in ~/.easel.
Exit status: 0 done, 1 failed in whole or in part, 2 the arguments or config.json cannot be read, 3 pictures differ or are out of date.`;

/** The commands and their flags. `run` is called with the one that is chosen. */
export function defineProgram(run: (command: Chosen, values: Values) => Promise<void>): Program {
  const program = new Program('easel')
    .usage('COMMAND [options]')
    .version(version, '-v, --version', 'Print the version.')
    .helpOption('-h, --help', 'Print this help.')
    .helpCommand('help [COMMAND]', 'List the options of a command')
    .configureHelp({
      subcommandTerm: (command) => `${command.name()} ${command.usage().replace('[options]', '')}`,
    })
    .addHelpText('after', ABOUT)
    .enablePositionalOptions()
    // A usage error is thrown, and reported like any other failure.
    .exitOverride()
    .configureOutput({ outputError: () => undefined });
  const add = (command: Chosen, flags: Syntax['parameters']) => {
    const parser = new SchemaCommand(command.name, {
      ...command,
      parameters: { ...command.parameters, ...flags },
    });
    parser.copyInheritedSettings(program).description(command.summary);
    parser.addHelpText('after', `\nExample: ${command.example}`).action(() => run(command, parser.values()));
    program.addCommand(parser);
  };
  add(MCP, COMMON);
  for (const command of [...COMMANDS, JOBS, ...PROFILE_COMMANDS, BUILD])
    add(command, { json: JSON_FLAG, ...COMMON });
  add(KEY, {});
  add(DOCTOR, { json: JSON_FLAG, ...COMMON });
  return program;
}

/** `dist` is the directory of the program's own files. Resolves to the exit status. */
export async function runProgram(args: string[], dist: string): Promise<number> {
  // A reader such as `head` may leave early, and a picture that is on its way must still be saved.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  followEnvironment(process.env);
  const stop = new StopSignals();
  let output: Output | undefined;
  // Arguments that cannot be parsed are reported as JSON too.
  let asJson = args.includes('--json');
  const program = defineProgram(async (command, { json, ...values }) => {
    asJson = json === true;
    output = await run(command, values, dist, stop.signal);
  });
  try {
    await program.parseAsync(args, { from: 'user' });
  } catch (error) {
    // Commander also throws when it has printed the help or the version.
    if (error instanceof CommanderError && /^commander\.(help|version)/.test(error.code))
      return error.exitCode === 0 ? EXIT.done : EXIT.usage;
    output = failureOf(error, program.commands.find((command) => command.name() === args[0])?.name());
  }
  const status = stop.status ?? output?.status ?? EXIT.done;
  if (output) printOutput({ ...output, status }, asJson && args[0] !== 'mcp');
  return status;
}

async function run(
  command: Chosen,
  { folder, verbose, ...values }: Values,
  dist: string,
  signal: AbortSignal,
): Promise<Output | undefined> {
  const diagnostics: Diagnostics = (message, error) => {
    if (verbose) console.error(message, error ?? '');
    // The doctor's report says what went wrong.
    else if (error !== undefined && command !== DOCTOR)
      console.error(printable(`${message}: ${messageOf(error)}`));
  };
  const named = typeof folder === 'string' ? folder : undefined;
  const tools = new FolderTools(dist, diagnostics);
  const progress = 'doing' in command && command.doing && !verbose ? showProgress(command.doing) : undefined;
  try {
    if (command === KEY)
      return await (await import('./keys')).changeKey(values, { ...tools.services, signal });
    if (command === DOCTOR)
      return await (await import('./doctor')).runDoctor({ dist, named, diagnostics, signal });
    if ('run' in command)
      return await command.run(values, {
        tools,
        place: new Place(await tools.find({ named })),
        signal,
        tell: progress?.tell,
      });
    await (await import('./serve')).serve(tools, named, signal, values.allowEnv);
    return undefined;
  } finally {
    progress?.end();
    await tools.close();
  }
}

function failureOf(error: unknown, command: string | undefined): Output {
  const isUsage = [CommanderError, UsageError, InvalidArguments].some((kind) => error instanceof kind);
  const isExplained = error instanceof EaselError || errorCode(error) !== undefined;
  const message = isExplained || !(error instanceof Error) ? messageOf(error) : String(error.stack);
  const help = `See easel ${command ? `${command} ` : ''}--help.`;
  const status = isUsage || error instanceof ConfigError ? EXIT.usage : EXIT.failed;
  return { status, lines: [], messages: isUsage ? [message, help] : [message], media: [] };
}

function printOutput(
  { status, lines, report, summary, messages, media, cost, facts }: Output,
  asJson: boolean,
): void {
  if (asJson) {
    const message = summary ?? [...(report ?? []), ...messages].join('\n');
    const known = cost && !cost.unknown ? { usd: cost.usd } : undefined;
    const own = isObject(facts) ? facts : {};
    print(JSON.stringify({ ok: status === EXIT.done, media, cost: known, ...own, message }, null, 2));
    return;
  }
  for (const message of messages) console.error(printable(message));
  if (cost) console.error(`Cost: ${cost.unknown ? 'unknown' : formatUsd(cost.usd)}`);
  for (const line of report ?? lines) print(printable(line));
}

/** Text from a model or a page must not steer the terminal. */
const printable = (text: string) => stripVTControlCharacters(text).replace(/(?![\n\t])\p{Cc}/gu, '');

const print = (text: string) => process.stdout.write(`${text}\n`);

/** Only on a terminal. The result ends it. */
function showProgress(doing: string) {
  const { stderr } = process;
  if (!stderr.isTTY) return undefined;
  const started = Date.now();
  const write = (text: string) => stderr.write(`\r\x1b[K${text}`);
  let status = '';
  // A line that wraps could not be written over.
  const show = () =>
    write(
      `${doing}… ${Math.round((Date.now() - started) / 1000)} s ${status}`.slice(
        0,
        (stderr.columns || 80) - 1,
      ),
    );
  show();
  const timer = setInterval(show, 1000);
  return {
    tell: (text: string) => {
      status = ` ${text}`;
      show();
    },
    end: () => {
      clearInterval(timer);
      write('');
    },
  };
}

/** The first signal stops the work and lets it keep what it has. A second ends the process. */
class StopSignals {
  private readonly stop = new AbortController();
  readonly signal = this.stop.signal;
  /** As a shell reports that signal. */
  status: number | undefined;

  constructor() {
    for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
      process.once(name, () => {
        this.status = 128 + constants.signals[name];
        this.stop.abort();
      });
    }
  }
}
