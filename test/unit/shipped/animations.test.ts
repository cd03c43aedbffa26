import assert from 'node:assert/strict';
import { deflateSync } from 'node:zlib';
import sharp from 'sharp';
import { pngChunk } from '../../../src/imaging/png';
import { difference, drawn, pixelsOf } from '../../support/artwork';
import { fixturePicture, useChromiumFrames, useConverter } from '../../support/conversions';
import { pixelAt } from '../../support/images';
import { magick } from '../../support/judges';

const [RED, LIME, BLUE] = [
  [255, 0, 0, 255],
  [0, 255, 0, 255],
  [0, 0, 255, 255],
];

/** 32 px a side, with a stand-in that is no frame, and frames that use each way to blend and to dispose. */
function apng(): Buffer {
  const words = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer).swap32();
  const square = (side: number, color: number[]) =>
    deflateSync(
      Buffer.from(
        Array(side)
          .fill([0, Array(side).fill(color)])
          .flat(3),
      ),
    );
  const frames = [
    { side: 32, at: 0, color: RED, dispose: 0, blend: 0 },
    { side: 16, at: 0, color: [0, 0, 255, 128], dispose: 2, blend: 1 },
    { side: 16, at: 16, color: LIME, dispose: 1, blend: 0 },
    { side: 8, at: 4, color: [0, 0, 0, 0], dispose: 0, blend: 0 },
  ];
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    pngChunk('IHDR', Buffer.from([...words(32, 32), 8, 6, 0, 0, 0])),
    pngChunk('acTL', words(frames.length, 3)),
    pngChunk('IDAT', square(32, BLUE)),
    ...frames.flatMap(({ side, at, color, dispose, blend }, index) => [
      pngChunk(
        'fcTL',
        Buffer.from([...words(2 * index, side, side, at, at), 0, index + 1, 0, 10, dispose, blend]),
      ),
      pngChunk('fdAT', Buffer.concat([words(2 * index + 1), square(side, color)])),
    ]),
    pngChunk('IEND', Buffer.alloc(0)),
  ]);
}

async function gifOf(contents: string[], delay: number[]) {
  const frames = await Promise.all(contents.map((content) => drawn(200, 200, content).png().toBuffer()));
  return sharp(frames, { join: { animated: true } })
    .gif({ delay })
    .toBuffer();
}
const flat = (fill: string) => `<rect width="200" height="200" fill="${fill}"/>`;

describe('an animation in the shipped program', () => {
  const { program, call, save, compose, saveRefused, composeRefused } = useConverter();
  const played = useChromiumFrames();

  it('keeps every frame of an animated PNG as Chromium plays it, and shows them to a model', async () => {
    program.write('in.png', apng());
    const source = await played(apng(), 'png');
    for (const [extension, options] of [
      ['png', { background: '#0000' }],
      ['png', { background: '#0000', quality: 90 }],
      ['gif', {}],
      ['webp', {}],
    ]) {
      const { file, text } = await save('in.png', extension, options);
      const { frames, plays } = await played(file, extension);
      assert.deepEqual([frames.map(({ delayMs }) => delayMs), plays], [[100, 200, 300, 400], 3], extension);
      frames.forEach((frame, index) =>
        assert.ok(
          difference(frame, source.frames[index]).mean < (extension === 'webp' ? 4 : 0.5),
          `${extension} ${index}`,
        ),
      );
      assert.match(text, /animated/);
    }
    const third = await save('in.png', 'png', { frame: 3 });
    assert.equal(difference(await pixelsOf(third.file), source.frames[2]).max, 0);
    const still = await save('in.png', 'jpg');
    assert.match(
      still.text,
      /Pick another with frame[^]*has 4 frames, and out\/\d+\.jpg holds only the first/,
    );
    assert.ok(pixelAt(await pixelsOf(still.file), 8, 8)[0] > 240);
    assert.match((await call('view_media', { source: 'in.png' })).text, /It lasts 1 s at 32x32.*4 frames/);
  });

  it('scales, trims and clears each frame by itself', async () => {
    program.write('flags.gif', await gifOf(['red', 'lime', 'blue'].map(flat), [100, 100, 100]));
    const small = await played((await save('flags.gif', 'gif', { size: '33' })).file, 'gif');
    assert.deepEqual(
      small.frames.map((frame) => [pixelAt(frame, 9, 0), pixelAt(frame, 9, 32)]),
      [RED, LIME, BLUE].map((color) => [color, color]),
    );

    const dotAt = (x: number) => `${flat('white')}<rect x="${x}" y="90" width="20" height="20" fill="blue"/>`;
    program.write('dot.gif', await gifOf([flat('white'), dotAt(50), dotAt(110)], [100, 100, 100]));
    const { frames } = await played(
      (await save('dot.gif', 'gif', { removeBackground: true, trim: true })).file,
      'gif',
    );
    assert.deepEqual(
      frames.map((frame) => [frame.width, pixelAt(frame, 10, 10)[3], pixelAt(frame, 70, 10)[3]]),
      [
        [80, 0, 0],
        [80, 255, 0],
        [80, 0, 255],
      ],
    );
  });

  it('moves as a layer or a cell, or is refused with a way to pick a frame', async () => {
    program.write('slow.gif', await gifOf(['red', 'lime'].map(flat), [300, 100]));
    program.write('quick.gif', await gifOf(['blue', 'red'].map(flat), [100, 100]));
    const grid = { sources: ['slow.gif', 'quick.gif'], columns: 2, cell: '20x20' };
    const { frames } = await played((await compose('gif', { grid })).file, 'gif');
    assert.deepEqual(
      frames.map((frame) => [frame.delayMs, pixelAt(frame, 10, 10), pixelAt(frame, 30, 10)]),
      [
        [100, RED, BLUE],
        [100, RED, RED],
        [100, RED, BLUE],
        [100, LIME, RED],
      ],
    );

    const layers = [
      { source: 'slow.gif', x: 0, y: 0, size: '40' },
      { text: 'I', x: 4, y: 0, fontSize: 30, font: 'Inter Bold' },
    ];
    const labelled = await played((await compose('webp', { layers })).file, 'webp');
    assert.deepEqual(
      labelled.frames.map((frame) => Math.max(...pixelAt(frame, 8, 18).slice(0, 3)) < 90),
      [true, true],
    );
    for (const input of [{ grid }, { layers }]) {
      assert.match(
        await composeRefused('png', input),
        /slow\.gif has 2 frames\. .*\.gif or \.webp\. To use one, give `frame`, from 1 to 2/,
      );
      assert.deepEqual(
        pixelAt(await pixelsOf((await compose('png', { ...input, frame: 2 })).file), 18, 2),
        LIME,
      );
    }
    assert.match(await composeRefused('png', { layers, frame: 3 }), /has only 2 frames/);
    assert.match(
      await composeRefused('gif', { layers, size: '9000x9000' }),
      /2 frames of 9000x9000, over the limit/,
    );
  });

  it('names the pages of a TIFF and the frames of an AVIF that it leaves out', async () => {
    program.write(
      'pages.tiff',
      magick(['-size', '40x30', 'xc:red', '-size', '30x50', 'xc:blue', '-depth', '8', 'tiff:-']),
    );
    assert.match((await save('pages.tiff', 'png')).text, /has 2 frames, and .* holds only the first/);
    const second = await pixelsOf((await save('pages.tiff', 'png', { frame: 2 })).file);
    assert.deepEqual([second.width, second.height, pixelAt(second, 5, 5)], [30, 50, BLUE]);
    assert.match(
      await saveRefused('pages.tiff', 'png', { frame: 3 }),
      /has 2 frames, so there is no frame 3/,
    );

    program.write('moving.avif', fixturePicture('animated.avif'));
    assert.match((await save('moving.avif', 'png')).text, /has 4 frames, and .* holds only the first/);
    assert.match(
      await saveRefused('moving.avif', 'webp'),
      /can read only the first\. For that one, give frame 1/,
    );
    assert.match(await saveRefused('moving.avif', 'png', { frame: 2 }), /can read only the first/);
    assert.match((await save('moving.avif', 'webp', { frame: 1 })).text, /frame 1 of 4/);
  });
});
