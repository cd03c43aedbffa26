import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync, truncateSync } from 'node:fs';
import sharp from 'sharp';
import { pngChunk } from '../../../src/imaging/png';
import { difference, drawn, photo, pixelsOf } from '../../support/artwork';
import { useConverter } from '../../support/conversions';
import { magick, shareChanged } from '../../support/judges';

/** A shadow, small text, and one small red dot that a palette could lose. */
const card = () =>
  drawn(
    240,
    120,
    `<filter id="f"><feGaussianBlur stdDeviation="6"/></filter><rect width="240" height="120" fill="#f8f9fc"/>
     <rect x="20" y="24" width="200" height="80" fill="#889" filter="url(#f)"/><rect x="20" y="20" width="200" height="80" fill="#fff"/>
     <text x="30" y="50" font-size="13" fill="#4e73df">Earnings (monthly)</text><text x="30" y="80" font-size="20" fill="#1cc88a">$40,000</text>
     <circle cx="200" cy="40" r="3" fill="#e00"/>`,
  );

describe('shrinking pictures', () => {
  const { program, call, save, saveRefused, compose } = useConverter();
  const auto = { quality: 'auto' };

  describe('the quality "auto"', () => {
    it('makes a screenshot far smaller, and keeps its white, its shadow and a small red dot', async () => {
      program.write('card.png', await card().png().toBuffer());
      const source = await pixelsOf(program.read('card.png'));
      for (const extension of ['png', 'webp']) {
        const { file, text } = await save('card.png', extension, auto);
        const result = await pixelsOf(file);
        const colorAt = (x: number, y: number) => [...result.rgba.subarray((y * 240 + x) * 4).subarray(0, 3)];
        assert.ok(file.length < 0.6 * program.read('card.png').length, text);
        assert.ok(shareChanged(source, result, 24) < 0.002, text);
        assert.deepEqual(colorAt(150, 90), [255, 255, 255]);
        assert.ok(colorAt(200, 40)[0] > 220 && colorAt(200, 40)[1] < 20, String(colorAt(200, 40)));
        assert.match(text, /It looks the same\. It has \d+% of the source's/);
      }
    });

    it('shrinks a photo in each format, and stays close to it', async () => {
      program.write('photo.png', await photo(96, 64).png().toBuffer());
      for (const extension of ['jpg', 'webp', 'avif', 'png']) {
        const { file, text } = await save('photo.png', extension, auto);
        assert.ok(file.length < 0.8 * program.read('photo.png').length, text);
        assert.ok(difference(await pixelsOf(program.read('photo.png')), await pixelsOf(file)).mean < 6, text);
      }
    });

    it('is never larger than its source', async () => {
      const small = await photo(160, 120).jpeg({ quality: 30, mozjpeg: true }).toBuffer();
      program.write('small.jpg', small);
      const { file, text } = await save('small.jpg', 'jpg', auto);
      assert.deepEqual([file, /stays as it is/.test(text)], [small, true]);
      assert.match(await saveRefused('small.jpg', 'png', auto), /no PNG that small looks like it/);
      program.write('a.ico', magick(['-size', '32x32', 'xc:red', 'ico:-']));
      assert.deepEqual((await save('a.ico', 'ico', auto)).file, program.read('a.ico'));
      // Only more pixels, or a drawing's, may take more bytes.
      await save('small.jpg', 'jpg', { ...auto, size: '320' });
      program.write(
        'a.svg',
        '<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64"><circle r="50"/></svg>',
      );
      await save('a.svg', 'png', auto);
      assert.match((await save('a.svg', 'svg', auto)).text, /exact bytes.*quality had no effect/);
    });

    it('keeps to maxBytes, and then says that it shows', async () => {
      program.write('photo.png', await photo(160, 120).png().toBuffer());
      const { file, text } = await save('photo.png', 'jpg', { ...auto, maxBytes: 1000 });
      assert.ok(file.length <= 1000);
      assert.match(text, /No file that small looks quite the same/);
    });

    it('keeps transparency and every frame, and serves compose_media', async () => {
      program.write(
        'a.gif',
        magick(['-delay', '10', '-size', '40x40', 'gradient:red-blue', 'gradient:', 'gif:-']),
      );
      const { path } = await save('a.gif', 'webp', auto);
      assert.equal((await sharp(program.path(path)).metadata()).pages, 2);
      const { file } = await compose('png', {
        ...auto,
        size: '90x40',
        layers: [{ text: 'Hi', x: 9, y: 0, fontSize: 30 }],
      });
      assert.equal((await pixelsOf(file)).rgba[3], 0);
    });
  });

  describe("the repository's pictures", () => {
    const plain = (width: number, height: number) =>
      sharp({ create: { width, height, channels: 3, background: 'teal' } });

    it('are listed by size with their dimensions, less what Git ignores, by the program and over MCP', async () => {
      const jpeg = await plain(30, 20).jpeg().withMetadata({ orientation: 6 }).toBuffer();
      const comment = Buffer.concat([Buffer.from([0xff, 0xfe, 0xff, 0xff]), Buffer.alloc(0xfffd, 32)]);
      program.write(
        'a/Late size.JPG',
        Buffer.concat([jpeg.subarray(0, 2), comment, comment, jpeg.subarray(2)]),
      );
      program.write('scan.tif', await plain(200, 150).tiff({ compression: 'none' }).toBuffer());
      const png = await plain(5, 6).png().toBuffer();
      const note = pngChunk('tEXt', Buffer.alloc(70_000, 'note\0'));
      program.write('noted.png', Buffer.concat([png.subarray(0, 33), note, png.subarray(33)]));
      program.write('pointer.png', 'version https://git-lfs.github.com/spec/v1\n');
      for (const path of ['huge.png', 'dist/a.png', 'a/skip.png', 'node_modules/x/a.png'])
        program.write(path, await plain(8, 4).png().toBuffer());
      // No file this large could be read whole.
      truncateSync(program.path('huge.png'), 3e9);
      program.write('.gitignore', 'dist/\r\n');
      program.write('a/.gitignore', '*.png');
      mkdirSync(program.path('.git'));
      symlinkSync(program.path('dist'), program.path('linked'), 'junction');

      const { files } = JSON.parse((await program.run('list', '--sort', 'size', '--json')).stdout);
      assert.deepEqual(
        files.map(({ path, width, height }) => [path, width, height]),
        [
          ['huge.png', 8, 4],
          ['a/Late size.JPG', 20, 30],
          ['scan.tif', 200, 150],
          ['noted.png', 5, 6],
          ['pointer.png', undefined, undefined],
        ],
      );
      const { text } = await call('list_media', { sort: 'size', limit: 1 });
      assert.equal(text, 'file huge.png | 8x4 | 3000 MB\n[4 more. Go on with skip 1.]');
    });

    it('are each listed once beside what Easel made, and in pages', async () => {
      const png = await plain(8, 4).png().toBuffer();
      for (let index = 0; index < 120; index++) program.write(`tiles/${index}.png`, png);
      const { path } = await save('tiles/0.png', 'webp');
      const { text } = await call('list_media', { query: 'webp' });
      assert.deepEqual(text.match(/(at|file) out\/\S+/g), [`at ${path}`]);
      const { stdout, stderr } = await program.run('list', '--scope', 'repository');
      assert.deepEqual([stdout.trim().split('\n').length, /21 more/.test(stderr)], [100, true]);
    });
  });
});
