import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { useConverter } from '../../support/conversions';
import { withExif } from '../../support/images';
import { exiftool, magick } from '../../support/judges';

const SECRET = { x: 101, y: 53, width: 60, height: 30 };
/** White, with the secret in pure green and whatever else is drawn. */
const picture = (...drawing: string[]) => [
  ...['-size', '400x300', 'xc:white', '+antialias', '-fill', '#0f0', '-draw', 'rectangle 101,53 160,82'],
  ...drawing,
];

/** In all frames, the pixels that pass a test of red, green and blue. */
function count(file: Buffer, test: (r: number, g: number, b: number) => boolean, ...crop: string[]): number {
  const rgb = magick(['-', '-coalesce', ...crop, '-depth', '8', 'rgb:-'], file);
  let found = 0;
  for (let at = 0; at < rgb.length; at += 3) if (test(rgb[at], rgb[at + 1], rgb[at + 2])) found++;
  return found;
}
const isGreenish = (r: number, g: number, b: number) => g - Math.max(r, b) > 12;
const isMark = (r: number, g: number) => r - g > 120;
const isBlack = (r: number, g: number, b: number) => r + g + b === 0;

describe('redact and mark by box', () => {
  const { program, save, saveRefused } = useConverter();

  it('leaves nothing of what it covers, at any size, in any frame and in a drawing', async () => {
    // It reads the store, so it needs a home of its own.
    program.configure({});
    program.write('a.png', magick([...picture(), 'png:-']));
    program.write(
      'a.gif',
      magick([
        '-delay',
        '20',
        ...picture(),
        '(',
        '+clone',
        '-fill',
        'black',
        '-draw',
        'point 1,1',
        ')',
        'gif:-',
      ]),
    );
    program.write(
      'a.svg',
      '<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300"><path fill="#0f0" d="M101 53h60v30h-60z"/></svg>',
    );
    const crop = { x: 90, y: 40, width: 200, height: 100 };
    for (const source of ['a.png', 'a.gif', 'a.svg']) {
      for (const options of [{}, { size: '133' }, { size: '900', crop }, { rotate: 90 }]) {
        const extension = source === 'a.gif' ? 'gif' : 'png';
        const { file } = await save(source, extension, { ...options, redact: [SECRET] });
        assert.equal(count(file, isGreenish), 0, `${source} ${JSON.stringify(options)}`);
      }
    }
    const { file } = await save('a.gif', 'gif', { redact: [SECRET] });
    assert.equal(
      count(file, (r, _, b) => r > 0 && b < 255),
      2 * 60 * 30,
    );
    const stored = readdirSync(program.home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => readFileSync(join(parentPath, name)));
    const isStored = (bytes: Buffer) => stored.some((each) => each.equals(bytes));
    assert.deepEqual([file, ...['a.png', 'a.gif', 'a.svg'].map(program.read)].map(isStored), [
      true,
      false,
      false,
      false,
    ]);
  });

  it('covers the upright picture, and keeps no thumbnail of it', async () => {
    program.write('thumbnail.jpg', magick([...picture(), '-resize', '160', 'jpg:-']));
    program.write('a.jpg', withExif(magick([...picture(), '-rotate', '-90', 'jpg:-']), { orientation: 6 }));
    exiftool(
      '-overwrite_original',
      `-ThumbnailImage<=${program.path('thumbnail.jpg')}`,
      program.path('a.jpg'),
    );
    assert.match(exiftool('-ThumbnailImage', program.path('a.jpg')), /Binary data/);
    const { file, path } = await save('a.jpg', 'jpg', { redact: [{ x: 90, y: 40, width: 90, height: 60 }] });
    assert.deepEqual([count(file, isGreenish), exiftool('-preview:all', program.path(path))], [0, '']);
  });

  it('puts a label on the one side that is free, and hides nothing', async () => {
    const lines = [20, 28, 36, 92, 100, 108, 116].flatMap((y) => ['-draw', `line 0,${y} 399,${y}`]);
    const left = [56, 64, 72, 80].flatMap((y) => ['-draw', `line 0,${y} 90,${y}`]);
    const source = magick([...picture('-fill', 'black', ...lines, ...left), 'png:-']);
    program.write('a.png', source);
    const { status, stderr } = await program.run(
      'save',
      'a.png',
      'b.png',
      '--mark',
      '101,53,60,30,Save, then go',
    );
    assert.equal(status, 0, stderr);
    const file = program.read('b.png');
    assert.deepEqual([count(file, isBlack), count(file, isGreenish)], [count(source, isBlack), 60 * 30]);
    assert.ok(count(file, isMark, '-crop', '230x50+170+40') > 2000);
  });

  it('draws marks at a size that can be read, however small the result', async () => {
    program.write('a.png', magick([...picture(), 'png:-']));
    const mark = [{ x: 200, y: 200, width: 4, height: 4, label: 'Here' }];
    const [whole, half] = [
      await save('a.png', 'png', { mark }),
      await save('a.png', 'png', { mark, size: '200' }),
    ];
    assert.ok(count(half.file, isMark) > 0.9 * count(whole.file, isMark));
  });

  it('takes the letters that its own font lacks from the machine', async () => {
    program.write('a.png', magick(['-size', '400x300', 'xc:black', 'png:-']));
    const inkOf = async (label: string) =>
      count((await save('a.png', 'png', { mark: [{ ...SECRET, label }] })).file, isMark);
    // Hebrew, since every usual set of fonts has it. A longer label has a longer tag, and markup stays text.
    const [short, long] = [await inkOf('שמור'), await inkOf('שמור <b>קובץ</b>')];
    assert.ok(long > short + 1000, `${short} ${long}`);
  });

  it('saves nothing for a box that misses, a label that cannot be drawn, or a step that would spoil it', async () => {
    program.write('a.png', magick([...picture(), 'png:-']));
    const outside = { ...SECRET, x: 400 };
    const refusals: [object, RegExp][] = [
      [{ redact: [SECRET, outside] }, /is 400x300, and the box to redact holds none of it/],
      [{ mark: [SECRET, outside] }, /does not show the box of mark 2/],
      [{ mark: [SECRET], crop: { x: 200, y: 0, width: 50, height: 50 } }, /does not show the box of mark 1/],
      [{ mark: [{ ...SECRET, label: 'a \u{10FFFD}' }] }, /A label .*no font .*U\+10FFFD/],
      [{ mark: [SECRET], flip: 'horizontal' }, /flip would spoil mark/],
    ];
    for (const [options, message] of refusals)
      assert.match(await saveRefused('a.png', 'png', options), message);
  });
});
