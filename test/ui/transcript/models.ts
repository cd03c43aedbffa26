import assert from 'node:assert/strict';
import { gate, image, MODELS, text, toolCall, usage } from '../../support/provider';
import { startRawServer } from '../../support/provider/client';
import { drawing, type Studio } from './studio';

export function describeModels(studio: Studio) {
  describe('models and their prices', () => {
    afterEach(() => studio.editor.updateSettings({ 'easel.providers': studio.server.settings }));

    it('show in the composer, the approval, the foot and the total', async () => {
      const { chat, server } = studio;
      await studio.startOver(MODELS.anthropic);
      await chat.frame.getByRole('button', { name: /Draws with .*flare ~\$0\.053/ }).waitFor();
      server.reply(
        toolCall('generate_image', { prompt: 'A fox', count: 2, quality: 'low' }),
        usage(4000, 200),
      );
      for (const variant of [1, 2]) server.reply(image(drawing('A fox', { variant })), usage(0, 1000));
      server.reply(text('Two foxes.'), usage(5000, 100, { cached: 4000 }));
      await chat.type('Two foxes, please');
      await chat.frame.getByRole('alertdialog').getByText('Estimated price: $0.05 ($0.025 each)').waitFor();
      await studio.shot('price-approval');
      await chat.button('Allow Once').click();
      // $0.01 and $0.0034 for the two replies, and $0.03 for each picture.
      await chat.turnEnds.getByText('$0.073').waitFor();
      await chat.frame.locator('.totals').getByText('$0.073').waitFor();
      await studio.shot('price-foot');
      await studio.assertAccessible('with prices');
    });

    it('show in a picker that keeps its highlight while a list loads, and warns of an unlisted id', async () => {
      const { editor, server } = studio;
      const { quickInput } = editor;
      const held = gate();
      const slow = await startRawServer(
        (_, response) => void held.pass().then(() => response.end('{"data":[{"id":"late"}]}')),
      );
      try {
        await editor.updateSettings({
          'easel.providers': { slow: { api: 'openai-chat', baseUrl: slow.url }, ...server.settings },
        });
        await studio.startOver(MODELS.gemini);
        await editor.runCommand('Easel: Choose Model');
        const highlighted = quickInput.rows.and(editor.page.locator('.focused'));
        await highlighted
          .filter({ hasText: /gemini-3\.5-flash · current.*\$1\.50 in, \$9\.00 out.*tools/ })
          .waitFor();
        await quickInput.input.press('ArrowDown');
        await highlighted.filter({ hasNotText: 'current' }).waitFor();
        // The extension host has heard of the move once it has an answer to something later.
        await editor.executeCommand('noop');
        const name = () => highlighted.locator('.label-name').first().innerText();
        const before = await name();
        held.open();
        await editor.page.locator('.quick-input-progress.active').waitFor({ state: 'detached' });
        await studio.shot('picker');
        assert.equal(await name(), before);
        await quickInput.type('slow/');
        await quickInput.row('late').waitFor();
        await quickInput.type('test-gemini/gemini-3.5-flsh');
        await quickInput.rows.filter({ hasText: 'does not list this id' }).waitFor();
        await studio.shot('picker-unlisted');
        await quickInput.cancel();
      } finally {
        await slow.close();
      }
    });

    it('are not unlocked by a key that the provider refuses, which is not stored', async () => {
      const { editor, chat } = studio;
      await studio.startOver(MODELS.chat);
      const asked = editor.executeCommand('easel.setApiKey', 'test-chat');
      await editor.quickInput.answer('API key for test-chat', 'wrong-key');
      await asked;
      await editor.notification('The key was not stored').waitFor();
      await studio.shot('key-refused');
      await editor.clearNotifications();
      await chat.send('Hello');
      await chat.frame.getByText('OK.').first().waitFor();
    });
  });
}
