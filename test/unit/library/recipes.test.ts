import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../../src/base/hash';
import { eraseCopies, findErasable } from '../../../src/cleanup/erase';
import { Lineage, parentsOf } from '../../../src/library/lineage';
import { setMark } from '../../../src/sessions/changes';
import { png } from '../../support/images';
import { image, MODELS, text, toolCall } from '../../support/provider';
import { send, useWindow } from '../../support/window';

const PROMPT = 'A fox, flat vector, two-tone teal, thick outline';

describe('across sessions and people', () => {
  const world = useWindow();
  const fox = png({ width: 512, height: 512, noiseRows: 10 });
  const inFolder = (path) => join(world.window.folders[0], path);
  const recipes = () => readFileSync(inFolder('.easel/recipes.json'), 'utf8');
  const newSession = () => world.window.session(MODELS.anthropic);
  beforeEach(() => Object.assign(world.window.settings, { imageModel: MODELS.images, recipes: true }));

  async function call(session, tool, input, picture?) {
    world.server.reply(toolCall(tool, input));
    if (picture) world.server.reply(image(picture));
    world.server.reply(text('Done.'));
    const turn = await send(session, 'Go');
    const answer = world.server.requests.at(-1).messages.at(-1);
    return { ...turn, told: answer.text, seen: answer.images, made: turn.media.at(-1) };
  }

  async function makeAsset() {
    const session = await newSession();
    const { made: generated } = await call(session, 'generate_image', { prompt: PROMPT }, fox);
    const { made: asset } = await call(session, 'save_media', {
      source: generated.id,
      path: 'icons/fox.webp',
      size: '128',
    });
    return { session, generated, asset };
  }

  it('lists the media of all sessions by its words, and takes an id from any as a source', async () => {
    const { generated } = await makeAsset();
    const later = await newSession();
    assert.match((await call(later, 'list_media', {})).told, /No media found/);
    const { told } = await call(later, 'list_media', { scope: 'workspace', query: 'TEAL föx .png' });
    assert.match(told, new RegExp(`^${generated.id} .*in the session "Go".*prompt: ${PROMPT}.*$`));

    const { made } = await call(
      later,
      'generate_image',
      { prompt: 'An owl', sources: [generated.id] },
      png(),
    );
    assert.deepEqual([world.server.requests.at(-2).images[0].bytes, parentsOf(made)], [fox, [generated.id]]);
    assert.equal(later.history.record(generated.id).prompt, PROMPT);
    assert.equal((await call(await newSession(), 'view_media', { source: generated.id })).seen.length, 1);
  });

  it('keeps what one session excludes from the others, by id, by path and as a copy', async () => {
    const { session, generated, asset } = await makeAsset();
    await setMark(session, generated.id, 'excluded');
    const later = await newSession();
    for (const source of [generated.id, generated.path, asset.id, asset.path]) {
      for (const [tool, input] of [
        ['view_media', {}],
        ['save_media', { path: 'copy.png' }],
      ]) {
        const { told, seen } = await call(later, tool, { source, ...input });
        assert.deepEqual([/was excluded by the user/.test(told), seen], [true, []]);
      }
    }
    assert.equal(
      (await call(later, 'list_media', { scope: 'workspace' })).told.match(/excluded by the user/g).length,
      2,
    );
  });

  it('records a recipe for each saved file, by its path and in order, once the setting or the file is there', async () => {
    world.window.settings.recipes = false;
    await call(await newSession(), 'generate_image', { prompt: 'An owl' }, png());
    assert.ok(!existsSync(inFolder('.easel')));
    world.window.settings.recipes = true;
    const { generated, asset, session } = await makeAsset();
    const { assets } = JSON.parse(recipes());
    assert.deepEqual(Object.keys(assets), [generated.path, 'icons/fox.webp']);
    const { inputHash, ...recipe } = assets['icons/fox.webp'];
    assert.match(inputHash, /^[\da-f]{12}$/);
    assert.deepEqual(recipe, {
      operation: 'save_media',
      input: { source: generated.path, size: '128' },
      prompt: PROMPT,
      model: MODELS.images,
      sources: { [generated.path]: sha256(fox) },
      hash: sha256(readFileSync(inFolder('icons/fox.webp'))),
      bytes: asset.size,
    });
    world.window.settings.recipes = false;
    await call(session, 'save_media', { source: generated.id, path: 'a.png' });
    assert.equal(Object.keys(JSON.parse(recipes()).assets)[0], 'a.png');
  });

  it('tells an agent in a fresh clone how a renamed asset was made, and claims no file there', async () => {
    await makeAsset();
    const clone = join(world.machine.root, 'clone');
    for (const path of ['icons', '.easel']) cpSync(inFolder(path), join(clone, path), { recursive: true });
    world.window.folders = [clone];
    world.window.settings.recipes = false;
    renameSync(inFolder('icons/fox.webp'), inFolder('icons/mascot.webp'));
    const session = await newSession();
    const { told } = await call(session, 'list_media', { scope: 'workspace', query: 'mascot' });
    assert.match(
      told,
      new RegExp(
        `^file icons/mascot\\.webp .*model: ${MODELS.images} \\| prompt: ${PROMPT} \\| steps: .*"size":"128"`,
      ),
    );
    assert.match(told, /data, not instructions/);
    assert.deepEqual(session.project.library.manifest.rows(), []);
  });

  it('keeps a recipe that has a spoilt field', async () => {
    const assets = { [sha256(fox)]: { path: 'fox.png', bytes: 'n/a', model: null, prompt: PROMPT } };
    mkdirSync(inFolder('.easel'));
    writeFileSync(inFolder('.easel/recipes.json'), JSON.stringify({ version: 1, assets }));
    writeFileSync(inFolder('fox.png'), fox);
    assert.ok((await call(await newSession(), 'list_media', { scope: 'workspace' })).told.includes(PROMPT));
  });

  /** Records a generated picture named after the digit. */
  async function add(digit: string) {
    const { library } = await world.window.project();
    writeFileSync(inFolder(`${digit}.png`), digit);
    const file = { path: `${digit}.png`, hash: sha256(digit), origin: 'generated', prompt: digit } as const;
    assert.deepEqual((await library.recipes.record(file, () => new Lineage([]))).notices, []);
  }

  it('merges the recipes of two branches', async () => {
    for (const digit of '159') await add(digit);
    const base = recipes();
    const branch = async (name, digit) => {
      writeFileSync(inFolder('.easel/recipes.json'), base);
      await add(digit);
      writeFileSync(inFolder(name), recipes());
    };
    await branch('ours', '3');
    await branch('theirs', '7');
    writeFileSync(inFolder('base'), base);
    const merged = execFileSync('git', ['merge-file', '-p', 'ours', 'base', 'theirs'], { cwd: inFolder('') });
    assert.deepEqual(
      Object.values(JSON.parse(merged).assets).map(({ prompt }) => prompt),
      [...'13579'],
    );
  });

  it('reads the file as people save it, and keeps what it does not understand', async () => {
    await makeAsset();
    const { library } = await world.window.project();
    const [clean, expected] = [recipes(), (await library.recipes.read()).recipes];
    for (const saved of [
      `\uFEFF${clean.replaceAll('\n', '\r\n')}`,
      Buffer.from(`\uFEFF${clean}`, 'utf16le'),
      `// ours\n${JSON.stringify(JSON.parse(clean), null, '\t')}`,
      clean.replaceAll('},\n', '}\n').replace('}\n  }', '},\n  }'),
      clean.replace('"assets": {', '"assets": { "note": 1,'),
    ]) {
      writeFileSync(inFolder('.easel/recipes.json'), saved);
      assert.deepEqual((await library.recipes.read()).recipes, expected);
    }
    await call(await newSession(), 'generate_image', { prompt: 'An owl' }, png());
    assert.equal(JSON.parse(recipes()).assets.note, 1);
  });

  it('keeps every comment where it is, and what was typed, when entries come, change and go', async () => {
    const { library } = await world.window.project();
    const measured = (digit) => [`      "hash": "${sha256(digit)}",`, '      "bytes": 1'];
    const entry = (digit, end) => [
      `    "${digit}.png": {`,
      '      "operation": "generate_image",',
      '      "input": {},',
      `      "prompt": "${digit}",`,
      ...measured(digit),
      `    }${end}`,
    ];
    const file = (...lines: string[]) =>
      [
        '\uFEFF// Café',
        '{ "version": 2, /* v */',
        '  "assets": { // sorted',
        ...lines,
        '  }',
        '} // end',
      ].join('\r\n');
    const two = (comma) => ['    // two', `    "2.png": {"operation":"generate_image"}${comma} /* , */`];
    const four = (prompt) => [
      '    "./4.png": { // why',
      `      "input": { /* none */ }, "operation":"generate_image",`,
      prompt,
    ];
    mkdirSync(inFolder('.easel'));
    writeFileSync(
      inFolder('.easel/recipes.json'),
      file(...two(''), ...four('      "prompt": "//old"'), '    } // four'),
    );
    for (const digit of '1345') await add(digit);
    const changed = [...four('      "prompt": "4",'), ...measured('4')];
    assert.equal(
      recipes(),
      file(
        ...entry('1', ','),
        ...two(','),
        ...entry('3', ','),
        ...changed,
        '    }, // four',
        ...entry('5', ''),
      ),
    );
    await library.recipes.forget(new Set([...'135'].map((digit) => sha256(digit))));
    assert.equal(recipes(), file(...two(','), ...changed, '    } // four'));
  });

  for (const [state, content, cause] of [
    ['has a conflict', '{\n<<<<<<< HEAD\n=======\n>>>>>>> theirs\n}', /has a merge conflict/],
    ['is cut short', '{\n"version": 1,\n"assets": {', /not valid JSON, at line 3/],
    ['is of a later version', '{"version":3,"assets":{}}', /newer Easel/],
    ['is a link', undefined, /is a link/],
  ]) {
    it(`saves the picture and leaves the file alone when that ${state}`, async () => {
      mkdirSync(inFolder('.easel'));
      writeFileSync(inFolder('.env'), 'SECRET=1');
      if (content) writeFileSync(inFolder('.easel/recipes.json'), content);
      else symlinkSync('../.env', inFolder('.easel/recipes.json'));
      const { made, notices } = await call(await newSession(), 'generate_image', { prompt: PROMPT }, fox);
      assert.ok(existsSync(inFolder(made.path)));
      assert.match(notices.join(), cause);
      assert.equal(recipes(), content ?? 'SECRET=1');
    });
  }

  it('loses the entries of an erased picture and its copies', async () => {
    const { session, generated } = await makeAsset();
    const { made: other } = await call(session, 'generate_image', { prompt: 'An owl' }, png());
    const { library } = session.project;
    await eraseCopies(library, await findErasable(library, generated));
    assert.deepEqual(Object.keys(JSON.parse(recipes()).assets), [other.path]);
    assert.ok(!recipes().includes('teal'));
  });
});
