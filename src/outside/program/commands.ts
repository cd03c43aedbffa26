/** The commands for scripts. Each is a tool with its parameters as flags, and a few do more with its result. */
import * as z from 'zod';
import { oneLine } from '../../base/text';
import { formatBytes, formatShare, plural } from '../../base/units';
import { formatNamedBy, hasSizeAndFormat } from '../../imaging/media-types';
import { type MediaFacts, mediaFactsOf } from '../../library/media-facts';
import type { Cost } from '../../log/entries';
import { InvalidArguments } from '../../tools/arguments';
import { compareMedia } from '../../tools/compare-media';
import { locateGiven, statIfExists } from '../../tools/files/reading';
import { generateVideo } from '../../tools/generate-video';
import { listMedia, scopeOf } from '../../tools/list-media';
import { matchPage } from '../../tools/match-page';
import { parseSize } from '../../tools/media-arguments';
import { saveMedia } from '../../tools/save-media';
import type { Tool } from '../../tools/tool';
import { messagesOf } from '../../turn/operation';
import { OUTSIDE_TOOLS } from '../tools';
import { ALLOW_ENV, withAllowedVariables } from './allowed-variables';
import { composeFlags, composeInput } from './compose-flags';
import type { Syntax, Values } from './flags';
import { type CallOutcome, consentByCall, type FolderTools } from './folder-tools';
import type { Place } from './place';
import { UsageError } from './usage-error';

export const EXIT = { done: 0, failed: 1, usage: 2, differs: 3 };

/** What a command prints. */
export interface Output<Facts = unknown> {
  status: number;
  /** For standard output, unless there is a `report`. */
  lines: string[];
  /** For standard output, where the result is words and no file. */
  report?: string[];
  /** The message for `--json`, where `facts` hold what the lines say. */
  summary?: string;
  /** For standard error. */
  messages: string[];
  media: MediaFacts[];
  cost?: Cost;
  /** The tool's own, for `--json`. */
  facts?: Facts;
}

interface Invocation {
  tools: FolderTools;
  place: Place;
  signal: AbortSignal;
  tell?: (status: string) => void;
}

export interface Command extends Syntax {
  name: string;
  summary: string;
  example: string;
  /** Shown while it runs. */
  doing?: string;
  run(values: Values, invocation: Invocation): Promise<Output>;
}

interface Extension extends Pick<Syntax, 'rest'> {
  /** Those that the tool does not have, or describes for a model. */
  parameters: Syntax['parameters'];
  run(tool: Tool, values: Values, invocation: Invocation): Promise<Output>;
}

const force = {
  type: 'boolean',
  description: 'Replace the file at the path. The old picture is kept, and listed with an id.',
};

const allowOrigins = { type: 'boolean', description: 'Let the page use other origins, as for web fonts.' };

const steps = {
  type: 'array',
  items: { type: 'string' },
  description:
    'Each in quotes: "click TARGET", "fill TARGET with TEXT", "select TARGET with TEXT", "press KEY", "goto URL", or hover, scrollTo or waitFor. A target is CSS or text=WORDS.',
};

const EXTENSIONS: Partial<Record<string, Extension>> = {
  generate: {
    parameters: {
      path: { type: 'string', description: 'A file or a directory. A name that is taken gets a number.' },
      model: {
        type: 'string',
        description: '<provider>/<model id>. Default: imageModel, or the first key found.',
      },
      force,
    },
    run: generate,
  },
  video: {
    parameters: {
      path: { type: 'string', description: 'A file or a directory. A name that is taken gets a number.' },
      model: {
        type: 'string',
        description: '<provider>/<model id>. Default: videoModel, or the first key found.',
      },
    },
    run: video,
  },
  list: {
    parameters: {
      scope: {
        enum: ['session', 'workspace', 'repository'],
        description:
          "session: what this program made. repository: the project's picture files. Default: workspace, which is all.",
      },
    },
    run: list,
  },
  capture: {
    parameters: {
      fullPage: { type: 'boolean', description: 'All of the page, not only the viewport.' },
      path: { type: 'string', description: 'With name and extension. Default: the media folder.' },
      force,
      allowOrigins,
    },
    run: capture,
  },
  match: {
    parameters: {
      path: { type: 'string', description: 'Save the picture with the numbers here.' },
      force,
      allowOrigins,
    },
    run: match,
  },
  compose: {
    rest: 'pictures',
    parameters: composeFlags,
    run: (tool, values, invocation) => call(tool, composeInput(values), invocation),
  },
  compare: {
    parameters: {
      maxDifference: {
        type: 'number',
        description: 'Exit with 3 if more than N percent of the pixels differ.',
      },
      path: { type: 'string', description: 'Save the picture of the differences here.' },
      force,
    },
    run: compare,
  },
};

export const COMMANDS = OUTSIDE_TOOLS.flatMap((tool): Command[] => {
  if (!tool.command) return [];
  const { name, arguments: positionals, example, doing } = tool.command;
  const extension = EXTENSIONS[name];
  const parameters = {
    ...(tool.inputSchema.properties as Syntax['parameters']),
    ...(tool.effect === 'writes' && { force }),
    ...(tool.effect === 'reaches' && { steps, allowEnv: ALLOW_ENV }),
    ...extension?.parameters,
  };
  const run: Command['run'] = (values, invocation) => (extension?.run ?? call)(tool, values, invocation);
  return [
    {
      name,
      summary: tool.summary,
      example: `easel ${name} ${example}`,
      doing,
      positionals,
      rest: extension?.rest,
      parameters,
      run,
    },
  ];
});

async function call<Facts>(
  tool: Tool<Facts>,
  { force, allowOrigins, allowEnv, ...input }: Values,
  { tools, place, signal, tell }: Invocation,
  toWorkspace?: boolean,
): Promise<Output<Facts>> {
  const byCall = consentByCall({
    whyNotWrite: () => force !== true && 'that needs --force. Nothing was written.',
    otherOrigins: allowOrigins === true,
  });
  const approve = withAllowedVariables(byCall, allowEnv, { callIsConsent: true });
  // A command waits for a paid picture after Stop too, and can then print where that went.
  const effects = { finishLater: undefined, waitUntil: Infinity, tell };
  return outputOf(await tools.call(place, tool, input, { approve, signal, effects, toWorkspace }));
}

const savedSchema = z.union([
  z.object({ path: z.string() }).transform((file) => [file]),
  z.object({ files: z.array(z.object({ path: z.string().optional() })) }).transform(({ files }) => files),
]);

function outputOf<Facts>(outcome: CallOutcome<Facts>): Output<Facts> {
  const { made = [], facts, cost, error, isError } = outcome;
  if (error instanceof InvalidArguments) throw error;
  const paths = made.flatMap(
    (part) => (part.type === 'media' ? part.media.path : part.type === 'unsaved' && part.path) || [],
  );
  const saved = savedSchema.safeParse(facts).data;
  return {
    status: isError || made.some(({ failure }) => failure) ? EXIT.failed : EXIT.done,
    // A file that already holds exactly this gets no new record.
    lines: saved?.flatMap(({ path }) => path ?? []) ?? paths,
    messages: messagesOf(outcome),
    media: made.flatMap((part) => (part.type === 'media' ? mediaFactsOf(part.media, part.media.path) : [])),
    cost,
    facts,
  };
}

const STOPPING =
  'Stopping. A picture that is already paid for is saved first. Press Ctrl+C again to give it up.';

async function generate(tool: Tool, values: Values, invocation: Invocation): Promise<Output> {
  const { path, force } = values;
  const count = Number(values.count) || 1;
  const asked = { size: parseSize(text(values.size)), format: formatNamedBy(text(path) ?? '') };
  // This refuses a bad path before anything is paid for. The tool would take the media folder instead.
  const isTaken = typeof path === 'string' && (await isFile(invocation.place, path));
  const replaces = isTaken && force === true;
  if (replaces && count > 1) throw new UsageError('--force replaces one file, so it cannot go with --count.');
  invocation.signal.addEventListener('abort', () => console.error(STOPPING));
  // The tool never overwrites. So a picture that is to replace a file is stored first, and then saved over it.
  const made = await call(tool, values, invocation, replaces ? false : undefined);
  // The tool keeps a picture that it could not size or convert, and calls that a success.
  const good = made.media.filter((media) => hasSizeAndFormat(media, asked)).length;
  const shortfall = `Only ${good} of ${plural(count, 'picture')} came as asked.`;
  const checked =
    made.status === EXIT.done && good < count
      ? { ...made, status: EXIT.failed, messages: [...made.messages, shortfall] }
      : made;
  return replaces ? savedAt(checked, values, invocation) : checked;
}

async function video(_tool: Tool, values: Values, invocation: Invocation): Promise<Output> {
  const made = await call(generateVideo, values, invocation);
  if (!made.facts) return made;
  const { job, cost } = made.facts;
  return { ...made, status: job.state === 'done' ? made.status : EXIT.failed, cost, facts: { job } };
}

const text = (value: unknown) => (typeof value === 'string' ? value : undefined);

async function isFile(place: Place, path: string): Promise<boolean> {
  const file = await locateGiven(place.folder, await place.inProject(path));
  return (await statIfExists(file))?.isFile() ?? false;
}

async function capture(tool: Tool, values: Values, invocation: Invocation): Promise<Output> {
  const shot = await call(tool, values, invocation, values.path === undefined);
  const [picture] = shot.media;
  const isUnwritten = values.path !== undefined && shot.status !== EXIT.done && picture;
  return isUnwritten ? { ...shot, messages: [...shot.messages, howToSave(picture.id)] } : shot;
}

const howToSave = (id: string) => `The picture is kept. To save it: easel save ${id} PATH`;

async function match(_tool: Tool, { path, ...values }: Values, invocation: Invocation): Promise<Output> {
  await assertInProject(invocation, path);
  const matched = await call(matchPage, values, invocation);
  if (matched.facts?.differingShare === undefined) return matched;
  const reported = { ...matched, report: matched.messages, messages: [] };
  if (path === undefined) return reported;
  const media = matched.media.filter(({ id }) => id === matched.facts?.picture);
  return savedAt({ ...reported, media }, { ...values, path }, invocation);
}

const percentSchema = z.coerce.number<string>().min(0).max(100);

async function compare(
  _tool: Tool,
  { path, maxDifference = '100', ...values }: Values,
  invocation: Invocation,
): Promise<Output> {
  const allowed = percentSchema.safeParse(String(maxDifference).replace(/%$/, '').trim() || 'none').data;
  if (allowed === undefined)
    throw new UsageError('--max-difference takes a percentage from 0 to 100, such as 0.5.');
  await assertInProject(invocation, path);
  const compared = await call(compareMedia, values, invocation);
  if (!compared.facts) return compared;
  const { differingShare } = compared.facts;
  const reported = { ...compared, report: compared.messages, messages: [] };
  const output = path === undefined ? reported : await savedAt(reported, { ...values, path }, invocation);
  if (output.status !== EXIT.done || differingShare <= allowed / 100) return output;
  const excess = `${formatShare(differingShare)} is more than the ${allowed}% that may differ.`;
  return { ...output, status: EXIT.differs, messages: [...output.messages, excess] };
}

async function list(_tool: Tool, values: Values, { tools, place, signal }: Invocation): Promise<Output> {
  const outcome = await tools.read(
    place,
    listMedia,
    { ...values, scope: scopeOf(values, 'workspace') },
    signal,
  );
  if (!outcome.facts) return outputOf(outcome);
  const { items, total, skipped, problems } = outcome.facts;
  const lines = items.map((item) => {
    const { width, height, bytes, path, prompt = '' } = item;
    const { id = '-', folder, formerPath } = 'id' in item ? item : {};
    return [
      id,
      width && height ? `${width}x${height}` : '-',
      formatBytes(bytes),
      oneLine(
        path ?? (folder ? `- (from ${folder})` : formerPath ? `- (replaced at ${formerPath})` : '-'),
        900,
      ),
      oneLine(prompt, 200),
    ].join('\t');
  });
  const rest = values.limit === undefined ? total - skipped - items.length : 0;
  const messages = [
    ...(items.length === 0 ? ['No media found.'] : []),
    ...(rest > 0 ? [`There are ${rest} more. Give a --limit to see them.`] : []),
    ...problems,
  ];
  const media = items.flatMap((item) => ('id' in item ? item : []));
  const files = items.flatMap((item) => ('id' in item ? [] : item));
  const facts = { files, recipes: files.filter(({ hasRecipe }) => hasRecipe), total };
  return { status: EXIT.done, lines, messages, media, facts };
}

/** For the path of `savedAt`, before the work that comes first. */
async function assertInProject({ place }: Invocation, path: unknown): Promise<void> {
  if (typeof path === 'string') await place.inProject(path);
}

/** Saves the picture that a call has stored. That of a call that failed, such as an error page, is not what was asked for. */
async function savedAt(stored: Output, { path, force }: Values, invocation: Invocation): Promise<Output> {
  const [picture] = stored.media;
  if (!picture) return stored;
  const { status, lines, media, messages } =
    stored.status === EXIT.done && !invocation.signal.aborted
      ? await call(saveMedia, { source: picture.id, path, force }, invocation)
      : {
          ...stored,
          status: EXIT.failed,
          messages: [`Nothing was written at ${oneLine(String(path), 300)}.`],
        };
  if (status === EXIT.done)
    return {
      ...stored,
      lines,
      messages: [...stored.messages, ...messages],
      media: media.length > 0 ? media : [{ ...picture, path: lines[0] }],
    };
  return { ...stored, status, messages: [...stored.messages, ...messages, howToSave(picture.id)] };
}
