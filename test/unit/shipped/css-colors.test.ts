import assert from 'node:assert/strict';
import { pixelsOf } from '../../support/artwork';
import { magick, useChromium } from '../../support/judges';
import { useProgram } from '../../support/program';

describe('a colour as an argument', () => {
  const program = useProgram();
  const withPage = useChromium();

  it('is the one that Chromium paints', async () => {
    const colors = [
      ...['#0F172A', '#f008', 'RebeccaPurple', 'transparent', 'rgb(50% 0% 300%)', 'rgb(1 200 3 / 50%)'],
      ...['hsl(0.5turn 100% 50%)', 'hsl(222.2 47.4 11.2)', 'hsla(210, 40%, 96.1%, 50%)', 'hwb(120 10% 10%)'],
      ...['oklch(62.3% 0.214 259.815)', 'oklch(0.7 0.35 150)', 'oklab(0.6 0.1 -0.1)', 'lab(50 20 20)'],
      ...['lch(60% 40 none)', 'color(display-p3 0.93 0.07 0.07)', 'color(srgb 0.2 0.4 0.6 / 0.8)'],
    ];
    const painted = await withPage({ viewport: { width: colors.length, height: 1 } }, async (page) => {
      const cells = colors.map((color) => `<i style="flex:1;background:${color}"></i>`).join('');
      await page.setContent(`<body style="margin:0;display:flex;height:1px">${cells}`);
      return pixelsOf(await page.screenshot({ omitBackground: true }));
    });

    program.write('clear.png', magick(['-size', '1x1', 'xc:none', 'png32:-']));
    for (const [index, background] of colors.entries()) {
      const path = `${index}.png`;
      const { isError, text } = await program.call('save_media', {
        source: 'clear.png',
        path,
        background,
      });
      assert.ok(!isError, text);
      const saved = [...(await pixelsOf(program.read(path))).rgba];
      const wanted = [...painted.rgba.subarray(index * 4, index * 4 + 4)];
      assert.ok(
        saved.every((value, channel) => Math.abs(value - wanted[channel]) <= 2),
        `${background}: ${saved} and not ${wanted}`,
      );
    }
  });
});
