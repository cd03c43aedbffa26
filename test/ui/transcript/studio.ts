import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { initWasm, Resvg } from '@resvg/resvg-wasm';
import type { Locator } from 'playwright-core';
import { paintScene } from '../../../src/providers/demo/paint';
import { sceneFor } from '../../../src/providers/demo/scene';
import { Chat } from '../../support/chat';
import { PATIENCE_MS } from '../../support/editor/editor';
import { type Editor, launchEditor } from '../../support/editor/launch';
import { scriptedEntry } from '../../support/mcp/entries';
import { MODELS, type ScriptedProvider, startScriptedProvider } from '../../support/provider';

await initWasm(readFileSync(createRequire(import.meta.url).resolve('@resvg/resvg-wasm/index_bg.wasm')));

export function drawing(
  prompt: string,
  { variant = 0, width = 600, height = 400, transparent = false } = {},
) {
  return new Resvg(paintScene(sceneFor(prompt, variant), { width, height }, transparent)).render().asPng();
}

/** The one editor that the transcript's tests share. */
export class Studio {
  server: ScriptedProvider;
  editor: Editor;
  chat: Chat;

  async open() {
    this.server = await startScriptedProvider();
    this.editor = await launchEditor({
      folderName: 'fox-site',
      viewport: { width: 1280, height: 900 },
      files: {
        'index.html': '<!doctype html>\n<body>\n\n</body>\n',
        'styles/site.css': 'header {\n  gap: 0px;\n}\n',
        'broken.json': '{ "a": }\n',
        'public/robots.txt': '',
      },
      settings: {
        'easel.providers': this.server.settings,
        'easel.imageModel': MODELS.images,
        'easel.tools.stepLimit': 200,
        'easel.mcpServers': { browser: scriptedEntry() },
        'easel.tools.autoApprove': ['browser__*'],
      },
    });
    this.chat = new Chat(this.editor);
  }

  async close() {
    await this.editor?.close();
    await this.server.close();
  }

  async startOver(model: string) {
    await this.editor.executeCommand('easel.stop');
    this.server.reset();
    await this.editor.executeCommand('workbench.action.closeAllEditors');
    await this.editor.clearNotifications();
    await this.editor.updateSettings({ 'easel.model': model });
    await this.chat.startNew();
    await this.chat.frame.locator('.model', { hasText: model }).waitFor();
  }

  /** Opens a session from the Sessions view's command, by its title. */
  async openSession(title: string) {
    const opened = this.editor.executeCommand('easel.openSession');
    await this.editor.quickInput.pick(title);
    await opened;
  }

  path(relative: string) {
    return join(this.editor.folder, relative);
  }

  async openFile(name: string) {
    // Quick Open can answer from a list that is older than the file, and reads a new one each time it opens.
    await eventually(`Quick Open to offer ${name}`, async () => {
      await this.editor.executeCommand('workbench.action.quickOpen', name);
      return (await this.editor.quickInput.offers(name, 3000)) || this.editor.quickInput.cancel();
    });
    await this.editor.quickInput.pick(name);
    await this.editor.page.locator('.tab.active', { hasText: name }).waitFor();
    // The tab shows before its text does, and a command for the cursor would be lost until then.
    if (!name.endsWith('.webp'))
      await this.editor.page.locator(`.monaco-editor.focused[data-uri$="${name}"]`).waitFor();
  }

  async fromMenu(card: Locator, item: string) {
    await card.getByRole('button', { name: 'More Actions' }).click();
    await this.chat.frame.getByRole('menuitem', { name: item }).click();
  }

  /** Types `@query` at the caret, and takes the suggestion. */
  async mention(query: string, suggestion: string | RegExp) {
    await this.chat.input.pressSequentially(` @${query}`);
    await this.chat.frame.getByRole('option', { name: suggestion }).first().click();
  }

  /** Keeps a screenshot for a person to look at, where EASEL_TEST_SHOTS names a directory. */
  async shot(name: string) {
    const directory = process.env.EASEL_TEST_SHOTS;
    if (directory) await this.editor.screenshot(join(directory, `${name}.png`));
  }

  async assertAccessible(state: string) {
    const body = this.chat.frame.locator('body');
    const source = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');
    const frame = await (await body.elementHandle()).ownerFrame();
    if (!(await frame.evaluate('"axe" in window'))) await frame.evaluate(source);
    // A webview is transparent, and axe would take what is behind it for white.
    const violations = await frame.evaluate<string[]>(`(async () => {
      document.documentElement.style.background = 'var(--vscode-sideBar-background, var(--vscode-editor-background))';
      const { violations } = await axe.run({ rules: { 'page-has-heading-one': { enabled: false } } });
      const wide = document.querySelector('.rows')?.scrollWidth > innerWidth || document.body.scrollWidth > innerWidth;
      return violations
        .flatMap(({ id, nodes }) => nodes.map((node) => id + ' ' + node.target + ': ' + node.failureSummary))
        .concat(wide ? ['The page is wider than the view.'] : []);
    })()`);
    assert.deepEqual(violations, [], state);
  }
}

/** Polls, for what Playwright has no locator for. */
export async function eventually<T>(what: string, look: () => T | Promise<T>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline;) {
    const seen = await look();
    if (seen) return seen;
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  assert.fail(`Gave up waiting for ${what}.`);
}

/** `rows` are an entry of the directory that the dialog opens in, and one of the directory of `path`. */
export async function saveInDialog(
  { quickInput }: Editor,
  suggested: string,
  path: string,
  rows: [string, string],
) {
  await quickInput.row(rows[0]).waitFor();
  await eventually('the dialog', async () => (await quickInput.input.inputValue()).endsWith(suggested));
  await quickInput.type(path);
  await quickInput.row(rows[1]).waitFor();
  // The dialog ignores OK while it is reading a directory.
  await eventually('the dialog to close', async () => {
    await quickInput.widget
      .getByRole('button', { name: 'OK' })
      .click({ timeout: 1000 })
      .catch(() => undefined);
    return quickInput.widget.isHidden();
  });
}

export function loadedWidth(picture: Locator): Promise<number> {
  return eventually('a picture to load', () =>
    picture.evaluate((image: HTMLImageElement) => image.naturalWidth),
  );
}
