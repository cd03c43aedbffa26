import { DISK_PROBLEMS, diskProblemOf, EaselError, errorCode } from '../base/errors';
import { parseJson } from '../base/json';
import { oneLine } from '../base/text';
import type { NewEntry } from '../log/entries';
import type { ToolCall } from '../log/turns';
import { ProviderError } from '../providers/model';
import { askingAbout, containsSecret } from '../tools/files/sensitive';
import { type ApprovalRequest, Declined, textOutput, type Tool, type ToolOutput } from '../tools/tool';
import { NobodyToAsk } from './approvals';
import { commit, record, type TurnContext, type TurnEvent } from './driver';
import { noticeEntries } from './notices';

/** Runs the calls of one reply in order, each only once all before it is in the log. */
export async function* runToolCalls(
  turn: TurnContext,
  tools: Tool[],
  calls: ToolCall[],
): AsyncGenerator<TurnEvent> {
  for (const call of calls) {
    if (turn.signal.aborted) return;
    yield commit();
    yield { type: 'doing', doing: { type: 'tool', callId: call.callId } };
    const { notices = [], ...output } = await run(turn, tools, call).catch((error: unknown) =>
      failure(turn, call, error),
    );
    const sent = turn.effects.meter.take();
    const usage: NewEntry[] = sent.bytes > 0 ? [{ type: 'usage', ...sent, bytesLeftBehind: 0 }] : [];
    yield record(...usage, resultEntry(call, output), ...noticeEntries(notices));
  }
}

export function resultEntry({ callId, name }: ToolCall, output: Omit<ToolOutput, 'notices'>): NewEntry {
  return { type: 'tool-result', callId, name, ...output, isError: output.isError ?? false };
}

export function errorOutput(message: string): ToolOutput {
  return { ...textOutput(message), isError: true };
}

async function run(
  { toolContext, effects, approve, signal }: TurnContext,
  tools: Tool[],
  call: ToolCall,
): Promise<ToolOutput> {
  const tool = tools.find(({ name }) => name === call.name);
  if (!tool) throw new EaselError(`There is no tool named ${oneLine(call.name, 100)}.`);
  const input = parseJson(call.input.trim() || '{}');
  if (input === undefined) throw new EaselError('The arguments are not valid JSON.');
  const canCall = (other: string) => tools.some(({ name }) => name === other);
  const prepared = await tool.prepare(input, { ...toolContext, signal, canCall });
  if (prepared.approval) await approve(tool.name, prepared.approval);
  const ask = (request: ApprovalRequest) => approve(tool.name, request);
  const output = await prepared.run({ ...effects, approve: ask });
  return prepared.approval?.risk === 'secrets' ? output : withoutUnaskedSecrets(tool, output, ask);
}

/** A call can print a key without naming its file, as `git diff` and `grep -r` do. */
async function withoutUnaskedSecrets(
  { name }: Tool,
  output: ToolOutput,
  ask: (request: ApprovalRequest) => Promise<void>,
): Promise<ToolOutput> {
  const secret = output.parts
    .filter((part) => part.type === 'text')
    .filter(({ text }) => containsSecret(text));
  if (secret.length === 0) return output;
  try {
    await ask({
      title: `Send a result of ${name} that holds a private key or a token`,
      detail: secret.map(({ text }) => text).join('\n'),
      format: 'text',
      ...askingAbout('secrets'),
    });
    return output;
  } catch (error) {
    if (!(error instanceof EaselError)) throw error;
    const text = '[The call ran. This text is left out, because it holds a private key or a token.]';
    return {
      ...output,
      parts: output.parts.map((part) =>
        secret.some((each) => each === part) ? { type: 'text', text } : part,
      ),
      notices: [...(output.notices ?? []), ...(error instanceof NobodyToAsk ? [error.message] : [])],
    };
  }
}

function failure({ signal, toolContext }: TurnContext, call: ToolCall, error: unknown): ToolOutput {
  if (signal.aborted) return { ...errorOutput('The user stopped this call.'), endedBy: 'stopped' };
  if (error instanceof Declined) return { ...errorOutput(error.message), endedBy: 'declined' };
  const isForUser =
    error instanceof NobodyToAsk || (error instanceof ProviderError && error.kind === 'spending-limit');
  if (isForUser) return { ...errorOutput(error.message), notices: [error.message] };
  if (error instanceof EaselError) return errorOutput(error.message);
  toolContext.diagnostics(`${call.name} failed`, error);
  const cause = errorCode(error)?.startsWith('E')
    ? DISK_PROBLEMS[diskProblemOf(error)]
    : 'an unexpected error';
  return errorOutput(`${call.name} failed: ${cause}. The Easel output channel has the details.`);
}
