import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { drawn, hasPublicPictures, PUBLIC_PICTURES, svgOf } from '../../support/artwork';
import { magick, useChromium } from '../../support/judges';
import { missedIn, MOCKUPS, mockupFrom, pagePair, screenshotOf, VIEWPORT } from '../../support/page-pairs';
import { useProgram } from '../../support/program';

const box = (x, y, width, height, fill) =>
  `<rect x="${x}" y="${y}" width="${width}" height="${height}" fill="${fill}"/>`;
const page = (background, content = '') => drawn(320, 200, box(0, 0, 320, 200, background) + content).png();

/** A square at each of the places in turn. */
const animation = (format, places, { delay = 10, loop = 0 } = {}) =>
  magick([
    ...['-delay', `${delay}`, '-loop', `${loop}`, '-size', '80x40'],
    ...places.flatMap((x) => [
      '(',
      'xc:white',
      '-fill',
      'blue',
      '-draw',
      `rectangle ${x},10 ${x + 9},19`,
      ')',
    ]),
    `${format}:-`,
  ]);

describe('the shipped program, comparing', function () {
  this.timeout(180_000);
  const program = useProgram();
  const withPage = useChromium();

  async function compare(a, b) {
    program.write('a.img', await (a.toBuffer?.() ?? a));
    program.write('b.img', await (b.toBuffer?.() ?? b));
    return program.call('compare_media', { a: 'a.img', b: 'b.img' });
  }

  it('finds every changed digit and shade of a page, and nothing in the same page as a JPEG, a WebP or at 2x', async () => {
    const design = { font: 'Inter', size: 14, ink: '#334155', paper: '#ffffff', seed: 21 };
    const { before, after, changes } = await pagePair(design);
    const shoot = (html, deviceScaleFactor) =>
      withPage({ viewport: VIEWPORT, deviceScaleFactor }, (tab) => screenshotOf(tab, html));
    const shots = { 1: await shoot(before, 1), 2: await shoot(before, 2) };
    program.write('changed.png', await shoot(after, 1));

    const names = ['JPEG 75', 'WebP 75', '2x JPEG 80'];
    for (const name of names) {
      const mockup = await mockupFrom(shots[MOCKUPS[name].scale], MOCKUPS[name]);
      program.write(`${name}.img`, mockup);
      assert.match(
        (await compare(mockup, shots[1])).text,
        /^No pixels differ beyond the tolerance[^]*^Tolerated: /m,
        name,
      );
    }
    for (const name of names) {
      const { status } = await program.run(
        'compare',
        `${name}.img`,
        'changed.png',
        '--path',
        `${name}.png`,
        '--max-difference',
        '0',
      );
      const missed = await missedIn(program.read(`${name}.png`), changes);
      assert.deepEqual(
        [status, missed.filter(({ kind }) => ['digit', 'punctuation', 'shade', 'weight'].includes(kind))],
        [3, []],
        name,
      );
    }
  });

  it('tells a comma from a full stop in a price, against a mockup at 2x', async () => {
    const { before } = await pagePair({ font: 'Inter', size: 13, ink: '#222222', paper: '#ffffff', seed: 1 });
    const style = before.slice(0, before.indexOf('</style>'));
    const shoot = (price, deviceScaleFactor) =>
      withPage({ viewport: { width: 120, height: 60 }, deviceScaleFactor }, (tab) =>
        screenshotOf(tab, `${style}</style><p style="margin: 20px">${price}`),
      );
    const shots = [await shoot('$18.00', 1), await shoot('$18,00', 1)];
    for (const [index, price] of ['$18.00', '$18,00'].entries()) {
      const mockup = await shoot(price, 2);
      assert.match((await compare(mockup, shots[index])).text, /^No pixels differ/m);
      assert.match((await compare(mockup, shots[1 - index])).text, /% of the pixels differ/);
    }
  });

  it('lets a divider or a labelled box end one row off across resolutions, and no further', async () => {
    const label = [0, 1, 2, 3].map((index) => box(80 + 8 * index, 50, 2, 12, '#ffffff')).join('');
    const button = (by) => box(40, 40, 120, 32 + by, '#2563eb') + label;
    const divider = (by, thickness = 1) => box(20, 120 + by, 280, thickness, '#dddddd');
    const atScale = (scale, content) =>
      drawn(
        320 * scale,
        200 * scale,
        `<g transform="scale(${scale})">${box(0, 0, 320, 200, '#ffffff')}${content}</g>`,
      ).png();
    const report = async (scale, a, b) => (await compare(atScale(scale, a), atScale(1, b))).text;

    for (const shape of [button, divider]) {
      assert.match(
        await report(2, shape(0), shape(1)),
        /^No pixels differ beyond[^]*one pixel higher or lower/m,
      );
      assert.match(await report(2, shape(0), shape(2)), /% of the pixels differ/);
      assert.match(await report(1, shape(0), shape(1)), /% of the pixels differ/);
    }
    assert.match(await report(2, divider(0), divider(0, 2)), /% of the pixels differ/);
  });

  it('names a tint that compression could explain, and not the background that is off by less', async () => {
    const card = (fill) => page('#f8fafc', box(48, 48, 96, 64, fill));
    assert.match(
      (await compare(card('#e0e0e0').webp({ quality: 90 }), card('#e0e0e4'))).text,
      /^Tolerated: .*such as #\w+ in a and #e0e0e4 in b/m,
    );
  });

  it('gives the shade of a page against a compressed mockup, also where only the mockup has the box', async () => {
    for (const mockup of [page('#ffffff').jpeg({ quality: 70 }), page('#ffffff').webp({ quality: 70 })]) {
      assert.match(
        (await compare(mockup, page('#f9fafb'))).text,
        /^100% of[^]*#ffffff in a and #f9fafb in b/m,
      );
    }
    const withCard = page('#ffffff', box(40, 40, 120, 80, '#fbfbfb')).jpeg();
    assert.match((await compare(withCard, page('#ffffff'))).text, /^1\. x 40, y 40, 120x80: .*#fbfbfb in a/m);
  });

  it('gives the colours of most pixels that differ, however far apart a few others are', async () => {
    const bar = (length, fill) =>
      page('#ffffff', box(10, 50, 300, 8, '#e8eaf2') + box(10, 50, length, 8, fill));
    assert.match(
      (await compare(bar(200, '#35b5c9'), bar(202, '#3bbbcf'))).text,
      /mostly #35b5c9 in a and #3bbbcf in b/,
    );
    assert.match(
      (await compare(bar(200, '#35b5c9').jpeg(), bar(202, '#45c5d9'))).text,
      /mostly #[345].[ab].[bc]. in a and #45c5d9 in b/,
    );
  });

  it('says what it tolerated', async () => {
    program.write('mockup.png', await page('#ffffff', box(40, 40, 100, 50, '#2563eb')).toBuffer());
    program.write('page.png', await page('#ffffff', box(40, 40, 100, 50, '#2865eb')).toBuffer());
    const { status, stdout } = await program.run(
      'compare',
      'mockup.png',
      'page.png',
      '--max-difference',
      '0',
      '--json',
    );
    const { differingShare, message } = JSON.parse(stdout);
    assert.deepEqual([status, differingShare], [0, 0]);
    assert.match(
      message,
      /^Colours differ slightly.*\nTolerated: 5000 px that are off by up to 3 of 255, such as #2563eb in a and #2865eb in b at x 40, y 40\.$/m,
    );
  });

  it('says that no pixels differ only when none do', async () => {
    const lossless = await compare(page('#ffffff').webp({ lossless: true }), page('#ffffff'));
    assert.match(lossless.text, /^No pixels differ \(0% of 320x200\)\.$/m);
    assert.doesNotMatch(lossless.text, /Tolerated/);
    const large = (content) => drawn(4000, 3000, content).png();
    assert.match(
      (await compare(large(''), large(box(9, 9, 1, 1, 'red')))).text,
      /^<0\.001% of the pixels differ \(1 of/m,
    );
  });

  it('tells a clear background from a white or a black one, in any format', async () => {
    const logo = (background) => page(background, box(40, 40, 160, 100, '#2563eb'));
    for (const opaque of [logo('#ffffff').jpeg(), logo('#000000'), logo('#000000').resize(640).webp()]) {
      assert.match((await compare(logo('none'), opaque)).text, /^7\d(\.\d)?% of[^]*transparent in a/m);
    }
  });

  it('compares every frame, and how they are timed', async () => {
    const goal = animation('gif', [0, 20, 40]);
    const cases = [
      [animation('gif', [0, 20, 60]), /Of 3 pairs of frames, 1 differs\..*frame 3 of a and frame 3 of b/],
      [animation('gif', [0, 20, 40, 60]), /a is 3 frames in 300 ms.*b is 4 frames in 400 ms/],
      [animation('gif', [0, 20, 40], { delay: 20 }), /600 ms, played for ever\. Only their timing differs/],
      [animation('gif', [0, 20, 40], { loop: 1 }), /played 1 time\. Only their timing differs/],
      [animation('png', [0]), /b is a still picture\.\nOf 3 pairs of frames, 2 differ\./],
    ] as const;
    for (const [other, expected] of cases) {
      const { text } = await compare(goal, other);
      assert.match(text, /^6\.25% of the pixels differ/m);
      assert.match(text, expected);
    }
    const asWebp = sharp(goal, { animated: true }).webp({ quality: 90 });
    for (const same of [asWebp, animation('gif', [0, 0, 20, 20, 40, 40], { delay: 5 })])
      assert.match(
        (await compare(goal, same)).text,
        /^No pixels differ[^]*^All \d pairs of frames were compared/m,
      );
  });

  it('refuses pages that it would not all compare, and pictures that are too large', async () => {
    const pages = await compare(animation('tiff', [0, 20]), animation('tiff', [0, 40]));
    assert.match(pages.text, /\.img"? holds 2 pictures, which cannot be compared at once/);
    const large = await compare(page('#ffffff'), svgOf(320, 250_000, ''));
    assert.match(large.text, /b\.img"? is over the 64 megapixels that can be compared/);
    assert.ok(pages.isError && large.isError);
  });

  it('finds nothing in a real screenshot that was compressed or halved', async function () {
    if (!hasPublicPictures) this.skip();
    const real = readFileSync(join(PUBLIC_PICTURES, 'dashboard.png'));
    for (const copy of [sharp(real).jpeg({ quality: 70 }), sharp(real).webp(), sharp(real).resize(776)])
      assert.match((await compare(real, copy)).text, /^No pixels differ beyond the tolerance/m);
  });
});
