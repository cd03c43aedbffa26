import { resolve } from 'node:path';
import { EaselError } from '../../../text/errors';
import type { Entry } from './entry';
import { environmentFor } from './environment';
import { expand, type Surroundings } from './variables';

export interface StdioLaunch {
  type: 'stdio';
  command: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
}

export interface HttpLaunch {
  type: 'http' | 'sse';
  url: URL;
  headers: Headers;
}

/** An entry with its variables filled in. It can hold secrets, so no message quotes it. */
export type Launch = (StdioLaunch | HttpLaunch) & { timeoutMs: number };

export function launchOf(
  { fields, envFile }: Entry,
  surroundings: Surroundings,
  inputs: Map<string, string>,
): Launch {
  const fill = (text: string) => expand(text, surroundings, inputs);
  const timeoutMs = fields.timeoutSeconds * 1000;
  if (fields.type !== 'stdio') {
    const headers = headersOf(Object.entries(fields.headers).map(([name, value]) => [name, fill(value)]));
    return { type: fields.type === 'sse' ? 'sse' : 'http', url: urlOf(fill(fields.url)), headers, timeoutMs };
  }
  const own = Object.entries(fields.env).map(([name, value]) => [name, value && fill(value)] as const);
  // Playwright's server would otherwise copy each screenshot into the workspace, where git sees it.
  const defaults = [['PLAYWRIGHT_MCP_OUTPUT_DIR', surroundings.scratch] as const];
  return {
    type: 'stdio',
    command: fill(fields.command),
    args: fields.args.map(fill),
    cwd: resolve(surroundings.folder ?? surroundings.home, fill(fields.cwd ?? '')),
    env: environmentFor(surroundings.env, [...defaults, ...Object.entries(envFile), ...own]),
    timeoutMs,
  };
}

function urlOf(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new EaselError('Its url is not an http or https address.');
  if (url.username || url.password) throw new EaselError('Its url holds a login. Put that in "headers".');
  return url;
}

function headersOf(pairs: [string, string][]): Headers {
  try {
    return new Headers(pairs);
  } catch {
    throw new EaselError('One of its headers holds a character that HTTP does not allow.');
  }
}
