/** The tabs of one visit, and the browser's own dialogs, which nobody is there to answer. */
import type { Dialog, Page } from 'puppeteer-core';
import { atMost } from '../base/waiting';
import { clientOf } from './in-page';
import type { PageLog } from './page-log';
import { quoted } from './targets';

/** A tab that turns out to be a download is never announced. */
const OPEN_MS = 3000;

const isOpen = (page: Page) => !page.isClosed() && !page.mainFrame().detached;

export class Tabs {
  /** What the step that is running says to a `confirm` or a `prompt`. Without it they are cancelled. */
  answer: string | undefined;
  /** In the order in which they came to the front. */
  private readonly pages: Page[] = [];
  private opening: { done: Promise<unknown>; end: (ready?: Promise<void>) => void } | undefined;
  private followed: Page;

  /** `prepare` makes a new tab like the first. */
  constructor(
    private readonly first: Page,
    private readonly log: PageLog,
    private readonly prepare: (page: Page) => Promise<void>,
  ) {
    this.add((this.followed = first));
  }

  get front(): Page {
    return isOpen(this.followed) ? this.followed : this.latest;
  }

  /** Those that are open behind it, the latest first. */
  get behind(): Page[] {
    return this.pages.filter((page) => page !== this.front && isOpen(page)).reverse();
  }

  async bringToFront(page: Page): Promise<void> {
    this.pages.push(...this.pages.splice(this.pages.indexOf(page), 1));
    await this.follow();
  }

  /** Goes to a tab that has just opened, or back from one that has closed. Gives whether another is now in front. */
  async follow(): Promise<boolean> {
    if (this.opening) await atMost(OPEN_MS, this.opening.done);
    this.opening = undefined;
    const page = this.latest;
    if (page === this.followed) return false;
    this.followed = page;
    await page.bringToFront();
    return true;
  }

  /** Only a step can bring up a file chooser or another tab, so a plain capture need not do this. */
  async expectInput(): Promise<void> {
    const client = clientOf(this.front);
    await Promise.all([
      client.send('Page.setInterceptFileChooserDialog', { enabled: true, cancel: true }),
      // A tab behind another would draw no frames, and never be seen to rest.
      client.send('Emulation.setFocusEmulationEnabled', { enabled: true }),
    ]);
  }

  private get latest(): Page {
    return this.pages.findLast(isOpen) ?? this.first;
  }

  private add(page: Page): void {
    this.pages.push(page);
    this.log.watch(page);
    page.on('dialog', (dialog) => void this.respond(dialog).catch(() => undefined));
    page.on('popup', (tab) => {
      if (!tab) return;
      this.add(tab);
      this.log.note(
        'A new tab opened. Later steps and the picture are of that, unless a target is only in the earlier one.',
      );
      this.opening?.end(this.prepare(tab).catch(() => undefined));
    });
    const client = clientOf(page);
    client.on('Page.windowOpen', ({ userGesture }) => {
      if (!userGesture) return;
      let end: (ready?: Promise<void>) => void = () => undefined;
      const done = new Promise<void>((resolve) => (end = resolve));
      this.opening = { done, end };
    });
    client.on('Page.downloadWillBegin', ({ suggestedFilename }) => {
      this.log.note(`The page offered the download ${quoted(suggestedFilename)}, which was not saved.`);
      this.opening?.end();
    });
    client.on('Page.fileChooserOpened', () =>
      this.log.note('The page asked for a file, and was given none.'),
    );
  }

  private respond(dialog: Dialog): Promise<void> {
    const type = dialog.type();
    if (type === 'beforeunload') return dialog.accept();
    const isAccepted = type === 'alert' || this.answer !== undefined;
    const outcome = isAccepted ? 'It got OK.' : 'It was cancelled. For OK, give the step accept: true.';
    this.log.note(`The page's ${type} dialog said ${quoted(dialog.message())}. ${outcome}`);
    return isAccepted ? dialog.accept(this.answer || dialog.defaultValue()) : dialog.dismiss();
  }
}
