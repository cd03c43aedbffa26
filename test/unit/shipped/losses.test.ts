import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync, readdirSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { png } from '../../support/images';
import { callTool, useProgram } from '../../support/program';
import { gate, image, MODELS, type ScriptedProvider, startScriptedProvider } from '../../support/provider';

describe('what the program must not lose or leave', () => {
  const program = useProgram();
  const [older, newer, drawn] = [1, 2, 3].map((seed) => png({ width: 64, height: 40, seed }));
  const keptId = (said: string) => /What was at \S+ is kept as (\w+)/.exec(said)?.[1];
  const inStore = (name: string) =>
    join(program.home, 'stores', readdirSync(join(program.home, 'stores'))[0], name);
  const breakOriginals = () => {
    rmSync(inStore('originals'), { recursive: true, force: true });
    writeFileSync(inStore('originals'), '');
  };
  let server: ScriptedProvider;

  beforeEach(async () => {
    server = await startScriptedProvider();
    program.env = server.env;
    program.configure({ providers: server.settings, imageModel: MODELS.images, recipes: true });
    program.write('old.png', older);
    program.write('new.png', newer);
  });
  afterEach(() => server.close());

  it('lists a picture that --force replaced, and saves it again', async () => {
    const { media, message } = JSON.parse(
      (await program.run('save', 'new.png', 'old.png', '--force', '--json')).stdout,
    );
    assert.deepEqual(
      media.map(({ path }) => path),
      ['old.png'],
    );
    server.reply(image(drawn));
    const generated = await program.run('generate', 'A fox', '--path', 'old.png', '--force');
    assert.deepEqual([generated.stdout, keptId(generated.stderr)], ['old.png\n', media[0].id]);
    const listed = await program.run('list', '--query', 'old.png');
    assert.match(listed.stdout, new RegExp(`^${keptId(message)}\t.*replaced at old\\.png`, 'm'));

    const client = await program.connect();
    const back = await callTool(client, 'save_media', { source: keptId(message), path: 'old.png' });
    assert.deepEqual(program.read('old.png'), older);
    await callTool(client, 'save_media', { source: keptId(back.text), path: 'fox.png' });
    assert.deepEqual(program.read('fox.png'), drawn);
  });

  it('replaces nothing that it cannot keep', async () => {
    const client = await program.connect();
    await callTool(client, 'save_media', { source: 'new.png', path: 'copy.png' });
    breakOriginals();
    const { isError, text } = await callTool(client, 'save_media', { source: 'new.png', path: 'old.png' });
    assert.deepEqual([isError, program.read('old.png')], [true, older]);
    assert.match(text, /^old\.png was left alone, because Easel's store could not keep a copy/);
  });

  it('keeps a paid picture in the workspace when the store fails as it arrives', async () => {
    const held = gate();
    server.reply(held, image(drawn));
    const running = program.run('generate', 'A fox', '--path', 'old.png', '--force', '--size', '32x20');
    await held.reached;
    breakOriginals();
    held.open();
    const { status, stdout, stderr } = await running;
    assert.deepEqual(
      [status, stdout, program.read('old.png'), program.read('old-2.png')],
      [1, 'old-2.png\n', older, drawn],
    );
    assert.match(stderr, /could not be stored.*It is kept in the workspace, as old-2\.png/);
  });

  it('removes the temporary file of a killed run, and not that of a live one', async () => {
    // Stops the write when the file is whole and has no name yet.
    const stall = join(program.home, 'stall.cjs');
    writeFileSync(
      stall,
      `require('fs/promises').link = () => new Promise(() => { console.error('stalled'); setInterval(() => {}, 1000); });`,
    );
    program.env = { NODE_OPTIONS: `--require ${JSON.stringify(stall)}` };
    const running = program.run('save', 'new.png', 'public/a.png');
    program.env = {};
    await once(running.child.stderr, 'readable');
    const temporary = readdirSync(program.path('public'));
    assert.match(temporary.join(), /^\.easel-\w+\.tmp$/);
    // An earlier version left one too, and the store has no note of that.
    program.write('public/.easel-0123456789ab.tmp', '');
    for (const name of readdirSync(program.path('public'))) utimesSync(program.path(`public/${name}`), 1, 1);
    await program.run('save', 'new.png', 'public/b.png');
    assert.deepEqual(readdirSync(program.path('public')), [...temporary, 'b.png']);
    running.child.kill('SIGKILL');
    await running;
    await program.run('list');
    assert.deepEqual(readdirSync(program.path('public')), ['b.png']);
  });

  it('names a recipes file that is not UTF-8, and leaves it alone', async () => {
    const text = '{ "version": 1, "assets": {}, "note": "café" }';
    const client = await program.connect();
    const encodings = [Buffer.from(text, 'latin1'), Buffer.from(`\uFEFF${text}`, 'utf16le')];
    for (const [index, bytes] of encodings.entries()) {
      program.write('.easel/recipes.json', bytes);
      const saved = await callTool(client, 'save_media', { source: 'new.png', path: `${index}.png` });
      assert.match(saved.text, /No recipe was recorded.*\.easel\/recipes\.json is not in UTF-8/);
      assert.deepEqual([program.read('.easel/recipes.json'), program.read(`${index}.png`)], [bytes, newer]);
    }
  });

  it('finds a file by its path, also after it has moved', async () => {
    const client = await program.connect();
    await callTool(client, 'save_media', { source: 'new.png', path: 'assets/out/a.png' });
    const found = async (query: string) => [
      (await program.run('list', '--query', query)).stdout.match(/\S*a\.png/g),
      (await callTool(client, 'list_media', { query })).text.match(/(?<=\| at )\S+/g),
    ];
    assert.deepEqual(await found('./assets/out'), [['assets/out/a.png'], ['assets/out/a.png']]);
    mkdirSync(program.path('site'));
    renameSync(program.path('assets/out'), program.path('site/img'));
    assert.deepEqual(await found('site/img'), [['site/img/a.png'], ['site/img/a.png']]);
  });
});
