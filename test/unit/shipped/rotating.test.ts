import assert from 'node:assert/strict';
import { difference, svgOf } from '../../support/artwork';
import { useConverter } from '../../support/conversions';
import { jpeg, png, withExif } from '../../support/images';
import { magick, shareChanged } from '../../support/judges';

/** No two of its sides or corners are alike. */
const picture = { width: 61, height: 40, paint: (x, y) => [x * 4, y * 6, x < 20 && y < 12 ? 255 : 0] };

/** What ImageMagick sees in a file, after these operators. The frames of an animation lie one below the other. */
function seen(file: Uint8Array, operators = '') {
  const line =
    `- -coalesce -auto-orient +repage -background none ${operators} +repage -append -depth 8`.split(/ +/);
  const [width, height] = magick([...line, '-format', '%w %h', 'info:'], file)
    .toString()
    .split(' ')
    .map(Number);
  return { width, height, rgba: magick([...line, 'rgba:-'], file) };
}

describe('rotate and flip, in the shipped program', () => {
  const { program, save, saveRefused } = useConverter();
  const assertLike = async (
    source: string,
    options: object,
    operators: string,
    levels = 0,
    extension = 'png',
  ) => {
    const { file } = await save(source, extension, options);
    const share = shareChanged(seen(file), seen(program.read(source), operators), levels);
    assert.ok(share <= (levels && 0.02), `${share} differs from ${operators}`);
    return file;
  };

  it('change no pixel at a right angle, and come after crop and before size', async () => {
    program.write('a.png', png(picture));
    const crop = { x: 5, y: 3, width: 40, height: 20 };
    await assertLike('a.png', { rotate: 90 }, '-rotate 90');
    await assertLike('a.png', { rotate: 540 }, '-rotate 180');
    await assertLike('a.png', { rotate: -90, crop }, '-crop 40x20+5+3 +repage -rotate 270');
    await assertLike('a.png', { flip: 'horizontal', crop }, '-crop 40x20+5+3 -flop');
    await assertLike('a.png', { flip: 'vertical', rotate: 90 }, '-rotate 90 -flip');
    await assertLike('a.png', { rotate: 90, size: '40x30' }, '-rotate 90 +repage -crop 40x30+0+15');
    await assertLike(
      'a.png',
      { rotate: 270, size: '10', crop },
      '-crop 40x20+5+3 +repage -rotate 270 -resize 10x',
      16,
    );
    const { file, text } = await save('a.png', 'png', { rotate: 360 });
    assert.deepEqual(file, program.read('a.png'));
    assert.match(text, /rotate had no effect/);
  });

  it('turn a photo from the way that it shows', async () => {
    for (const orientation of [2, 5, 6]) {
      program.write('a.jpg', withExif(jpeg(picture), { orientation }));
      const options = { crop: { x: 2, y: 4, width: 30, height: 20 }, rotate: 90, flip: 'horizontal' };
      await assertLike('a.jpg', options, '-crop 30x20+2+4 +repage -rotate 90 -flop', 4);
    }
  });

  it('keep all of a picture at any other angle, in the middle of clear corners', async () => {
    program.write('a.png', png(picture));
    for (const [rotate, size] of [
      [30, '73x66'],
      [-100, '50x68'],
    ] as const) {
      const [width, height] = size.split('x').map(Number);
      const viewport = `-define distort:viewport=${size}+0+0`;
      const turn = `-distort SRT 30.5,20,1,${rotate},${width / 2},${height / 2}`;
      await assertLike('a.png', { rotate }, `-alpha set -virtual-pixel transparent ${viewport} ${turn}`, 40);
    }
    const { file } = await save('a.png', 'png', { rotate: 30, size: '146x66', background: 'red' });
    assert.deepEqual([...seen(file, '-crop 1x1+20+33').rgba], [255, 0, 0, 255]);
    program.write('long.png', png({ width: 60_000, height: 2 }));
    assert.match(
      await saveRefused('long.png', 'png', { rotate: 45 }),
      /42428x42428 when rotated, over the limit/,
    );
  });

  it('leave no border around a trimmed subject, and no new colour in pixel art', async () => {
    program.write('dot.svg', svgOf(100, 100, '<circle cx="40" cy="50" r="30"/>'));
    const { width } = seen((await save('dot.svg', 'png', { trim: true, rotate: 45 })).file);
    assert.ok(Math.abs(width - 61) <= 1, `${width} wide`);
    const paint = (x, y) => (((x >> 3) + (y >> 3)) % 2 ? [255, 0, 0] : [0, 0, 255]);
    program.write('art.png', png({ width: 128, height: 128, paint }));
    const { file } = await save('art.png', 'png', { pixelArt: true, rotate: 20 });
    assert.equal(magick(['-', '-format', '%k', 'info:'], file).toString(), '3');
  });

  it('turn every frame of an animation, and keep its timing', async () => {
    const frame = (color, at) => [
      '(',
      '-size',
      '30x20',
      'xc:white',
      '-fill',
      color,
      '-draw',
      `rectangle ${at},2 ${at + 6},9`,
      ')',
    ];
    program.write(
      'a.gif',
      magick(['-delay', '7', ...frame('red', 1), '-delay', '30', ...frame('blue', 12), 'gif:-']),
    );
    const turned = await assertLike('a.gif', { rotate: 90, flip: 'vertical' }, '-rotate 90 -flip', 0, 'gif');
    const { file: tilted } = await save('a.gif', 'gif', { rotate: 45 });
    const timing = (file) => magick(['-', '-coalesce', '-format', '%wx%h %T,', 'info:'], file).toString();
    assert.deepEqual([turned, tilted].map(timing), ['20x30 7,20x30 30,', '36x36 7,36x36 30,']);
  });

  it('draw an SVG as sharp as it is upright', async () => {
    program.write('a.svg', svgOf(24, 10.5, '<path d="M1 1H20L3 9Z" fill="teal"/>'));
    for (const crop of [undefined, { x: 2, y: 1, width: 12, height: 6 }]) {
      const upright = await save('a.svg', 'png', { crop, size: '480' });
      const turned = await save('a.svg', 'png', { crop, rotate: 90, flip: 'horizontal', size: 'x480' });
      assert.equal(difference(seen(turned.file), seen(upright.file, '-rotate 90 -flop')).max, 0);
    }
  });

  it('are flags of the program, and go into recipes', async () => {
    program.configure({ recipes: true });
    program.write('a.png', png(picture));
    const { status, stderr } = await program.run(
      'save',
      'a.png',
      'b.png',
      '--rotate',
      '-90',
      '--flip',
      'vertical',
    );
    assert.equal(status, 0, stderr);
    assert.equal(difference(seen(program.read('b.png')), seen(png(picture), '-rotate 270 -flip')).max, 0);
    const { assets } = JSON.parse(program.read('.easel/recipes.json').toString());
    const { rotate, flip } = assets['b.png'].input;
    assert.deepEqual([rotate, flip], [-90, 'vertical']);
  });
});
