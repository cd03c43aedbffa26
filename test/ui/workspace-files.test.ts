import assert from 'node:assert/strict';
import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findChromium } from '../../scripts/editor/find-chromium';
import { hasPublicPictures, photo, PUBLIC_PICTURES, svgOf } from '../support/artwork';
import { Chat } from '../support/chat';
import { type Editor, launchEditor } from '../support/editor/launch';
import { decode, GPS_LATITUDE, jpeg, pixelAt, png, withExif } from '../support/images';
import { MODELS, type ScriptedProvider, startScriptedProvider, text, toolCall } from '../support/provider';
import { startSite } from '../support/site';
import { Gallery, Viewer } from '../support/viewer';
import { eventually, saveInDialog } from './transcript/studio';

describe('an attached picture on its way out', () => {
  let server: ScriptedProvider;
  let editor: Editor;
  let chat: Chat;
  const shoot = (name: string) =>
    process.env.EASEL_TEST_SHOTS &&
    editor.screenshot(join(process.env.EASEL_TEST_SHOTS, `files-${name}.png`));

  async function attach(name: string, bytes: Uint8Array) {
    server.reply(text('Seen.'));
    await chat.startNew();
    await chat.paste(name, bytes);
    await chat.send('Look.');
  }

  async function fromMenu(item: string) {
    await chat.cards.getByRole('button', { name: 'More Actions' }).click();
    await chat.frame.getByRole('menuitem', { name: item }).click();
  }

  before(async () => {
    server = await startScriptedProvider();
    editor = await launchEditor({
      settings: {
        'easel.providers': server.settings,
        'easel.model': MODELS.anthropic,
        'easel.browserPath': findChromium(),
      },
      viewport: { width: 1400, height: 900 },
    });
    chat = new Chat(editor);
  });
  after(async () => {
    await editor?.close();
    await server.close();
  });

  for (const name of ['scan.tiff', 'phone.heic']) {
    it(`is copied at its full size from ${name}, which a page cannot read`, async function () {
      const isHeic = name.endsWith('.heic');
      if (isHeic && !hasPublicPictures) this.skip();
      const bytes = isHeic
        ? readFileSync(join(PUBLIC_PICTURES, 'libheif/example.heic'))
        : await photo(1280, 800).tiff().toBuffer();
      await attach(name, bytes);
      await fromMenu('Copy Picture');
      await chat.cards.getByText('Copied.').waitFor();
      const size = await editor.page.evaluate(
        `navigator.clipboard.read().then(([item]) => item.getType('image/png')).then(createImageBitmap).then(({ width, height }) => [width, height])`,
      );
      assert.deepEqual(size, [1280, isHeic ? 854 : 800]);
      await shoot('copied');
    });
  }

  it('is exported without its position while it is excluded, and the gallery follows the path', async () => {
    const [viewer, gallery] = [new Viewer(editor), new Gallery(editor)];
    await attach('phone.jpg', withExif(jpeg({ width: 640, height: 400 }), { gps: true }));
    await fromMenu('Exclude');
    await chat.cards.getByText('Excluded: never sent').waitFor();
    await fromMenu('Export…');
    const form = viewer.frame.getByRole('region', { name: 'Export' });
    await form.getByLabel('Folder').fill('assets/out');
    await form.getByRole('button', { name: /phone-export\.jpg 640×400/ }).waitFor();
    await viewer.button('Export').click();
    await editor.notification('The position (GPS, place names) was removed').waitFor();
    const exported = readFileSync(join(editor.folder, 'assets/out/phone-export.jpg'));
    assert.deepEqual([decode(exported).width, exported.includes(GPS_LATITUDE)], [640, false]);
    await shoot('exported');

    await gallery.open();
    await gallery.search('assets/out');
    await gallery.counts(1);
    await gallery.search('assets/final');
    await gallery.counts(0);
    renameSync(join(editor.folder, 'assets/out'), join(editor.folder, 'assets/final'));
    await gallery.counts(1);
    await shoot('gallery');
  });

  describe('with recipes', () => {
    const at = (path: string) => join(editor.folder, path);
    const assets = () => JSON.parse(readFileSync(at('.easel/recipes.json'), 'utf8')).assets;
    const colorOf = (path: string) => pixelAt(decode(readFileSync(at(path))), 20, 20).slice(0, 3);
    const choose = (message: string | RegExp, action: string) =>
      editor.notification(message).getByRole('button', { name: action }).click();
    const mark = (source = 'logo.svg') =>
      editor.explorerItem('icon-192.png').locator(`[aria-label*="Out of date: ${source} has changed"]`);

    it('offers them for a first set, marks it when its logo is saved, and rebuilds it', async () => {
      writeFileSync(at('logo.svg'), svgOf(64, 64, '<rect width="64" height="64" fill="red"/>'));
      await editor.executeCommand('workbench.action.closeAllEditors');
      await editor.clearNotifications();
      server
        .reply(toolCall('save_media', { source: 'logo.svg', path: '.', preset: 'icons' }))
        .reply(text('Done.'));
      await chat.startNew();
      await chat.send('Make our icons.');
      await choose('can rebuild these files', 'Turn On Recipes');
      await editor.page.locator('.view-line', { hasText: 'apple-touch-icon.png' }).first().waitFor();
      assert.equal(Object.keys(assets()).length, 6);

      await editor.executeCommand('workbench.view.explorer');
      writeFileSync(at('logo.svg'), svgOf(64, 64, '<rect width="64" height="64" fill="blue"/>'));
      await mark().waitFor();
      await editor.notification('Out of date: apple-touch-icon.png').waitFor();
      await shoot('stale');
      await choose('Out of date', 'Rebuild');
      await editor.notification(/Rebuilt apple-touch-icon\.png.* and 3 more/).waitFor();
      await mark().waitFor({ state: 'detached' });
      assert.deepEqual(colorOf('icon-192.png'), [0, 0, 255]);
      await shoot('rebuilt');
    });

    it('follows a rename, prunes, and asks before it reaches a server', async () => {
      await editor.clearNotifications();
      await editor.explorerItem('logo.svg').click({ button: 'right' });
      await editor.chooseFromMenu('Rename...');
      await editor.page.locator('.explorer-folders-view input').fill('brand.svg');
      await editor.page.keyboard.press('Enter');
      await eventually('the recipes to follow', () => assets()['favicon.ico'].input.source === 'brand.svg');

      rmSync(at('icon-512.png'));
      await editor.runCommand('Easel: Prune Recipes…');
      await editor.quickInput.row('icon-512.png').waitFor();
      await shoot('prune');
      await editor.page.keyboard.press('Enter');
      await eventually('the recipe to go', () => !assets()['icon-512.png']);

      const site = await startSite({ '/': '<body style="background: lime"><button>Go</button>' });
      try {
        const live = {
          operation: 'capture_page',
          // The tool takes a name in any case, so the question must too.
          input: { url: site.origin, viewport: '64x64', Steps: [{ click: 'button' }] },
        };
        writeFileSync(
          at('.easel/recipes.json'),
          JSON.stringify({ version: 2, assets: { ...assets(), 'live.png': live } }),
        );
        await editor.runCommand('Easel: Rebuild Assets');
        await choose('Capturing live.png needs your consent', 'Review…');
        await editor.dialog().getByText(`Server: ${site.origin}`).waitFor();
        await editor.dialog().getByText('1. click button').waitFor();
        await shoot('consent');
        assert.deepEqual(site.requests, []);
        await editor.dialog().getByRole('button', { name: 'Allow and Capture' }).click();
        await editor.notification('Rebuilt live.png').waitFor();
        assert.deepEqual(pixelAt(decode(readFileSync(at('live.png'))), 60, 60), [0, 255, 0, 255]);
      } finally {
        await site.close();
      }
    });

    it('offers to save a source that lies only in the store, which the recipe then takes', async () => {
      await editor.clearNotifications();
      writeFileSync(at('photo.png'), png({ width: 64, height: 64 }));
      server
        .reply(toolCall('save_media', { source: 'photo.png', path: 'photo.png', size: '32' }))
        .reply(text('Done.'));
      await chat.startNew();
      await chat.type('Shrink it.');
      await chat.button('Allow Once').click();
      await choose('photo.png cannot be rebuilt', 'Save Source…');
      await saveInDialog(editor, 'photo.png', at('full.png'), ['brand.svg', 'brand.svg']);
      await eventually('the recipe to take it', () => assets()['photo.png'].input.source === 'full.png');
      assert.equal(decode(readFileSync(at('full.png'))).width, 64);
    });

    it('marks a stale file in a new window, before Easel is opened', async () => {
      await editor.executeCommand('workbench.action.closeAllEditors');
      await editor.executeCommand('workbench.view.explorer');
      writeFileSync(at('brand.svg'), svgOf(64, 64, '<rect width="64" height="64" fill="green"/>'));
      await editor.reload();
      await editor.executeCommand('workbench.view.explorer');
      await mark('brand.svg').waitFor();
    });
  });
});
