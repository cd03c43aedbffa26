import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../src/base/hash';
import type { Store } from '../../src/library/store';
import { locateStore } from '../../src/library/store-location';
import { Chat } from '../support/chat';
import { fixturePicture } from '../support/conversions';
import { type Editor, launchEditor } from '../support/editor/launch';
import { decode, jpeg, pixelAt, png, tiff, webp, withExif } from '../support/images';
import { seedSession } from '../support/seeded-media';
import { Gallery, Viewer } from '../support/viewer';

const GREEN = [40, 160, 90];
const BLUE = [30, 60, 220];
const MARKUP = '<img src=x onerror="document.title=1"> [run](command:easel.stop)';
const plain = png({ width: 1600, height: 1000, noiseRows: 0, color: GREEN });
/** Differs from `plain` in its top left quarter. */
const patched = png({
  width: 1600,
  height: 1000,
  noiseRows: 0,
  color: GREEN,
  paint: (x, y) => (x < 800 && y < 500 ? BLUE : undefined),
});
const icon = (seed: number) => png({ width: 64, height: 64, noiseRows: 0, alpha: true, seed });
/** Turned upright, its blue quarter is at the bottom right. */
const onItsSide = {
  width: 600,
  height: 400,
  color: GREEN,
  paint: (x, y) => (x >= 300 && y < 200 ? BLUE : undefined),
};
/** Pictures whose bottom right quarter is blue, and whose size a browser may take for another. */
const awkward = {
  'box.svg': Buffer.from(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 800 600"><path d="M0 0H800V600H0" fill="#28a05a"/>' +
      '<path d="M400 300H800V600H400" fill="#1e3cdc"/></svg>',
  ),
  'turned.heic': fixturePicture('rotated.heic'),
  'turned.jpg': withExif(jpeg(onItsSide), { orientation: 6 }),
  'turned.webp': withExif(webp(onItsSide), { orientation: 6 }),
};

describe('the viewer and the gallery', () => {
  let editor: Editor;
  let viewer: Viewer;
  let gallery: Gallery;
  let chat: Chat;
  let store: Store;
  let meadow: Awaited<ReturnType<typeof seedSession>>;

  const zoomIs = (percent: number) =>
    viewer.frame.locator('.zoom', { hasText: new RegExp(`^${percent}%`) }).waitFor();
  const boxIs = (place: RegExp) => viewer.frame.locator('.box-place', { hasText: place }).waitFor();

  /** What is on the screen at a point of an element, given as fractions of its size. */
  async function colourAt(element, x: number, y: number) {
    const seen = decode(await element.screenshot());
    return pixelAt(seen, Math.floor(seen.width * x), Math.floor(seen.height * y)).slice(0, 3);
  }

  before(async () => {
    editor = await launchEditor({
      files: {
        'a-copy.png': patched,
        'b-scan.tiff': tiff({ width: 800, height: 500, noiseRows: 0, color: GREEN }),
        'c-fake.png': 'text',
        'd-loose.png': png({ width: 300, height: 200, noiseRows: 0, paint: (x, y) => [x % 256, y, 0] }),
      },
    });
    [viewer, gallery, chat] = [new Viewer(editor), new Gallery(editor), new Chat(editor)];
    store = await locateStore(editor.easelHome, editor.folder);
  });
  after(() => editor?.close());

  it('welcomes to an empty gallery, which fills as another window adds pictures', async () => {
    await gallery.open();
    await gallery.button('New Session').waitFor();
    await viewer.assertAccessible('empty');
    await seedSession(
      store,
      Array.from({ length: 300 }, (_, n) => ({
        name: `icon-${n}.png`,
        bytes: icon(n),
        model: 'test/icons',
        prompt: 'an "icon" '.repeat(300),
      })),
    );
    meadow = await seedSession(store, [
      { name: 'meadow.png', bytes: plain, prompt: 'a green meadow' },
      { name: 'pond.png', bytes: patched, prompt: 'add a pond', from: ['meadow.png'] },
      { name: 'odd.png', bytes: icon(900), prompt: MARKUP, from: ['pond.png'] },
    ]);
    await gallery.counts(303);
    await gallery.tile('meadow.png').locator('img').waitFor();
    assert.ok((await gallery.tiles.count()) < 60);
  });

  it('gets no message over 256 KB, however many long prompts are on screen', async () => {
    const body = gallery.frame.locator('body');
    await body.evaluate(() => {
      window['sizes'] = [];
      addEventListener('message', ({ data }) => window['sizes'].push(JSON.stringify(data).length));
    });
    await gallery.setTileSize('16 px');
    await gallery.tiles.nth(250).waitFor({ state: 'attached' });
    const largest = await body.evaluate(() => Math.max(...window['sizes']));
    assert.ok(largest > 50_000 && largest < 256_000, `${largest} bytes`);
    await gallery.setTileSize('Large');
    await gallery.tiles.nth(250).waitFor({ state: 'detached' });
  });

  it('reaches the last tile by keyboard, and searches', async () => {
    await gallery.list.press('End');
    await gallery.frame.locator('[data-focused="true"][aria-posinset="303"]').waitFor();
    await gallery.list.press(' ');
    await gallery.frame.locator('.selection', { hasText: 'icon-0.png' }).waitFor();
    await gallery.search('nothing like it');
    await gallery.frame.getByText('Nothing matches this search.').waitFor();
    await gallery.search('model:icons icon-29');
    await gallery.counts(11);
  });

  it('shows icons small, on light and on dark', async () => {
    await gallery.setTileSize('32 px');
    const picture = gallery.tile('icon-299.png').locator('img');
    await gallery.setBackground('Light');
    assert.deepEqual(await colourAt(picture, 0.8, 0.5), [255, 255, 255]);
    await gallery.setBackground('Dark');
    assert.deepEqual(await colourAt(picture, 0.8, 0.5), [27, 27, 27]);
    assert.equal((await picture.boundingBox()).width, 32);
    await gallery.setTileSize('Large');
  });

  it('compares two side by side, by slider and by pixel difference', async () => {
    await gallery.search('model:painter');
    await gallery.counts(3);
    await gallery.compare('meadow.png', 'pond.png');
    await viewer.shows('meadow.png', 'pond.png');
    await viewer.compareBy('Slider');
    const frame = viewer.frame.locator('.frame');
    assert.deepEqual(await colourAt(frame, 0.25, 0.25), GREEN);
    await viewer.frame.getByRole('slider').press('Home');
    assert.deepEqual(await colourAt(frame, 0.25, 0.25), BLUE);
    assert.equal(await viewer.difference(), '25% of the pixels differ (400,000).');
    await viewer.frame.getByAltText('The pixels that differ').waitFor();
    assert.deepEqual(await colourAt(frame, 0.25, 0.25), [224, 32, 32]);
  });

  it('zooms and pans', async () => {
    await viewer.button('End Comparison').click();
    await viewer.shows('meadow.png');
    await viewer.button('Actual Size').click();
    await zoomIs(100);
    const before = await viewer.picture('meadow.png').boundingBox();
    assert.equal(before.width, 1600);
    await viewer.stage.press('ArrowRight');
    assert.equal((await viewer.picture('meadow.png').boundingBox()).x, before.x - 48);
    await viewer.stage.press('+');
    await zoomIs(125);
    await viewer.stage.press('0');
  });

  it('shows the lineage with each prompt as text, and walks it by keyboard', async () => {
    await editor.executeCommand('easel.showLineage', meadow.ref('pond.png'));
    await viewer.shows('pond.png');
    assert.deepEqual(await viewer.relatives.locator('.words').allTextContents(), [
      'a green meadow',
      'add a pond',
      MARKUP,
    ]);
    const tree = viewer.frame.getByRole('tree');
    await tree.press('ArrowLeft');
    await tree.press('Enter');
    await viewer.shows('meadow.png');
  });

  it('turns a box into a crop to ask about, or a part to edit', async () => {
    await viewer.drawBox([0.25, 0.2], [0.75, 0.6]);
    await boxIs(/^(79\d|80\d)×(39\d|40\d) at (39\d|40\d), (19\d|20\d)$/);
    await viewer.stage.press('Escape');
    await viewer.stage.press('1');
    await viewer.stage.press('b');
    const [width, height, x, y] = (await viewer.frame.locator('.box-place').innerText())
      .match(/\d+/g)
      .map(Number);
    await viewer.stage.press('ArrowDown');
    await viewer.stage.press('Shift+ArrowRight');
    await boxIs(new RegExp(`^${width + 10}×${height} at ${x}, ${y + 10}$`));
    await viewer.button('Ask About This Part').click();
    await chat.frame.getByText('meadow-crop.png').waitFor();
    await viewer.button('Edit This Part').click();
    await chat.frame.locator('.composer .part', { hasText: 'Part 1' }).waitFor();
    await chat.frame.locator('.edit-chip[aria-checked="true"]').waitFor();
    await viewer.button('Ask About This Part').click();
    await chat.frame.locator('.edit-chip[aria-checked="true"]').waitFor({ state: 'detached' });
    assert.deepEqual(
      [await chat.input.inputValue(), await chat.frame.locator('.attachment').count()],
      ['', 1],
    );
  });

  it('jumps from the gallery to the turn', async () => {
    await editor.executeCommand('easel.openGallery', 'icon-150');
    await gallery.counts(1);
    await gallery.tile('icon-150.png').click();
    await gallery.button('Go to Turn').click();
    await chat.cards.filter({ hasText: 'icon-150.png' }).waitFor();
  });

  it('compares files from the Explorer, also one that no session holds, and refuses what is no picture', async () => {
    await editor.executeCommand('workbench.view.explorer');
    await editor.explorerItem('c-fake.png').click({ button: 'right' });
    await editor.chooseFromMenu('Easel', 'View Picture');
    await editor.notification('c-fake.png is not a picture.').waitFor();
    await editor.clearNotifications();
    // A plain click would open the file, and the Explorer would then select it alone.
    await editor.explorerItem('a-copy.png').click({ modifiers: ['ControlOrMeta'] });
    await editor.explorerItem('b-scan.tiff').click({ modifiers: ['ControlOrMeta'] });
    await editor.explorerItem('b-scan.tiff').click({ button: 'right' });
    await editor.chooseFromMenu('Easel', 'Compare Pictures…');
    await viewer.compareBy('Side by Side');
    await viewer.frame
      .getByText('pond.png is 1600×1000 and b-scan.tiff is 800×500. pond.png is compared at 800×500.')
      .waitFor();
    assert.match(await viewer.difference(), /^25% /);
  });

  it('offers relatives first, and comes back after a reload', async () => {
    await editor.executeCommand('easel.showLineage', meadow.ref('pond.png'));
    await viewer.button('Compare With…').click();
    await editor.quickInput.waitFor('Compare pond.png With');
    assert.match(await editor.quickInput.rows.first().innerText(), /meadow\.png[^]*Related/);
    await editor.quickInput.pick('meadow.png');
    await viewer.compareBy('Slider');
    await editor.reload();
    await viewer.shows('pond.png', 'meadow.png');
    await viewer.frame.getByRole('slider').waitFor();
    await editor.executeCommand('workbench.action.openEditorAtIndex1');
    await gallery.counts(1);
    await gallery.frame.locator('.selection', { hasText: 'icon-150.png' }).waitFor();
  });

  it('passes axe in light, dark and high contrast, 300 px wide', async () => {
    await gallery.search('');
    await editor.executeCommand('workbench.action.closeSidebar');
    await editor.executeCommand('workbench.action.closeAuxiliaryBar');
    await editor.page.setViewportSize({ width: 348, height: 800 });
    const inEveryTheme = async (page: string) => {
      for (const [theme, kind] of [
        ['dark', 'dark'],
        ['high-contrast', 'high-contrast'],
        ['light', 'light'],
      ] as const) {
        await editor.setTheme(theme);
        await viewer.frame.locator(`body.vscode-${kind}`).waitFor();
        await viewer.assertAccessible(`${page}, ${theme}`);
      }
    };
    await inEveryTheme('gallery');
    await editor.executeCommand('easel.compare', {
      ...meadow.ref('pond.png'),
      otherId: meadow.ref('odd.png').mediaId,
    });
    await viewer.shows('pond.png', 'odd.png');
    await viewer.button('Lineage').click();
    await viewer.relatives.first().waitFor();
    await inEveryTheme('viewer');
  });

  it('leads from the walkthrough to a first picture with no key', async () => {
    await editor.page.setViewportSize({ width: 1280, height: 800 });
    await editor.executeCommand('easel.getStarted');
    const step = (id: string) => editor.page.locator(`.getting-started-step[data-step-id$="#easel.${id}"]`);
    const tickOf = (id: string) => step(id).locator('.codicon.complete');
    await step('key').click();
    await editor.page.getByRole('button', { name: 'Set API Key' }).click();
    await editor.quickInput.waitFor('Which provider');
    await editor.quickInput.cancel();
    await step('demo').click();
    await editor.page.getByRole('button', { name: 'Try the Demo', exact: true }).click();
    await chat.frame.locator('.welcome').waitFor();
    assert.equal(await tickOf('demo').count(), 0);
    await chat.send('a fox');
    await chat.cards.filter({ hasText: 'generated-media/fox.png' }).waitFor();
    await tickOf('demo').waitFor();
    assert.deepEqual([await tickOf('agent').count(), await tickOf('key').count()], [0, 0]);

    for (const [id, file] of Object.entries({ asset: 'assets.png', mockup: 'mockup.png' })) {
      await step(id).click();
      const picture = editor.page.locator(`.getting-started-media img[srcset*="${file}"]`);
      assert.ok(
        await picture.evaluate((image: HTMLImageElement) => image.decode().then(() => image.naturalWidth)),
      );
    }
  });

  it('has a page in the editor that says how to start, with no broken picture or link', async () => {
    await editor.executeCommand('extension.open', 'easel.easel');
    const page = editor.page
      .locator('iframe.webview:not([src*="extensionId=easel.easel"]):visible')
      .contentFrame()
      .frameLocator('#active-frame');
    const broken = () =>
      page
        .locator('body')
        .evaluate((body) => [
          ...[...body.querySelectorAll('img')]
            .filter(({ naturalWidth }) => !naturalWidth)
            .map(({ alt }) => alt),
          ...[...body.querySelectorAll<HTMLAnchorElement>('a:not(#scroll-to-top)')]
            .filter(({ hash, protocol }) => protocol !== 'https:' && !document.getElementById(hash.slice(1)))
            .map(({ text }) => text),
        ]);

    assert.deepEqual((await page.locator('h2').first().innerText()).trim(), 'Start');
    assert.deepEqual(await broken(), []);
    // Not clicked: the jump within this frame can leave Playwright's next call waiting for ever.
    const target = await page.locator('td a', { hasText: 'Storage' }).first().getAttribute('href');
    assert.match(
      await page.locator(`[id="${target.slice(1)}"]`).evaluate((each) => each.parentElement.textContent),
      /Store, clean up and erase/,
    );

    await editor.page.locator('.extension-editor .navbar').getByText('Changelog').click();
    await page.getByRole('heading', { name: 'Changelog' }).waitFor();
    assert.deepEqual(await broken(), []);
    await editor.executeCommand('workbench.action.closeActiveEditor');
  });

  it('lets another agent replace a file only after a yes in the editor’s dialog', async () => {
    const target = join(editor.folder, 'c-fake.png');
    const answer = async (button: string) => {
      const input = { source: 'a-copy.png', path: 'c-fake.png' };
      const caller = join(import.meta.dirname, '../support/invoke-tool.cjs');
      const outcome = editor.callInHost(caller, 'invokeTool', 'easel_save_media', input);
      await editor.dialog().getByText('Replace c-fake.png').waitFor();
      await editor.dialog().getByRole('button', { name: button }).click();
      return outcome;
    };
    assert.equal(await answer('Cancel'), 'failed');
    assert.equal(readFileSync(target, 'utf8'), 'text');
    assert.equal(await answer('Yes'), 'done');
    assert.deepEqual(readFileSync(target), patched);
  });

  it('adds a file to the session once, however many boxes are drawn on it', async () => {
    await chat.startNew();
    await editor.executeCommand('workbench.view.explorer');
    await editor.explorerItem('d-loose.png').click({ button: 'right' });
    await editor.chooseFromMenu('Easel', 'View Picture');
    await viewer.shows('d-loose.png');
    await viewer.stage.press('b');
    await viewer.button('Ask About This Part').dblclick();
    await chat.frame.locator('.attachment').waitFor();
    await viewer.stage.press('ArrowDown');
    await viewer.button('Ask About This Part').click();
    await chat.frame.locator('.attachment').nth(1).waitFor();
    assert.deepEqual([await chat.cards.count(), await chat.frame.locator('.attachment').count()], [1, 2]);
  });

  it('cuts out the part that the box showed, of an SVG, a HEIC and rotated photos', async () => {
    const seeded = await seedSession(
      store,
      Object.entries(awkward).map(([name, bytes]) => ({ name, bytes })),
    );
    const isBlue = ([red, green, blue]: number[]) => red < 80 && green < 100 && blue > 180;
    const wrong = [];
    for (const name of Object.keys(awkward)) {
      await editor.executeCommand('easel.view', seeded.ref(name));
      await viewer.shows(name);
      if (!isBlue(await colourAt(viewer.frame.locator('.frame'), 0.75, 0.75)))
        wrong.push(`${name} on screen`);
      await viewer.drawBox([0.55, 0.55], [0.95, 0.95]);
      await viewer.button('Ask About This Part').click();
      const crop = chat.frame
        .locator('.attachment', { hasText: `${name.split('.')[0]}-crop` })
        .locator('img');
      if (!isBlue(await colourAt(crop, 0.3, 0.3))) wrong.push(`${name} in the draft`);
      await chat.frame
        .locator('.attachment')
        .getByRole('button', { name: /^Remove/ })
        .click();
      await crop.waitFor({ state: 'detached' });
    }
    assert.deepEqual(wrong, []);
  });

  it('keeps strokes while another tab is in front, and through a reload', async () => {
    await editor.executeCommand('easel.view', meadow.ref('pond.png'));
    await viewer.shows('pond.png');
    await viewer.paint([0.2, 0.2], [0.6, 0.5]);
    const stroke = viewer.frame.locator('.strokes polyline');
    const points = await stroke.getAttribute('points');
    await gallery.open();
    await editor.executeCommand('easel.view', meadow.ref('pond.png'));
    assert.equal(await stroke.getAttribute('points'), points);
    await editor.reload();
    assert.equal(await stroke.getAttribute('points'), points);
    await viewer.button('Undo Stroke').press('Enter');
    await viewer.hasFocusOn(viewer.button('Undo Stroke'));
    await viewer.stage.press('Escape');
  });

  it('gives the focus a place when a page opens, and when its control goes', async () => {
    await editor.executeCommand('workbench.action.closeAllEditors');
    await gallery.open();
    await gallery.hasFocusOn(gallery.frame.getByRole('searchbox'));
    await gallery.search('pond');
    await gallery.tile('pond.png').click();
    await gallery.button('Clear Selection').press('Enter');
    await gallery.hasFocusOn(gallery.list);
    await gallery.tile('pond.png').click();
    await gallery.button('Lineage').press('Enter');
    await viewer.hasFocusOn(viewer.frame.getByRole('tree'));

    await editor.executeCommand('easel.compare', {
      ...meadow.ref('pond.png'),
      otherId: meadow.ref('meadow.png').mediaId,
    });
    await viewer.button('End Comparison').press('Enter');
    await viewer.hasFocusOn(viewer.stage);
    await viewer.button('Lineage').press('Enter');
    await viewer.hasFocusOn(viewer.frame.getByRole('tree'));
    await viewer.button('Lineage').press('Enter');
    await viewer.relatives.first().waitFor({ state: 'detached' });
    await viewer.hasFocusOn(viewer.button('Lineage'));
  });

  it('names the sizes of two pictures, and lays them over each other alike in every view', async () => {
    const { ref } = await seedSession(store, [
      { name: 'goal.png', bytes: png({ width: 800, height: 400, color: GREEN }) },
      { name: 'page.png', bytes: png({ width: 360, height: 300, color: GREEN }) },
    ]);
    await editor.executeCommand('easel.compare', { ...ref('goal.png'), otherId: ref('page.png').mediaId });
    await viewer.compareBy('Slider');
    const note = viewer.frame.getByText(
      'goal.png is 800×400 and page.png is 360×300. goal.png is compared at 400×200. They are aligned at the top left.',
    );
    await note.waitFor();
    const places = () =>
      Promise.all(
        [viewer.frame.locator('.frame'), viewer.picture('goal.png'), viewer.picture('page.png')].map((each) =>
          each.boundingBox(),
        ),
      );
    const [frame, goal, page] = await places();
    const shares = [goal, page].map(({ width, height }) =>
      [width / frame.width, height / frame.height].map((share) => share.toFixed(2)),
    );
    assert.deepEqual(shares, [
      ['1.00', '0.67'],
      ['0.90', '1.00'],
    ]);
    assert.match(await viewer.difference(), /^40% .* Amber marks what is not in both\./);
    await note.waitFor();
    await viewer.frame.getByAltText('The pixels that differ').waitFor();
    assert.deepEqual(await colourAt(viewer.frame.locator('.frame'), 0.95, 0.3), [255, 200, 90]);
  });

  it('copies a colour with the eyedropper, by pointer and by keys', async () => {
    await editor.page.context().grantPermissions(['clipboard-read', 'clipboard-write']);
    const copied = async (hex: string) => {
      await viewer.frame.getByText(`Copied ${hex}.`).waitFor();
      while ((await editor.page.evaluate('navigator.clipboard.readText()')) !== hex);
    };
    await editor.executeCommand('easel.view', meadow.ref('pond.png'));
    await viewer.shows('pond.png');
    await viewer.button('Eyedropper').click();
    await viewer.stage.press('ArrowRight');
    await viewer.button('#28a05a').waitFor();
    await viewer.stage.press('Shift+ArrowLeft');
    await viewer.stage.press('Shift+ArrowUp');
    await viewer.frame.getByText('At 799, 499.').waitFor();
    await viewer.stage.press('Enter');
    await copied('#1e3cdc');
    await viewer.clickAt(1200, 700, 1600);
    await copied('#28a05a');
    await viewer.assertAccessible('the eyedropper');
    await viewer.stage.press('Escape');
  });

  it('redacts and marks by box in an exported copy, and sends no part of the uncovered original', async () => {
    await viewer.drawBox([0.1, 0.1], [0.3, 0.3]);
    await viewer.button('Redact').click();
    await viewer.button('Ask About This Part').and(viewer.frame.locator('[aria-disabled]')).waitFor();
    await viewer.stage.press('Escape');
    await viewer.drawBox([0.6, 0.6], [0.8, 0.8]);
    await viewer.stage.press('m');
    await viewer.frame.getByLabel('Label of Mark 1').fill('Here');
    await viewer.assertAccessible('redactions and marks');
    await viewer.button('Export a Copy…').click();
    await viewer.frame.locator('.files[aria-busy="false"] button').waitFor();
    await viewer.button('Export').click();
    await editor.notification(/Exported .*pond-export\.png/).waitFor();
    const saved = decode(readFileSync(join(editor.folder, 'generated-media', 'pond-export.png')));
    const colours = (y: number, from: number, to: number) =>
      new Set(
        Array.from({ length: to - from }, (_, x) =>
          pixelAt(saved, from + x, y)
            .slice(0, 3)
            .join(),
        ),
      );
    assert.ok(colours(200, 170, 470).size === 1 && !colours(200, 170, 470).has(BLUE.join()));
    assert.ok(colours(700, 930, 970).size > 1 && colours(700, 970, 1270).size === 1);
    await viewer.button('Export…').click();
    await editor.clearNotifications();
  });

  it('says so when an original is missing', async () => {
    rmSync(store.originals.pathOf({ hash: sha256(plain), mimeType: 'image/png' }));
    await editor.executeCommand('easel.view', meadow.ref('meadow.png'));
    await viewer.frame.getByText('The original of meadow.png is missing from the store.').waitFor();
  });
});
