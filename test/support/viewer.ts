import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import type { FrameLocator, Locator } from 'playwright-core';
import type { Editor } from './editor/launch';

const axeSource = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

type Background = 'Checkered' | 'Light' | 'Dark';

/** A page in an editor tab, which must be the only Easel tab that is visible. */
class PicturePage {
  readonly frame: FrameLocator;

  constructor(readonly editor: Editor) {
    this.frame = editor.webview('tab');
  }

  button(name: string | RegExp) {
    return this.frame.getByRole('button', { name, exact: true });
  }

  async assertAccessible(where: string) {
    const body = this.frame.locator('body');
    await body.evaluate(`if (!window.axe) { ${axeSource}\n}; 0`);
    const problems = await body.evaluate(async () => {
      const { violations } = await window['axe'].run(document);
      const outside = [...document.querySelectorAll('button, input, select')].filter(
        (control) => control.getBoundingClientRect().right > innerWidth,
      );
      return [
        ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
        ...outside.map((control) => `off the page: ${control.outerHTML}`),
      ];
    });
    assert.deepEqual(problems, [], where);
  }

  /** Waits until keys would go to this control. */
  async hasFocusOn(control: Locator) {
    await control.and(this.frame.locator(':focus')).waitFor();
  }

  async setBackground(background: Background) {
    await this.button(`${background} Background`).click();
  }
}

/** The viewer as a user works it: one picture, a comparison, the lineage. */
export class Viewer extends PicturePage {
  get stage() {
    return this.frame.getByRole('application');
  }

  /** The rows of the lineage tree, each with its name and prompt. */
  get relatives() {
    return this.frame.getByRole('treeitem');
  }

  picture(name: string | RegExp) {
    return this.stage.getByRole('img', { name, exact: true });
  }

  /** Waits for the picture, or for both of a comparison that is side by side or by slider. */
  async shows(...names: (string | RegExp)[]) {
    for (const name of names) await this.picture(name).first().waitFor();
  }

  async compareBy(mode: 'Side by Side' | 'Slider' | 'Difference') {
    await this.button(mode).click();
  }

  /** Switches to the pixel difference, and gives its verdict: "12.5% of the pixels differ (…)." or "No pixels differ." */
  async difference() {
    await this.compareBy('Difference');
    return this.frame.locator('.verdict', { hasText: /differ|could not/ }).innerText();
  }

  /** Drags a box between two points, given as fractions of the picture's width and height. */
  async drawBox(from: [number, number], to: [number, number]) {
    await this.button('Draw a Box').click();
    await this.drag(from, to);
  }

  /** One stroke of the brush, likewise. */
  async paint(from: [number, number], to: [number, number]) {
    await this.button('Brush').click();
    await this.drag(from, to);
  }

  /** Moves the pointer to a point of the picture, in its pixels. `width` is the picture's. */
  async moveTo(x: number, y: number, width: number) {
    const frame = await this.frame.locator('.frame').first().boundingBox();
    const scale = frame.width / width;
    await this.editor.page.mouse.move(frame.x + x * scale, frame.y + y * scale, { steps: 2 });
  }

  async clickAt(x: number, y: number, width: number) {
    await this.moveTo(x, y, width);
    await this.editor.page.mouse.down();
    await this.editor.page.mouse.up();
  }

  private async drag(from: [number, number], to: [number, number]) {
    await this.button('Edit This Part').waitFor();
    // The bar of buttons takes room, and the picture is fitted again in the next frame.
    await this.stage.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
    const { x, y, width, height } = await this.frame.locator('.frame').boundingBox();
    const { mouse } = this.editor.page;
    await mouse.move(x + from[0] * width, y + from[1] * height);
    await mouse.down();
    await mouse.move(x + to[0] * width, y + to[1] * height, { steps: 2 });
    await mouse.up();
  }
}

export class Gallery extends PicturePage {
  get list() {
    return this.frame.getByRole('listbox');
  }

  /** Only those near the screen exist. */
  get tiles() {
    return this.list.getByRole('option');
  }

  /** By a part of its name or prompt. */
  tile(text: string | RegExp) {
    return this.list.getByRole('option', { name: text });
  }

  async open() {
    await this.editor.executeCommand('easel.openGallery');
    await this.frame.locator('.count', { hasText: /\d/ }).waitFor();
  }

  async search(query: string) {
    await this.frame.getByRole('searchbox').fill(query);
  }

  /** Waits until it has found exactly this many. */
  async counts(total: number) {
    await this.frame
      .locator('.count', { hasText: new RegExp(`^${total.toLocaleString('en-US')} item`) })
      .waitFor();
  }

  async setTileSize(label: 'Large' | '64 px' | '32 px' | '16 px') {
    await this.frame.getByRole('combobox', { name: 'Tile Size' }).selectOption({ label });
  }

  /** Selects two tiles and opens their comparison. */
  async compare(first: string | RegExp, second: string | RegExp) {
    await this.tile(first).click();
    await this.tile(second).click({ modifiers: ['Shift'] });
    await this.button('Compare').click();
  }
}
