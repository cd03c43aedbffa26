import type { Page } from 'puppeteer-core';
import type { Aim } from './aiming';
import type { Clock } from './clock';
import { acrossNavigations, assertLoaded, load, unlessNavigated } from './loading';
import type { OpenPage, PageLimits } from './open-page';
import { measure, type Measures, SHOW_FRAGMENT, UNDO_TOURS } from './page-layout';
import { PageLog } from './page-log';
import { WATCH_PAGE } from './page-scripts';
import { type Framing, type Picture, takePicture } from './picture';
import type { Redaction } from './redaction';
import { type Secrets, variablesOf } from './secrets';
import { type Haste, resumeFrames, settle } from './settling';
import { act, scrollBack, type Step } from './steps';
import { Tabs } from './tabs';
import { findAll, findOne, firstVisible, isShown, type Match, type Visible } from './targets';
import { emulate, type View } from './views';

/** The session waits for each of these, and a rejection fails the step. */
export interface StepObserver {
  /** The page has loaded and is at rest, and no step has run. */
  start?(): Promise<void>;
  /** The target is in view and ready, and nothing has been sent to it. A step that points at nothing has no `aim`. */
  before?(step: Step, aim?: Aim): Promise<void>;
  /** The page has taken the step in. */
  after?(step: Step): Promise<void>;
}

/** How long a page that keeps changing is waited for between two steps. */
const BETWEEN_STEPS_MS = 1000;
/** How long a target is waited for in the tab in front, if another tab has it. */
const OTHER_TAB_MS = 2000;

/** One open page: load, act, measure, capture. What the page or a target does wrong is an `EaselError`. */
export class PageSession implements OpenPage {
  readonly log: PageLog;
  readonly observers: StepObserver[] = [];
  /** It applies to every picture. */
  redaction: Redaction | undefined;
  /** A step counts once the page has had its input, whatever follows. */
  stepsRun = 0;
  /** The last step that went to a place on the page. In another window that lies elsewhere. */
  private place: Extract<Step, { target: string }> | undefined;
  private readonly tabs: Tabs;
  /** Whether the page came to rest when it was last waited for. */
  private isStill = false;

  private constructor(
    page: Page,
    public view: View,
    readonly limits: PageLimits,
    readonly clock: Clock,
    readonly secrets: Secrets,
  ) {
    this.log = new PageLog(() => this.page, clock);
    this.tabs = new Tabs(page, this.log, (tab) => this.prepare(tab));
  }

  /** The tab in front, which a step can change. */
  get page(): Page {
    return this.tabs.front;
  }

  /** `page` is blank. */
  static async open(
    page: Page,
    view: View,
    limits: PageLimits,
    clock: Clock,
    secrets: Secrets,
  ): Promise<PageSession> {
    const session = new PageSession(page, view, limits, clock, secrets);
    await session.prepare(page);
    return session;
  }

  /** Resolves once the page is at rest, and shows the part that the address names. */
  async load(url: URL): Promise<void> {
    await load(this, url);
    await this.settle();
    if (url.hash && (await acrossNavigations(() => this.page.evaluate(SHOW_FRAGMENT))))
      await this.settle(this.limits.settleMs / 2);
  }

  /** Shows the page as it stands on another device or in another colour scheme, without loading it again. */
  async show(view: View): Promise<void> {
    await acrossNavigations(() => Promise.all([resumeFrames(this), this.page.evaluate(UNDO_TOURS)]));
    await emulate(this.page, view, this.view);
    this.view = view;
    await this.settle();
    if (this.place && (await scrollBack(this, this.place))) await this.settle();
  }

  /** Without a `next` step, it resolves once the page is at rest. With one, once that can follow. */
  async act(step: Step, next?: Step): Promise<void> {
    if ('target' in step) await this.goToTabWith(step.target);
    await this.tabs.expectInput();
    this.tabs.answer = step.answer;
    const { document } = this.log;
    const haste = await this.hasteBefore(next);
    const isSecret = step.action === 'fill' && variablesOf(step.text).length > 0;
    let typeSecret: (() => Promise<void>) | undefined;
    // For a secret, the step itself only empties the field.
    await act(this, isSecret ? { ...step, text: '' } : step, async (aim) => {
      if (isSecret && aim) typeSecret = await this.secrets.prepareTyping(aim.element, step.text);
      for (const observer of this.observers) await observer.before?.(step, aim);
    });
    await typeSecret?.();
    this.stepsRun++;
    if ('target' in step && step.action !== 'waitFor') this.place = step;
    do this.isStill = (await unlessNavigated(settle(this, this.limits.settleMs, haste))) ?? false;
    while (await this.tabs.follow());
    if (this.log.document !== document) {
      this.place = undefined;
      // A new page gets the time that the first one had.
      if (!next) await this.settle();
    }
    this.tabs.answer = undefined;
    assertLoaded(this);
    for (const observer of this.observers) await observer.after?.(step);
  }

  /** Waits for fonts, pictures and requests, and stills what moves. Gives whether the page came to rest. */
  async settle(ms = this.limits.settleMs): Promise<boolean> {
    return (this.isStill = await settle(this, ms));
  }

  /** Waits for the one visible element that a target means. The error for none or several lists what is there. */
  find(target: string): Promise<Visible> {
    return findOne(this, target);
  }

  /** Waits until a target has a visible match. */
  waitFor(target: string): Promise<Visible> {
    return firstVisible(this, target);
  }

  /** Every match as the page is now, hidden ones too. */
  findAll(target: string): Promise<Match[]> {
    return acrossNavigations(() => findAll(this, target));
  }

  measure(): Promise<Measures> {
    return acrossNavigations(() => measure(this.page));
  }

  /** It does not wait for a page that the caller has changed. The page stays laid out as the picture shows it. */
  capture(framing: Framing = {}): Promise<Picture> {
    let attempts = 0;
    return acrossNavigations(async () => {
      if (attempts++ > 0) await this.settle();
      return takePicture(this, framing, this.isStill);
    });
  }

  private async prepare(tab: Page): Promise<void> {
    await Promise.all([emulate(tab, this.view), tab.evaluateOnNewDocument(WATCH_PAGE)]);
  }

  /** If the next step's target is not there before a step, its coming shows that the step has taken effect. */
  private async hasteBefore(next: Step | undefined): Promise<Haste> {
    const isThere = next && 'target' in next ? () => isShown(this, next.target) : undefined;
    const until = (await isThere?.()) ? undefined : isThere;
    return { since: Date.now(), scriptsMs: next && BETWEEN_STEPS_MS, until };
  }

  private async goToTabWith(target: string): Promise<void> {
    for (const page of this.tabs.behind) {
      if (!(await isShown({ page }, target))) continue;
      const deadline = this.clock.now() + OTHER_TAB_MS;
      while (!(await isShown(this, target))) {
        if (this.clock.now() > deadline) return this.tabs.bringToFront(page);
        await this.settle(0);
      }
      return;
    }
  }
}
