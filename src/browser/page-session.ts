import type { Page } from 'puppeteer-core';
import type { Clock } from './clock';
import { acrossNavigations, load } from './loading';
import type { OpenPage, PageLimits } from './open-page';
import { measure, type Measures, SHOW_FRAGMENT } from './page-layout';
import { PageLog } from './page-log';
import { WATCH_TIMEOUTS } from './page-scripts';
import { type Framing, type Picture, takePicture } from './picture';
import type { Redaction } from './redaction';
import { OPEN_SHADOW_ROOTS } from './redaction-script';
import { type Secrets, variablesOf } from './secrets';
import { settle } from './settling';
import { act, type Aim, type Step } from './steps';
import { findAll, findOne, firstVisible, type Match, type Visible } from './targets';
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

/** One open page: load, act, measure, capture. What the page or a target does wrong is an `EaselError`. */
export class PageSession implements OpenPage {
  readonly log: PageLog;
  readonly observers: StepObserver[] = [];
  redaction: Redaction | undefined;
  /** Whether the page came to rest when it was last waited for. */
  private isStill = false;

  private constructor(
    readonly page: Page,
    public view: View,
    readonly limits: PageLimits,
    readonly clock: Clock,
    readonly secrets: Secrets,
  ) {
    this.log = new PageLog(page);
    page.on('dialog', (dialog) => void dialog.dismiss().catch(() => undefined));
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
    await Promise.all([emulate(page, view), page.evaluateOnNewDocument(WATCH_TIMEOUTS)]);
    return session;
  }

  /** It applies to every picture. The page must still be blank. */
  async redact(redaction: Redaction): Promise<void> {
    this.redaction = redaction;
    await this.page.evaluateOnNewDocument(OPEN_SHADOW_ROOTS);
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
    await emulate(this.page, view, this.view);
    this.view = view;
    await this.settle();
  }

  async act(step: Step): Promise<void> {
    const isSecret = step.action === 'fill' && variablesOf(step.text).length > 0;
    let typeSecret: (() => Promise<void>) | undefined;
    // For a secret, the step itself only empties the field.
    await act(this, isSecret ? { ...step, text: '' } : step, async (aim) => {
      if (isSecret && aim) typeSecret = await this.secrets.prepareTyping(aim.element, step.text);
      for (const observer of this.observers) await observer.before?.(step, aim);
    });
    await typeSecret?.();
    await this.settle();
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
}
