import { DISK_PROBLEMS, diskProblemOf, errorCode } from '../disk/errors';
import { ProviderError } from '../providers/model';
import type { NewEntry } from '../session/entries';
import { mediaOf, type ToolCall } from '../session/turns';
import { oneLine } from '../text/clip';
import { EaselError } from '../text/errors';
import { parseJson } from '../text/json';
import { textOutput, type ToolContext, type ToolOutput } from '../tools/tool';
import { NobodyToAsk } from './approvals';
import { noticeEntries } from './notices';
import type { TurnScope } from './turn-scope';

/** Runs the calls of one reply in order, each only once all before it is in the log. */
export async function runToolCalls(turn: TurnScope, calls: ToolCall[]): Promise<void> {
  for (const call of calls) {
    if (turn.signal.aborted) return;
    await turn.writer.flush();
    turn.activity.set({ type: 'tool', callId: call.callId });
    const { notices = [], ...output } = await run(turn, call).catch((error: unknown) =>
      failure(turn, call, error),
    );
    await turn.writer.record(resultEntry(call, output), ...noticeEntries(notices));
    await turn.activity.clearDrafts();
  }
}

export function resultEntry({ callId, name }: ToolCall, output: Omit<ToolOutput, 'notices'>): NewEntry {
  return { type: 'tool-result', callId, name, ...output, isError: output.isError ?? false };
}

export function errorOutput(message: string): ToolOutput {
  return { ...textOutput(message), isError: true };
}

async function run(turn: TurnScope, call: ToolCall): Promise<ToolOutput> {
  const tool = turn.tools.find(({ name }) => name === call.name);
  if (!tool) throw new EaselError(`There is no tool named ${oneLine(call.name, 100)}.`);
  const input = parseJson(call.input.trim() || '{}');
  if (input === undefined) throw new EaselError('The arguments are not valid JSON.');
  return tool.run(input, contextFor(turn, tool.name));
}

function failure({ signal, project }: TurnScope, call: ToolCall, error: unknown): ToolOutput {
  if (signal.aborted) return errorOutput('The user stopped this call.');
  if (error instanceof NobodyToAsk) return { ...errorOutput(error.message), notices: [error.message] };
  if (error instanceof EaselError || error instanceof ProviderError) return errorOutput(error.message);
  project.services.diagnostics(`${call.name} failed`, error);
  const cause = errorCode(error)?.startsWith('E')
    ? DISK_PROBLEMS[diskProblemOf(error)]
    : 'an unexpected error';
  return errorOutput(`${call.name} failed: ${cause}. The Easel output channel has the details.`);
}

function contextFor(turn: TurnScope, tool: string): ToolContext {
  const { id, project, log, media, activity, approvals, prompt, signal } = turn;
  const { services, library } = project;
  return {
    store: project.store,
    trusted: services.isTrusted(),
    signal,
    imaging: services.imaging,
    diagnostics: services.diagnostics,
    approve: (request) => approvals.ask(tool, request, signal),
    // The path that the user gave for the result outranks the model's.
    keep: (item) =>
      media.keep(tool === 'generate_image' ? { ...item, path: prompt.path ?? item.path } : item),
    recordFile: (saved) => library.intake.record(id, saved),
    media: () => mediaOf(log.history),
    isExcluded: (record) => log.history.isExcluded(record),
    fileOf: async (record) => (await library.fileOf(record))?.relative,
    hasUnsavedChanges: (path) => services.hasUnsavedChanges(path),
    progress: (draft) => activity.showDraft(draft),
  };
}
