import assert from 'node:assert/strict';
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { hasPublicPictures, photo, PUBLIC_PICTURES } from '../support/artwork';
import { Chat } from '../support/chat';
import { type Editor, launchEditor } from '../support/editor/launch';
import { decode, GPS_LATITUDE, jpeg, withExif } from '../support/images';
import { MODELS, type ScriptedProvider, startScriptedProvider, text } from '../support/provider';
import { Gallery, Viewer } from '../support/viewer';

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
      settings: { 'easel.providers': server.settings, 'easel.model': MODELS.anthropic },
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
});
