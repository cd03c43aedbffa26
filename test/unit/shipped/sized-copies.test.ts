import assert from 'node:assert/strict';
import sharp from 'sharp';
import { difference, photo, pixelsOf } from '../../support/artwork';
import { useConverter } from '../../support/conversions';
import { image, startScriptedProvider } from '../../support/provider';

describe('a generated picture that was sized, in the shipped program', () => {
  const { program, call, save, compose } = useConverter();
  let server;
  before(async () => (server = await startScriptedProvider()));
  after(() => server.close());

  it('is saved, composed and edited from what its file shows, at the resolution of the original', async () => {
    const models = { painter: { kind: 'images' } };
    program.configure({
      providers: { test: { ...server.settings['test-chat'], models } },
      imageModel: 'test/painter',
    });
    program.env = server.env;
    const original = await photo(384, 256).png().toBuffer();
    server.respond(() => [image(original)]);
    await call('generate_image', { prompt: 'A banner', size: '120x30', path: 'banner.png' });
    const assertShows = async (file: Uint8Array, left: number, width: number) => {
      const got = await pixelsOf(file);
      const part = sharp(original)
        .extract({ left, top: 80, width, height: 96 })
        .resize(got.width, got.height);
      const { max } = difference(got, await pixelsOf(await part.png().toBuffer()));
      assert.ok(max <= 1, `${got.width}x${got.height} is off by ${max}`);
    };

    const square = await save('banner.png', 'png', { size: '30x30' });
    await assertShows(square.file, 144, 96);
    assert.match(square.text, /75% was cut off/);
    const half = await save('banner.png', 'png', { size: '60x15' });
    await assertShows(half.file, 0, 384);
    assert.doesNotMatch(half.text, /cut off/);
    await assertShows((await save(square.path, 'png', { size: '96' })).file, 144, 96);
    const layers = [{ source: 'banner.png', x: 0, y: 0, size: '192x96' }];
    await assertShows((await compose('png', { layers })).file, 96, 192);

    await call('generate_image', { prompt: 'At night', sources: ['banner.png'] });
    await assertShows(server.requests.at(-1).images[0].bytes, 0, 384);
  });
});
