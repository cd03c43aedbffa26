import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chat } from '../support/chat';
import { git, picture } from '../support/cleanup';
import { type Editor, launchEditor } from '../support/editor/launch';
import { image, type ScriptedProvider, startScriptedProvider, text, toolCall } from '../support/provider';
import { Viewer } from '../support/viewer';
import { filesIn } from '../support/window';

describe('saved media and cleanup', () => {
  let server: ScriptedProvider;
  let editor: Editor;
  let chat: Chat;
  const [fox, owl, mine] = [picture(1), picture(2), picture(3)];

  const at = (path: string) => join(editor.folder, path);
  const originals = () => filesIn(editor.easelHome).filter((path) => path.includes('/originals/'));
  const badged = (name: string) =>
    editor.explorerItem(name).locator('.monaco-decoration-badge, [class*="monaco-decoration-itemBadge"]');
  const answer = (button: string) =>
    editor.dialog().getByRole('button', { name: button, exact: true }).click();
  const treeRow = (label: string) =>
    editor.page
      .getByRole('tree', { name: 'Media' })
      .locator('.monaco-list-row', { has: editor.page.getByText(label, { exact: true }) });
  const accept = () => editor.quickInput.widget.getByRole('button', { name: 'OK' }).click();

  async function fromMenu(row: ReturnType<Editor['explorerItem']>, item: string) {
    await row.click({ button: 'right' });
    await editor.chooseFromMenu(item);
  }

  async function cleanUp(action: string) {
    await editor.runCommand('Easel: Clean Up…');
    await editor.quickInput.waitFor('Easel keeps');
    await editor.quickInput.type(action);
    await editor.quickInput.pick(action);
  }

  async function fromEaselMenu(name: string, item: string) {
    await editor.explorerItem(name).click({ button: 'right' });
    await editor.chooseFromMenu('Easel', item);
  }

  before(async () => {
    server = await startScriptedProvider();
    editor = await launchEditor({
      settings: {
        'easel.providers': server.settings,
        'easel.tools.autoApprove': ['generate_image'],
        'easel.model': server.models.gemini,
        'easel.imageModel': server.models.geminiImage,
      },
      files: {
        'docs/notes.md': '',
        'index.html': '<img src="hero%20%231.png">',
        'mine.png': mine,
        'logo.png': picture(5),
      },
    });
    chat = new Chat(editor);
    await chat.startNew();
    for (const [prompt, bytes] of [
      ['red fox', fox],
      ['wise owl', owl],
    ] as const) {
      server.reply(toolCall('generate_image', { prompt })).reply(image(bytes)).reply(text('Here it is.'));
      await chat.send(`Draw a ${prompt}`);
    }
    server.reply(toolCall('view_media', { source: 'mine.png' })).reply(text('Seen.'));
    await chat.send('Look at mine.png');
  });
  beforeEach(() => editor.clearNotifications());
  after(() => Promise.all([editor?.close(), server?.close()]));

  it('badges its files after a reload, and follows git mv', async () => {
    await editor.executeCommand('workbench.view.explorer');
    await editor.reload();
    await editor.explorerItem('generated-media').click();
    await badged('red-fox.png').waitFor();
    git(editor.folder, 'init');
    git(editor.folder, 'add', 'generated-media/red-fox.png');
    git(editor.folder, 'mv', 'generated-media/red-fox.png', 'hero #1.png');
    await badged('hero #1.png').waitFor();
    assert.match(await badged('hero #1.png').getAttribute('aria-label'), /red fox/);
    assert.equal(await badged('mine.png').count(), 0);
  });

  it('has Show Details, Show in Session and Edit with Easel in the Explorer’s menu', async () => {
    await fromMenu(editor.explorerItem('hero #1.png'), 'Show Details');
    assert.match(
      await editor.dialog().innerText(),
      /hero #1\.png[^]*Prompt: red fox\s+Model: .*gemini[^]*Time: /,
    );
    await editor.page.keyboard.press('Escape');
    await fromMenu(editor.explorerItem('hero #1.png'), 'Show in Session');
    await chat.cards.filter({ hasText: 'hero #1.png' }).waitFor();
    await chat.startNew();
    await editor.executeCommand('workbench.view.explorer');
    await fromMenu(editor.explorerItem('logo.png'), 'Edit with Easel');
    await chat.frame.locator('.edit-chip', { hasText: 'logo.png' }).waitFor();
  });

  it('lists media with its state, and inserts a link by dragging', async () => {
    await editor.executeCommand('workbench.action.quickOpen', 'notes.md');
    await editor.quickInput.pick('notes.md');
    await editor.executeCommand('easel.media.focus');
    await editor.page.getByRole('button', { name: /^Chat.* Section/ }).click({ position: { x: 10, y: 10 } });
    await treeRow('Draw a red fox').click();
    await treeRow('hero #1.png')
      .filter({ hasText: /KB · moved/ })
      .waitFor();
    const lines = editor.page.locator('.editor-instance .view-lines');
    await treeRow('hero #1.png').hover();
    await editor.page.mouse.down();
    await editor.page.keyboard.down('Shift');
    const { x, y } = await lines.boundingBox();
    await editor.page.mouse.move(x + 100, y + 10, { steps: 10 });
    await editor.page.mouse.up();
    await editor.page.keyboard.up('Shift');
    await lines.filter({ hasText: /!\[red\sfox\]\(\.\.\/hero%20%231\.png\)/ }).waitFor();
    await editor.executeCommand('workbench.action.files.saveAll');
  });

  it('restores beside an edited file, and inserts a link by command', async () => {
    writeFileSync(at('generated-media/wise-owl.png'), picture(4));
    await fromMenu(treeRow('wise-owl.png').filter({ hasText: 'edited' }), 'Restore File');
    await treeRow('wise-owl-2.png').waitFor();
    assert.deepEqual(readFileSync(at('generated-media/wise-owl.png')), picture(4));
    assert.deepEqual(readFileSync(at('generated-media/wise-owl-2.png')), owl);
    await fromMenu(treeRow('wise-owl-2.png'), 'Insert Link');
    await editor.page
      .locator('.editor-instance .view-lines', { hasText: /\(\.\.\/generated-media\/wise-owl-2\.png\)/ })
      .waitFor();
    await editor.executeCommand('workbench.action.revertAndCloseActiveEditor');
  });

  it('undoes Delete Session, with the draft and the files as they were', async () => {
    await editor.executeCommand('workbench.view.explorer');
    await fromMenu(editor.explorerItem('hero #1.png'), 'Show in Session');
    await chat.cards.filter({ hasText: 'hero #1.png' }).waitFor();
    await editor.executeCommand('workbench.view.explorer');
    await fromMenu(editor.explorerItem('logo.png'), 'Edit with Easel');
    const chip = chat.frame.locator('.edit-chip', { hasText: 'logo.png' });
    await chip.waitFor();
    await chat.input.fill('Make it blue');
    await editor.runCommand('Easel: Delete Session…');
    await answer('Delete and Keep Files');
    await chip.waitFor({ state: 'detached' });
    await editor.notification('Moved the session').getByRole('button', { name: 'Undo' }).click();
    await chip.waitFor();
    assert.equal(await chat.input.inputValue(), 'Make it blue');
    await chat.cards.filter({ hasText: 'hero #1.png' }).waitFor();
    await chat.startNew();
  });

  it('shows a picture in pickers by its current name, with a thumbnail that loads and its time', async () => {
    await editor.executeCommand('workbench.action.closeAllEditors');
    for (const command of ['Show in Session', 'Compare Pictures…', 'Erase Image']) {
      await editor.runCommand(`Easel: ${command}`);
      const row = editor.quickInput.row('hero #1.png');
      assert.match(await row.innerText(), /\d:\d\d:\d\d/);
      const width = await row.locator('.quick-input-list-icon').evaluate(async (icon) => {
        const view = icon.ownerDocument.defaultView;
        const thumbnail = new view.Image();
        thumbnail.src = /url\("(.*)"\)/.exec(view.getComputedStyle(icon).backgroundImage)[1];
        await thumbnail.decode();
        return thumbnail.naturalWidth;
      });
      assert.equal(width, 320);
      await editor.quickInput.cancel();
    }
  });

  it('does nothing when a refresh of the tree has cost a menu its row', async () => {
    await editor.executeCommand('easel.continueLastSession');
    await editor.executeCommand('easel.row.deleteSession');
    await editor.notification('nothing was done').waitFor();
    assert.equal(await editor.dialog().count(), 0);
    await chat.startNew();
  });

  it('shows storage, and cleans a session’s screenshots', async () => {
    await editor.runCommand('Easel: Clean Up…');
    await editor.quickInput.row('Generated').filter({ hasText: '2 items' }).waitFor();
    await editor.quickInput.row('Remove Screenshots and Frames…').filter({ hasText: '1 item' }).waitFor();
    await editor.quickInput.pick('Remove Screenshots and Frames…');
    await editor.quickInput.waitFor('Tick the sessions');
    await editor.quickInput.pick('Draw a red fox');
    await accept();
    await editor.quickInput.row('mine.png').waitFor();
    await accept();
    await editor.notification('to Easel’s trash').waitFor();
    await treeRow('mine.png').waitFor({ state: 'detached' });
    assert.deepEqual(readFileSync(at('mine.png')), mine);
  });

  it('deletes a session, unticking a file that is in use, and restores it from the trash', async () => {
    // The cleanup before this one refreshes the tree, and Easel may then ask for another try.
    const refused = editor.notification('nothing was done');
    do {
      await editor.clearNotifications();
      await refused.waitFor({ state: 'hidden' });
      await fromMenu(treeRow('Draw a red fox'), 'Delete Session…');
      await editor.dialog().or(refused).waitFor();
    } while (await refused.isVisible());
    await answer('Choose Files to Remove…');
    await editor.quickInput
      .row('hero #1.png')
      .filter({ hasText: 'Tracked by git · Named in index.html' })
      .waitFor();
    await editor.quickInput.waitFor('Delete Session: 1 item');
    await accept();
    await editor.notification('Moved the session').waitFor();
    assert.deepEqual(
      [existsSync(at('hero #1.png')), existsSync(at('generated-media/wise-owl-2.png'))],
      [true, false],
    );

    await cleanUp('Remove Unused Media…');
    await editor.quickInput.waitFor('Clean Up Unused Media: 2 items');
    await accept();
    await editor.notification('Moved 2 items').getByRole('button', { name: 'Undo' }).click();
    await editor.notification('Restored 2 items').waitFor();
    await editor.clearNotifications();
    await editor.runCommand('Easel: Restore from Trash');
    await editor.quickInput.row('Draw a red fox').waitFor();
    await editor.quickInput.pick('Draw a red fox');
    await treeRow('Draw a red fox').waitFor();
    await editor.notification('Restored 2 items').waitFor();
  });

  it('erases an image, with a warning about the provider and git', async () => {
    const before = originals().length;
    await editor.runCommand('Easel: Erase Image');
    await editor.quickInput.pick('wise-owl-2.png');
    await editor
      .dialog()
      .getByText(/provider may still have it, and so may git/)
      .waitFor();
    await answer('Erase with Turns');
    await editor.notification('Erased wise-owl-2.png').waitFor();
    assert.equal(originals().length, before - 1);
    assert.ok(!existsSync(at('generated-media/wise-owl-2.png')));
    assert.deepEqual(
      filesIn(editor.easelHome).filter((path) =>
        readFileSync(join(editor.easelHome, path)).includes('wise owl'),
      ),
      [],
    );
  });

  it('shows a file’s own prompt after its session has gone, though another record has its bytes', async () => {
    await chat.startNew();
    server
      .reply(toolCall('generate_image', { prompt: 'twin' }))
      .reply(image(fox))
      .reply(text('Here it is.'));
    await chat.send('Draw a twin');
    await editor.runCommand('Easel: Delete Session…');
    await answer('Delete and Keep Files');
    await editor.executeCommand('workbench.view.explorer');
    assert.match(await badged('twin.png').getAttribute('aria-label'), /• twin/);
    await fromMenu(editor.explorerItem('twin.png'), 'Show Details');
    assert.match(await editor.dialog().innerText(), /Prompt: twin/);
    await editor.page.keyboard.press('Escape');
    await fromEaselMenu('twin.png', 'View Picture');
    const viewer = new Viewer(editor);
    await viewer.shows('twin.png');
    await viewer.frame.getByText('twin', { exact: true }).waitFor();
    await editor.executeCommand('workbench.action.closeActiveEditor');
  });

  it('erases an edited file as it is now, says so, and names the copy that it leaves', async () => {
    for (const path of ['generated-media/twin.png', 'docs/copy.png']) writeFileSync(at(path), picture(6));
    const before = originals();
    await editor.executeCommand('workbench.view.explorer');
    await fromEaselMenu('twin.png', 'Erase Image');
    assert.match(await editor.dialog().innerText(), /as it is now[^]*Left in the workspace.*docs\/copy\.png/);
    await answer('Erase');
    await editor.notification('Not erased: docs/copy.png').waitFor();
    assert.deepEqual([existsSync(at('generated-media/twin.png')), originals()], [false, before]);
    await editor.executeCommand('easel.media.focus');
  });

  it('clears caches, verifies the store and empties the trash', async () => {
    await cleanUp('Clear Caches');
    await editor.notification('of caches').waitFor();
    await cleanUp('Verify and Repair');
    assert.match(await editor.notification('Stored files checked').innerText(), /The store is sound\./);
    await editor.clearNotifications();
    // Verifying refreshes the Media tree, and while it does the editor gives a row's command no row.
    await editor.runCommand('Easel: Delete Session…');
    await editor.quickInput.pick('Draw a red fox');
    await editor
      .dialog()
      .getByRole('button', { name: /^Delete/ })
      .click();
    await editor.notification('Moved the session').getByRole('button', { name: 'Empty Trash…' }).click();
    await answer('Empty Trash');
    await editor.notification('for good').waitFor();
    assert.deepEqual(
      filesIn(editor.easelHome).filter((path) => path.includes('/trash/')),
      [],
    );
  });
});
