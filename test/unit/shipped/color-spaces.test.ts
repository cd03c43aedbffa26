import assert from 'node:assert/strict';
import sharp from 'sharp';
import { pngChunk } from '../../../src/imaging/png';
import { difference, drawn, pixelsOf } from '../../support/artwork';
import { fixturePicture, useConverter } from '../../support/conversions';
import { pixelAt } from '../../support/images';
import { useChromium } from '../../support/judges';

/** The HEIC has these too. */
const PATCHES = ['rgb(200,80,60)', 'rgb(90,140,100)', 'rgb(60,90,180)', 'rgb(128,128,128)'];
const chart = () =>
  drawn(
    64,
    64,
    PATCHES.map((fill, index) => `<rect x="${16 * index}" width="16" height="64" fill="${fill}"/>`).join(''),
  ).removeAlpha();

const withChunks = (png: Buffer, ...chunks: Buffer[]) =>
  Buffer.concat([png.subarray(0, 33), ...chunks, png.subarray(33)]);
const cicp = (primaries: number, transfer: number) =>
  pngChunk('cICP', Buffer.from([primaries, transfer, 0, 1]));
const numbers = (type: string, ...values: number[]) =>
  pngChunk(type, Buffer.from(Uint32Array.from(values).buffer).swap32());

function withNclx(avif: Buffer, primaries: number, transfer: number) {
  const file = Buffer.from(avif);
  file.set([0, primaries, 0, transfer], file.indexOf('nclx') + 4);
  return file;
}

describe('colours that a file declares without a profile, in the shipped program', () => {
  const { program, call, save, saveRefused } = useConverter();
  const withPage = useChromium();

  it('are those that Chromium shows', async () => {
    const [png, avif] = [await chart().png().toBuffer(), await chart().avif({ lossless: true }).toBuffer()];
    const adobeRgb = numbers('cHRM', 31_270, 32_900, 64_000, 33_000, 21_000, 71_000, 15_000, 6000);
    const files = {
      'p3.avif': withNclx(avif, 12, 13),
      'cinema.avif': withNclx(avif, 11, 17),
      'bt2020.avif': withNclx(avif, 9, 14),
      'linear.avif': withNclx(avif, 1, 8),
      'hlg.avif': withNclx(avif, 9, 18),
      'p3.png': withChunks(png, cicp(12, 13)),
      'bt709.png': withChunks(png, cicp(1, 1)),
      'pq.png': withChunks(png, cicp(9, 16)),
      'over-a-profile.png': withChunks(await chart().withIccProfile('p3').png().toBuffer(), cicp(9, 13)),
      'adobe.png': withChunks(png, numbers('gAMA', 45_471), adobeRgb),
    };
    await withPage({ viewport: { width: 64, height: 64 } }, async (page) => {
      const shown = async (name: string) => {
        const address = `data:image/${name.split('.')[1]};base64,${files[name].toString('base64')}`;
        await page.setContent(`<body style="margin:0"><img src="${address}">`);
        return pixelsOf(await page.screenshot());
      };
      for (const [name, bytes] of Object.entries(files)) {
        program.write(name, bytes);
        const saved = await pixelsOf((await save(name, 'png', { size: '64x63' })).file);
        const expected = await shown(name);
        for (const x of [8, 24, 40, 56]) {
          const [got, wanted] = [pixelAt(saved, x, 8), pixelAt(expected, x, 8)];
          // Browsers have no one way to show highlights on an ordinary screen.
          const within = /pq|hlg/.test(name) ? 8 : 2;
          assert.ok(
            got.every((sample, at) => Math.abs(sample - wanted[at]) <= within),
            `${name}: ${got} for ${wanted}`,
          );
        }
      }
      const { pictures } = await call('view_media', { source: 'p3.png' });
      assert.ok(difference(await pixelsOf(pictures[0]), await shown('p3.png')).max <= 2);

      program.write('p3.heic', fixturePicture('display-p3.heic'));
      const fromHeic = await pixelsOf((await save('p3.heic', 'png')).file);
      assert.ok(difference(fromHeic, await shown('p3.avif')).mean < 1.5);
    });
  });

  it('are named where they are not applied', async () => {
    const png = await chart().png().toBuffer();
    program.write('linear.png', withChunks(png, numbers('gAMA', 100_000)));
    const { file, text } = await save('linear.png', 'png', { size: '64x63' });
    assert.deepEqual(pixelAt(await pixelsOf(file), 56, 8), [128, 128, 128, 255]);
    assert.match(text, /states a gamma of 1, which was not applied/);
    program.write('log.avif', withNclx(await sharp(png).avif({ lossless: true }).toBuffer(), 1, 9));
    assert.match(await saveRefused('log.avif', 'png'), /cannot convert \(CICP primaries 1, transfer 9\)/);
  });
});
