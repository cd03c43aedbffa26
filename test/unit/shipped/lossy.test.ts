import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import sharp from 'sharp';
import { checkout } from '../../../scripts/checkout.mjs';
import { fidelityOf } from '../../../src/imaging/engine/fidelity';
import {
  difference,
  drawn,
  hasPublicPictures,
  logo,
  photo,
  pixelsOf,
  PUBLIC_PICTURES,
} from '../../support/artwork';
import { useConverter } from '../../support/conversions';
import { runs } from '../../support/fuzzing';
import { wav } from '../../support/images';
import { magick, shareChanged } from '../../support/judges';

/** What the result says of its own loss. */
function statedIn(text: string) {
  const [, share = '0', psnr = 'Infinity'] =
    /changed (?:under )?([\d.]+)% of pixels .* \(PSNR ([\d.]+) dB\)/.exec(text) ?? [];
  assert.match(text, /Encoding changed/);
  return { share: Number(share) / 100, psnr: Number(psnr) };
}

describe('what the shipped program converts', () => {
  const { program, save, compose, saveRefused } = useConverter();
  const editor = () => sharp(join(checkout, 'test/fixtures/pictures/editor.png'));

  it('keeps the white of a dashboard that has a palette', async function () {
    if (!hasPublicPictures) this.skip();
    const source = readFileSync(join(PUBLIC_PICTURES, 'dashboard.png'));
    program.write('dashboard.png', source);
    for (const quality of [88, 90, 92]) {
      const { file, text } = await save('dashboard.png', 'png', { quality });
      const share = shareChanged(await pixelsOf(file), await pixelsOf(source), 8);
      assert.ok(share < 0.005 && file.length < source.length / 2, text);
      assert.ok(Math.abs(statedIn(text).share - share) < 0.0001, text);
    }
  });

  it('states the loss of public pictures of every kind', async function () {
    if (!hasPublicPictures) this.skip();
    const paths = readdirSync(PUBLIC_PICTURES, { recursive: true }).filter((path) =>
      /\.(png|jpg|tiff?|avif|heic)$/i.test(path),
    );
    const calls = fc.tuple(fc.constantFrom(...paths), fc.constantFrom('png', 'webp', 'avif', 'gif'));
    const property = fc.asyncProperty(calls, async ([path, extension]) => {
      program.write(path, readFileSync(join(PUBLIC_PICTURES, path)));
      const exact = await pixelsOf((await save(path, 'png', { size: '99x99' })).file);
      const { file, text } = await save(path, extension, { size: '99x99', quality: 90 });
      const stated = text.includes('lossless, since') ? 0 : statedIn(text).share;
      assert.ok(Math.abs(stated - shareChanged(await pixelsOf(file), exact, 8.5)) < 0.02, text);
    });
    await fc.assert(property, runs(6));
  });

  it('has the loss that ImageMagick measures', async () => {
    program.write('photo.png', await photo(240, 160).png().toBuffer());
    const results = [
      await save('photo.png', 'jpg'),
      await save('photo.png', 'webp', { maxBytes: 2000 }),
      await save('photo.png', 'png', { quality: 70 }),
      await save('photo.png', 'gif'),
      await compose('jpg', { layers: [{ source: 'photo.png', x: 0, y: 0 }], quality: 30 }),
    ];
    for (const { path, text } of results) {
      const pair = [program.path('photo.png'), program.path(path), '-alpha', 'off'];
      const psnr = Number(
        magick([...pair, '-metric', 'PSNR', '-compare', '-format', '%[distortion]', 'info:']),
      );
      assert.ok(Math.abs(statedIn(text).psnr - psnr) < 0.1, `${psnr}: ${text}`);
    }
  });

  it('is never a larger PNG for a quality, and says what was done', async () => {
    const ramp =
      '<linearGradient id="g"><stop stop-color="#f00"/><stop offset="1" stop-color="#0ff"/></linearGradient>';
    const gradient = drawn(600, 200, `${ramp}<rect width="600" height="200" fill="url(#g)"/>`);
    program.write(
      'gradient.png',
      await gradient.png({ adaptiveFiltering: true, compressionLevel: 9 }).toBuffer(),
    );
    program.write(
      'small.png',
      await editor().resize(300).png({ colours: 16, compressionLevel: 9 }).toBuffer(),
    );
    for (const source of ['gradient.png', 'small.png']) {
      for (const size of [undefined, '280']) {
        const [lossless, { file, text }] = [
          await save(source, 'png', { size }),
          await save(source, 'png', { size, quality: 90 }),
        ];
        assert.ok(file.length <= lossless.file.length, text);
        assert.match(
          text,
          file.equals(lossless.file) ? /lossless, since a palette would be no smaller/ : /with a palette/,
        );
      }
    }
  });

  it('agrees with native libvips for any size, format, quality and option', async () => {
    const sources = {
      'photo.jpg': await photo(150, 100).jpeg({ quality: 95, chromaSubsampling: '4:4:4' }).toBuffer(),
      'editor.png': await editor().extract({ left: 0, top: 0, width: 150, height: 100 }).png().toBuffer(),
      'logo.webp': await logo().resize(150, 100).webp({ lossless: true }).toBuffer(),
    };
    for (const [name, bytes] of Object.entries(sources)) program.write(name, bytes);
    const side = fc.integer({ min: 1, max: 180 });
    const optional = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 2 });
    const calls = fc.record({
      source: fc.constantFrom(...Object.keys(sources)),
      extension: fc.constantFrom('png', 'jpg', 'webp', 'avif', 'gif'),
      crop: optional(
        fc.record({
          x: fc.nat(50),
          y: fc.nat(40),
          width: fc.integer({ min: 20, max: 100 }),
          height: fc.integer({ min: 20, max: 60 }),
        }),
      ),
      size: fc.tuple(side, side),
      fit: fc.constantFrom('cover', 'contain'),
      background: optional(fc.constantFrom('#ffffff', '#0f172a')),
      quality: optional(fc.integer({ min: 1, max: 100 })),
    });
    const property = fc.asyncProperty(
      calls,
      async ({ source, extension, size: [width, height], quality, ...rest }) => {
        const { crop = { x: 0, y: 0, width: 150, height: 100 }, fit, background } = rest;
        const options = { ...rest, size: `${width}x${height}` };
        const exact = await pixelsOf((await save(source, 'png', options)).file);
        const native = sharp(sources[source])
          .extract({ ...crop, left: crop.x, top: crop.y })
          .resize(width, height, { fit, background: background ?? '#0000' });
        const expected = await (background ? native.flatten({ background }) : native).png().toBuffer();
        // The two may place the picture a fraction of a pixel apart, which shows in a tiny one.
        const { mean } = difference(exact, await pixelsOf(expected));
        assert.ok(mean < 6 + 200 / Math.min(width, height), `${mean} from native libvips`);

        const { file, text, path } = await save(source, extension, { ...options, quality });
        if (extension === 'png' && !text.includes('with a palette')) {
          return assert.equal(difference(await pixelsOf(file), exact).max, 0, path);
        }
        const meant =
          extension === 'jpg'
            ? await save(source, 'png', { background: 'white', ...JSON.parse(JSON.stringify(options)) })
            : undefined;
        const share = shareChanged(await pixelsOf(file), meant ? await pixelsOf(meant.file) : exact, 8.5);
        assert.ok(Math.abs(statedIn(text).share - share) < 0.02 + 2 / (width * height), `${share}: ${text}`);
      },
    );
    await fc.assert(property, runs(15));
  });

  it('says which option had no effect, and what the format could not hold', async () => {
    program.write('logo.png', await logo().resize(64).png().toBuffer());
    program.write('photo.jpg', await photo(64, 48).jpeg({ quality: 40 }).toBuffer());
    for (const [source, extension, options, expected] of [
      ['logo.png', 'ico', { quality: 50 }, /quality had no effect: an ICO is lossless/],
      [
        'logo.png',
        'png',
        { fit: 'contain', size: '32' },
        /fit had no effect: it needs a size with width and height/,
      ],
      [
        'logo.png',
        'png',
        { removeBackground: true },
        /removeBackground had no effect: the background is clear/,
      ],
      ['logo.png', 'png', { holes: 'clear' }, /holes had no effect/],
      ['logo.png', 'gif', {}, /GIF has no partial transparency/],
      ['photo.jpg', 'png', { background: 'red' }, /background had no effect/],
      ['photo.jpg', 'png', { crop: { x: 40, y: 0, width: 40, height: 9 } }, /crop passes the edge .* 64x48/],
      ['photo.jpg', 'jpg', { quality: 100 }, /larger than the source/],
    ]) {
      assert.match((await save(source, extension, options)).text, expected);
    }
    const { text } = await compose('png', {
      layers: [{ source: 'logo.png', x: 99, y: 0, fit: 'cover' }],
      size: '64x64',
      frame: 2,
    });
    assert.match(
      text,
      /fit had no effect on layer 1.*frame had no effect[^]*Layer 1 lies outside the picture/,
    );
    program.write('editor.png', await editor().resize(200).png().toBuffer());
    const colorsAt = async (quality: number) =>
      Number(
        magick(['gif:-', '-format', '%k', 'info:'], (await save('editor.png', 'gif', { quality })).file),
      );
    const counts = [await colorsAt(45), await colorsAt(80), await colorsAt(100)];
    assert.ok(counts[0] < counts[1] && counts[1] < counts[2], String(counts));
  });

  it('is not written where it cannot be what was asked for', async () => {
    program.write('logo.png', await logo().resize(64).png().toBuffer());
    program.write('blank.png', await drawn(64, 64, '<rect width="64" height="64"/>').png().toBuffer());
    program.write('photo.png', await photo(200, 200).png().toBuffer());
    program.write('tall.png', await drawn(2, 17_000, '').png().toBuffer());
    program.write('sound.wav', wav());
    for (const [source, extension, options, expected] of [
      [
        'sound.wav',
        'wav',
        { size: '64', quality: 50 },
        /WAV, which Easel can only save unchanged, so it cannot meet: size, quality/,
      ],
      ['sound.wav', 'wav', { maxBytes: 10 }, /cannot meet: maxBytes/],
      ['sound.wav', 'mp3', {}, /must end in one of: \.wav/],
      ['logo.png', 'jpg', { maxBytes: 50 }, /does not fit in 50 bytes at any quality/],
      ['logo.png', 'ico', { size: '512' }, /at most 256 pixels/],
      ['logo.png', 'png', { size: '9x9', padding: 5 }, /no room inside a padding of 5/],
      [
        'logo.png',
        'png',
        { crop: { x: 70, y: 0, width: 9, height: 9 } },
        /is 64x64, and the crop holds none of it/,
      ],
      ['logo.png', 'png', { frame: 2 }, /has 1 frame, so there is no frame 2/],
      ['tall.png', 'webp', {}, /holds at most 16383 pixels a side/],
      ['tall.png', 'png', { size: '100' }, /cannot be resized to 100x850000/],
      ['blank.png', 'png', { trim: true }, /trimming would leave nothing/],
      ['blank.png', 'png', { removeBackground: true }, /nothing would be left of it/],
      ['blank.png', 'png', { removeBackground: 'white' }, /does not have that colour along its border/],
      ['photo.png', 'png', { removeBackground: true }, /has no flat background/],
      ['photo.png', 'png', { pixelArt: true }, /shows no grid of pixels/],
    ]) {
      assert.match(await saveRefused(source, extension, options), expected);
    }
  });
});

describe('the check of a lossy result', () => {
  it('calls a white area that turned grey broken, unless so low a quality was asked for', async () => {
    const page = async (card: string) =>
      pixelsOf(
        await drawn(
          96,
          96,
          `<rect width="96" height="96" fill="#248"/><rect width="96" height="32" fill="${card}"/>`,
        )
          .png()
          .toBuffer(),
      );
    const pair = [await page('white'), await page('#f5f7fa')];
    assert.deepEqual(
      [92, 88, 20].map((quality) => fidelityOf([pair], quality).isBroken),
      [true, true, false],
    );
  });
});
