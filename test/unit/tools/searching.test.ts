import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { ripgrepIn } from '../../../src/tools/files/ripgrep';
import { listFiles } from '../../../src/tools/list-files';
import { searchFiles } from '../../../src/tools/search-files';
import { runs } from '../../support/fuzzing';
import { TestToolContext, textOf } from '../../support/tool-context';

describe('listing and searching with ripgrep', () => {
  let context: TestToolContext;
  beforeEach(() => (context = new TestToolContext()));
  const list = async (input = {}) => textOf(await context.call(listFiles, input)).split('\n');
  const search = async (query, rest = {}) => textOf(await context.call(searchFiles, { query, ...rest }));

  const foreignLines = {
    'no other encoding': Buffer.from('# none\n'),
    'a line in Windows-1251': iconv.encode('# журналы\nотчёт.txt\n', 'windows1251'),
    'a line in UTF-16': Buffer.concat([Buffer.from('extra\r\n', 'utf16le'), Buffer.from('\n')]),
  };
  for (const [name, foreign] of Object.entries(foreignLines)) {
    it(`applies a .gitignore with ${name} as Git does, from any path`, async () => {
      const around = (before, after) => Buffer.concat([Buffer.from(before), foreign, Buffer.from(after)]);
      context.write('.gitignore', around('*.log\n', '!keep.log\n/top\nэскиз\nbuild/\na [1]/b/deep\n'));
      context.write('a [1]/.gitignore', around('/b/one\n', 'two\n!x.log\nb/three\n\n#top\nc/\n'));
      const names = [
        'x.log',
        'y.log',
        'keep.log',
        'top',
        'эскиз',
        'build/z',
        'one',
        'two',
        'three',
        'deep',
        'c/d',
      ];
      for (const directory of ['', 'a [1]/', 'a [1]/b/', 'a [1]/b/b/', 'other/']) {
        for (const file of names) context.write(directory + file, 'word');
      }
      const [whole, inner] = [await list(), await list({ path: 'a [1]/b' })];
      const found = (await search('word')).split('\n').map((line) => line.replace(':1: word', ''));
      const git = (...args) => execFileSync('git', args, { cwd: context.folder, encoding: 'utf8' });
      git('init', '-q');
      const byGit = git('ls-files', '-zo', '--exclude-per-directory=.gitignore')
        .split('\0')
        .slice(0, -1)
        .sort();
      assert.deepEqual(whole, byGit);
      assert.deepEqual(
        inner,
        byGit.filter((path) => path.startsWith('a [1]/b/')),
      );
      assert.deepEqual(
        found.sort(),
        byGit.filter((path) => !path.endsWith('.gitignore')),
      );
    });
  }

  it('takes no rules from above the folder, from .ignore or from a ripgrep configuration', async () => {
    writeFileSync(join(context.root, '.gitignore'), '*');
    context.write('.ignore', 'a.txt');
    context.write('sub/a.txt', 'word');
    process.env.RIPGREP_CONFIG_PATH = context.write('config', '--glob=!*.txt');
    try {
      assert.equal(await search('word'), 'sub/a.txt:1: word');
      assert.deepEqual(await list({ path: 'sub' }), ['sub/a.txt']);
    } finally {
      delete process.env.RIPGREP_CONFIG_PATH;
    }
  });

  it('brings no ignored file back for a glob, and takes no argument for a flag', async () => {
    context.write('.gitignore', '*.log');
    context.write('a.log', '--files');
    context.write('--help/b.txt', '--files');
    assert.deepEqual(await list({ glob: '*.log' }), ['No files found.']);
    assert.equal(await search('--files', { path: '--help' }), '--help/b.txt:1: --files');
  });

  it('gives matches shallowest first, then by name', async () => {
    const paths = ['z', 'a/z', 'a-b/a', 'b/a', 'a/a/a'];
    for (const path of paths) context.write(path, 'word');
    assert.equal(await search('word'), paths.map((path) => `${path}:1: word`).join('\n'));
  });

  it('finds text in the encoding that the editor is set to, and in UTF-16', async () => {
    context.codec.encoding = 'windows1251';
    context.write('a.c', iconv.encode('one\r\n// Привет, мир\r\n', 'windows1251'));
    context.write('b.c', iconv.encode('привет', 'utf16be', { addBOM: true }));
    context.write('c.c', Buffer.from('one\n', 'utf16le'));
    assert.equal(await search('Привет'), 'a.c:2: // Привет, мир');
    assert.equal(await search('ПРИВЕТ', { ignoreCase: true }), 'a.c:2: // Привет, мир\nb.c:1: привет');
    assert.equal(await search('^one$', { regex: true }), 'a.c:1: one\nc.c:1: one');
    context.codec.encodings = () => undefined;
    assert.equal(await search('мир'), 'a.c:2: // Привет, мир');
  });

  for (const encoding of ['utf8', 'shiftjis']) {
    it(`finds in ${encoding} exactly the lines that JavaScript matches`, async () => {
      const letters = [
        'a',
        'b',
        'A',
        '1',
        ' ',
        '-',
        'я',
        'Я',
        '表',
        '\u3000',
        ...(encoding === 'utf8' ? ['🦊'] : []),
      ];
      const text = fc.string({ unit: fc.constantFrom(...letters), minLength: 1, maxLength: 6 });
      const lines = fc.sample(text, { seed: 1, numRuns: 60 });
      context.codec.encoding = encoding;
      lines.forEach((line, index) => context.write(`${100 + index}`, iconv.encode(`${line}\r\n`, encoding)));
      const syntax =
        String.raw`. \w \W \s \S \d \b \B ^ $ [^] [^a] [а-я] [\w-] \u044f \p{L} (a|表)+ (.)\1 (x)?\1 b{2}
        .{2,3} a* (?=.*1) (?!a) (?<=a.*) (?<!b) (?<=ab) \n? |`.split(/\s+/);
      const source = fc.string({ unit: fc.constantFrom(...letters, ...syntax), minLength: 1, maxLength: 3 });
      for (const [query, ignoreCase] of fc.sample(fc.tuple(source, fc.boolean()), runs(25))) {
        const pattern = new RegExp(query, `${ignoreCase ? 'i' : ''}${query.includes('\\p') ? 'u' : ''}`);
        const expected = lines.flatMap((line, index) =>
          pattern.test(line) ? `${100 + index}:1: ${line}` : [],
        );
        assert.equal(
          await search(query, { regex: true, ignoreCase }),
          expected.join('\n') || 'No matches.',
          query,
        );
      }
    });
  }

  it('reads only the files that may match', async () => {
    for (let index = 0; index < 50; index++) context.write(`${index}.txt`, 'id=один');
    context.write('picture.png', Buffer.from('\x89PNG\0key=два'));
    context.write('z.txt', 'key=два');
    const decode = context.codec.decode.bind(context.codec);
    let reads = 0;
    context.codec.decode = (bytes) => (reads++, decode(bytes));
    for (const query of ['два', '(?<=key=).+'])
      assert.equal(await search(query, { regex: true }), 'z.txt:1: key=два');
    assert.equal(reads, 2);
  });

  it('finds the program in each layout of the editor, and says when there is none', async () => {
    const program = process.platform === 'win32' ? 'rg.exe' : 'rg';
    const places = [
      'node_modules/@vscode/ripgrep/bin',
      `node_modules/@vscode/ripgrep-universal/bin/${process.platform}-${process.arch}`,
      'node_modules.asar.unpacked/@vscode/ripgrep/bin',
    ];
    for (const [index, place] of places.entries()) {
      const path = context.write(`${index}/${place}/${program}`, '');
      assert.equal(ripgrepIn(join(context.folder, `${index}`)), path);
    }
    context.ripgrep = ripgrepIn(context.folder);
    await assert.rejects(list(), /has no ripgrep/);
  });

  if (process.platform !== 'win32') {
    it('leaves out an ignored link, and enters no link to a directory', async () => {
      context.write('.gitignore', 'ignored');
      const target = context.write('a/new\nline: 1', 'word');
      for (const name of ['ignored', 'a/link: 2']) symlinkSync(target, join(context.folder, name));
      symlinkSync('a', join(context.folder, 'b'));
      assert.equal(await search('word'), 'a/link: 2:1: word\na/new\nline: 1:1: word');
    });
  }
});
