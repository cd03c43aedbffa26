import { join } from 'node:path';
import type { ParseError } from 'jsonc-parser';
import * as z from 'zod';
import { isObject } from '../../../providers/wire/tool-specs';
import { oneLine } from '../../../text/clip';
import { EaselError } from '../../../text/errors';
import { prefixesFor, plainPrefix } from '../tool-names';
import { readTextFile } from './text-file';

export const WORKSPACE_FILE = '.vscode/mcp.json';

/** A server as the user's settings or the workspace state it. Its entry is not checked yet. */
export interface Declared {
  name: string;
  /** What its tools' names start with. */
  prefix: string;
  source: 'user' | 'workspace';
  entry: unknown;
  inputs: unknown[];
}

const serversSchema = z.custom<Record<string, unknown>>(isObject).nullish();
const fileSchema = z.object({
  servers: serversSchema,
  inputs: z.array(z.unknown()).nullish(),
  mcpServers: z.unknown().optional(),
});

export function titleOf(server: string): string {
  return `MCP server "${oneLine(server, 100)}"`;
}

/** The user's servers, then the workspace's, each sorted by name. */
export async function readServers(
  settings: unknown,
  folder: string | undefined,
): Promise<{ servers: Declared[]; problems: string[] }> {
  const problems: string[] = [];
  const parsed = serversSchema.safeParse(settings);
  if (!parsed.success) problems.push('The setting easel.mcpServers must be an object of servers by name.');
  const user = declare('user', parsed.data ?? {}, []);

  const file = await readWorkspaceFile(folder).catch((error: unknown) => {
    problems.push(error instanceof EaselError ? error.message : `${WORKSPACE_FILE} cannot be read.`);
  });
  // Auto-approval goes by tool name, so these names stay the user's even while an entry is broken or off.
  const reserved = new Set(user.flatMap(({ name, prefix }) => [plainPrefix(name), prefix]).map(lowerCase));
  const workspace = declare('workspace', file?.servers ?? {}, file?.inputs ?? []).filter(
    ({ name, prefix }) => {
      if (!reserved.has(lowerCase(prefix)) && !reserved.has(lowerCase(plainPrefix(name)))) return true;
      problems.push(
        `${titleOf(name)} in ${WORKSPACE_FILE} is ignored: a server in your settings has that name.`,
      );
      return false;
    },
  );
  const servers = [...user, ...workspace].filter(
    ({ entry }) => !(isObject(entry) && entry.disabled === true),
  );
  return { servers, problems };
}

const lowerCase = (text: string) => text.toLowerCase();

function declare(
  source: Declared['source'],
  entries: Record<string, unknown>,
  inputs: unknown[],
): Declared[] {
  const prefixes = prefixesFor(Object.keys(entries).sort());
  return [...prefixes].map(([name, prefix]) => ({ name, prefix, source, entry: entries[name], inputs }));
}

async function readWorkspaceFile(
  folder: string | undefined,
): Promise<z.infer<typeof fileSchema> | undefined> {
  const text = folder && (await readTextFile(join(folder, WORKSPACE_FILE), WORKSPACE_FILE));
  if (!text) return undefined;
  const { parseTree, getNodeValue, printParseErrorCode } = await import('jsonc-parser');
  const errors: ParseError[] = [];
  const tree = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split(/\r\n?|\n/).length;
    const cause = printParseErrorCode(errors[0].error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw new EaselError(`${WORKSPACE_FILE} is not valid JSON: ${cause} on line ${line}.`);
  }
  if (!tree) return undefined;
  // Unlike `parse`, this keeps a key named `__proto__` in plain sight of the consent.
  const file = fileSchema.safeParse(getNodeValue(tree)).data;
  if (!file || (!file.servers && file.mcpServers)) {
    throw new EaselError(`${WORKSPACE_FILE} must hold an object "servers", and may hold a list "inputs".`);
  }
  return file;
}
