import assert from 'node:assert/strict';
import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { AGENT, callEasel, say, ScriptedAgent } from '../../support/agent';
import { image, MODELS, text, toolCall } from '../../support/provider';
import { write } from './approvals';
import { drawing, type Studio } from './studio';

export function describeUndo(studio: Studio) {
  describe('what was undone, restored or erased', () => {
    const notice = (words: string | RegExp) => studio.chat.frame.locator('.notice', { hasText: words });
    before(() => writeFileSync(studio.path('mark.png'), drawing('a mark', { height: 160 })));
    after(async () => {
      await studio.editor.updateSettings({ 'easel.agents': undefined });
      for (const path of ['mark.png', 'mine.txt']) rmSync(studio.path(path), { force: true });
    });

    it('marks an undone turn on every revision, and says what a second try did', async () => {
      const { chat, editor, server } = studio;
      await studio.startOver(MODELS.chat);
      server.reply(write('mine.txt'), toolCall('save_media', { source: 'mark.png', path: 'web/mark.webp' }));
      await chat.type('Add the mark');
      await chat.button('Allow Once').click();
      await chat.idle();
      await chat.send('Thanks');
      writeFileSync(studio.path('mine.txt'), 'changed by hand');
      await chat.button('Undo Edits').click();
      await editor.notification('Undid the edits to web/mark.webp').waitFor();
      assert.equal(existsSync(studio.path('web')), false);
      await editor.clearNotifications();
      await chat.button('Undo Edits').click();
      await editor.notification('Nothing was undone. mine.txt has changed since').waitFor();
      await studio.shot('undo-twice');

      server.reply(text('Again.'));
      await chat.button('Regenerate').last().click();
      await chat.frame.getByText('Again.').first().waitFor();
      assert.match(server.lastRequest.text, /undid the earlier edits to web\/mark\.webp/);
      await notice(/^Undid the edits to web\/mark\.webp\. mine\.txt has changed since/).waitFor();
      assert.match(await chat.frame.locator('.tool.undone').innerText(), /^Saved web\/mark\.webp.* · Undone/);
      await chat.frame.locator('.tool.undone summary').click();
      await studio.shot('undone-turn');
      await studio.assertAccessible('an undone turn');
    });

    it("says that it leaves an outside agent's own edits", async () => {
      const { chat, editor } = studio;
      const agent = new ScriptedAgent(join(editor.home, 'undone-agent'));
      agent.on('Save it', callEasel('save_media', { source: 'mark.png', path: 'mark.webp' }), say('Saved.'));
      await editor.updateSettings({ 'easel.agents': { scripted: agent.entry }, 'easel.model': AGENT });
      await chat.startNew();
      await chat.send('Save it');
      await chat.button(/^Undo Edits to mark\.webp \(not .*’s own edits\)$/).click();
      await notice(/Undid the edits to mark\.webp\. What .* changed with its own tools stays\./).waitFor();
      assert.equal(await chat.button(/^Undo Edits/).count(), 0);
      await studio.shot('undone-agent');
    });

    it('restores one file on a double click, and calls an erased picture erased', async () => {
      const { chat, editor, server } = studio;
      await studio.startOver(MODELS.images);
      server.reply(image(drawing('a lone yak', { height: 160 })));
      await chat.send('A lone yak');
      rmSync(studio.path('generated-media/lone-yak.png'));
      await chat.button('Restore').dblclick();
      await editor.notification('The original is at').first().waitFor();
      await chat.button('Restore').waitFor({ state: 'detached' });
      const yaks = readdirSync(studio.path('generated-media')).filter((name) => name.includes('yak'));
      assert.deepEqual(yaks, ['lone-yak.png']);

      await editor.runCommand('Easel: Erase Image');
      await editor.quickInput.waitFor('Erase Image');
      await editor.quickInput.type('lone-yak');
      await editor.quickInput.pick('lone-yak.png');
      await editor.dialog().getByRole('button', { name: 'Erase', exact: true }).click();
      await chat.frame.getByText('Erased for good.').first().waitFor();
      await studio.shot('erased');
    });
  });
}
