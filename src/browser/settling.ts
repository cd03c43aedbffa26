import { atMost } from '../base/waiting';
import { acrossNavigations } from './loading';
import type { OpenPage } from './open-page';
import { settleScript } from './page-scripts';

/** A frame from another site, or one that is hidden, may never draw. */
const FRAME_MS = 100;

/** Timeouts up to this long are waited for, since they often reveal content. Longer ones drive slide shows or polling. */
const MAX_TIMEOUT_MS = 2000;

/** Whether the page came to rest within `ms`: no request open, no timeout about to end, and no change for two frames. */
export function settle({ page, log, clock }: OpenPage, ms: number): Promise<boolean> {
  const deadline = clock.now() + ms;
  const script = settleScript(Date.now() + Math.min(ms / 2, MAX_TIMEOUT_MS));
  return acrossNavigations(async () => {
    do {
      await clock.running();
      const { activity } = log;
      const [isStill] = await Promise.all([
        page.evaluate(script),
        ...page
          .frames()
          .flatMap((frame) => (frame.parentFrame() ? atMost(FRAME_MS, frame.evaluate(script)) : [])),
      ]);
      if (isStill === true && log.activity === activity && log.pending.length === 0) return true;
    } while (clock.now() < deadline);
    return false;
  });
}
