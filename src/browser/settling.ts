import type { Page } from 'puppeteer-core';
import { atMost } from '../base/waiting';
import { acrossNavigations, whileLoading } from './loading';
import type { OpenPage } from './open-page';
import { LAST_FRAME, RESUME_FRAMES, settleScript } from './page-scripts';

/** A frame from another site, or one that is hidden, may never draw. */
const FRAME_MS = 100;

/** Timeouts up to this long are waited for, since they often reveal content. Longer ones drive slide shows or polling. */
const MAX_TIMEOUT_MS = 2000;

/** How a wait is cut short after a step. */
export interface Haste {
  /** When the step began, by `Date.now()`. Only the timeouts that were set since then count. */
  since: number;
  /** Once nothing is loading, how long scripts that keep changing the page are waited for. */
  scriptsMs?: number;
  /** Ends the wait, once the page's code has loaded. */
  until?: () => Promise<boolean>;
}

/** It covers the delay of a search field or a tooltip, and leaves a message on the page that goes after a while. */
const STEP_TIMEOUT_MS = 520;

/** Whether the page came to rest within `ms`: no request open, no timeout about to end, and no change for two frames. */
export function settle(open: OpenPage, ms: number, haste?: Haste): Promise<boolean> {
  const { page, log, clock, limits } = open;
  return acrossNavigations(async () => {
    const start = clock.now();
    const dueBy = Date.now() + Math.min(ms / 2, MAX_TIMEOUT_MS);
    const script = settleScript({
      drawnBy: dueBy,
      dueBy: haste ? Date.now() + STEP_TIMEOUT_MS : dueBy,
      setSince: haste?.since ?? 0,
    });
    for (;;) {
      await clock.running();
      if (page.mainFrame().detached) return false;
      const { activity, isLoadingCode } = log;
      const state = await whileLoading(open, inEachFrame(page, script));
      const isLoading = state === 'loading' || log.activity !== activity || log.isWaiting(limits.settleMs);
      if (state === 'still' && !isLoading) return true;
      if (clock.now() - start >= (isLoading ? ms : (haste?.scriptsMs ?? ms))) return false;
      // A button that the server has drawn does nothing until its script has come.
      if (!isLoadingCode && !log.isLoadingCode && (await haste?.until?.())) return false;
    }
  });
}

/** Ends what scripts draw frame after frame, each time on the same frame. It stays so until `resumeFrames`. */
export async function stopFrames({ page }: OpenPage): Promise<void> {
  await inEachFrame(page, LAST_FRAME);
}

export async function resumeFrames({ page }: OpenPage): Promise<void> {
  await inEachFrame(page, RESUME_FRAMES);
}

/** Gives the main frame's result. */
async function inEachFrame(page: Page, script: string): Promise<unknown> {
  const inner = page.frames().filter((frame) => frame.parentFrame());
  const [result] = await Promise.all([
    page.evaluate(script),
    ...inner.map((frame) => atMost(FRAME_MS, frame.evaluate(script))),
  ]);
  return result;
}
