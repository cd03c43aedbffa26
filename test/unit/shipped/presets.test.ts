import assert from 'node:assert/strict';
import { existsSync, readdirSync } from 'node:fs';
import { runJudge } from '../../../scripts/run-judge';
import { drawn } from '../../support/artwork';
import { useConverter } from '../../support/conversions';
import { magick, useChromium } from '../../support/judges';
import { startSite } from '../../support/site';

const svg = (content: string) =>
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">${content}</svg>`;
const SQUARE = svg('<rect x="1" y="1" width="22" height="22" fill="#c00"/>');
const ICONS = [
  'apple-touch-icon.png',
  'favicon.ico',
  'icon-192.png',
  'icon-512.png',
  'icon-maskable-512.png',
];

describe('presets of save_media', () => {
  const { program, call } = useConverter();
  const withPage = useChromium();
  const save = async (source: string, path: string, options: object) => {
    const { isError, text } = await call('save_media', { source, path, ...options });
    assert.equal(isError, false, text);
    return text;
  };
  const format = (path: string, what: string) =>
    magick([program.path(path), '-format', what, 'info:']).toString();
  /** Serves `html` at the top of a site whose files are in public/, and evaluates `script` there. */
  const inSite = async (html: string, script: string, options = {}) => {
    const files = readdirSync(program.path('public'), { recursive: true, encoding: 'utf8' }).map((path) => [
      encodeURI(`/${path}`),
      (_, response) =>
        response
          .writeHead(200, path.endsWith('.svg') ? { 'content-type': 'image/svg+xml' } : {})
          .end(program.read(`public/${path}`)),
    ]);
    const page = `<!doctype html>${html}<body style="margin: 0">`;
    const site = await startSite({ '/': page, ...Object.fromEntries(files) });
    return withPage(options, async (page) => (await page.goto(site.origin), page.evaluate(script))).finally(
      site.close,
    );
  };
  /** The colour of the maskable icon's corner, and how far from the middle another colour lies, as a share of its side. */
  const maskable = (folder: string) => {
    const rgb = magick([program.path(`${folder}/icon-maskable-512.png`), '-depth', '8', 'rgb:-']);
    let reach = 0;
    for (let at = 0; at < 512 * 512; at++) {
      const isInk = [0, 1, 2].some((channel) => Math.abs(rgb[at * 3 + channel] - rgb[channel]) > 8);
      if (isInk) reach = Math.max(reach, Math.hypot((at % 512) - 255.5, Math.floor(at / 512) - 255.5) / 512);
    }
    return { corner: [...rgb.subarray(0, 3)], reach };
  };

  it('writes icons that Chromium loads by the returned links and manifest entries, at their stated sizes', async () => {
    program.write('logo.svg', SQUARE);
    const { stdout, status } = await program.run(
      'save',
      'logo.svg',
      'public/my icons',
      '--preset=icons',
      '--json',
    );
    const { html, manifest, files } = JSON.parse(stdout);
    assert.equal(status, 0);
    assert.deepEqual(readdirSync(program.path('public/my icons')).sort(), [...ICONS, 'icon.svg'].sort());
    assert.equal(files.length, 6);
    assert.equal(program.read('public/my icons/icon.svg').toString(), SQUARE);
    assert.equal(format('public/my icons/favicon.ico', '%w '), '16 32 48 ');
    assert.equal(format('public/my icons/apple-touch-icon.png', '%[opaque]').toLowerCase(), 'true');

    const loaded = await inSite(
      html,
      `Promise.all([...document.head.querySelectorAll('link'), ...${JSON.stringify(manifest.icons)}].map(async (each) => {
        const image = Object.assign(new Image(), { src: each.href ?? each.src });
        await image.decode();
        return [each.rel ?? each.sizes, each.purpose ?? each.type, image.naturalWidth].join(' ');
      }))`,
    );
    assert.deepEqual(loaded, [
      'icon  48',
      'icon image/svg+xml 150',
      'apple-touch-icon  180',
      '192x192 image/png 192',
      '512x512 image/png 512',
      '512x512 maskable 512',
    ]);
  });

  it('fills the safe circle of the maskable icon and no more, whatever the shape and the background', async () => {
    const tile = '<rect width="24" height="24" fill="#024"/><path d="M3 3h18v4H3z" fill="#fff"/>';
    for (const [content, corner, options] of [
      ['<rect x="1" y="1" width="22" height="22" fill="#c00"/>', [255, 255, 255]],
      ['<circle cx="12" cy="12" r="12" fill="#fff"/>', [0, 0, 0]],
      [tile, [0, 0x22, 0x44]],
      [tile, [255, 255, 0], { background: 'yellow' }],
    ]) {
      program.write('logo.svg', svg(content));
      await save('logo.svg', 'set', { preset: 'icons', name: 'icon-maskable-512.png', ...options });
      const seen = maskable('set');
      assert.deepEqual(seen.corner, corner);
      assert.ok(seen.reach > 0.37 && seen.reach <= 0.4, `${content}: ${seen.reach}`);
    }
  });

  it('writes nothing of a set without --force, and keeps each file that it replaces', async () => {
    program.write('logo.png', await drawn(64, 64, '<circle cx="32" cy="32" r="20"/>').png().toBuffer());
    const old = await drawn(8, 8, '<rect width="4" height="4"/>').png().toBuffer();
    program.write('icon-512.png', old);
    const refused = await program.run('save', 'logo.png', '.', '--preset', 'icons');
    assert.deepEqual([refused.status, existsSync(program.path('favicon.ico'))], [1, false]);
    assert.match(refused.stderr, /Replace icon-512\.png .*--force/);

    const { stdout, stderr } = await program.run('save', 'logo.png', '.', '--preset', 'icons', '--force');
    assert.deepEqual(stdout.trim().split('\n').sort(), ICONS);
    assert.match(stderr, /only 64 px/);
    await save(/icon-512\.png is kept as (\S+)\./.exec(stderr)[1], 'back.png', {});
    assert.deepEqual(program.read('back.png'), old);
    const { text } = await call('list_media', {});
    assert.equal(text.match(/\| logo\.png \|/g).length, 1);
  });

  it('gives a <picture> from which Chromium takes the width that the screen needs', async () => {
    program.write(
      'my hero.png',
      await drawn(100, 50, '<rect width="60" height="50" fill="teal"/>').png().toBuffer(),
    );
    const text = await save('my hero.png', 'public/img', {
      preset: 'responsive',
      widths: [400, 40],
      format: 'jpeg',
    });
    assert.match(text, /not enlarged beyond its 100 px/);
    const [html] = /<picture>[^]*<\/picture>/.exec(text);
    const shown = `(({ currentSrc, width, height }) => [decodeURI(currentSrc).split('/').pop(), width, height])(document.images[0])`;
    const at = (width: number, markup = html) => inSite(markup, shown, { viewport: { width, height: 300 } });
    assert.deepEqual(await at(40), ['my hero-40.avif', 40, 20]);
    assert.deepEqual(await at(800), ['my hero-100.avif', 100, 50]);
    assert.deepEqual(await at(800, html.replaceAll('image/avif', 'image/none')), [
      'my hero-100.webp',
      100,
      50,
    ]);
    assert.deepEqual(await at(40, html.replaceAll('type="image/', 'type="none/')), [
      'my hero-40.jpg',
      40,
      20,
    ]);
  });

  it('offers no still AVIF in the place of an animation', async () => {
    program.write('a.gif', magick(['-delay', '10', '-size', '20x20', 'xc:red', 'xc:blue', 'gif:-']));
    await save('a.gif', 'moving', { preset: 'responsive' });
    assert.deepEqual(readdirSync(program.path('moving')), ['a-20.webp']);
  });

  it('writes an ICNS that libicns reads, and reads it back', async () => {
    program.write('logo.svg', SQUARE);
    await save('logo.svg', 'app.icns', {});
    runJudge('icns2png', ['-x', '-o', program.folder, program.path('app.icns')]);
    await save('app.icns', 'back.png', {});
    // It knows only the older types.
    const sides = [16, 32, 256, 512, 1024];
    const paths = [...sides.map((side) => `app_${side}x${side}x32.png`), 'back.png'];
    const seen = '%w %[hex:p{w/2,h/2}] %[fx:p{0,0}.a<0.5]';
    assert.deepEqual(
      paths.map((path) => format(path, seen)),
      [...sides, 1024].map((side) => `${side} CC0000FF 1`),
    );
  });

  it('names what does not go with a preset', async () => {
    program.write('logo.svg', SQUARE);
    for (const [input, message] of [
      [{ path: 'set/favicon.ico', preset: 'icons' }, /with a preset the path is a folder/],
      [{ path: 'set', preset: 'icons', size: '64' }, /takes no size/],
      [{ path: 'set', preset: 'icons', name: 'logo' }, /none of the icons/],
      [{ path: 'set', preset: 'responsive', name: '../up' }, /cannot be the name of a file/],
      [{ path: 'set', preset: 'responsive', format: 'ico' }, /cannot be an ICO/],
      [{ path: 'set/a.png', widths: [10] }, /only with a preset/],
      [{ path: '../set', preset: 'icons' }, /refused/],
    ]) {
      const { isError, text } = await call('save_media', { source: 'logo.svg', ...input });
      assert.deepEqual([isError, existsSync(program.path('set'))], [true, false]);
      assert.match(text, message);
    }
  });
});
