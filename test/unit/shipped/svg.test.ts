import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import fc from 'fast-check';
import sharp from 'sharp';
import { checkout } from '../../../scripts/checkout.mjs';
import { drawn, pixelsOf } from '../../support/artwork';
import { pixelAt } from '../../support/images';
import { useChromium } from '../../support/judges';
import { plainSvgs } from '../../support/plain-svgs';
import { useProgram } from '../../support/program';
import { PRIVATE_KEY } from '../../support/secrets';
import { MAX_SHARE_UNLIKE, serveFolder, shareUnlike, shownByChromium } from '../../support/svg-judge';

const XMLNS = 'xmlns="http://www.w3.org/2000/svg"';
const HTML = 'xmlns="http://www.w3.org/1999/xhtml"';
const svg = (content: string, root = 'viewBox="0 0 100 50"') => `<svg ${XMLNS} ${root}>${content}</svg>`;
const filled = (attributes: string) => `<rect width="100" height="50" ${attributes}/>`;
const image = (href: string) => `<image href="${href}" width="100" height="50"/>`;
const photo = (fill = 'teal') =>
  drawn(100, 50, `${filled(`fill="${fill}"`)}<circle cx="30" cy="25" r="15" fill="gold"/>`);
const font = () =>
  readFileSync(join(checkout, 'node_modules/@expo-google-fonts/inter/900Black/Inter_900Black.ttf'));
const bars = (...attributes: string[]) =>
  attributes.map((each, index) => `<rect x="${index * 20}" width="20" height="50" ${each}/>`).join('');

const [RED, BLUE, CLEAR] = [
  [255, 0, 0, 255],
  [0, 0, 255, 255],
  [0, 0, 0, 0],
];

describe('an SVG in the shipped program', () => {
  const program = useProgram();
  const withPage = useChromium();
  const { call } = program;

  async function saved(source: string, options: object = {}) {
    const path = `out/${crypto.randomUUID()}.png`;
    const { isError, text } = await call('save_media', { source, path, ...options });
    assert.equal(isError, false, text);
    return pixelsOf(program.read(path));
  }

  /** Each file, saved 200 pixels wide. In an `object`, Chromium loads the files beside it and heeds its encoding. */
  const assertAsChromium = (files: Record<string, string | Uint8Array>, tag = 'img') =>
    withPage({}, async (page) => {
      await serveFolder(page, program.folder);
      for (const [name, content] of Object.entries(files)) {
        program.write(name, content);
        const picture = await saved(name, { size: '200' });
        const share = shareUnlike(picture, await shownByChromium(page, name, picture, tag));
        assert.ok(share <= MAX_SHARE_UNLIKE, `${name} differs in ${share} of its pixels: ${content}`);
      }
    });

  async function assertRefused(cases: [content: string | Uint8Array, message: RegExp][]) {
    for (const [content, message] of cases) {
      program.write('art/bad.svg', content);
      const { isError, text } = await call('save_media', { source: 'art/bad.svg', path: 'bad.png' });
      assert.match(text, message);
      assert.deepEqual([isError, existsSync(program.path('bad.png'))], [true, false]);
    }
  }

  it("has Chromium's colours, text and embedded pictures", async () => {
    const webp = await photo().webp({ lossless: true }).toBuffer();
    await assertAsChromium({
      'figma.svg': svg(
        filled('fill="#E11" style="fill:#E11;fill:color(display-p3 0.9333 0.0667 0.0667);fill-opacity:1;"'),
      ),
      'css.svg': svg(
        '<style>:root { --brand: teal } @media (prefers-color-scheme: light) { .a { fill: gold } }</style>' +
          bars(
            'fill="var(--brand)"',
            'fill="oklch(70% 0.2 30)"',
            'fill="rgb(0 90 255 / 50%)"',
            'fill="hsl(120deg 80% 40%)"',
            'class="a"',
          ),
      ),
      'text.svg': svg(
        '<text y="20" font-family="Courier New" font-size="16">Wiggle</text><text y="44" font-family="serif" font-style="italic">Quay</text>',
      ),
      'mermaid.svg': svg(
        `<foreignObject width="100" height="50"><div ${HTML} style="background:gold">One <b>label</b></div></foreignObject>`,
        'width="100%" viewBox="0 0 100 50" style="max-width: 100px; background-color: white"',
      ),
      'webp.svg': svg(image(`data:image/webp;base64,${webp.toString('base64')}`)),
    });
  });

  it('draws the pictures, fonts and symbols that it links, as they are now', async () => {
    program.write('art/my photo.png', await photo().png().toBuffer());
    program.write('fonts/brand.ttf', font());
    program.write(
      'art/sprite.svg',
      svg('<symbol id="dot" viewBox="0 0 2 2"><circle id="c" cx="1" cy="1" r="1"/></symbol>', ''),
    );
    const files = {
      'art/photo.svg': svg(image('my%20photo.png')),
      'art/font.svg': svg(
        '<style>@font-face { font-family: Brand; src: url("../fonts/brand.ttf") }</style><text y="30" font-family="Brand">Brand</text>',
      ),
      'art/use.svg': svg('<rect id="dot" width="9" height="9"/><use href="sprite.svg#dot" fill="red"/>'),
    };
    await assertAsChromium(files, 'object');

    const seen = async () =>
      pixelAt(await pixelsOf((await call('view_media', { source: 'art/photo.svg' })).pictures[0]), 400, 100);
    assert.deepEqual(await seen(), [0, 128, 128, 255]);
    program.write('art/my photo.png', await photo('red').png().toBuffer());
    assert.deepEqual(await seen(), RED);
  });

  it('is the same as a layer, in a comparison, and in a crop', async () => {
    program.write('red.png', await drawn(50, 50, filled('fill="red"')).png().toBuffer());
    program.write(
      'a.svg',
      svg(
        '<image href="red.png" width="50" height="50"/><rect x="50" width="50" height="50" fill="rgb(0 0 255)"/>',
      ),
    );
    await call('compose_media', { path: 'card.png', layers: [{ source: 'a.svg', x: 0, y: 0 }] });
    const card = await pixelsOf(program.read('card.png'));
    assert.deepEqual([pixelAt(card, 25, 25), pixelAt(card, 75, 25)], [RED, BLUE]);
    assert.match(
      (await call('compare_media', { a: 'a.svg', b: 'card.png' })).text,
      /No pixels differ|identical/i,
    );
    const part = await saved('a.svg', { crop: { x: 49, y: 10, width: 2, height: 1 }, size: '400' });
    assert.deepEqual([part.height, pixelAt(part, 198, 100), pixelAt(part, 201, 100)], [200, RED, BLUE]);
  });

  it('keeps layers that reach far outside the picture or the crop', async () => {
    const nested = `<g opacity=".9"><rect x="-900" width="9" height="9"/>${filled('fill="red" opacity=".9"')}</g>`;
    await assertAsChromium({
      'nested.svg': svg(nested),
      'away.svg': svg(`${filled('fill="red"')}<rect x="900" width="9" height="9" opacity=".5"/>`),
    });
    program.write('two.svg', svg(`${filled('fill="red"')}<rect x="90" width="9" height="9" opacity=".5"/>`));
    const corner = await saved('two.svg', { crop: { x: 0, y: 0, width: 4, height: 4 }, size: '40' });
    assert.deepEqual(pixelAt(corner, 20, 20), RED);
  });

  it('moves in a GIF, and has come to rest in a PNG', async () => {
    const slide = (timing: string) =>
      svg(
        `<rect width="50" height="50" fill="red"><animate attributeName="x" to="50" dur="0.16s" ${timing}/></rect>`,
      );
    program.write('endless.svg', slide('repeatCount="indefinite"'));
    program.write('once.svg', slide('fill="freeze"'));
    program.write(
      'fade.svg',
      svg(
        `<style>rect { animation: in 9s both } @keyframes in { from { opacity: 0 } }</style>${filled('fill="red"')}`,
      ),
    );
    await call('save_media', { source: 'endless.svg', path: 'a.gif' });
    const frame = async (page: number) =>
      pixelsOf(await sharp(program.read('a.gif'), { page }).png().toBuffer());
    assert.deepEqual([pixelAt(await frame(0), 80, 25)[3], pixelAt(await frame(3), 80, 25)], [0, RED]);
    for (const name of ['once.svg', 'fade.svg']) assert.deepEqual(pixelAt(await saved(name), 95, 25), RED);
  });

  it('runs no script and reaches no server', async () => {
    let connections = 0;
    const server = createServer((socket) => (connections++, socket.destroy())).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const url = `http://127.0.0.1:${server.address().port}/x`;
    const html = (content: string) =>
      `<foreignObject width="1" height="1"><div ${HTML}>${content}</div></foreignObject>`;
    try {
      const script = `document.querySelector('rect').setAttribute('fill', 'blue'); fetch('${url}')`;
      const quiet = `<link rel="preconnect" href="${url}"/><meta http-equiv="refresh" content="0;url=${url}"/><script>${script}</script>`;
      program.write(
        'a.svg',
        svg(
          `${filled('fill="red"')}<script>${script}</script>${html(quiet)}`,
          `viewBox="0 0 100 50" onload="${script}"`,
        ),
      );
      assert.deepEqual(pixelAt(await saved('a.svg'), 50, 25), RED);
      await assertRefused([
        [svg(image(url)), /links "http:.*\/x", which is on a server/],
        [svg(`<style>@import url(${url});</style>`), /links "http:.*\/x", which is on a server/],
        [svg('<style>@import "theme.css";</style>'), /links "theme.css", which is not read/],
        [
          svg(html(`<img srcset="${url.replace('http', 'https')} 1x"/>`)),
          /links "https:.*\/x", which is not read/,
        ],
        [svg(html('<iframe srcdoc="text"/>')), /holds <iframe>, which is not drawn/],
      ]);
      assert.equal(connections, 0);
    } finally {
      server.close();
    }
  });

  it('names each file that it may not read, and what a browser would leave out', async () => {
    const outside = join(program.home, 'outside.png');
    writeFileSync(outside, await photo().png().toBuffer());
    program.write('art/notes.png', 'text');
    program.write('art/theme.css', 'rect { fill: red }');
    program.write('art/key.svg', svg(`<text>${PRIVATE_KEY}</text>`));
    program.write('art/styled.svg', svg('<style>g { fill: red }</style><g id="a"/>'));
    program.write('art/photo.png', readFileSync(outside));
    program.write('.env', readFileSync(outside));
    symlinkSync(outside, program.path('art/link.png'));
    const frames = await Promise.all(['red', 'blue'].map((fill) => photo(fill).png().toBuffer()));
    program.write(
      'art/moving.gif',
      await sharp(frames, { join: { animated: true } })
        .gif()
        .toBuffer(),
    );
    await assertRefused([
      [svg(image('gone.png')), /art\/bad.svg links "gone.png", which does not exist/],
      [svg(image('../../home/outside.png')), /outside.png", which is no path within the folder/],
      [svg(image(pathToFileURL(outside).href)), /outside.png", which is no path within the folder/],
      [svg(image('link.png')), /"link.png", which follows a link out of the folder/],
      [svg(image('../.env')), /"..\/.env", which usually holds secrets/],
      [svg(image('key.svg')), /"key.svg", which holds secrets/],
      [svg(image('notes.png')), /"notes.png", which is neither a font nor a picture/],
      [`<?xml-stylesheet href="theme.css"?>${svg('')}`, /"theme.css", which is neither a font nor a picture/],
      [svg(image('bad.svg')), /leads in a circle/],
      [svg(filled('fill="url(styled.svg#a)"')), /"styled.svg#a", which is a part of another file/],
      [svg('<use href="styled.svg#a"/>'), /"styled.svg#a", which has a <style>/],
      [svg('<use href="photo.png#a"/>'), /"photo.png#a", which is not an SVG/],
      [svg('<use href="data:image/svg+xml,x#a"/>'), /<use> of a data: URL/],
      [svg(image('moving.gif')), /holds an animated picture/],
      [svg(image('data:image/png;base64,AAAA')), /holds a picture \(data:image\/png\) that is damaged/],
      [
        svg(
          '<style>@font-face { font-family: X; src: url(data:font/woff2;base64,AAAA) }</style><text font-family="X">a</text>',
        ),
        /the font "X", which is damaged/,
      ],
      [svg('<text y="20">a\u{10FFF0}</text>'), /no font of this machine can draw: "." \(U\+10FFF0\)\./u],
    ]);
  });

  it('is copied to another directory only where its links still hold', async () => {
    program.write('art/photo.png', await photo().png().toBuffer());
    program.write('art/a.svg', svg(image('photo.png')));
    const copy = () => call('save_media', { source: 'art/a.svg', path: 'public/a.svg' });
    assert.match((await copy()).text, /links "photo.png", which a copy at public\/a.svg would not find/);
    await call('save_media', { source: 'art/photo.png', path: 'public/photo.png' });
    await copy();
    assert.deepEqual(program.read('public/a.svg'), program.read('art/a.svg'));
  });

  describe('without a browser', () => {
    beforeEach(() => program.configure({ browserPath: join(program.home, 'none') }));

    it('draws plain files as Chromium does, as drawing programs write them', async () => {
      const shapes = '<circle class="st0" cx="25" cy="25" r="20"/><title>é</title>';
      const styled = svg(`<style>.st0{fill:#003C57;}</style>${shapes}`);
      await assertAsChromium({
        'illustrator.svg':
          '<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "http://www.w3.org/Graphics/SVG/1.1/DTD/svg11.dtd" [' +
          '<!ENTITY ns_svg "http://www.w3.org/2000/svg"><!ENTITY st0 "fill:#E11;">]>' +
          '<svg xmlns="&ns_svg;" x="0px" y="0px" viewBox="0 0 100 50" style="enable-background:new 0 0 100 50;" xml:space="preserve">' +
          `${filled('style="&st0;"')}</svg>`,
        'inkscape.svg': svg(
          `<i:view xmlns:i="urn:i" i:zoom="2"/>${filled(`style="fill:teal;font-family:'Open Sans';-inkscape-stroke:none;marker:none"`)}`,
          'width="20mm" height="10mm" viewBox="0 0 100 50"',
        ),
        'em.svg': svg(shapes, 'width="2em" height="1em" viewBox="0 0 100 50" fill="currentColor"'),
        'unscaled.svg': svg(shapes, 'width="100" height="50"'),
        'utf16be.svg': Buffer.from(`\uFEFF${styled}`, 'utf16le').swap16(),
      });
      const latin1 = Buffer.from(`<?xml version="1.0" encoding="ISO-8859-1"?>${styled}`, 'latin1');
      await assertAsChromium({ 'latin1.svg': latin1 }, 'object');
    });

    it('draws random plain files as Chromium does', async () => {
      const samples = fc
        .sample(plainSvgs, { seed: 3, numRuns: 16 })
        .filter((each) => !each.includes('objectBoundingBox'));
      await assertAsChromium(Object.fromEntries(samples.map((each, index) => [`${index}.svg`, each])));
    });

    it('keeps a circle round and centred, whatever its units and the size asked for', async () => {
      const inkOf = async (source: string, size: string) => {
        const { rgba, width, height } = await saved(source, { size });
        const { info } = await sharp(rgba, { raw: { width, height, channels: 4 } })
          .trim()
          .toBuffer({ resolveWithObject: true });
        return [width, height, -info.trimOffsetLeft, -info.trimOffsetTop, info.width, info.height];
      };
      const circle = '<circle cx="1.3" cy="0.7" r="0.5"/>';
      program.write('tiny.svg', svg(circle, 'viewBox="0 0 2.6 1.4"'));
      program.write('stated.svg', svg(circle, 'width="2.6" height="1.4"'));
      program.write('icon.svg', svg('<circle cx="12" cy="12" r="4"/>', 'viewBox="0 0 24 24"'));
      for (const name of ['tiny.svg', 'stated.svg']) {
        assert.deepEqual(await inkOf(name, '520'), [520, 280, 160, 40, 200, 200]);
        assert.deepEqual(await inkOf(name, '280x280'), [280, 280, 40, 40, 200, 200]);
      }
      assert.deepEqual(await inkOf('icon.svg', '1200x630'), [1200, 630, 400, 115, 400, 400]);
      assert.deepEqual(pixelAt(await saved('icon.svg'), 0, 0), CLEAR);
    });

    it('names the feature that takes one, also to a model that wants to look', async () => {
      await assertRefused([
        [
          svg(filled('style="fill:color(display-p3 1 0 0)"')),
          /uses fill: color\(display-p3 1 0 0\), which takes a browser.*browserPath/,
        ],
        [svg(filled('fill="var(--a)"')), /uses fill="var\(--a\)" on <rect>/],
        [svg('<style>@media print { rect { fill: red } }</style>'), /uses @media/],
        [svg('<text>a</text>'), /uses <text>/],
        [svg('<foreignObject/>'), /uses <foreignObject>/],
      ]);
      const { isError, text } = await call('view_media', { source: 'art/bad.svg' });
      assert.equal(isError, true);
      assert.match(text, /uses <foreignObject>/);
    });

    it('says what is wrong with a file that no browser draws', () =>
      assertRefused([
        [svg('<g>'), /is damaged: its XML fails at 1:\d+: unexpected close tag/],
        [Buffer.from(svg('<title>é</title>'), 'latin1'), /cannot be read as UTF-8/],
        ['<svg viewBox="0 0 9 9"/>', /lacks xmlns=/],
        [svg('', 'width="0" height="0"'), /has a width or height of 0/],
        [`<!DOCTYPE svg [<!ENTITY a "&a;">]>${svg('&a;')}`, /its entities have no end/],
      ]));
  });
});
