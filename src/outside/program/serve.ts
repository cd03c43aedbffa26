import { once } from 'node:events';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { oneLine } from '../../base/text';
import { Serial, unlessAborted } from '../../base/waiting';
import type { ResultPart } from '../../log/entries';
import { listMedia, scopeOf } from '../../tools/list-media';
import { isPagePath } from '../../tools/pages/address';
import type { Tool } from '../../tools/tool';
import { mcpServer, type McpTools } from '../mcp-server';
import { withAllowedVariables } from './allowed-variables';
import { type FoundProject, namedFolder } from './find-project';
import { consentByCall, type FolderTools } from './folder-tools';
import { Place } from './place';

/** The calling agent has asked its user, but may have been told to allow every call of a tool. */
const byCall = consentByCall({
  whyNotWrite: ({ alwaysAsk }) =>
    alwaysAsk && 'refused, because that file holds secrets or makes something run.',
});

const PRELOAD_MS = 300;

/** Serves the tools over stdio, until the client closes its end or `signal` aborts. It takes the values of its flags. */
export async function serve(
  tools: FolderTools,
  folder: string | undefined,
  signal: AbortSignal,
  allowEnv?: unknown,
): Promise<void> {
  const approve = withAllowedVariables(byCall, allowEnv, { callIsConsent: false });
  // One configuration may serve several clients, of which only some expand `${workspaceFolder}`.
  const named = folder === undefined || /\$\{.+\}/.test(folder) ? undefined : await namedFolder(folder);
  const { diagnostics } = tools;
  // Finding the project takes time, in which a later call must not overtake an earlier one.
  const calls = new Serial();
  const served: McpTools = {
    diagnostics,
    needsRoots: named === undefined,
    call: (tool, given, signal, client) =>
      calls.run(async () => {
        // The browser can start while the project is found and the call is logged.
        if (tool.effect === 'reaches' && typeof given.url === 'string')
          tools.services.browser.startEarly(isPagePath(given.url, false) ? 'closed' : 'open');
        const paths = await pathsIn(tool, given);
        const found = await tools.find({ named, client: { roots: client.roots, paths } });
        const place = new Place(found);
        // The program's sessions are only where its calls are logged, so one of them is no useful scope.
        const { parts, isError } = await (tool === listMedia
          ? tools.read(
              place,
              tool,
              { ...given, scope: scopeOf(given, 'workspace').replace('session', 'workspace') },
              signal,
              client,
            )
          : tools.call(place, tool, given, { approve, signal, client, effects: { tell: client.tell } }));
        return { parts: [...parts, ...whereabouts(found)], isError, project: await tools.project(place) };
      }),
  };
  const onerror = (error: Error) => diagnostics('The MCP server refused a message', error);
  const server = serveStdio(() => mcpServer(served), { onerror });
  // Once the client has its list of tools, nobody waits for this. In the first capture, somebody would.
  setTimeout(() => void import('puppeteer-core'), PRELOAD_MS).unref();
  await unlessAborted(Promise.race([once(process.stdin, 'end'), once(process.stdin, 'close')]), signal);
  await server.close();
}

async function pathsIn(tool: Tool, input: unknown): Promise<string[]> {
  const paths: string[] = [];
  await tool.changePaths?.(input, undefined, (text, isPath) => {
    if (isPath(text, false)) paths.push(text);
    return Promise.resolve(text);
  });
  return paths;
}

/** Where an agent could read a path in more than one way. */
function whereabouts({ folder, foundBy, base, others }: FoundProject): ResultPart[] {
  if (base === folder && others.length === 0 && foundBy !== '--folder') return [];
  const text =
    base === folder
      ? `Paths start at ${oneLine(folder, 900)}.`
      : `Paths in arguments, placeholders and lists start at ${oneLine(base, 900)}. Those in messages start at the project, ${oneLine(folder, 900)}.`;
  return [{ type: 'text', text }];
}
