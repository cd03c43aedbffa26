import { exec, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { bundle } from '../../scripts/build/bundle.mjs';
import { checkout } from '../../scripts/checkout.mjs';
import { findChromium } from '../../scripts/editor/find-chromium';
import { temporaryFolder } from '../../scripts/teardown.mjs';
import { madeOnce } from './made-once';

const manifest = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));

/** A folder with package.json and the `dist` that ships. */
export const builtEasel = madeOnce('source', async (source) => {
  await bundle(join(source, 'dist'), { production: true });
  // The build is made already, and the scripts need the checkout.
  writeFileSync(join(source, 'package.json'), JSON.stringify({ ...manifest, scripts: undefined }));
});

/** A project outside the checkout, into which npm has installed Easel's packed tarball. */
export const projectWithEasel = madeOnce('project', async (project) => {
  writeFileSync(join(project, 'package.json'), '{}');
  const env = { ...process.env, npm_config_cache: temporaryFolder().path };
  // The shell finds npm.cmd on Windows.
  const npm = (line: string) => promisify(exec)(`npm ${line}`, { cwd: project, env });
  await npm(`pack "${await builtEasel()}"`);
  await npm(`install --offline --no-audit --no-fund ./easel-${manifest.version}.tgz`);
});

export const cliIn = (project: string) => join(project, 'node_modules', 'easel', 'dist', 'cli.cjs');

/** All that the program needs of the test's own environment: no key, and no home of a real user. */
export const bareEnvironment = (easelHome: string): Record<string, string> => ({
  PATH: process.env.PATH,
  ...(process.env.SystemRoot && { SystemRoot: process.env.SystemRoot }),
  HOME: easelHome,
  EASEL_HOME: easelHome,
  EASEL_KEYCHAIN: 'off',
});

export function startProgram(
  script: string,
  args: string[],
  options: { cwd: string; env: Record<string, string> },
) {
  const child = spawn(process.execPath, [script, ...args], options);
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]).then(
    ([[status], stdout, stderr]) => ({ status: status as number, stdout, stderr }),
  );
  return Object.assign(ended, { child });
}

const writeConfig = (home: string, settings: object) =>
  writeFileSync(join(home, 'config.json'), JSON.stringify({ browserPath: findChromium(), ...settings }));

let sharedServer: Promise<Client> | undefined;
let openFolder = '';

/** A client of the one `easel mcp` that this process keeps, which takes `folder` for its project from now on. */
function sharedServerIn(folder: string): Promise<Client> {
  openFolder = folder;
  return (sharedServer ??= startSharedServer());
}

async function startSharedServer(): Promise<Client> {
  const home = temporaryFolder().path;
  writeConfig(home, {});
  // In older revisions of the protocol, the server keeps to the last folder if the answer is slow to come.
  const client = new Client(
    { name: 'test', version: '1' },
    { capabilities: { roots: {} }, versionNegotiation: { mode: { pin: '2026-07-28' } } },
  );
  client.setRequestHandler('roots/list', async () => ({ roots: [{ uri: pathToFileURL(openFolder).href }] }));
  const args = [cliIn(await projectWithEasel()), 'mcp'];
  // It ends with this process, which closes its input.
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: home, env: bareEnvironment(home) }),
  );
  return client;
}

/** Gives each test of the `describe` around it an empty project and home, and the program as it ships. */
export function useProgram() {
  let script: string;
  let root: ReturnType<typeof temporaryFolder>;
  let clients: Client[];
  let usesHome: boolean;
  let ownServer: Promise<Client> | undefined;
  const place = () => ({ cwd: program.folder, env: { ...bareEnvironment(program.home), ...program.env } });

  const program = {
    folder: '',
    home: '',
    /** Further variables, such as a dummy key. */
    env: {} as Record<string, string>,
    path: (name: string) => join(program.folder, name),
    read: (name: string) => readFileSync(program.path(name)),
    write(name: string, content: string | Uint8Array) {
      mkdirSync(dirname(program.path(name)), { recursive: true });
      writeFileSync(program.path(name), content);
    },
    configure(settings: object) {
      writeConfig(program.home, settings);
      usesHome = true;
    },
    run(...args: string[]) {
      usesHome = true;
      return startProgram(script, args, place());
    },
    /** A client of a new `easel mcp`. */
    async connect(...flags: string[]): Promise<Client> {
      const client = new Client({ name: 'test', version: '1' });
      clients.push(client);
      await client.connect(
        new StdioClientTransport({ command: process.execPath, args: [script, 'mcp', ...flags], ...place() }),
      );
      return client;
    },
    /**
     * Calls a tool over MCP. A server takes seconds to start and to warm up its engine, so tests share one, which has
     * its own home. A test that has set a variable, or has used its home by `configure` or `run`, gets its own.
     */
    async call(tool: string, input: object) {
      const needsOwn = usesHome || Object.keys(program.env).length > 0;
      const server = needsOwn ? (ownServer ??= program.connect()) : sharedServerIn(program.folder);
      return callTool(await server, tool, input);
    },
  };

  before(async function () {
    this.timeout(180_000);
    script = cliIn(await projectWithEasel());
  });
  beforeEach(() => {
    root = temporaryFolder();
    [clients, usesHome, ownServer] = [[], false, undefined];
    Object.assign(program, { folder: join(root.path, 'project'), home: join(root.path, 'home'), env: {} });
    mkdirSync(program.folder);
    mkdirSync(program.home);
    writeConfig(program.home, {});
  });
  afterEach(async () => {
    await Promise.all(clients.map((client) => client.close()));
    root.remove();
  });
  return program;
}

/** Calls a tool, and gives what the agent would read and see. */
export async function callTool(client: Client, name: string, input: object) {
  // The test has its own limit, and the client's minute is too short on a busy machine.
  const { content, isError = false } = await client.callTool(
    { name, arguments: { ...input } },
    { timeout: 600_000 },
  );
  return {
    isError,
    text: content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n'),
    pictures: content.flatMap((block) => (block.type === 'image' ? [Buffer.from(block.data, 'base64')] : [])),
  };
}
