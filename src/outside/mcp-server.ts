import {
  type CallToolResult,
  McpServer,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { version } from '../../package.json';
import { type Diagnostics, explain } from '../base/errors';
import { oneLine } from '../base/text';
import type { Project } from '../sessions/project';
import { MCP_WAIT_MS } from '../tools/job-result';
import type { Outcome } from '../turn/operation';
import { answerOf } from './answer';
import { McpCaller, type McpClient } from './mcp-caller';
import { annotationsOf, assertLoggable, OUTSIDE_TOOLS, type OutsideTool } from './tools';

export interface McpTools {
  /**
   * Runs one call. The store of `project` has the result's media. The message of an `EaselError` goes to the caller as a
   * failed result.
   */
  call: (
    tool: OutsideTool,
    input: Record<string, unknown>,
    signal: AbortSignal,
    client: McpClient,
  ) => Promise<Pick<Outcome, 'parts' | 'isError'> & { project: Project }>;
  /** Whether the client is asked for its roots. */
  needsRoots?: boolean;
  diagnostics: Diagnostics;
}

/** Codex cuts a result at 1 MiB. The rest of that is left for text. */
const PICTURE_BYTES = 800_000;
/** Clients give up on a call after a minute or so without progress. */
const PROGRESS_MS = 10_000;

const INSTRUCTIONS =
  'Makes and finishes pictures as files in the project. A result names each picture by its id and path, as ' +
  '[image m…]. Pass either as a source to another tool, and to view_media to see the picture.';

/** The server for one connection, over any transport. */
export function mcpServer(served: McpTools): McpServer {
  const mcp = new McpServer({ name: 'easel', title: 'Easel', version }, { instructions: INSTRUCTIONS });
  // Not `registerTool`, which would refuse arguments that the tools themselves know how to read.
  const { server } = mcp;
  const caller = new McpCaller(server, served);
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler('tools/list', () => ({
    tools: OUTSIDE_TOOLS.map((tool) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: { ...tool.inputSchema, type: 'object' as const },
      annotations: annotationsOf(tool),
    })),
  }));
  server.setRequestHandler('tools/call', async ({ params: { name, arguments: input = {} } }, { mcpReq }) => {
    const tool = OUTSIDE_TOOLS.find((each) => each.name === name);
    if (!tool) {
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no tool named ${oneLine(name, 100)}.`,
      );
    }
    // Counted from now, since the call may have to wait behind others.
    const waitUntil = Date.now() + MCP_WAIT_MS;
    const client = await caller.identify(mcpReq);
    if ('resultType' in client) return client;
    const progress = new Progress(mcpReq);
    try {
      return await resultOf(served, tool, input, mcpReq.signal, {
        ...client,
        tell: progress.tell,
        waitUntil,
      });
    } catch (error) {
      return { content: [{ type: 'text', text: explain(error, served.diagnostics) }], isError: true };
    } finally {
      progress.end();
    }
  });
  return mcp;
}

/** It has no `structuredContent`: beside that, some clients drop a picture or send it as text. */
async function resultOf(
  served: McpTools,
  tool: OutsideTool,
  input: Record<string, unknown>,
  signal: AbortSignal,
  client: McpClient,
): Promise<CallToolResult> {
  assertLoggable(input);
  const { project, parts, isError = false } = await served.call(tool, input, signal, client);
  const answer = await answerOf(project, parts, PICTURE_BYTES);
  const content = answer.map((part) =>
    part.type === 'text'
      ? { type: part.type, text: part.text }
      : { type: part.type, mimeType: part.mimeType, data: Buffer.from(part.bytes).toString('base64') },
  );
  return { content, isError };
}

/** Counts the seconds of a call, for a client that asked to hear of it. */
class Progress {
  private readonly started = performance.now();
  private readonly timer = setInterval(() => this.tell(this.message), PROGRESS_MS);
  private message: string | undefined;

  constructor(private readonly request: ServerContext['mcpReq']) {}

  readonly tell = (message: string | undefined): void => {
    const progressToken = this.request._meta?.progressToken;
    if (progressToken === undefined) return;
    this.message = message;
    const params = { progressToken, progress: (performance.now() - this.started) / 1000, message };
    // It fails only when the caller has gone, which also stops the call.
    this.request.notify({ method: 'notifications/progress', params }).catch(() => undefined);
  };

  end(): void {
    clearInterval(this.timer);
  }
}
