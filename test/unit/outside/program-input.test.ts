import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { composeInput } from '../../../src/outside/program/compose-flags';
import { configPath, readConfig } from '../../../src/outside/program/config';
import { defineProgram } from '../../../src/outside/program/main';
import { SETTING_NAMES, settingReader } from '../../../src/sessions/settings';

describe("the program's flags", () => {
  function parse(...args: string[]) {
    let parsed;
    defineProgram(async (_name, values) => void (parsed = values)).parse(args, { from: 'user' });
    return parsed;
  }
  const save = (line: string) => parse('save', ...line.split(' '));
  const generate = (line: string) => parse('generate', ...line.split(' '));

  it('may stand anywhere, and be switches, boxes or lists', () => {
    const files = { source: 'a', path: 'b' };
    assert.deepEqual(save('--trim a --max-bytes=900 b'), { ...files, trim: true, maxBytes: '900' });
    assert.deepEqual(save('--remove-background a b --trim=false'), {
      ...files,
      removeBackground: true,
      trim: false,
    });
    assert.deepEqual(save('a --remove-background b'), { ...files, removeBackground: true });
    for (const line of ['a b --remove-background #fff', '--remove-background #fff a b'])
      assert.deepEqual(save(line), { ...files, removeBackground: '#fff' });
    assert.deepEqual(save('a --path b --crop 1,2,3,4'), {
      ...files,
      crop: { x: '1', y: '2', width: '3', height: '4' },
    });
    assert.deepEqual(generate('fox --sources a b --sources c'), { prompt: 'fox', sources: ['a', 'b', 'c'] });
    assert.deepEqual(generate('--sources a b fox --force'), {
      prompt: 'fox',
      sources: ['a', 'b'],
      force: true,
    });
    assert.deepEqual(generate('--sources a -- --fox'), { prompt: '--fox', sources: 'a' });
    assert.deepEqual(parse('list', '--query=--fox'), { query: '--fox' });
  });

  it('describe layers in their order, and a grid by its pictures', () => {
    const compose = (line: string) =>
      JSON.parse(JSON.stringify(composeInput(parse('compose', ...line.split(' ')))));
    assert.deepEqual(
      compose('--image a --size 9x9 --text 2026 --at -1,5 --font-size 20 --image b --height 7'),
      {
        size: '9x9',
        layers: [
          { source: 'a', x: 0, y: 0 },
          { text: '2026', x: '-1', y: '5', fontSize: '20' },
          { source: 'b', x: 0, y: 0, size: 'x7' },
        ],
      },
    );
    assert.deepEqual(compose('a b --gap 4 c'), { grid: { sources: ['a', 'b', 'c'], columns: 2, gap: '4' } });
    assert.throws(() => compose('--at 1,2 --image a'), /--at must follow/);
    assert.throws(() => compose('--image a --color red'), /--color does not go with the --image/);
    assert.throws(() => compose('--text a --at 1,2 --at 3,4'), /given twice for layer 1/);
    assert.throws(() => compose('--text a --columns 2'), /need pictures/);
  });

  it('say what is wrong with them', () => {
    assert.throws(() => save('a'), /PATH is missing/);
    assert.throws(() => generate('a red fox'), /"red" is one argument too many/);
    assert.throws(() => save('a b --sise 4'), /unknown option '--sise'\s+\(Did you mean --size/);
    assert.throws(() => save('a b --size --trim'), /--size needs a value/);
    assert.throws(() => save('a b --size 4 --size 5'), /given twice/);
    assert.throws(() => save('a b --trim=false --trim'), /given twice/);
    assert.throws(() => save('a b --crop 1,2'), /not X,Y,WIDTH,HEIGHT/);
    assert.throws(() => save('a b --trim=maybe'), /neither true nor false/);
  });
});

describe('config.json', () => {
  const { EASEL_HOME } = process.env;
  beforeEach(() => (process.env.EASEL_HOME = mkdtempSync(join(tmpdir(), 'easel-'))));
  afterEach(() => {
    rmSync(process.env.EASEL_HOME, { recursive: true });
    if (EASEL_HOME === undefined) delete process.env.EASEL_HOME;
    else process.env.EASEL_HOME = EASEL_HOME;
  });
  async function read(content: string | Buffer) {
    writeFileSync(configPath(), content);
    return Object.fromEntries(readConfig());
  }

  it("has each of the editor's settings, with its default", () => {
    const { properties } = JSON.parse(readFileSync('package.json', 'utf8')).contributes.configuration;
    assert.deepEqual(SETTING_NAMES.map((name) => `easel.${name}`).sort(), Object.keys(properties).sort());
    for (const name of SETTING_NAMES) {
      const value = settingReader(() => undefined)(name);
      if (value !== undefined) assert.deepEqual(value, properties[`easel.${name}`].default, name);
    }
  });

  it('reads the same as people write and save it', async () => {
    for (const content of [
      '{ "spending.dailyLimit": 5 }',
      '\uFEFF{\r\n  // A day\r\n  "easel.spending.dailyLimit": 5.0,\r\n}\r\n',
      '{ "$schema": "x", "spending": { "dailyLimit": 5 } }',
    ]) {
      assert.deepEqual(await read(content), { 'spending.dailyLimit': 5 });
    }
    assert.deepEqual(await read(''), {});
  });

  it('names the line and the cause of what it cannot use, and quotes no key', async () => {
    const gateway = (more: object) =>
      JSON.stringify({ providers: { work: { api: 'openai-chat', ...more } } });
    for (const [content, message] of [
      [
        '{\n"dailyLimit": 5 }',
        /line 2: there is no setting "dailyLimit"\. The name may be "spending\.dailyLimit"/,
      ],
      ['{ "spending.dailyLimit": "five" }', /spending\.dailyLimit cannot be used/],
      ['{ "spending.dailyLimit": 5, "spending": { "dailyLimit": 50 } }', /set twice/],
      ['{ "imageModel": "a"\n"recipes": true }', /line 2: this is not JSON \(comma expected\)/],
      [Buffer.from('\uFEFF{}', 'utf16le'), /not in UTF-8/],
      ['{ "OPENAI_API_KEY": "sk-1" }', /must not hold a key/],
      [gateway({ apiKey: 'sk-1' }), /"work" must not hold a key/],
      [gateway({ headers: { Authorization: 'Bearer sk-1' } }), /"work" must not hold a key/],
    ] as const) {
      await assert.rejects(
        read(content),
        (error: Error) => message.test(error.message) && !error.message.includes('sk-1'),
        String(content),
      );
    }
    assert.ok(await read(gateway({ headers: { 'api-key': '${env:KEY}' } })));
  });
});
