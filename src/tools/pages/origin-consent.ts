import { setTimeout as delay } from 'node:timers/promises';
import { oneLine } from '../../base/text';
import type { Clock } from '../../browser/clock';
import type { ToolContext, ToolEffects } from '../tool';

/** A style sheet from one origin can name fonts from another, which shows only once it is loaded. */
const MAX_QUESTIONS = 5;
const MAX_ORIGINS_ASKED = 20;
/** A page requests most of what it needs at once, and that should be one question. */
const GATHER_MS = 150;

/**
 * The origins that one call may use. Only the open page shows which further ones it needs. Its requests wait while the
 * user is asked, so nothing has to be loaded or done again.
 */
export class OriginConsent {
  /** The session's, and those that the user has answered for this call alone. */
  readonly origins: Map<string, boolean>;
  /** Whether the user has allowed any since the page was opened. */
  hasGrown = false;
  private readonly waiting = new Set<string>();
  private asking: Promise<void> | undefined;
  private asked = 0;

  constructor(
    context: ToolContext,
    private readonly approve: ToolEffects['approve'],
    private readonly clock: Clock,
    private readonly pageName: string,
  ) {
    this.origins = new Map(context.origins);
  }

  async allows(origin: string): Promise<boolean> {
    if (!this.origins.has(origin) && this.asked < MAX_QUESTIONS) this.waiting.add(origin);
    while (this.waiting.has(origin))
      await (this.asking ??= this.clock
        .stopDuring(() => this.ask())
        .finally(() => (this.asking = undefined)));
    return this.origins.get(origin) === true;
  }

  /** The page has closed, so nobody need be asked for it. */
  dropWaiting(): void {
    this.waiting.clear();
  }

  private async ask(): Promise<void> {
    await delay(GATHER_MS);
    const wanted = [...this.waiting].slice(0, MAX_ORIGINS_ASKED);
    if (wanted.length === 0 || this.asked++ >= MAX_QUESTIONS) {
      this.dropWaiting();
      return;
    }
    const isAllowed = await this.approve({
      title: `Let ${oneLine(this.pageName, 200)} use ${wanted.length === 1 ? wanted.join() : `${wanted.length} other origins`}`,
      detail: `${wanted.join('\n')}\n\nThe page loads from or leads to these, and can send them what it reads.`,
      format: 'text',
      origins: wanted,
      alwaysAsk: true,
    }).then(
      () => true,
      () => false,
    );
    this.hasGrown ||= isAllowed;
    for (const origin of wanted) {
      this.origins.set(origin, isAllowed);
      this.waiting.delete(origin);
    }
  }
}
