import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkout } from '../../../scripts/checkout.mjs';
import { difference, drawn, pixelsOf } from '../../support/artwork';
import { useConverter } from '../../support/conversions';
import { pixelAt } from '../../support/images';

describe('removing a background with the shipped program', () => {
  const { program, save, compose } = useConverter();

  it('clears the holes of lettering, light or heavy', async () => {
    const black = 'node_modules/@expo-google-fonts/inter/900Black/Inter_900Black.ttf';
    copyFileSync(join(checkout, black), program.path('black.ttf'));
    for (const [text, font, extension, holes] of [
      ['good 8', 'Inter', 'png', 6],
      ['Robade', 'black.ttf', 'jpg', 6],
      ['B', 'black.ttf', 'png', 2],
    ]) {
      const lettering = {
        size: '300x110',
        layers: [{ text, font, x: 10, y: 5, fontSize: 72, color: '#123' }],
      };
      const onWhite = await compose(extension, { ...lettering, background: 'white' });
      const result = await save(onWhite.path, 'png', { removeBackground: true });
      const expected = await pixelsOf((await compose('png', lettering)).file);
      assert.ok(difference(await pixelsOf(result.file), expected).max < 100, text);
      assert.match(result.text, new RegExp(`Cleared ${holes} enclosed areas`));
    }
  });

  it('keeps the white of an eye beside them, says so, and does otherwise on request', async () => {
    const face =
      '<circle cx="60" cy="60" r="50" fill="#18c"/><circle cx="60" cy="45" r="18" fill="white"/><circle cx="66" cy="45" r="8"/>';
    const letter = '<circle cx="160" cy="60" r="24" fill="none" stroke="black" stroke-width="9"/>';
    program.write(
      'logo.png',
      await drawn(220, 120, `<rect width="220" height="120" fill="white"/>${face}${letter}`).png().toBuffer(),
    );
    for (const [holes, alphas, said] of [
      [undefined, [255, 0], /Cleared 1 enclosed area .* Kept 1 enclosed area /],
      ['keep', [255, 255], /Kept 2 enclosed areas/],
      ['clear', [0, 0], /Cleared 2 enclosed areas/],
    ]) {
      const { file, text } = await save('logo.png', 'png', { removeBackground: true, holes });
      const image = await pixelsOf(file);
      assert.deepEqual([pixelAt(image, 50, 45)[3], pixelAt(image, 160, 60)[3]], alphas);
      assert.match(text, said);
    }
  });
});
