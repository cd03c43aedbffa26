import assert from 'node:assert/strict';
import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import * as z from 'zod';
import { mendArguments, parseArguments } from '../../../src/tools/arguments';
import { editFile } from '../../../src/tools/edit-file';
import { listFiles } from '../../../src/tools/list-files';
import { openSource } from '../../../src/tools/media-source';
import { pathArgument } from '../../../src/tools/path-arguments';
import { readFile } from '../../../src/tools/read-file';
import { searchFiles } from '../../../src/tools/search-files';
import { asText, defineTool, nothingToRun } from '../../../src/tools/tool';
import { writeFile } from '../../../src/tools/write-file';
import { png } from '../../support/images';
import { TestToolContext, textOf } from '../../support/tool-context';

describe('arguments as models write them', () => {
  let context: TestToolContext;
  beforeEach(() => void (context = new TestToolContext()));
  const call = async (tool, input) => textOf(await context.call(tool, input));

  describe('values', () => {
    const place = { x: z.number(), y: z.number() };
    const source = z.string().min(1);
    const input = z.object({
      count: z.int().min(1).optional(),
      trim: z.boolean().optional(),
      size: z.string().optional(),
      path: z.string().optional(),
      query: z.string().optional(),
      background: z.enum(['transparent', 'opaque']).optional(),
      sources: z.array(source).optional(),
      crop: z.object({ ...place, width: z.number() }).optional(),
      removeBackground: z.union([z.literal(true), z.string()]).optional(),
      grid: z.object({ sources: z.array(source), columns: z.int() }).optional(),
      layers: z
        .array(
          z.union([
            z.object({ source, ...place, size: z.string().optional() }),
            z.object({ text: z.string(), ...place, fontSize: z.number() }),
          ]),
        )
        .optional(),
    });
    const echo = defineTool({
      name: 'echo',
      description: '',
      input,
      prepare: (got) => nothingToRun(JSON.stringify(got)),
      report: asText,
    });
    const taken = async (given) => JSON.parse(await call(echo, given));

    it('leaves out every optional argument that is blank or "auto", but for a query', async () => {
      const all = (value) => Object.fromEntries(Object.keys(input.shape).map((name) => [name, value]));
      for (const blank of ['', ' ', null, [], [''], [null], {}])
        assert.deepEqual(await taken(all(blank)), {});
      for (const word of ['auto', 'Auto', 'null', 'default'])
        assert.deepEqual(await taken(all(word)), { query: word });
      assert.deepEqual(
        await taken({ sources: '[]', crop: { x: '', y: null, width: 'auto' }, grid: '{}' }),
        {},
      );
      assert.deepEqual(await taken({ removeBackground: false, sources: ['none'] }), {});
      assert.deepEqual(await taken({ removeBackground: 'False' }), {});
    });

    it('takes each value in the type that the schema names, at any depth', async () => {
      for (const [given, meant] of [
        [
          { count: ' 2 ', trim: 'False', size: 400 },
          { count: 2, trim: false, size: '400' },
        ],
        [
          { trim: 1, background: 'Opaque', query: 'true' },
          { trim: true, background: 'opaque', query: 'true' },
        ],
        [{ sources: '["a.png", ""]' }, { sources: ['a.png'] }],
        [{ sources: "['a.png', 'b.png']" }, { sources: ['a.png', 'b.png'] }],
        [{ sources: '[draft] a.png' }, { sources: ['[draft] a.png'] }],
        [{ crop: '{"X": "0", "y": 0, "width": "1.5"}' }, { crop: { x: 0, y: 0, width: 1.5 } }],
        [{ remove_background: 'true' }, { removeBackground: true }],
        [{ removeBackground: '000000' }, { removeBackground: '000000' }],
        [{ grid: { sources: 'a', columns: '2' } }, { grid: { sources: ['a'], columns: 2 } }],
        ['{"count": "3"}', { count: 3 }],
        [
          {
            layers: [
              { source: 'a', text: '', x: '1', y: 2, size: 40, fontSize: 0 },
              '{"source": "", "text": "auto", "x": 1, "y": 2, "size": null, "font_size": "9"}',
            ],
          },
          {
            layers: [
              { source: 'a', x: 1, y: 2, size: '40' },
              { text: 'auto', x: 1, y: 2, fontSize: 9 },
            ],
          },
        ],
      ]) {
        assert.deepEqual(await taken(given), meant);
      }
    });

    it('says what to mend in a value that could mean several things', async () => {
      for (const [given, message] of [
        [{ count: '1,000' }, /expected number.*\n.*at count/],
        [{ trim: 'maybe' }, /expected boolean/],
        [{ background: 'none' }, /"transparent"\|"opaque"/],
        [{ count: 1, Count: 2 }, /count is given twice/],
        [{ layers: [{ source: 'a', text: 'b', x: 0, y: 0 }] }, /both source and text.*\n.*layers\[0\]/],
        [{ layers: [{ text: 'b', x: 0, y: 0 }] }, /fontSize: .*expected number/],
      ] as const) {
        await assert.rejects(taken(given), message);
      }
    });

    it('names an argument that it does not have, at any depth, and lists the real ones', async () => {
      const picture = { source: 'a', x: 0, y: 0 };
      for (const [given, message] of [
        [
          { blur: 4, rotate: '90' },
          /no argument "blur" or "rotate" here. The arguments are: count, trim, size/,
        ],
        [{ overwrite: false }, /no argument "overwrite"/],
        [{ gravity: 'auto' }, /no argument "gravity"/],
        [{ crop: { gravity: 'auto' } }, /no argument "gravity".*are: x, y, width\.\n.*at crop/],
        [{ grid: '{"sources": ["a"], "columns": 1, "rows": 2}' }, /no argument "rows".*\n.*at grid/],
        [{ layers: [picture, { ...picture, opacity: 0 }] }, /no argument "opacity".*\n.*at layers\[1\]/],
        [{ layers: [{ ...picture, fontSize: 20 }] }, /"fontSize".*: source, x, y, size. Or else: text, /],
        [{ layers: [{ text: 'a', x: 0, y: 0, fontSize: 9, size: '40' }] }, /no argument "size"/],
        ['{"__proto__": {"count": 1}}', /no argument "__proto__"/],
      ] as const) {
        await assert.rejects(taken(given), message);
      }
      assert.deepEqual(await taken({ blur: '', rotate: null, effects: [], filters: {} }), {});
    });

    it('takes such a word for the file of that name in each argument that is declared a path', () => {
      const type = z
        .object({ logos: z.array(pathArgument()), state: pathArgument(), path: z.string() })
        .partial();
      const parse = (given: object) => parseArguments(given, type, z.toJSONSchema(type), context.folder);
      const given = { logos: ['default'], state: 'default', path: 'default' };
      assert.deepEqual(parse(given), {});
      context.write('default', '');
      assert.deepEqual(parse(given), { logos: ['default'], state: 'default' });
    });

    it('keeps blanks and words where they are the text or the name that was meant', async () => {
      for (const content of ['', ' ', 'null', '[]', '"a"', 'true', '1.10', 'auto']) {
        await call(writeFile, { path: 'auto', content });
        assert.equal(context.read('auto').toString(), content);
      }
      context.write('other.txt', 'auto');
      assert.equal(await call(searchFiles, { query: 'auto', path: 'auto', regex: 'auto' }), 'auto:1: auto');
      await call(editFile, { path: 'auto', edits: '[{"old_text": "aut", "new_text": ""}]' });
      assert.equal(context.read('auto').toString(), 'o');
      await assert.rejects(call(writeFile, { path: 'auto', content: null }), /at content/);
    });

    it("changes only what a server's schema rules out", () => {
      const properties = {
        n: { type: 'integer' },
        id: { type: 'integer' },
        on: { type: 'boolean' },
        note: { type: 'string' },
        mode: { type: 'string' },
        either: { type: ['string', 'boolean'] },
        cleared: { anyOf: [{ type: 'string' }, { type: 'null' }] },
        tags: { type: 'array', items: { type: 'string' } },
        other: { $ref: '#/$defs/other' },
      };
      const kept = {
        id: '12345678901234567890',
        note: '',
        mode: 'auto',
        either: 'true',
        cleared: null,
        other: '1',
        N: '',
      };
      const mended = mendArguments(
        { ...kept, n: '2', on: null, tags: '[""]' },
        { type: 'object', properties },
      );
      assert.deepEqual(mended, { ...kept, n: 2, tags: [''] });
    });
  });

  describe('paths', () => {
    const spellings = (path) => {
      const absolute = join(context.folder, path);
      return [absolute, pathToFileURL(absolute).href, `file://${absolute}`, join(context.root, 'link', path)];
    };
    beforeEach(() => symlinkSync(context.folder, join(context.root, 'link')));

    it('takes absolute paths and file URLs inside the folder', async () => {
      const picture = png({ width: 8, height: 8 });
      context.write('art/a b.png', picture);
      for (const [index, path] of spellings('src/a b.txt').entries()) {
        assert.match(await call(writeFile, { path, content: `v${index}` }), / src\/a b\.txt /);
        assert.equal(await call(readFile, { path }), `1\tv${index}`);
      }
      for (const path of spellings(''))
        assert.equal(await call(listFiles, { path }), 'art/a b.png\nsrc/a b.txt');
      assert.equal(await call(listFiles, { glob: join(context.folder, 'src/*.txt') }), 'src/a b.txt');
      for (const path of spellings('art/a b.png'))
        assert.equal((await openSource(context, path)).name, 'a b.png');
      for (const [index, path] of spellings('out/new one.png').entries()) {
        const media = await context.add(picture, { origin: 'generated', path });
        assert.equal(media.path, `out/new one${index ? `-${index + 1}` : ''}.png`);
      }
    });

    it('refuses every spelling of a path outside the folder or in .git', async () => {
      writeFileSync(join(context.root, 'outside.txt'), 'word');
      context.write('.git/config', 'word');
      symlinkSync(context.root, join(context.folder, 'u\u00a0p'));
      for (const path of [
        ...['../outside.txt', '.git/config', 'u\u00a0p/outside.txt', 'u p/outside.txt'].flatMap(spellings),
        `${context.folder}/../outside.txt`,
        `${context.folder}-2/a.txt`,
        `${pathToFileURL(context.folder).href}/%2e%2e/outside.txt`,
        `${pathToFileURL(context.folder).href}/..%2Foutside.txt`,
        '\uff0egit/config',
      ]) {
        await assert.rejects(call(readFile, { path }), /is refused/, path);
        await assert.rejects(call(writeFile, { path, content: 'x' }), /is refused/, path);
      }
    });

    it('finds the one name that differs in kind of space, Unicode form or case', async () => {
      context.write('Cafe\u0301/Shot 9.41\u202fAM.txt', 'one');
      const path = 'Caf\u00e9/Shot 9.41 AM.txt';
      for (const spelled of [path, path.toUpperCase(), join(context.folder, path)]) {
        assert.equal(await call(readFile, { path: spelled }), '1\tone');
      }
      assert.match(await call(listFiles, { glob: 'caf\u00e9/* AM.txt' }), /Shot/);
      await call(editFile, { path: path.toLowerCase(), edits: { oldText: 'one', newText: 'two' } });
      await call(writeFile, { path: 'Caf\u00e9/new.txt', content: '' });
      assert.equal(context.read('Cafe\u0301/Shot 9.41\u202fAM.txt').toString(), 'two');
      assert.deepEqual(readdirSync(context.folder), ['Cafe\u0301']);
    });

    it('lists several such names, and takes an exact one', async () => {
      context.write('a\u202fb.txt', 'narrow');
      context.write('a\u00a0b.txt', 'wide');
      await assert.rejects(call(readFile, { path: 'a b.txt' }), /"a\\u00a0b\.txt" or "a\\u202fb\.txt"/);
      assert.equal(await call(readFile, { path: 'a\u202fb.txt' }), '1\tnarrow');
    });

    it('does not overwrite a file whose name differs in case', async function () {
      context.write('Button.ts', 'kept');
      if (existsSync(join(context.folder, 'button.ts'))) this.skip();
      await call(writeFile, { path: 'button.ts', content: 'new' });
      assert.equal(context.read('Button.ts').toString(), 'kept');
    });

    it('asks about secrets and files that run under every spelling', async () => {
      symlinkSync(context.write('plain', 'KEY=1'), join(context.folder, '.env'));
      symlinkSync(context.write('steps', 'all:'), join(context.folder, 'Makefile'));
      const encoded = (name) => `${pathToFileURL(context.folder).href}/${name}`;
      const calls = [
        ...[...spellings('.env'), encoded('%2Een%76'), ' .ENV'].flatMap((path) => [
          [readFile, { path }],
          [searchFiles, { path, query: 'KEY' }],
        ]),
        ...[...spellings('Makefile'), encoded('%4Dakefile'), ' Makefile'].map((path) => [
          writeFile,
          { path, content: '' },
        ]),
      ];
      for (const [tool, input] of calls as never[][]) {
        const { approval } = await (tool as typeof readFile).prepare(input, context);
        assert.equal(approval?.alwaysAsk, true, JSON.stringify(input));
      }
    });
  });
});
