// `npm run screenshots`: makes the README's pictures in the real editor, with a scripted agent and the offline demo.
// Easel's own tools draw their marks and record the demo.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { FrameLocator, Locator } from 'playwright-core';
import { DEMO_MODEL } from '../src/providers/demo/provider';
import { capturePage } from '../src/tools/capture-page';
import { saveMedia } from '../src/tools/save-media';
import type { Tool } from '../src/tools/tool';
import { svgOf } from '../test/support/artwork';
import { Chat } from '../test/support/chat';
import { launchEditor } from '../test/support/editor/launch';
import { startScriptedProvider, text, toolCall } from '../test/support/provider';
import { testBrowser, TestToolContext, textOf } from '../test/support/tool-context';
import { Gallery, Viewer } from '../test/support/viewer';
import { checkout } from './checkout.mjs';

const MORE_PROMPTS = [
  'a house by the sea at night',
  'a boat on the sea at sunset',
  'a tree in the mountains',
  'a lighthouse by the sea',
  'a red house in the mountains at sunset',
  'a yellow boat on the sea',
  'a fox under the moon at night',
  'a white fox in the forest',
];

const directory = join(checkout, 'docs', 'images');
const LOGO = svgOf(
  120,
  120,
  '<rect width="120" height="120" rx="28" fill="#f97316"/><path d="M26 28l22 16h24l22-16-4 42-30 28-30-28z" fill="#fff"/>' +
    '<path d="M44 60h8v8h-8zm24 0h8v8h-8zM54 80h12l-6 8z" fill="#0f172a"/>',
);
const PAGE = `<!doctype html><link rel="stylesheet" href="site.css">
<header><img src="logo.svg" width="32"> Winter tales</header><h1>Stories for long nights</h1>
<p>A new tale every Sunday, read aloud in twenty minutes.</p><a class="button">Start listening</a>
<main class="tales">${['The fox', 'The lighthouse', 'The last boat'].map((title) => `<div class="tale">${title}</div>`).join('')}</main>`;
const STYLES = `body {
  margin: 0;
  font: 18px sans-serif;
  color: #0f172a;
}
header {
  display: flex;
  gap: 12px;
  align-items: center;
  padding: 16px 48px;
  background: #0f172a;
  color: white;
}
h1,
p {
  margin: 28px 48px;
}
.button {
  display: inline-block;
  margin: 0 48px;
  padding: 12px 24px;
  border-radius: 8px;
  color: white;
  background: #f97316;
}
.tales {
  display: flex;
  gap: 24px;
  margin: 36px 48px;
}
.tale {
  width: 190px;
  padding: 110px 16px 16px;
  background: #e2e8f0;
  border-radius: 16px;
}
`;

const server = await startScriptedProvider();
const editor = await launchEditor({
  folderName: 'winter-tales',
  files: {
    'README.md': '# Winter tales\n',
    'index.html': PAGE,
    'site.css': STYLES,
    'logo.svg': LOGO,
  },
  settings: {
    'workbench.statusBar.visible': false,
    'breadcrumbs.enabled': false,
    'remote.autoForwardPorts': false,
    'workbench.hover.delay': 600_000,
    'easel.providers': {
      scripted: {
        ...server.settings['test-anthropic'],
        models: { agent: { price: { input: 0, output: 0 } } },
      },
    },
    'easel.model': 'scripted/agent',
    'easel.imageModel': DEMO_MODEL,
    'easel.tools.autoApprove': ['edit_file'],
  },
  viewport: { width: 1200, height: 900 },
});

async function makeAssets(chat: Chat) {
  const save = (path: string, options = {}) =>
    toolCall('save_media', { source: 'logo.svg', path: `public/${path}`, ...options });
  server.reply(toolCall('view_media', { source: 'logo.svg' })).reply(text('A white fox on orange.'));
  await chat.send('This is our logo: logo.svg');
  server
    .reply(
      toolCall('generate_image', {
        prompt: 'Mountains at night',
        size: '1200x630',
        path: 'art/background.png',
      }),
    )
    .reply(text('Here is a background.'));
  await chat.send('Draw a background for our social card');
  const layers = [
    { source: 'art/background.png', x: 0, y: 0 },
    { source: 'logo.svg', x: 70, y: 60, size: '140' },
    { text: 'Winter tales', x: 70, y: 230, fontSize: 120, color: 'white', font: 'Inter Bold' },
  ];
  server
    .reply(toolCall('compose_media', { path: 'public/og.jpg', layers, maxBytes: 200_000 }))
    .reply(
      save('favicon.ico'),
      save('apple-touch-icon.png', { size: '180x180', padding: 16, background: '#0f172a' }),
      save('icon-512.png', { size: '512x512', padding: 56 }),
    )
    .reply(text('The card and the icons are in `public/`.'));
  await chat.send('Add the logo and “Winter tales”, under 200 KB. And make our icons.');
}

async function matchMockup(chat: Chat) {
  const page = await editor.page
    .context()
    .browser()
    .newPage({ viewport: { width: 820, height: 520 } });
  await page.goto(pathToFileURL(join(editor.folder, 'index.html')).href);
  await page.screenshot({ path: join(editor.folder, 'mockup.png') });
  await page.close();
  const wrong = STYLES.replace('#f97316', '#2563eb')
    .replace('gap: 24px', 'gap: 8px')
    .replace('radius: 16px', 'radius: 4px');
  writeFileSync(join(editor.folder, 'site.css'), wrong);
  server
    .reply(
      toolCall('match_page', { mockup: 'mockup.png', url: 'index.html', viewport: '820x520', seconds: 120 }),
    )
    .reply(text('Three lines of `site.css` differ from the mockup.'));
  await chat.send('Why does index.html not look like mockup.png?');
}

const tools = new TestToolContext();

async function writeWith(tool: Tool, name: string, input: object) {
  const result = await tools.call(tool, { ...input, path: name });
  if (result.isError) throw new Error(textOf(result));
  const bytes = tools.read(name);
  writeFileSync(join(directory, name), bytes);
  console.log(`docs/images/${name}, ${Math.round(bytes.length / 1000)} KB`);
}

/** Around all that these show. */
async function boxAround(parts: Locator[]) {
  const boxes = await Promise.all(parts.map((part) => part.boundingBox()));
  const [x, y] = [Math.min(...boxes.map((box) => box.x)), Math.min(...boxes.map((box) => box.y))];
  const width = Math.max(...boxes.map((box) => box.x + box.width)) - x;
  return { x, y, width, height: Math.max(...boxes.map((box) => box.y + box.height)) - y };
}

/** `marks` are by their labels. */
async function photograph(name: string, page: FrameLocator, marks: Record<string, Locator[]>) {
  await editor.clearNotifications();
  await editor.page.mouse.move(200, 15);
  await page.locator(':is(.card, .tile, .relative):not(:has(img))').first().waitFor({ state: 'detached' });
  await page
    .locator('img')
    .evaluateAll((images) => Promise.allSettled(images.map((image) => (image as HTMLImageElement).decode())));
  tools.write('shot.png', await editor.page.screenshot({ animations: 'disabled' }));
  const mark = await Promise.all(
    Object.entries(marks).map(async ([label, parts]) => ({ ...(await boxAround(parts)), label })),
  );
  await writeWith(saveMedia, name, { source: 'shot.png', mark });
}

/** The editor is a web page here, so `capture_page` can work it. It takes over the sign-in of the first window. */
async function recordDemo() {
  const url = editor.page.url();
  tools.write('signed-in.json', JSON.stringify(await editor.page.context().storageState()));
  const message = 'textarea[aria-label=Message]';
  const steps = [
    { waitFor: '.explorer-folders-view >>> text=site.css' },
    { click: '.activitybar a[aria-label^=Easel]' },
    { waitFor: message },
    { click: '.pane-header [aria-label^="New Session"]' },
    { waitFor: '.welcome' },
    { fill: message, text: 'a fox in a red scarf in the forest' },
    { press: 'Enter' },
    { waitFor: '.card[aria-label*=red-scarf] img' },
    { fill: message, text: 'make the scarf green' },
    { press: 'Enter' },
    { click: '.card[aria-label*=scarf-green] img' },
    { waitFor: '[role=application] img' },
  ];
  const limits = { loadMs: 120_000, elementMs: 120_000, settleMs: 8000, totalMs: 240_000, stepsMs: 600_000 };
  await writeWith(capturePage(limits), 'demo.gif', {
    url,
    storageState: 'signed-in.json',
    viewport: '1000x700',
    steps,
    record: true,
  });
}

try {
  mkdirSync(directory, { recursive: true });
  await editor.executeCommand('workbench.view.explorer');
  await editor.executeCommand('easel.openInEditor');
  const chat = new Chat(editor, 'tab');
  await makeAssets(chat);
  const folder = editor.explorerItem('public');
  if ((await folder.getAttribute('aria-expanded')) !== 'true') await folder.click();
  await editor.explorerItem('icon-512.png').waitFor();
  await chat.input.focus();
  await photograph('assets.png', chat.frame, {
    'Your real logo, and exact text': [chat.cards.last().locator('img')],
    'Each picture is a file': ['apple-touch-icon.png', 'og.jpg'].map((file) => editor.explorerItem(file)),
  });

  await editor.executeCommand('workbench.action.closeAllEditors');
  await editor.page.setViewportSize({ width: 1200, height: 1040 });
  const [sidebar, gallery, viewer] = [new Chat(editor), new Gallery(editor), new Viewer(editor)];
  await sidebar.startNew();
  await matchMockup(sidebar);
  await sidebar.button('Preview').click();
  await viewer.shows('mockup.png', 'mockup-page.png', 'mockup-fixed.png');
  await photograph('mockup.png', viewer.frame, {
    'Each fix, at its line': [sidebar.frame.getByRole('list', { name: 'Fixes' })],
  });

  await editor.executeCommand('workbench.action.closeAllEditors');
  await editor.updateSettings({ 'easel.model': DEMO_MODEL });
  await sidebar.startNew();
  await sidebar.send('a fox in a red scarf in the mountains');
  await sidebar.send('make the scarf blue');
  await editor.executeCommand('workbench.action.closeSidebar');
  await editor.page.setViewportSize({ width: 1200, height: 480 });
  await gallery.open();
  await gallery.compare(/red-scarf/, /scarf-blue/);
  await viewer.shows(/red-scarf/, /scarf-blue/);
  await viewer.button('Lineage').click();
  await viewer.relatives.nth(1).waitFor();
  await photograph('compare.png', viewer.frame, {
    'How it came to be': [viewer.relatives.first(), viewer.relatives.last()],
  });

  await editor.executeCommand('workbench.action.closeAllEditors');
  await editor.page.setViewportSize({ width: 1200, height: 840 });
  await sidebar.startNew();
  for (const [index, prompt] of MORE_PROMPTS.entries()) {
    if (index > 0) await sidebar.frame.locator('.edit-chip[aria-checked="true"]').click();
    await sidebar.send(prompt);
  }
  await gallery.open();
  await gallery.search('origin:generated');
  await gallery.counts(MORE_PROMPTS.length + 3);
  await gallery.tile(/scarf-blue/).click();
  await photograph('gallery.png', gallery.frame, {
    'Search all sessions': [gallery.frame.getByRole('searchbox')],
    'Open it, or its turn': [gallery.button('Open'), gallery.button('Go to Turn')],
  });
  // A session that this window holds would be read-only in the next.
  await sidebar.startNew();
  await recordDemo();
} finally {
  await Promise.all([editor.close(), server.close(), testBrowser.close()]);
}
process.exit();
