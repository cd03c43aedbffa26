import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { checkout } from '../../scripts/checkout.mjs';
import { findChromium } from '../../scripts/editor/find-chromium';
import { Chat } from '../support/chat';
import { type Editor, launchEditor } from '../support/editor/launch';
import { png } from '../support/images';
import { MODELS, type ScriptedProvider, startScriptedProvider, text, toolCall } from '../support/provider';
import { Viewer } from '../support/viewer';

const CSS = `body { margin: 0; background: #f8fafc }
header { height: 80px; background: #1e3a8a }
.card { position: absolute; left: 60px; top: 160px; width: 300px; height: 200px; background: #cbd5e1 }
.card::after { content: ''; position: absolute; inset: 24px 24px 120px; background: #475569 }
`;
const FIXED_CSS = CSS.replace('#1e3a8a', '#0f766e').replace('160px', '172px');
const pageWith = (sheet: string) =>
  `<!doctype html><link rel="stylesheet" href="${sheet}"><header></header><div class="card"></div>`;

/** Drawn pixel by pixel, so that it owes nothing to a browser: a green header, and the card 12 px lower. */
const MOCKUP = png({
  width: 800,
  height: 500,
  paint(x, y) {
    if (y < 80) return [0x0f, 0x76, 0x6e];
    if (x >= 84 && x < 336 && y >= 196 && y < 252) return [0x47, 0x55, 0x69];
    return x >= 60 && x < 360 && y >= 172 && y < 372 ? [0xcb, 0xd5, 0xe1] : [0xf8, 0xfa, 0xfc];
  },
});

const ESBUILD = `require(${JSON.stringify(join(checkout, 'node_modules', 'esbuild'))})`;
const DEV_SERVER = `${ESBUILD}
  .context({ entryPoints: ['app.css'], outdir: 'site', logLevel: 'info' })
  .then((build) => build.serve({ servedir: 'site', host: '127.0.0.1', port: 0 }));`;

/** A model that knows nothing but what the last result says. */
function modelReplies() {
  let url: string;
  const capture = () => toolCall('capture_page', { url, viewport: '800x500' });
  const edit = (oldText, newText) =>
    toolCall('edit_file', { path: 'app.css', edits: [{ oldText, newText }] });
  return ({ messages }) => {
    const said = messages.at(-1).text;
    const last = messages.at(-2)?.toolCalls[0]?.name;
    if (last === 'run_command') url = /http:\/\/127\.0\.0\.1:\d+\//.exec(said)[0];
    if (last === 'run_command' || last === 'edit_file') return [capture()];
    if (last === 'capture_page')
      return [toolCall('compare_media', { a: 'mockup.png', b: /\[image (\w+):/.exec(said)[1] })];
    if (last !== 'compare_media')
      return [toolCall('run_command', { command: 'npm run dev', background: true })];
    const [, wanted, found] = /^1\. .*mostly (#\w+) in a and (#\w+) in b/m.exec(said) ?? [];
    const [, up] = /^1\. .*only moved, in b by (\d+) px up/m.exec(said) ?? [];
    if (wanted) return [edit(found, wanted)];
    return up
      ? [edit('top: 160px', `top: ${160 + Number(up)}px`)]
      : [text(said.match(/^.*pixels differ.*$/m)[0])];
  };
}

describe('making a page match its mockup', () => {
  let server: ScriptedProvider;
  let editor: Editor;
  let chat: Chat;
  const shoot = (name: string) =>
    process.env.EASEL_TEST_SHOTS &&
    editor.screenshot(join(process.env.EASEL_TEST_SHOTS, `mockup-${name}.png`));
  const statusItem = () => editor.page.locator('.statusbar-item', { hasText: 'npm run dev' });
  const lastAddress = () => server.lastRequest.text.match(/http:\/\/127\.0\.0\.1:\d+\//g).at(-1);
  const answers = (url: string) =>
    fetch(url, { method: 'HEAD' }).then(
      () => true,
      () => false,
    );

  async function allow(title: string | RegExp, answer = 'Allow Once') {
    await chat.frame.locator('.approval', { hasText: title }).waitFor();
    await shoot('approval');
    await chat.button(answer).click();
  }

  before(async () => {
    server = await startScriptedProvider();
    editor = await launchEditor({
      settings: {
        'easel.providers': server.settings,
        'easel.model': MODELS.anthropic,
        'easel.tools.autoApprove': ['edit_file'],
        'easel.browserPath': findChromium(),
        // The terminal's text is then in the page.
        'terminal.integrated.gpuAcceleration': 'off',
      },
      files: {
        'package.json': JSON.stringify({ scripts: { dev: 'node serve.cjs' } }),
        '.gitignore': 'site/app.css\n',
        'serve.cjs': DEV_SERVER,
        'site/index.html': pageWith('app.css'),
        'app.css': CSS,
        'mockup.png': MOCKUP,
      },
    });
    chat = new Chat(editor);
  });
  after(() => Promise.all([editor?.close(), server?.close()]));

  it('starts the dev server, and edits where the boxes point until no pixel differs', async () => {
    server.respond(modelReplies());
    await chat.startNew();
    await chat.type('Make the page match mockup.png');
    await allow('Run a command in the background');
    await allow(/Open pages of http:\/\/127\.0\.0\.1:\d+/, 'Allow for Session');
    await chat.idle();
    await chat.frame.getByText('No pixels differ (0% of 800x500).').last().waitFor();
    await shoot('done');
    const shares = [...server.lastRequest.text.matchAll(/^([\d.]+%|No) (?:of the )?pixels differ/gm)].map(
      ([, share]) => parseFloat(share) || 0,
    );
    assert.ok(
      shares.length === 3 && shares[0] > shares[1] && shares[1] > 0 && shares[2] === 0,
      String(shares),
    );
    assert.equal(readFileSync(join(editor.folder, 'app.css'), 'utf8'), FIXED_CSS);
  });

  it('shows the server in the status bar, from where the user reads its output and stops it', async () => {
    assert.ok(await answers(lastAddress()));
    await statusItem().click();
    await editor.quickInput.row(/Show Output/).waitFor();
    await shoot('commands');
    await editor.quickInput.pick(/Show Output/);
    await editor.page.locator('.xterm-rows', { hasText: lastAddress() }).waitFor();
    await shoot('output');
    // The later tests need its room.
    await editor.executeCommand('workbench.action.closePanel');
    await statusItem().click();
    await editor.quickInput.pick(/Stop/);
    await statusItem().waitFor({ state: 'detached' });
    assert.equal(await answers(lastAddress()), false);
  });

  it('leaves no server behind when the window reloads', async () => {
    server
      .reply(toolCall('run_command', { command: 'npm run dev', background: true }))
      .reply(text('It runs.'));
    await chat.type('Start it again');
    await allow('Run a command in the background');
    await chat.frame.getByText('It runs.').first().waitFor();
    assert.ok(await answers(lastAddress()));
    await editor.reload();
    while (await answers(lastAddress())) await sleep(100);
  });

  it('sends comments on elements of a capture as one message, by pointer and keys, across a reload', async () => {
    const viewer = new Viewer(editor);
    const { keyboard } = editor.page;
    const comment = viewer.frame.getByRole('textbox', { name: 'Comment' });
    const inComposer = (number: number) => chat.frame.getByLabel(`Comment on Element ${number}`);
    await chat.frame
      .getByRole('button', { name: /^View .*capture\.png/ })
      .last()
      .click();
    await viewer.button('Find Element…').waitFor();
    await viewer.moveTo(200, 300, 800);
    await viewer.frame.locator('.element-tag', { hasText: '.card 300×200' }).waitFor();
    await viewer.clickAt(200, 300, 800);
    await inComposer(1).waitFor();
    await viewer.hasFocusOn(comment);
    const [outline, box] = await Promise.all(
      ['.highlight', '.comment-box'].map((each) => viewer.frame.locator(each).boundingBox()),
    );
    assert.ok(Math.abs(box.x - outline.x) < 2 && Math.abs(box.y - outline.y - outline.height) < 10);
    await chat.frame.locator('.pointed img').waitFor();
    await viewer.assertAccessible('a comment');
    await keyboard.type('Round it');
    await shoot('comment');
    await keyboard.press('Enter');
    await viewer.hasFocusOn(viewer.stage);
    await keyboard.press('ArrowUp');
    await keyboard.press('Enter');
    await keyboard.type('Taller');
    await viewer.frame.locator('.pinned .number[title="Taller"]').waitFor();
    await keyboard.press('Escape');
    // One that was clicked by mistake.
    await viewer.hasFocusOn(viewer.stage);
    await keyboard.press('ArrowLeft');
    await keyboard.press('Enter');
    await inComposer(3).waitFor();
    await keyboard.press('Escape');
    await inComposer(3).waitFor({ state: 'detached' });

    await inComposer(1).fill('Round its corners');
    await viewer.frame.locator('.pinned .number[title="Round its corners"]').waitFor();
    await editor.reload();
    await viewer.button('Go to Message (2)').click();
    await viewer.assertAccessible('pins');
    await shoot('comments');
    server.respond(() => [text('Both done.')]);
    await chat.input.press('Enter');
    await chat.frame.getByText('Both done.').first().waitFor();
    const { text: told, images } = server.lastRequest.messages.at(-1);
    assert.match(told, /Element 1:\n[^]*Selector: ".card"[^]*x 60, y 172, 300x200[^]* app\.css:3 ".card"/);
    assert.match(
      told,
      /Selector: "header"[^]* app\.css:2 [^]*Element 1: Round its corners\n\nElement 2: Taller$/,
    );
    assert.equal(images.length, 2);
    await viewer.frame.locator('.pinned').first().waitFor({ state: 'detached' });
    await shoot('commented');
  });

  it("links a match's fixes to their lines, previews them, and applies them with approval and undo", async () => {
    const file = join(editor.folder, 'plain.css');
    writeFileSync(file, CSS);
    writeFileSync(join(editor.folder, 'plain.html'), pageWith('plain.css'));
    await editor.updateSettings({ 'easel.tools.autoApprove': [] });
    const input = { mockup: 'mockup.png', url: 'plain.html', viewport: '800x500', seconds: 120 };
    server.reply(toolCall('match_page', input)).reply(text('Two fixes.'));
    await chat.startNew();
    await chat.send('Match plain.html');
    await chat.cards
      .filter({ hasText: 'matches with the fixes' })
      .getByText('header background: #1e3a8a → #0f766e')
      .waitFor();
    await chat.button('Preview').click();
    await new Viewer(editor).shows('mockup.png', 'mockup-page.png', 'mockup-fixed.png');
    await shoot('match');
    await chat.button('plain.css:3').click();
    await editor.page.locator('.statusbar-item', { hasText: 'Ln 3,' }).waitFor();

    await chat.button('Apply Fixes').click();
    await allow('Edit plain.css');
    await chat.button('Undo Edits').waitFor();
    assert.equal(readFileSync(file, 'utf8'), FIXED_CSS);
    await chat.button('Undo Edits').click();
    await chat.frame.locator('.notice', { hasText: 'Undid the edits to plain.css' }).waitFor();
    assert.equal(readFileSync(file, 'utf8'), CSS);
  });
});
