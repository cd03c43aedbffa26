import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { temporaryFolder } from '../../../scripts/teardown.mjs';
import { Place } from '../../../src/outside/program/place';
import { OUTSIDE_TOOLS } from '../../../src/outside/tools';
import { png } from '../../support/images';
import { bareEnvironment, callTool, cliIn, projectWithEasel, startProgram } from '../../support/program';

describe('where the program works', function () {
  this.timeout(180_000);
  const LOGO = png({ width: 16, height: 16, seed: 1 });
  let script: string;
  let root: ReturnType<typeof temporaryFolder>;
  let clients: Client[];

  const at = (path: string) => join(realpathSync.native(root.path), path);
  const env = (more = {}) => ({
    ...bareEnvironment(at('easel')),
    HOME: at('home'),
    USERPROFILE: at('home'),
    ...more,
  });
  const easel = (cwd: string, line: string, more?: object) =>
    startProgram(script, line.split(' '), { cwd: at(cwd), env: env(more) });
  const link = (target: string, path: string) => symlinkSync(at(target), at(path), 'junction');
  const stores = () =>
    readdirSync(at('easel/stores'))
      .map((name) => name.replace(/-\w+$/, ''))
      .sort();
  function write(path: string, content: string | Uint8Array = LOGO) {
    mkdirSync(dirname(at(path)), { recursive: true });
    writeFileSync(at(path), content);
  }

  interface Setup {
    cwd?: string;
    name?: string;
    mode?: 'legacy' | 'auto';
    roots?: () => string[] | Promise<never>;
    args?: string[];
    variables?: object;
  }
  async function connect({
    cwd = at('home'),
    name = 'test',
    mode = 'legacy',
    roots,
    args = [],
    variables,
  }: Setup) {
    const capabilities = roots ? { roots: {} } : {};
    const client = new Client({ name, version: '1' }, { capabilities, versionNegotiation: { mode } });
    if (roots)
      client.setRequestHandler('roots/list', async () => ({
        roots: (await roots()).map((uri) => ({ uri })),
      }));
    clients.push(client);
    await client.connect(
      new StdioClientTransport({
        command: process.execPath,
        args: [script, 'mcp', ...args],
        cwd,
        env: env(variables),
      }),
    );
    return client;
  }
  const uri = (path: string) => pathToFileURL(at(path)).href;
  const copyLogo = (client: Client, path: string) =>
    callTool(client, 'save_media', { source: 'logo.png', path });

  before(async () => (script = cliIn(await projectWithEasel())));
  beforeEach(() => {
    root = temporaryFolder();
    clients = [];
    for (const folder of ['home/notes', 'repo', 'repo/web', 'my site#1']) write(`${folder}/logo.png`);
    execFileSync('git', ['init', '--quiet'], { cwd: at('repo'), env: env() });
  });
  afterEach(async () => {
    await Promise.all(clients.map((client) => client.close()));
    root.remove();
  });

  describe('on the command line', () => {
    it('is the repository above, with paths from where the user stands', async () => {
      const drawn = await easel('repo/web', 'generate fox --model demo/sketch --size 32');
      assert.equal(drawn.stdout, '../generated-media/fox.png\n');
      const saved = await easel('repo/web', `save ${drawn.stdout.trim()} public/fox.png --json`);
      const { path, media } = JSON.parse(saved.stdout);
      assert.deepEqual([path, media[0].path], ['public/fox.png', 'public/fox.png']);
      assert.ok(existsSync(at('repo/web/public/fox.png')));
      write('repo/a/logo.png');
      for (const folder of ['repo', 'repo/web', 'repo/a']) utimesSync(at(`${folder}/logo.png`), 1e9, 1e9);
      const listed = await easel('repo/generated-media', 'list');
      assert.deepEqual(listed.stdout.match(/\S+\.png/g), [
        '../web/public/fox.png',
        'fox.png',
        '../a/logo.png',
        '../logo.png',
        '../web/logo.png',
      ]);
      assert.deepEqual(stores(), ['repo']);

      // The editor runs a logged call again from the top of the project.
      const [log] = readdirSync(at('easel'), { recursive: true, encoding: 'utf8' }).filter((name) =>
        /sessions.*\.jsonl$/.test(name),
      );
      assert.match(
        readFileSync(at(`easel/${log}`), 'utf8'),
        /generated-media\/fox\.png\\",\\"path\\":\\"web\/public\/fox\.png/,
      );
    });

    it('is a plain folder, and then the folder with that store, but never the home folder unless it is named', async () => {
      execFileSync('git', ['init', '--quiet'], { cwd: at('home'), env: env() });
      link('home', 'linked-home');
      write('home/notes/2026/logo.png');
      assert.equal((await easel('home', 'save notes/logo.png a.png --folder .')).stdout, 'a.png\n');
      const refused = await easel('linked-home', 'list', {
        HOME: at('linked-home'),
        USERPROFILE: at('linked-home'),
      });
      assert.deepEqual([refused.status, /pass --folder/.test(refused.stderr)], [2, true]);
      await easel('home/notes', 'save logo.png b.png');
      // An agent's variable does not follow a script into another project.
      const saved = await easel('home/notes/2026', 'save logo.png ../c.png', {
        CLAUDE_PROJECT_DIR: at('repo'),
      });
      assert.equal(saved.stdout, '../c.png\n');
      assert.deepEqual(stores(), ['home', 'notes']);
    });

    it('takes paths from outside the named folder, and those from its top', async () => {
      const runs = await Promise.all([
        easel('.', 'save repo/logo.png repo/a.png --folder repo'),
        easel('home', 'save web/logo.png b.png --folder ../repo'),
      ]);
      assert.deepEqual(
        runs.map(({ stdout }) => stdout),
        [`${at('repo/a.png')}\n`, 'b.png\n'],
      );
      assert.ok(existsSync(at('repo/b.png')));
    });
  });

  describe('the paths among the arguments', () => {
    const fromWeb = (name: string, input: object) => {
      const place = new Place({ folder: at('repo'), base: at('repo/web') });
      const tool = OUTSIDE_TOOLS.find((each) => each.name === name);
      return tool.changePaths(input, place.base, (...path) => place.inProject(...path));
    };

    it('are found at any depth, and told from ids, fonts, addresses and text', async () => {
      const picture = (source: string) => ({ source, x: 0, y: 0 });
      const words = (font: string) => ({ text: 'a.png', x: 0, y: 0, fontSize: 9, font });
      write('repo/web/mountains');
      write('repo/web/Inter/a.ttf');
      const layers = [picture('m0123abcd'), picture('mountains'), words('Inter'), words('Inter/a.ttf')];
      const grid = '{"sources": ["a.png", "../b.png"], "columns": 2}';
      assert.deepEqual(await fromWeb('compose_media', { path: 'c.png', layers, grid }), {
        path: 'web/c.png',
        layers: [picture('m0123abcd'), picture('web/mountains'), words('Inter'), words('web/Inter/a.ttf')],
        grid: { sources: ['web/a.png', 'b.png'], columns: 2 },
      });
      assert.deepEqual(
        await fromWeb('generate_image', { prompt: 'a.png', sources: 'a.png', mask: 'b.png', path: 'out/' }),
        {
          prompt: 'a.png',
          sources: ['web/a.png'],
          mask: 'web/b.png',
          path: 'web/out/',
        },
      );
      for (const url of ['localhost:5173/a.html', 'https://example.com/a/../b', 'example.com'])
        assert.deepEqual(await fromWeb('capture_page', { url }), { url });
      assert.deepEqual(await fromWeb('capture_page', { url: 'a.html?b=c//d#e' }), {
        url: 'web/a.html?b=c//d#e',
      });
    });

    it('are followed as the system would, and stay in the project', async () => {
      write('repo/art/icons/a.png');
      link('repo/art/icons', 'repo/web/icons');
      link('repo/art', 'home/art');
      const same = {
        'icons/../a.png': 'art/a.png',
        '../../repo/a.png': 'a.png',
        [`${at('home/art')}/icons/../a.png`]: 'art/a.png',
      };
      for (const [given, source] of Object.entries(same))
        assert.deepEqual(await fromWeb('view_media', { source: given }), { source });
      await assert.rejects(
        fromWeb('view_media', { source: '../../home/notes/logo.png' }),
        /leads out of the project/,
      );
    });
  });

  describe('as an MCP server', () => {
    for (const mode of ['legacy', 'auto'] as const) {
      it(`follows the roots as they change, ahead of the variable (${mode})`, async () => {
        let roots = [uri('home'), uri('gone'), uri('my site#1'), uri('repo')];
        const client = await connect({
          mode,
          roots: () => roots,
          variables: { CLAUDE_PROJECT_DIR: at('repo/web') },
        });
        const { text } = await copyLogo(client, 'a.png');
        assert.ok(text.endsWith(`start at ${at('my site#1')}.`));
        await callTool(client, 'save_media', { source: /image (\w+)/.exec(text)[1], path: at('repo/b.png') });
        // A relative path stays in the first folder, whatever else the call names.
        const mixed = await callTool(client, 'save_media', { source: at('repo/logo.png'), path: 'e.png' });
        assert.deepEqual([mixed.isError, existsSync(at('repo/e.png'))], [true, false]);
        roots = ['https://example.com/repo', at('home/notes')];
        await copyLogo(client, 'c.png');
        roots = [];
        await copyLogo(client, 'd.png');
        for (const path of ['my site#1/a.png', 'repo/b.png', 'home/notes/c.png', 'repo/web/d.png'])
          assert.ok(existsSync(at(path)), path);
      });
    }

    it('goes on without roots that never come, and without a --folder that was not expanded', async () => {
      const client = await connect({
        roots: () => new Promise<never>(() => undefined),
        args: ['--folder', '${workspaceFolder}'],
        variables: {
          CLAUDE_PROJECT_DIR: '${CLAUDE_PROJECT_DIR}',
          WORKSPACE_FOLDER_PATHS: `${at('my site#1')},${at('repo')}`,
        },
      });
      await copyLogo(client, 'a.png');
      assert.ok(existsSync(at('my site#1/a.png')));
    });

    it('takes --folder ahead of the roots, with a ~ that no shell has read', async () => {
      await copyLogo(await connect({ roots: () => [uri('repo')], args: ['--folder', '~/notes'] }), 'a.png');
      assert.ok(existsSync(at('home/notes/a.png')));
    });

    it('goes upward from a root that is only where the agent was started', async () => {
      await copyLogo(await connect({ cwd: at('repo/web'), roots: () => [uri('repo/web')] }), 'a.png');
      assert.deepEqual([existsSync(at('repo/web/a.png')), stores()], [true, ['repo']]);
    });

    it('lists its tools with no project, and fails each call', async () => {
      const client = await connect({ cwd: parse(root.path).root, roots: () => [uri('home')] });
      assert.equal((await client.listTools()).tools.length, OUTSIDE_TOOLS.length);
      const { isError, text } = await callTool(client, 'list_media', {});
      assert.deepEqual([isError, text.includes('--folder'), existsSync(at('easel'))], [true, true, false]);
    });

    it('gives an agent in a subfolder paths that it can use, and says how its client sets a key', async () => {
      const client = await connect({ cwd: at('repo/web'), name: 'codex-mcp-client', mode: 'auto' });
      assert.match(
        (await callTool(client, 'list_media', {})).text,
        /^file \.\.\/logo\.png .*\nfile logo\.png /,
      );
      assert.ok(!existsSync(at('easel/stores')), 'A list leaves no store.');
      const refused = await callTool(client, 'generate_image', { prompt: 'fox' });
      assert.ok(refused.isError);
      assert.match(refused.text, /easel key set[^]*env_vars/);
      assert.doesNotMatch(refused.text, /demo/);

      const { text } = await callTool(client, 'generate_image', {
        prompt: 'fox',
        model: 'demo/sketch',
        size: '32',
      });
      assert.match(text, /saved as \.\.\/generated-media\/fox\.png\][^]*offline demo/);
      assert.ok(text.endsWith(`${at('repo/web')}. Those in messages start at the project, ${at('repo')}.`));
      await callTool(client, 'save_media', { source: '../generated-media/fox.png', path: 'fox.png' });
      assert.match(
        (await callTool(client, 'list_media', {})).text,
        /at fox\.png[^]*at \.\.\/generated-media\/fox\.png/,
      );
    });
  });
});
