import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { sha256 } from '../../src/base/hash';
import {
  asModelDraws,
  difference,
  iconsIn,
  logo,
  LOGO_SHAPES,
  photo,
  pixelsOf,
  sprite,
  svgOf,
} from '../support/artwork';
import { Chat } from '../support/chat';
import { type Editor, launchEditor } from '../support/editor/launch';
import { decode, pixelAt, png } from '../support/images';
import {
  image,
  MODELS,
  type ScriptedProvider,
  startScriptedProvider,
  text,
  toolCall,
} from '../support/provider';
import { probe } from '../support/clips';
import { faults, startVideoService } from '../support/provider/videos';
import { Viewer } from '../support/viewer';

const STYLE = 'A fox, flat vector, two-tone teal, thick outline';

/** Every file is checked with native libvips or with Photon, and never with the engine that wrote it. */
describe('finishing assets from a plain request', () => {
  let server: ScriptedProvider;
  let editor: Editor;
  let chat: Chat;
  let viewer: Viewer;
  let inSrgb: Buffer;
  const read = (path: string) => readFileSync(join(editor.folder, path));
  const shoot = (name: string) =>
    process.env.EASEL_TEST_SHOTS &&
    editor.screenshot(join(process.env.EASEL_TEST_SHOTS, `assets-${name}.png`));

  /** Each of `replies` is the steps of one request, to the chat model or the image model. */
  async function ask(message: string, ...replies) {
    for (const steps of [...replies, [text('Done.')]]) server.reply(...steps);
    await chat.startNew();
    await chat.send(message);
  }

  before(async () => {
    server = await startScriptedProvider();
    const [provider, id] = MODELS.images.split('/');
    inSrgb = await photo(1000, 666).png().toBuffer();
    const cloned = await logo().resize(128).webp().toBuffer();
    const recipe = {
      path: 'icons/fox.webp',
      bytes: cloned.length,
      prompt: STYLE,
      model: MODELS.images,
      steps: [{ tool: 'save_media', size: '128' }],
    };
    editor = await launchEditor({
      settings: {
        'easel.providers': {
          ...server.settings,
          [provider]: { ...server.settings[provider], models: { [id]: { transparency: false } } },
        },
        'easel.model': MODELS.anthropic,
        'easel.imageModel': MODELS.images,
        'easel.tools.autoApprove': ['generate_image'],
        'easel.recipes': true,
      },
      files: {
        'logo.svg': svgOf(1024, 1024, LOGO_SHAPES),
        'photo.jpg': await sharp(inSrgb).withIccProfile('p3').jpeg({ quality: 97 }).toBuffer(),
        'mascot.webp': cloned,
        '.easel/recipes.json': JSON.stringify({ version: 1, assets: { [sha256(cloned)]: recipe } }),
      },
      viewport: { width: 1400, height: 900 },
    });
    [chat, viewer] = [new Chat(editor), new Viewer(editor)];
  });
  after(async () => {
    await editor?.close();
    await server.close();
  });

  it('makes an icon set from one logo', async () => {
    const save = (path: string, options = {}) =>
      toolCall('save_media', { source: 'logo.svg', path, trim: true, ...options });
    await ask('Make our icons from logo.svg', [
      save('public/favicon.ico'),
      save('public/apple-touch-icon.png', { size: '180x180', padding: 16, background: '#0f172a' }),
      save('public/icon-512.png', { size: '512x512', padding: 56 }),
    ]);
    assert.deepEqual(
      iconsIn(read('public/favicon.ico')).map((icon) => decode(icon).width),
      [16, 32, 48],
    );
    const [touch, padded] = ['apple-touch-icon', 'icon-512'].map((name) =>
      decode(read(`public/${name}.png`)),
    );
    assert.deepEqual(
      [touch.width, pixelAt(touch, 0, 0), pixelAt(touch, 20, 90)],
      [180, [15, 23, 42, 255], [29, 78, 216, 255]],
    );
    assert.deepEqual([padded.width, pixelAt(padded, 54, 256)[3], pixelAt(padded, 58, 256)[3]], [512, 0, 255]);
    await shoot('icons');
  });

  it('makes a social card with the real logo and an exact headline, under 200 KB', async () => {
    const layers = [
      { source: 'background.png', x: 0, y: 0, size: '1200x630' },
      { source: 'logo.svg', x: 60, y: 50, size: '160' },
      {
        text: 'Ship the asset, not the prompt',
        x: 76,
        y: 290,
        fontSize: 104,
        width: 950,
        color: 'white',
        font: 'Inter Bold',
      },
    ];
    await ask(
      'Make a social card',
      [toolCall('generate_image', { prompt: 'Dusk', path: 'background.png' })],
      [image(await sharp(inSrgb).resize(1536, 1024).modulate({ brightness: 0.5 }).png().toBuffer())],
      [toolCall('compose_media', { path: 'public/og.jpg', size: '1200x630', layers, maxBytes: 200_000 })],
    );
    const card = decode(read('public/og.jpg'));
    assert.deepEqual([card.width, card.height, read('public/og.jpg').length <= 200_000], [1200, 630, true]);
    assert.ok(pixelAt(card, 140, 135)[0] > 235 && pixelAt(card, 140, 135)[2] < 50);
    const row = Array.from({ length: 950 }, (_, x) => pixelAt(card, 76 + x, 370));
    assert.ok(row.filter((color) => color.every((sample) => sample > 240)).length > 200);
    await shoot('card');
  });

  it('makes sprites with a clear background and crisp cells, on one sheet', async () => {
    const sprites = [sprite(1), sprite(2)];
    const drawings = await Promise.all(sprites.map((art, seed) => asModelDraws(art, { seed, side: 768 })));
    await ask(
      'Make two monsters for the game',
      ...drawings.flatMap((drawing, index) => [
        [
          toolCall('generate_image', {
            prompt: 'A monster, pixel art',
            background: 'transparent',
            path: `raw/${index}.png`,
          }),
        ],
        [image(drawing)],
      ]),
      [
        ...[0, 1].map((index) =>
          toolCall('save_media', {
            source: `raw/${index}.png`,
            path: `sprites/${index}.png`,
            pixelArt: true,
            size: '32x32',
          }),
        ),
        toolCall('compose_media', {
          path: 'sprites/sheet.png',
          grid: { sources: ['sprites/0.png', 'sprites/1.png'], columns: 2 },
        }),
      ],
    );
    for (const [index, art] of sprites.entries()) {
      const cell = await sharp(read('sprites/sheet.png'))
        .extract({ left: 32 * index, top: 0, width: 32, height: 32 })
        .png()
        .toBuffer();
      assert.ok(difference(decode(cell), art).max <= 8);
    }
    await shoot('sprites');
  });

  it('makes one photo at three widths in WebP and AVIF, with its colours right', async () => {
    const files = [200, 400, 800].flatMap((width) =>
      ['webp', 'avif'].map((format) => ({ width, path: `public/photo-${width}.${format}` })),
    );
    await ask(
      'Make photo.jpg responsive',
      files.map(({ width, path }) => toolCall('save_media', { source: 'photo.jpg', path, size: `${width}` })),
    );
    for (const { width, path } of files) {
      const unmanaged = await sharp(read(path), { ignoreIcc: true }).png().toBuffer();
      const expected = await sharp(inSrgb).resize(width).png().toBuffer();
      assert.ok(difference(decode(unmanaged), decode(expected)).mean < 3, path);
    }
  });

  it('changes the corner that is painted with the brush, and nothing else', async () => {
    await chat.startNew();
    await editor.executeCommand('workbench.view.explorer');
    await editor.explorerItem('photo.jpg').click({ button: 'right' });
    await editor.chooseFromMenu('Easel', 'View Picture');
    await viewer.shows('photo.jpg');
    await viewer.paint([0.8, 0.15], [0.95, 0.15]);
    await shoot('brush');
    await viewer.button('Edit This Part').click();
    await chat.frame.getByText('Only the marked part will change.').waitFor();

    server.reply(
      toolCall('generate_image', { prompt: 'A red kite', sources: ['photo.jpg'], path: 'kite.png' }),
    );
    server.reply(image(png({ width: 1536, height: 1024, color: [255, 0, 0] })));
    server.reply(text('Done.'));
    await chat.send('Add a red kite');
    const [before, after] = [await pixelsOf(read('photo.jpg')), decode(read('kite.png'))];
    const changed = Array.from({ length: 1000 * 666 }, (_, index) => [
      index % 1000,
      Math.floor(index / 1000),
    ]).filter(([x, y]) => pixelAt(before, x, y).join() !== pixelAt(after, x, y).join());
    assert.ok(changed.length > 3000 && changed.every(([x, y]) => x > 740 && y < 160));
    assert.deepEqual(pixelAt(after, 870, 100), [255, 0, 0, 255]);
    await shoot('edited');
  });

  it('makes one more in the style of an asset that came with the clone', async () => {
    await ask('Make an owl like our mascot', [
      toolCall('list_media', { scope: 'workspace', query: 'mascot' }),
    ]);
    assert.match(
      server.requests.at(-1).messages.at(-1).text,
      new RegExp(`file mascot\\.webp.*prompt: ${STYLE}.*"size":"128"`),
    );
    await editor.executeCommand('workbench.view.explorer');
    await editor.explorerItem('mascot.webp').click({ button: 'right' });
    await editor.chooseFromMenu('Show Details');
    await editor.dialog().getByText(`Prompt: ${STYLE}`).waitFor();
    await shoot('details');
    await editor.page.keyboard.press('Escape');

    const prompt = STYLE.replace('A fox', 'An owl');
    await ask(
      'Go on',
      [toolCall('generate_image', { prompt, sources: ['mascot.webp'], size: '128', path: 'owl.webp' })],
      [image(await logo().png().toBuffer())],
    );
    const { assets } = JSON.parse(String(read('.easel/recipes.json')));
    assert.deepEqual(
      [decode(read('owl.webp')).width, assets['owl.webp'].input.sources],
      [128, ['mascot.webp']],
    );
  });

  it('exports by hand, with a preview whose bytes are those of the file', async () => {
    await editor.executeCommand('workbench.view.explorer');
    // The list is redrawn when it is shown again, and rows may shift until then.
    await editor.explorerItem('owl.webp').waitFor();
    await editor.explorerItem('logo.svg').click({ button: 'right' });
    await editor.chooseFromMenu('Export…');
    const form = viewer.frame.getByRole('region', { name: 'Export' });
    await form.getByLabel('Size').fill('24');
    await form.getByLabel('Format').selectOption('WebP');
    const bytes = Number(
      /(\d+) B/.exec(await form.getByRole('button', { name: /logo-export\.webp 24×24/ }).innerText())[1],
    );
    await viewer.frame.locator('.zoom', { hasText: '1600%' }).waitFor();
    await viewer.assertAccessible('the Export form');
    await shoot('export');
    await viewer.button('Export').click();
    await editor.notification('Exported logo-export.webp.').waitFor();
    assert.deepEqual([read('logo-export.webp').length, decode(read('logo-export.webp')).width], [bytes, 24]);

    await form.getByRole('combobox', { name: 'Export' }).selectOption('Icon set');
    await viewer.button('Export 6 Files').click();
    await editor.notification('Exported 6 files').waitFor();
    assert.ok(existsSync(join(editor.folder, 'icon-maskable-512.png')));
    await shoot('export-icons');
    await editor.notification('Exported 6 files').getByRole('button', { name: 'Copy HTML' }).click();
    const again = editor.notification('Copied. Exported 6 files');
    await again.getByRole('button', { name: 'Copy Manifest' }).waitFor();
    assert.match(await editor.page.evaluate('navigator.clipboard.readText()'), /^<link rel="icon"/);
    await again.getByRole('button', { name: 'Undo' }).click();
    await editor.notification('Undid the edits').waitFor();
    assert.ok(!existsSync(join(editor.folder, 'icon-maskable-512.png')));
    await editor.clearNotifications();
  });

  it('previews again when the source changes on disk', async () => {
    const form = viewer.frame.getByRole('region', { name: 'Export' });
    await form.getByRole('combobox', { name: 'Export' }).selectOption('One file');
    await form.getByLabel('Name').fill('banner');
    await form.getByRole('button', { name: /banner\.webp 24×24/ }).waitFor();
    writeFileSync(
      join(editor.folder, 'logo.svg'),
      svgOf(200, 100, '<rect width="200" height="100" fill="teal"/>'),
    );
    await form.getByRole('button', { name: /banner\.webp 24×12/ }).waitFor();
    await viewer.button('Export').click();
    await editor.notification('Exported banner.webp.').waitFor();
    assert.equal(decode(read('banner.webp')).height, 12);
    await editor.clearNotifications();
  });

  it('shows why it cannot export, and each row that has the focus, at 300 by 700', async () => {
    const form = viewer.frame.getByRole('region', { name: 'Export' });
    const isInSight = (control) =>
      control.evaluate((element) => {
        const { left, top, bottom } = element.getBoundingClientRect();
        return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint(left + 8, y)));
      });
    await editor.executeCommand('workbench.action.closeSidebar');
    await editor.executeCommand('workbench.action.closeAuxiliaryBar');
    await editor.page.setViewportSize({ width: 348, height: 700 });
    await form.getByLabel('Folder').fill('../outside');
    await form.getByRole('alert').getByText('is refused').waitFor();
    await viewer.assertAccessible('a refused export');
    await shoot('export-refused');
    assert.ok(await isInSight(form.getByRole('alert')));
    assert.ok(await isInSight(form.getByLabel('Folder')));
    await form.getByLabel('Folder').fill('');
    await form.getByRole('combobox', { name: 'Export' }).selectOption('Icon set');
    await form.locator('.files[aria-busy="false"] button').nth(4).waitFor();
    await form.getByLabel('Folder').focus();
    for (const row of await form.locator('.files button').all()) {
      await editor.page.keyboard.press('Tab');
      await viewer.hasFocusOn(row);
      assert.ok(await isInSight(row), await row.innerText());
    }
    await shoot('export-narrow');
    await editor.page.setViewportSize({ width: 1280, height: 800 });
  });

  it('edits a part of an exported file in the conversation, with its model', async () => {
    await editor.executeCommand('workbench.view.explorer');
    await editor.explorerItem('banner.webp').click({ button: 'right' });
    await editor.chooseFromMenu('Easel', 'View Picture');
    await viewer.shows('banner.webp');
    await viewer.drawBox([0.5, 0.1], [0.9, 0.9]);
    await viewer.button('Edit This Part').click();
    await chat.frame.getByText('banner.webp').first().waitFor();
    await shoot('edit-exported');
    server.reply(text('Which colour?'));
    await chat.send('Recolour it');
    const { messages } = server.lastRequest;
    assert.ok(messages.length > 2, 'the earlier turn goes with it');
    assert.deepEqual([/Recolour it/.test(messages.at(-1).text), messages.at(-1).images.length], [true, 1]);
  });

  it('animates a picture, and has the clip after a reload', async () => {
    const videos = await startVideoService();
    const openrouter = { ...videos.settings['openrouter'], apiKeyEnv: 'EASEL_TEST_KEY' };
    await editor.updateSettings({ 'easel.providers': { ...server.settings, openrouter } });
    const job = chat.frame.locator('.job');
    try {
      videos.holdsJobs = true;
      videos.next('submit', faults.drops());
      await chat.startNew();
      await editor.executeCommand('workbench.view.explorer');
      await editor.explorerItem('photo.jpg').click({ button: 'right' });
      await editor.chooseFromMenu('Animate…');
      await editor.quickInput.answer('What happens in the clip?', 'The clouds drift');
      await editor.quickInput.row('6 s').getByText('about $0.60').waitFor();
      await shoot('animate-length');
      await editor.quickInput.pick('4 s');
      await editor.quickInput.pick('1280×720');
      await chat.frame.getByText('Estimated price: $0.40').waitFor();
      await shoot('animate-approval');
      await chat.button('Allow Once').click();
      await job.getByText('Unconfirmed').waitFor();
      await shoot('animate-unconfirmed');
      await chat.button('Enter Its Id…').click();
      await editor.quickInput.answer('Easel can fetch it', videos.jobs[0].id);
      await job.getByText('Being made').waitFor();

      server.reply(text('Of course.'));
      await chat.send('Can we go on meanwhile?');
      await editor.reload();
      await job.getByText('Being made').waitFor();
      await shoot('animate-running');
      videos.finish();
      await chat.cards.filter({ hasText: 'clouds-drift.mp4' }).waitFor();
      await job.waitFor({ state: 'detached' });
      await shoot('animate-done');
      assert.deepEqual(read('generated-media/clouds-drift.mp4'), videos.clip);
      assert.deepEqual([videos.requests.submit, videos.requests.download, videos.violations], [1, 1, []]);

      const card = chat.cards.filter({ hasText: 'clouds-drift.mp4' });
      await card.locator('video[poster$=".webp"]').waitFor();
      await card.getByRole('button', { name: 'More Actions' }).click();
      await chat.frame.getByRole('menuitem', { name: 'Export…' }).click();
      await editor.quickInput.pick('GIF');
      await editor.quickInput.answer('Which seconds?', '1-2');
      await editor.quickInput.answer('How wide', '160');
      await editor.quickInput.answer('how many KB', '');
      await editor.quickInput.answer('Where in the folder?', 'clouds.gif');
      await editor.notification('Exported clouds.gif.').waitFor();
      await shoot('clip-exported');
      const { width, seconds } = probe(join(editor.folder, 'clouds.gif'));
      assert.deepEqual([width, Math.round(seconds)], [160, 1]);
    } finally {
      await videos.close();
    }
  });
});
