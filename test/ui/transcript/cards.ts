import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { png, wav } from '../../support/images';
import { image, MODELS, text, thinking, toolCall } from '../../support/provider';
import { drawing, eventually, loadedWidth, type Studio } from './studio';

const REPLY = [
  'I changed `styles/site.css:2`, and not missing/file.css or `console.log`.',
  '```ts\n// Centres it\nconst gap: number = parse("<b>16</b>", 10);\n```',
  '| Part | Gap |\n|---|--:|\n| [Header](https://example.com) | 16 |',
].join('\n\n');

export function describeCards(studio: Studio) {
  describe('cards and replies', () => {
    it('shows a thumbnail, edits it in a follow-up, copies the original, and follows its file', async () => {
      const { chat, server, editor } = studio;
      await studio.startOver(MODELS.geminiImage);
      const original = drawing('a boat', { width: 1600, height: 1000 });
      server.reply(image(original));
      await chat.send('A boat');
      await eventually(
        'the thumbnail',
        async () => (await loadedWidth(chat.cards.locator('.picture'))) === 1040,
      );
      await chat.send('Make it night');
      assert.ok(server.lastRequest.images[0].bytes.equals(original), 'A follow-up edits the last picture.');
      await studio.fromMenu(chat.cards, 'Exclude');
      await chat.cards.getByText('Excluded: never sent').waitFor();
      await studio.fromMenu(chat.cards, 'Stop Excluding');
      await chat.cards.locator('.send-state').waitFor({ state: 'detached' });

      await studio.fromMenu(chat.cards, 'Copy Picture');
      await chat.cards.getByText('Copied.').waitFor();
      const copied = await editor.page.evaluate(
        `navigator.clipboard.read().then(([item]) => item.getType('image/png')).then(createImageBitmap).then((bitmap) => bitmap.width)`,
      );
      assert.equal(copied, 1600);

      await studio.fromMenu(chat.cards, 'Vary');
      await chat.frame.locator('.edit-chip[aria-checked="true"]').waitFor();
      assert.match(await chat.input.inputValue(), /variation/);

      const file = studio.path('generated-media/boat.png');
      writeFileSync(file, png({ width: 20, height: 20 }));
      await chat.cards.getByText('File edited').waitFor();
      await chat.button('Edit Current Version').waitFor();
      await studio.shot('card-edited');
      rmSync(file);
      await chat.cards.getByText('File deleted').waitFor();
      await chat.button('Restore').click();
      await chat.button('Reveal in Explorer').waitFor();
      assert.ok(existsSync(file) && readFileSync(file).equals(original));
    });

    it('highlights and copies code, and links the paths that exist', async () => {
      const { chat, server, editor } = studio;
      await studio.startOver(MODELS.anthropic);
      server.reply(text(REPLY));
      await chat.send('What changed?');
      await chat.frame.locator('.hljs-keyword', { hasText: 'const' }).waitFor();
      await chat.button('Copy Code').click();
      await eventually('the code on the clipboard', async () =>
        String(await editor.page.evaluate('navigator.clipboard.readText()')).endsWith('("<b>16</b>", 10);'),
      );
      await chat.frame.getByRole('link', { name: 'styles/site.css:2' }).click();
      await editor.page.locator('.statusbar', { hasText: 'Ln 2,' }).waitFor();
      assert.deepEqual(await chat.frame.getByRole('link').allInnerTexts(), ['styles/site.css:2', 'Header']);
    });

    it('works by keyboard, speaks, and passes axe in every theme at 300 px', async () => {
      const { chat, server, editor } = studio;
      const { keyboard } = editor.page;
      await studio.startOver(MODELS.responses);
      assert.ok((await chat.frame.locator('body').boundingBox()).width <= 300);
      await studio.assertAccessible('empty');
      await chat.frame.locator('body').evaluate(() => {
        const said = (window['said'] = []);
        document['ariaNotify'] = said.push.bind(said);
      });
      await chat.paste('voice.wav', wav());
      await chat.frame.locator('.attachment').waitFor();
      server.reply(thinking('Let me see.'), image(drawing('a fox')), toolCall('read_file', { path: 'nope' }));
      server.reply(text(REPLY));
      await chat.send('Draw a fox');
      await eventually('the player to load', () =>
        chat.frame.locator('audio').evaluate((audio: HTMLAudioElement) => audio.duration === 1),
      );
      await eventually('the announcement', () =>
        chat.input.evaluate(() => /I changed.*New: .*\.png/s.test(window['said'].join())),
      );

      const focused = chat.frame.locator(':focus');
      await chat.cards.last().getByRole('button', { name: /^View/ }).focus();
      for (const key of ['Tab', 'End', 'Enter', 'ArrowDown']) await keyboard.press(key);
      await focused.filter({ hasText: 'Animate…' }).waitFor();
      await studio.assertAccessible('menu');
      await studio.shot('menu');
      await keyboard.press('Escape');
      assert.equal(await focused.getAttribute('aria-label'), 'More Actions');
      await keyboard.press('Alt+ArrowUp');
      await chat.frame.locator('.row:focus', { hasText: 'Draw a fox' }).waitFor();

      server.reply(toolCall('write_file', { path: 'a.txt', content: 'new\n' }));
      await chat.type('Write it down');
      await chat.frame.locator('.approval:focus').waitFor();
      await chat.button('Size, Count and Transparency').click();
      await chat.input.pressSequentially('@');
      await chat.frame.getByRole('option', { name: 'index.html' }).waitFor();
      await studio.assertAccessible('suggestions');
      await studio.shot('suggestions');
      await chat.input.fill('');
      for (const theme of ['dark', 'high-contrast', 'high-contrast-light', 'light'] as const) {
        await editor.setTheme(theme);
        await chat.frame.locator(`body[data-vscode-theme-kind="vscode-${theme}"]`).waitFor();
        await chat.frame.locator('.code-block').scrollIntoViewIfNeeded();
        await studio.shot(`theme-${theme}`);
        await studio.assertAccessible(theme);
      }
      await chat.frame.locator('.approval').press('Escape');
      await chat.idle();
      assert.ok(!existsSync(studio.path('a.txt')));
      assert.equal(await focused.getAttribute('aria-label'), 'Message');
    });
  });
}
