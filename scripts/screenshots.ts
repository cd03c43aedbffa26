// `npm run screenshots`: makes the README's pictures in the real editor, with the offline demo.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { FrameLocator } from 'playwright-core';
import { encodePng } from '../src/imaging/png';
import { Chat } from '../test/support/chat';
import { launchEditor } from '../test/support/editor/launch';
import { decode } from '../test/support/images';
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
const editor = await launchEditor({
  folderName: 'winter-tales',
  files: { 'README.md': '# Winter tales\n', 'index.html': '<!doctype html>\n' },
  settings: { 'workbench.statusBar.visible': false, 'breadcrumbs.enabled': false },
  viewport: { width: 1200, height: 802 },
});

async function photograph(name: string, page: FrameLocator) {
  await editor.page.mouse.move(200, 15);
  await page.locator(':is(.card, .tile, .relative):not(:has(img))').first().waitFor({ state: 'detached' });
  await page
    .locator('img')
    .evaluateAll((images) => Promise.allSettled(images.map((image) => (image as HTMLImageElement).decode())));
  const shot = await editor.page.screenshot({ animations: 'disabled' });
  const [bytes] = [shot, encodePng(decode(shot))].sort((a, b) => a.length - b.length);
  writeFileSync(join(directory, name), bytes);
  console.log(`docs/images/${name}, ${Math.round(bytes.length / 1000)} KB`);
}

try {
  mkdirSync(directory, { recursive: true });
  await editor.executeCommand('workbench.view.explorer');
  await editor.executeCommand('easel.openInEditor');
  const chat = new Chat(editor, 'tab');
  await chat.send('a fox in a red scarf in the mountains');
  await chat.input.press('Alt+e');
  await chat.send('make the scarf blue');
  const folder = editor.explorerItem('generated-media');
  if ((await folder.getAttribute('aria-expanded')) !== 'true') await folder.click();
  await editor.explorerItem(/scarf-blue/).waitFor();
  await chat.input.focus();
  await photograph('chat.png', chat.frame);

  await editor.executeCommand('workbench.action.closeAllEditors');
  await editor.executeCommand('workbench.action.closeSidebar');
  await editor.page.setViewportSize({ width: 1200, height: 480 });
  const [gallery, viewer] = [new Gallery(editor), new Viewer(editor)];
  await gallery.open();
  await gallery.compare(/red-scarf/, /scarf-blue/);
  await viewer.shows(/red-scarf/, /scarf-blue/);
  await viewer.button('Lineage').click();
  await viewer.relatives.nth(1).waitFor();
  await photograph('compare.png', viewer.frame);

  await editor.executeCommand('workbench.action.closeAllEditors');
  await editor.page.setViewportSize({ width: 1200, height: 840 });
  const sidebar = new Chat(editor);
  await sidebar.startNew();
  for (const prompt of MORE_PROMPTS) await sidebar.send(prompt);
  await gallery.open();
  await gallery.counts(MORE_PROMPTS.length + 2);
  await gallery.tile(/scarf-blue/).click();
  await photograph('gallery.png', gallery.frame);
} finally {
  await editor.close();
}
process.exit();
