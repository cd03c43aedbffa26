import { setTimeout as sleep } from 'node:timers/promises';
import type { FrameLocator, Locator, Page } from 'playwright-core';
import type { Settings } from '../../../scripts/editor/profile';
import type { CompanionLink } from './companion-link';
import { keepLastView } from './failure-screenshots';
import { QuickInput, wholeLabel } from './quick-input';
import type { Sandbox } from './sandbox';
import { type EditorWindow, startTimeout } from './windows';

/** The setting's value, and the class that the workbench then has. These themes are in every version. */
const themes = {
  light: ['Visual Studio Light', 'vs'],
  dark: ['Visual Studio Dark', 'vs-dark'],
  'high-contrast': ['Default High Contrast', 'hc-black'],
  'high-contrast-light': ['Default High Contrast Light', 'hc-light'],
} as const;

/** Only a test that has failed waits this long, even on a busy machine. */
export const PATIENCE_MS = 90_000;

/** The editor shows three notifications in this time, and puts any more straight into its list. */
const NOTIFICATION_BURST_MS = 800;

/** The editors that have not been closed, which the suite photographs on a failure and closes at its end. */
export const openEditors = new Set<Editor>();

/** A running editor with Easel installed. The locators it gives are lazy, so they outlive a reload. */
export class Editor {
  readonly page: Page;
  /** The workspace folder. */
  readonly folder: string;
  /** The editor's HOME. */
  readonly home: string;
  /** The editor's EASEL_HOME, where the stores are. */
  readonly easelHome: string;
  readonly quickInput: QuickInput;

  constructor(
    private readonly window: EditorWindow,
    private readonly sandbox: Sandbox,
    private readonly companion: CompanionLink,
  ) {
    this.page = window.page;
    this.page.setDefaultTimeout(PATIENCE_MS);
    this.folder = sandbox.folder;
    this.home = sandbox.home;
    this.easelHome = sandbox.easelHome;
    this.quickInput = new QuickInput(this.page);
    openEditors.add(this);
  }

  /** Picks a command in the palette by its whole title, such as `View: Show Explorer`. */
  async runCommand(title: string): Promise<void> {
    // The palette lists what was enabled as it opened, so a late command needs a new palette.
    for (let attempt = 0; attempt < 6; attempt++) {
      // A key press would be lost while a webview that is still loading has the focus.
      await this.executeCommand('workbench.action.quickOpen', `>${title}`);
      if (await this.quickInput.offers(title, 5000)) return this.quickInput.pick(title);
      await this.quickInput.cancel();
    }
    throw new Error(`The command palette does not offer "${title}".`);
  }

  /** Runs a command by its id and waits for it to finish. Arguments and result travel as JSON. */
  executeCommand(id: string, ...args: unknown[]): Promise<unknown> {
    return this.companion.call('executeCommand', id, ...args);
  }

  /** Calls `name(vscode, ...args)`, an export of a CommonJS file, inside the extension host. */
  callInHost(file: string, name: string, ...args: unknown[]): Promise<unknown> {
    return this.companion.call('callInHost', file, name, ...args);
  }

  /** The content of the visible Easel webview. Say `where` when a view and a tab are both visible. */
  webview(where?: 'view' | 'tab'): FrameLocator {
    const inTab = '[data-parent-flow-to-element-id^="webview-editor-element"] *';
    const place = where ? { view: `:not(${inTab})`, tab: `:is(${inTab})` }[where] : '';
    return this.page
      .locator(`iframe.webview[src*="extensionId=easel.easel"]${place}:visible`)
      .contentFrame()
      .frameLocator('#active-frame');
  }

  /** A row of the Explorer, which must be showing. Click a folder's row to expand it. */
  explorerItem(name: string | RegExp): Locator {
    const label = this.page.locator('.label-name', { hasText: wholeLabel(name) });
    return this.page.locator('.explorer-folders-view .monaco-list-row').filter({ has: label });
  }

  /** Goes down a context menu that is open, by keyboard: a menu ignores a click that comes too soon. */
  async chooseFromMenu(...path: (string | RegExp)[]): Promise<void> {
    for (const [depth, name] of path.entries()) {
      const menu = this.page.locator('.monaco-menu').nth(depth);
      const label = this.page.locator('.action-label', { hasText: wholeLabel(name) });
      const item = menu.locator('.action-item').filter({ has: label }).first();
      await item.hover();
      await item.and(this.page.locator('.focused')).waitFor();
      await this.page.keyboard.press(depth < path.length - 1 ? 'ArrowRight' : 'Enter');
    }
  }

  notification(text: string | RegExp): Locator {
    return this.page.locator('.notification-list-item:visible', { hasText: text });
  }

  /** After this, the next three are sure to show, however soon they come. */
  async clearNotifications(): Promise<void> {
    const shown = await this.notification('').count();
    await this.executeCommand('notifications.clearAll');
    if (shown > 0) await sleep(NOTIFICATION_BURST_MS);
  }

  /** The modal dialog, such as the workspace trust prompt. */
  dialog(): Locator {
    return this.page.locator('.monaco-dialog-box');
  }

  /** Reloads the window, and waits for the new workbench and its extension host. */
  async reload(): Promise<void> {
    await this.companion.send('executeCommand', 'workbench.action.reloadWindow');
    await this.companion.nextHost();
    await this.ready();
  }

  /** As the browser's own Reload does it, which gives the editor no time to save its state. */
  async reloadPage(): Promise<void> {
    await Promise.all([this.companion.nextHost(), this.page.reload()]);
    await this.ready();
  }

  async ready(): Promise<void> {
    await this.companion.hostIsUp();
    await this.page
      .locator('.monaco-workbench .part.editor')
      .waitFor({ state: 'attached', timeout: startTimeout });
  }

  async setTheme(theme: keyof typeof themes): Promise<void> {
    const [name, className] = themes[theme];
    await this.updateSettings({ 'workbench.colorTheme': name });
    await this.page.locator(`.monaco-workbench.${className}`).waitFor();
  }

  /** Changes user settings, and resolves when extensions see them. `undefined` resets one. */
  async updateSettings(settings: Settings): Promise<void> {
    for (const [key, value] of Object.entries(settings))
      await this.companion.call('updateSetting', key, value);
  }

  setting(key: string): Promise<unknown> {
    return this.companion.call('getSetting', key);
  }

  /** The milliseconds that VS Code reports for Easel's activation. Opens the Running Extensions tab. */
  async activationTime(): Promise<number> {
    await this.executeCommand('workbench.action.showRuntimeExtensions');
    const name = this.page.locator('.name', { hasText: wholeLabel('Easel') });
    const row = this.page.locator('.runtime-extensions-editor .monaco-list-row').filter({ has: name });
    const text = await row.locator('.activation-time', { hasText: /\d+ms/ }).innerText();
    return Number(/(\d+)ms/.exec(text)?.[1]);
  }

  async screenshot(path: string): Promise<void> {
    await this.page.screenshot({ path, animations: 'disabled' });
  }

  /** Stops the editor and deletes its folders. */
  async close(): Promise<void> {
    if (!openEditors.delete(this)) return;
    await keepLastView(this.page);
    this.companion.close();
    await this.window.close().finally(this.sandbox.remove);
  }
}
