import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { sniff } from '../../../src/imaging/sniff';
import { png } from '../../support/images';
import { gate, httpError, image, MODELS, text, toolCall } from '../../support/provider';
import { Gallery, Viewer } from '../../support/viewer';
import { write } from './approvals';
import { drawing, loadedWidth, saveInDialog, type Studio } from './studio';

export function describeJobs(studio: Studio) {
  describe('the three jobs', () => {
    it('makes social cards from a logo, ships one as WebP, and finds its prompt from the file', async () => {
      const { editor, chat, server } = studio;
      const viewer = new Viewer(editor);
      await studio.startOver(MODELS.gemini);
      let variant = 0;
      server.respond(({ body, api }) =>
        api === 'gemini'
          ? [text('Here they are.')]
          : [
              image(
                drawing(`a fox in the mountains ${String(body.prompt)}`, {
                  variant: variant++,
                  width: 1200,
                  height: 800,
                }),
              ),
            ],
      );
      const prompt = 'Social card with the fox logo';
      server.reply(toolCall('generate_image', { prompt }));
      await chat.paste('logo.png', drawing('fox', { width: 256, height: 256, transparent: true }));
      await chat.frame.locator('.attachment').waitFor();
      await chat.button('Size, Count and Transparency').click();
      await chat.frame.getByLabel('Size', { exact: true }).fill('1200x630');
      await chat.frame.getByLabel(/^Count/).selectOption('3');
      await chat.input.fill('Three social cards with this logo');
      await studio.shot('job1-ask');
      await chat.input.press('Enter');
      await chat.button('Allow for Session').click();
      await chat.idle();
      const variants = chat.frame.locator('.several .card', { hasText: '1200×630' });
      assert.equal(await variants.count(), 3);
      const nameOf = (index: number) => variants.nth(index).getAttribute('aria-label');
      const [first, second] = [await nameOf(0), await nameOf(1)];

      await variants.nth(0).getByRole('button', { name: 'Compare…' }).click();
      await editor.quickInput.pick(second);
      await viewer.shows(first, second);
      await studio.shot('job1-compare');

      await variants.nth(1).getByRole('button', { name: 'Edit', exact: true }).click();
      await chat.frame.locator('.edit-chip[aria-checked="true"]', { hasText: second }).waitFor();
      const sources = [await variants.nth(1).getAttribute('data-media-id')];
      server.reply(toolCall('generate_image', { prompt: 'The same at night', sources }));
      await chat.send('Make it night');
      await chat.cards.filter({ hasText: /night.*1200×630/s }).waitFor();
      assert.equal(variant, 4, 'The count holds for one message only.');

      await studio.fromMenu(variants.nth(1), 'Save As…');
      await saveInDialog(editor, second, studio.path('public/og.webp'), ['public', 'robots.txt']);
      await chat.frame.locator('.copy', { hasText: /Saved public\/og\.webp, 1200×630, \d+ KB/ }).waitFor();
      const shipped = chat.cards.filter({ hasText: 'public/og.webp' });
      await shipped.waitFor();
      const { mimeType, width, height } = await sniff(readFileSync(studio.path('public/og.webp')));
      assert.deepEqual([mimeType, width, height], ['image/webp', 1200, 630]);

      await studio.openFile('index.html');
      await studio.fromMenu(shipped, 'Insert Link');
      await editor.page.locator('.view-line', { hasText: 'public/og.webp' }).waitFor();
      await studio.shot('job1-link');
      await editor.executeCommand('workbench.action.revertAndCloseActiveEditor');

      await chat.startNew();
      await studio.openFile('og.webp');

      await editor.page.locator('.statusbar', { hasText: '1200x630' }).waitFor();
      await editor.executeCommand('easel.showLineage');
      await viewer.relatives.filter({ hasText: 'og.webp' }).filter({ hasText: prompt }).waitFor();
      await viewer.button('Go to Turn').click();
      await chat.frame.locator('.revealed', { hasText: 'public/og.webp' }).waitFor();
      await studio.shot('job1-found');
    });

    it('keeps a pinned mockup in sight through 60 screenshots, and compares the last with it', async () => {
      const { editor, chat, server } = studio;
      await studio.startOver(MODELS.anthropic);
      const page = (gap: number) =>
        png({
          width: 320,
          height: 200,
          color: [250, 250, 250],
          paint: (x, y) => (y < 40 && x >= gap && x < gap + 160 ? [40, 90, 200] : undefined),
        });
      const mockup = page(61);
      await chat.paste('mockup.png', mockup);
      await chat.button('Add to Session').click();
      await chat.button('Pin: always send it').click();
      await chat.frame.locator('[aria-label^="Pin"][aria-pressed="true"]').waitFor();

      for (let gap = 1; gap <= 60; gap++) {
        const path = join(editor.home, `shot-${gap}.png`);
        writeFileSync(path, page(gap));
        const edit = {
          path: 'styles/site.css',
          edits: [{ oldText: `gap: ${gap - 20}px`, newText: `gap: ${gap}px` }],
        };
        server.reply(
          ...(gap % 20 === 0 ? [toolCall('edit_file', edit)] : []),
          toolCall('browser__picture', { path }),
        );
      }
      server.reply(text('The header in styles/site.css now matches.'));
      await chat.type('Make the page match the mockup');
      await chat.frame.locator('.approval .added', { hasText: 'gap: 20px' }).waitFor({ timeout: 90_000 });
      await studio.shot('job2-approval');
      await chat.button('Allow for Session').click();
      await chat.turnEnds.waitFor({ timeout: 120_000 });
      assert.match(readFileSync(studio.path('styles/site.css'), 'utf8'), /gap: 60px/);
      assert.equal(server.requests.length, 61);
      for (const { images } of server.requests) {
        assert.ok(images.length <= 8 && images.some(({ bytes }) => mockup.equals(bytes)));
      }
      assert.ok((await chat.cards.count()) < 20, 'Only the cards near the screen are on the page.');

      await chat.cards.last().getByRole('button', { name: 'Compare…' }).click();
      await editor.quickInput.pick('mockup.png');
      assert.match(await new Viewer(editor).difference(), /^0\.\d+% of the pixels differ/);
      await studio.shot('job2-difference');
    });

    it('makes twelve icons in the style of one, redoes the three that failed, and shows them small', async () => {
      const { chat, server } = studio;
      await studio.startOver(MODELS.gemini);
      const icon = (subject: string) => drawing(subject, { width: 128, height: 128, transparent: true });
      await chat.paste('style.png', icon('fox'));
      await chat.button('Add to Session').click();
      const sources = [await chat.cards.getAttribute('data-media-id')];
      const subjects = ['red', 'blue', 'green'].flatMap((colour) =>
        ['cat', 'house', 'tree', 'boat'].map((thing) => `${colour} ${thing} icon`),
      );
      const failing = new Set([subjects[2], subjects[5], subjects[11]]);
      const calls = (prompts: Iterable<string>) =>
        [...prompts].map((prompt) => toolCall('generate_image', { prompt, sources }));
      const drawn = () => server.requests.filter(({ api }) => api !== 'gemini');
      server.respond(({ api, body }) => {
        if (api === 'gemini') return [text('Done with these.')];
        const isFirstTry = drawn().length <= subjects.length;
        return [isFirstTry && failing.has(body.prompt) ? httpError(500) : image(icon(body.prompt))];
      });

      await chat.button('Size, Count and Transparency').click();
      await chat.frame.getByLabel('Transparent', { exact: true }).check();
      server.reply(...calls(subjects));
      await chat.type('Twelve icons in this style');
      await chat.button('Allow for Session').click();
      await chat.idle();
      assert.equal(await chat.frame.locator('.tool.failed').count(), 3);
      for (const prompt of failing)
        await chat.frame.locator('.notice', { hasText: `"${prompt}":` }).waitFor();
      server.reply(...calls(failing));
      await chat.send('Redo only those that failed');
      assert.deepEqual(
        drawn()
          .slice(12)
          .map(({ body }) => body.prompt),
        [...failing],
      );
      assert.ok(
        drawn().every(({ body, imageCount }) => body.background === 'transparent' && imageCount === 1),
      );
      assert.equal(await chat.frame.locator('.several .card').count(), 12);

      await studio.shot('job3-sidebar');
      await studio.editor.executeCommand('easel.openInEditor');
      const tab = studio.editor.webview('tab');
      await tab.getByRole('button', { name: 'Check Small on Light and Dark' }).first().click();
      for (const background of ['light', 'dark']) {
        const pictures = tab.getByRole('img', { name: `on ${background}` }).locator('img');
        await pictures.last().scrollIntoViewIfNeeded();
        assert.equal(await loadedWidth(pictures.last()), 128);
        assert.equal((await pictures.last().boundingBox()).width, 16);
        assert.equal(await pictures.count(), 18);
      }
      await studio.shot('job3-small');

      const gallery = new Gallery(studio.editor);
      await studio.editor.executeCommand('workbench.action.closeAllEditors');
      await gallery.open();
      await gallery.search('icon');
      await gallery.setTileSize('32 px');
      await gallery.setBackground('Dark');
      await gallery.tile(subjects[11]).waitFor();
      await studio.shot('job3-gallery');
    });
  });

  describe('during a turn', () => {
    it('acts at once or says why not, and shows that it is working', async () => {
      const { editor, chat, server } = studio;
      await studio.startOver(MODELS.chat);
      server.reply(write('first.txt')).reply(text('Written.'));
      await chat.type('Write a file');
      await chat.button('Allow Once').click();
      await chat.idle();
      const pause = gate();
      server.reply(text('So far'), pause, write('second.txt'));
      await chat.type('And another');
      await chat.frame.getByRole('progressbar').waitFor();
      const reasonOn = async (name: string) => {
        const button = chat.frame.getByRole('button', { name, includeHidden: true, disabled: true }).first();
        return button.getAttribute('title');
      };
      for (const name of ['Undo Edits', 'Regenerate', 'Delete Turn'])
        assert.match(await reasonOn(name), /still working/);
      await editor.runCommand('Easel: Fork Session');
      await editor.notification(/still working/).waitFor();
      await editor.runCommand('Easel: Rename Session…');
      await editor.quickInput.answer('Rename Session', 'Two files');
      await editor.executeCommand('easel.sessions.focus');
      await editor.page
        .getByRole('treeitem', { name: /Two files/ })
        .getByText('Working…')
        .waitFor();
      await chat.frame.getByText('So far').first().waitFor();
      await chat.turnEnds.first().hover();
      await studio.shot('during-a-turn');
      await studio.assertAccessible('a running turn');

      pause.open();
      await chat.button('Allow Once').waitFor();
      assert.match(await reasonOn('Undo Edits'), /waiting for your approval/);
      await chat.turnEnds.first().hover();
      await chat.button('Fork from Here').click();
      await chat.frame.getByText('And another').waitFor({ state: 'detached' });
      await editor.page
        .getByRole('treeitem', { name: /Two files/ })
        .filter({ hasText: 'Waiting for approval' })
        .click();
      await chat.button('Stop').click();
      await chat.idle();
      await editor.page.getByRole('button', { name: 'Sessions Section' }).click();
    });

    it('shows the error of a failed drawing once', async () => {
      const { chat, server } = studio;
      await studio.startOver(MODELS.chat);
      server.reply(toolCall('generate_image', { prompt: 'A fox', count: 2 }));
      server.respond(({ api }) => [api === 'openai-images' ? httpError(401) : text('That failed.')]);
      await chat.type('Draw a fox');
      await chat.button('Allow Once').click();
      await chat.idle();
      await studio.shot('failed-drawing');
      assert.equal((await chat.frame.locator('.rows').innerText()).match(/Set API Key/g).length, 1);
    });
  });
}
