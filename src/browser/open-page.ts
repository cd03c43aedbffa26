import type { Page } from 'puppeteer-core';
import type { Clock } from './clock';
import type { PageLog } from './page-log';
import type { Secrets } from './secrets';
import type { View } from './views';

export interface PageLimits {
  /** For the server's answer and the page's own scripts, which a development server may first have to compile. */
  loadMs: number;
  /** For a target to be there and ready. */
  elementMs: number;
  /** For requests that are still open after that, and for a page that keeps changing. */
  settleMs: number;
}

/** What loading, settling, targets, steps and pictures each need of a `PageSession`. */
export interface OpenPage {
  readonly page: Page;
  readonly view: View;
  readonly log: PageLog;
  readonly clock: Clock;
  readonly limits: PageLimits;
  readonly secrets: Secrets;
}
