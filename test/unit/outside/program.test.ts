import assert from 'node:assert/strict';
import { once } from 'node:events';
import { execSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, appendFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { imageSize } from 'image-size';
import { findChromium } from '../../../scripts/editor/find-chromium';
import { sha256 } from '../../../src/base/hash';
import {
  installProgram,
  launcherPath,
  programDirectory,
  updateProgram,
} from '../../../src/outside/program/installed-copy';
import { png } from '../../support/images';
import { bareEnvironment, cliIn, projectWithEasel, startProgram } from '../../support/program';
import { gate, httpError, image, text } from '../../support/provider';
import { filesIn, send, useWindow } from '../../support/window';

describe('the program easel, installed from its tarball', function () {
  this.timeout(120_000);
  const world = useWindow();
  const PAINTER = 'test-chat/painter';
  const picture = (seed = 1) => png({ width: 64, height: 40, seed });
  let project: string;
  before(async () => (project = await projectWithEasel()));

  const place = () => ({
    cwd: world.machine.folder,
    env: { ...bareEnvironment(world.machine.home), ...world.server.env },
  });
  const easel = (...args: string[]) => startProgram(cliIn(project), args, place());
  const inFolder = (path: string) => join(world.machine.folder, path);

  /** A picture costs 4 cents, in the program and in the window. */
  function configure(more: object = {}) {
    const models = { painter: { kind: 'images', price: { image: 0.04 } } };
    world.window.providers = { 'test-chat': { ...world.server.settings['test-chat'], models } };
    mkdirSync(world.machine.home, { recursive: true });
    const config = { providers: world.window.providers, imageModel: PAINTER, ...more };
    writeFileSync(join(world.machine.home, 'config.json'), JSON.stringify(config));
  }

  it('is a command of the project, with help', () => {
    const help = execSync(`${join('node_modules', '.bin', 'easel')} save --help`, {
      ...place(),
      cwd: project,
    });
    assert.match(help.toString(), /^Usage: easel save SOURCE PATH[^]*--max-bytes <N>[^]*--force/);
  });

  it('says how to set a key when there is none, and draws nothing', async () => {
    const runs = [easel('generate', 'A fox'), easel('generate', 'A fox', '--model', 'openai/gpt-image-2')];
    for (const { status, stdout, stderr } of await Promise.all(runs)) {
      assert.deepEqual([status, stdout], [1, '']);
      assert.match(stderr, /easel key set/);
    }
    assert.deepEqual(filesIn(world.machine.folder), []);
  });

  it('draws with the demo when it is named, says so, and prints only the path', async () => {
    const { status, stdout, stderr } = await easel(
      'generate',
      'A fox',
      '--model=demo/sketch',
      '--size',
      '120x63',
      '--path',
      'public/og.webp',
    );
    assert.deepEqual([status, stdout], [0, 'public/og.webp\n']);
    assert.match(stderr, /offline demo drew this/);
    const { type, width, height } = imageSize(readFileSync(inFolder('public/og.webp')));
    assert.deepEqual([type, width, height], ['webp', 120, 63]);
  });

  it("shares the window's store and journal, both ways and from several processes at once", async () => {
    configure();
    let seed = 0;
    world.server.respond(() => [image(picture(++seed))]);
    const session = await world.window.session(PAINTER);
    const [{ id }] = (await send(session, 'In the window')).media;
    const runs = await Promise.all([
      easel('generate', 'A fox', '--json'),
      easel('generate', 'A fox', '--json'),
      easel('save', id, 'copy.png', '--json'),
    ]);
    const results = runs.map(({ stdout }) => JSON.parse(stdout));
    assert.deepEqual(
      results.map(({ ok, cost, media }) => [ok, cost?.usd, media.length]),
      [
        [true, 0.04, 1],
        [true, 0.04, 1],
        [true, undefined, 1],
      ],
    );
    assert.deepEqual(readFileSync(inFolder('copy.png')), picture(1));

    const { library } = session.project;
    await library.manifest.catchUp();
    const files = filesIn(world.machine.folder);
    assert.equal(files.length, 4);
    assert.deepEqual(
      library.manifest
        .rows()
        .map(({ path }) => path)
        .sort(),
      files,
    );
    assert.deepEqual((await library.mediaIndex.items()).map(({ media }) => media.path).sort(), files);
    const listed = JSON.parse((await easel('list', '--query', 'fox', '--json')).stdout);
    assert.deepEqual(listed.media.map(({ path }) => path).sort(), [
      'generated-media/fox-2.png',
      'generated-media/fox.png',
    ]);
    assert.equal((await send(session, 'Again')).outcome, 'done');
  });

  it('replaces a file only with --force, and keeps its bytes', async () => {
    configure();
    writeFileSync(inFolder('new.png'), picture(1));
    writeFileSync(inFolder('old.png'), picture(2));
    const refused = await easel('save', 'new.png', 'old.png');
    assert.deepEqual(
      [refused.status, refused.stdout, readFileSync(inFolder('old.png'))],
      [1, '', picture(2)],
    );
    assert.match(refused.stderr, /--force/);

    world.server.reply(image(picture(3)));
    assert.equal((await easel('generate', 'A fox', '--path', 'old.png', '--force')).stdout, 'old.png\n');
    assert.deepEqual(
      [filesIn(world.machine.folder), readFileSync(inFolder('old.png'))],
      [['new.png', 'old.png'], picture(3)],
    );
    const { store } = await world.window.project();
    assert.deepEqual(readFileSync(join(store.directory, 'payloads', sha256(picture(2)))), picture(2));
  });

  it('composes from flags in JSON, and replaces a file only with --force', async () => {
    writeFileSync(inFolder('a.png'), picture(1));
    const compose = (...more: string[]) =>
      easel('compose', '--grid', '{"sources": ["a.png", "a.png"], "columns": 2}', '--path', 'b.png', ...more);
    const size = () => imageSize(readFileSync(inFolder('b.png'))).width;
    assert.deepEqual([(await compose()).stdout, size()], ['b.png\n', 128]);
    const more = ['--size', '200x50', '--layers', '{"text": "Hi", "x": 0, "y": 0, "fontSize": 20}'];
    assert.deepEqual([(await compose(...more)).status, size()], [1, 128]);
    assert.deepEqual([(await compose(...more, '--force')).stdout, size()], ['b.png\n', 200]);
  });

  it('keeps to the daily limit, counting what a window has spent', async () => {
    configure({ 'spending.dailyLimit': 0.05 });
    world.server.reply(image(picture()));
    await send(await world.window.session(PAINTER), 'A fox');
    const { status, stderr } = await easel('generate', 'A hen');
    assert.deepEqual([status, world.server.requests.length], [1, 1]);
    assert.match(stderr, /limit of \$0\.05: \$0\.04 is spent[^]*config\.json/);
  });

  it('fails when only some pictures come, prints those, and lets no reply steer the terminal', async () => {
    configure();
    world.server
      .reply(image(picture()))
      .reply(httpError(400, { message: 'No\u001b]0;title\u0007\u001b[2J luck' }));
    const { status, stdout, stderr } = await easel('generate', 'A fox', '--count', '2');
    assert.deepEqual([status, stdout], [1, 'generated-media/fox.png\n']);
    assert.match(stderr, /luck[^]*Only 1 of 2/);
    assert.ok(!stderr.includes('\u001b'));
  });

  it('pays nothing for a path that is refused, and fails when a picture cannot be sized', async () => {
    configure();
    const refused = await easel('generate', 'A fox', '--path', '../fox.png');
    assert.deepEqual([refused.status, world.server.requests.length], [1, 0]);
    world.server.reply(image(picture().subarray(0, 60)));
    const { status, stdout } = await easel('generate', 'A fox', '--size', '32', '--path', 'art/');
    assert.deepEqual([status, stdout], [1, 'art/fox.png\n']);
  });

  it('exits with 2 for arguments that it cannot read, as JSON where that is asked for', async () => {
    const [unknown, invalid] = await Promise.all([
      easel('draw'),
      easel('generate', 'A fox', '--count', 'many', '--json'),
    ]);
    assert.deepEqual([unknown.status, invalid.status, JSON.parse(invalid.stdout).ok], [2, 2, false]);
    assert.match(JSON.parse(invalid.stdout).message, /count/);
  });

  it('stops on Ctrl+C, and leaves its session free for the next run', async function () {
    if (process.platform === 'win32') this.skip();
    configure();
    const held = gate();
    world.server.reply(held, text('Late')).reply(image(picture()));
    const running = easel('generate', 'A fox');
    await held.reached;
    running.child.kill('SIGINT');
    await once(running.child.stderr, 'readable');
    held.open();
    assert.equal((await running).status, 130);
    assert.equal((await easel('generate', 'A hen')).status, 0);
    assert.equal((await world.window.sessions.list()).length, 1);
  });

  it('captures a page and fails a comparison that differs by too much', async () => {
    configure({ browserPath: findChromium() });
    writeFileSync(inFolder('index.html'), '<body style="margin:0"><div style="height:50px;background:red">');
    writeFileSync(inFolder('mockup.png'), png({ width: 200, height: 200, color: [255, 255, 255] }));
    assert.equal(
      (await easel('capture', 'index.html', '--viewport', '200x200', '--path', 'page.png')).stdout,
      'page.png\n',
    );
    const compare = (percent: string) =>
      easel('compare', 'mockup.png', 'page.png', '--max-difference', percent, '--json');
    const [strict, lenient] = await Promise.all([compare('24'), compare('25%')]);
    assert.deepEqual([strict.status, lenient.status, JSON.parse(strict.stdout).differingShare], [3, 0, 0.25]);
  });

  describe('as an MCP server', () => {
    let client: Client | undefined;
    afterEach(() => client?.close());
    async function connect(mode: 'legacy' | 'auto') {
      client = new Client({ name: 'test', version: '1' }, { versionNegotiation: { mode } });
      await client.connect(
        new StdioClientTransport({ command: process.execPath, args: [cliIn(project), 'mcp'], ...place() }),
      );
    }
    async function call(name: string, input: Record<string, unknown>) {
      const { content, isError } = await client.callTool({ name, arguments: input });
      const said = content.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n');
      return { said, isError, pictures: content.filter(({ type }) => type === 'image').length };
    }

    it('answers with a placeholder, shows pixels only when asked, and writes nothing where it says so', async () => {
      configure({ saveToWorkspace: 'all' });
      await connect('auto');
      world.server.reply(image(picture()));
      const made = await call('generate_image', { prompt: 'A fox' });
      const [, id] = /\[image (\w+): .*saved as generated-media\/fox\.png\]/.exec(made.said);
      assert.equal(made.pictures, 0);

      writeFileSync(inFolder('mine.png'), picture(2));
      const looks = {
        view_media: { source: 'mine.png', crop: { x: 0, y: 0, width: 30, height: 30 } },
        list_media: {},
        compare_media: { a: id, b: 'mine.png' },
      };
      const readOnly = (await client.listTools()).tools.filter(({ annotations }) => annotations.readOnlyHint);
      assert.deepEqual(
        readOnly.map(({ name }) => name),
        [...Object.keys(looks), 'wait_for_job'],
      );
      const results = await Promise.all(Object.entries(looks).map(([name, input]) => call(name, input)));
      assert.deepEqual(
        results.map(({ isError, pictures }) => [isError, pictures]),
        [
          [false, 1],
          [false, 0],
          [false, 1],
        ],
      );
      assert.deepEqual(filesIn(world.machine.folder), ['generated-media/fox.png', 'mine.png']);
    });

    it('follows config.json as it changes, and replaces a picture but no file that runs', async () => {
      configure({ 'spending.dailyLimit': 'five' });
      await connect('legacy');
      assert.match((await call('generate_image', { prompt: 'A fox' })).said, /line 1: spending\.dailyLimit/);
      configure({ 'spending.dailyLimit': 0.01 });
      assert.match((await call('generate_image', { prompt: 'A fox' })).said, /daily limit of \$0\.01/);
      assert.equal(world.server.requests.length, 0);

      for (const [seed, name] of ['a.png', 'b.png'].entries()) writeFileSync(inFolder(name), picture(seed));
      assert.equal((await call('save_media', { source: 'a.png', path: 'b.png' })).isError, false);
      assert.deepEqual(readFileSync(inFolder('b.png')), picture(0));
      if (process.platform === 'win32') return;
      writeFileSync(inFolder('run.png'), '#!/bin/sh\n', { mode: 0o755 });
      assert.match((await call('save_media', { source: 'a.png', path: 'run.png' })).said, /refused/);
    });

    it('ends when its input does', async () => {
      const running = easel('mcp');
      running.child.stdin.end();
      assert.deepEqual(await running, { status: 0, stdout: '', stderr: '' });
    });
  });

  it("keeps a copy at one path, which outlives the extension's directory and follows its updates", async () => {
    const { home, root } = world.machine;
    const version = (number: number) => {
      const dist = join(root, `easel-${number}`);
      cpSync(dirname(cliIn(project)), dist, { recursive: true });
      appendFileSync(join(dist, 'cli.cjs'), `\nconsole.error('version ${number}');`);
      return dist;
    };
    await updateProgram(version(1), home);
    assert.deepEqual(
      filesIn(root).filter((path) => path.startsWith('home')),
      [],
    );
    await installProgram(version(1), home);
    for (const number of [2, 3]) await updateProgram(version(number), home);
    for (const number of [1, 2, 3]) rmSync(join(root, `easel-${number}`), { recursive: true });

    const { status, stderr } = await startProgram(
      launcherPath(home),
      ['generate', 'A fox', '--size', '32', '--model', 'demo/sketch'],
      place(),
    );
    assert.deepEqual([status, stderr.match(/version \d/g)], [0, ['version 3']]);
    assert.equal(
      readdirSync(programDirectory(home), { withFileTypes: true }).filter((entry) => entry.isDirectory())
        .length,
      2,
    );
  });
});
