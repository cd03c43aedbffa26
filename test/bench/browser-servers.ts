/** `easel mcp` as it ships and `@playwright/mcp`, each over stdio and on the same browser program. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { checkout } from '../../scripts/checkout.mjs';
import { findChromium } from '../../scripts/editor/find-chromium';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { bareEnvironment, builtEasel } from '../support/program';

export type Server = Awaited<ReturnType<typeof connect>>;

async function connect(argumentsFor: (home: string) => string[]) {
  const root = temporaryFolder().path;
  const [home, cwd] = [join(root, 'home'), join(root, 'project')];
  for (const folder of [home, cwd]) mkdirSync(folder);
  const client = new Client({ name: 'bench', version: '1' });
  const command = { command: process.execPath, args: argumentsFor(home), cwd, env: bareEnvironment(home) };
  await client.connect(new StdioClientTransport(command));
  const { tools } = await client.listTools();
  return {
    tools,
    /** Gives the call with its result, as a history would hold them. */
    async call(name: string, input: Record<string, unknown>) {
      const { content, isError } = await client.callTool({ name, arguments: input }, { timeout: 300_000 });
      if (isError)
        throw new Error(`${name} failed: ${content.map((part) => part.type === 'text' && part.text).join()}`);
      return { name, input, content };
    },
    close: () => client.close(),
  };
}

export async function startEasel(): Promise<Server> {
  const script = join(await builtEasel(), 'dist', 'cli.cjs');
  return connect((home) => {
    writeFileSync(join(home, 'config.json'), JSON.stringify({ browserPath: findChromium() }));
    return [script, 'mcp'];
  });
}

export function startPlaywright(): Promise<Server> {
  return connect(() => [
    join(checkout, 'node_modules', '@playwright', 'mcp', 'cli.js'),
    ...[
      '--headless',
      '--isolated',
      '--no-sandbox',
      '--viewport-size',
      '1280x800',
      '--timeout-action',
      '60000',
    ],
    ...['--executable-path', findChromium()],
  ]);
}

export function pictureIn({ name, content }: Awaited<ReturnType<Server['call']>>): Buffer {
  const picture = content.find((part) => part.type === 'image');
  if (!picture) throw new Error(`${name} gave no picture.`);
  return Buffer.from(picture.data, 'base64');
}

export async function timeOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}
