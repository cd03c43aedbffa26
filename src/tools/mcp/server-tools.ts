import { isObject } from '../../providers/wire/tool-specs';
import { clip, oneLine } from '../../text/clip';
import { EaselError } from '../../text/errors';
import type { Tool } from '../tool';
import type { ListedTool } from './client/connection';
import { visible } from './config/admission';
import { titleOf } from './config/sources';
import { takeResult } from './result/take-result';
import type { Server } from './server';
import { toolName } from './tool-names';

const MAX_DESCRIPTION_BYTES = 8000;

/** Sorted by name, since servers need not list their tools in the same order twice. */
export function toolsOf(server: Server, prefix: string, trusted: () => boolean): Tool[] {
  const byName = new Map(server.listed.map((tool) => [toolName(prefix, tool.name), tool]));
  return [...byName]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, tool]) => toolOf(server, name, tool, trusted));
}

function toolOf(server: Server, name: string, tool: ListedTool, trusted: () => boolean): Tool {
  return {
    name,
    description: clip(tool.description ?? tool.name, MAX_DESCRIPTION_BYTES),
    inputSchema: tool.inputSchema,
    async run(input, context) {
      if (!context.trusted || !trusted())
        throw new EaselError('MCP tools do not run in an untrusted workspace.');
      const args = input ?? {};
      if (!isObject(args)) throw new EaselError('Invalid arguments: they must be a JSON object.');
      await context.approve({
        title: `Run ${oneLine(tool.name, 100)} on ${titleOf(server.name)}`,
        detail: visible(JSON.stringify(args, null, 2)),
        format: 'text',
      });
      const result = await server.call(tool.name, args, context.signal);
      return takeResult(result, { tool: tool.name, isLocal: server.launch.type === 'stdio' }, context);
    },
  };
}
