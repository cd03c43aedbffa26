import { setTimeout as delay } from 'node:timers/promises';
import type { Scene } from '../imaging/film';
import type { Mark } from '../imaging/types';
import type { Aim } from './aiming';
import type { PageSession, StepObserver } from './page-session';
import type { Picture } from './picture';
import { variablesOf } from './secrets';
import type { Step } from './steps';

/** How long a viewer gets to take in each state of the page. It does not depend on how fast the machine is. */
const PAUSE_MS = { start: 1000, step: 1100, fill: 700, scrolled: 500, end: 2000, marks: 3000 };
/** While the page reacts to a step, it is looked at this often, and each look is shown for as long. */
const LOOK_MS = 250;
const MAX_LOOKS = { step: 40, film: 200 };
const SCROLL = { shares: [0.08, 0.3, 0.6, 0.85, 0.96], frameMs: 70 };

/**
 * Takes the screenshots of a recording as the steps run. They are taken one by one and not as a screencast, so that
 * each is redacted as any picture is.
 */
export class Recorder implements StepObserver {
  private readonly scenes: Scene[] = [];
  private scrolledTo = 0;
  private hasSecret = false;
  /** Waiting for a target before any other step is part of loading, which is not shown. */
  private isLoading = true;
  private looking: { stop: AbortController; done: Promise<void> } | undefined;

  constructor(private readonly session: PageSession) {}

  async start(): Promise<void> {
    await this.add(PAUSE_MS.start);
  }

  async before(step: Step, aim?: Aim): Promise<void> {
    this.isLoading &&= step.action === 'waitFor';
    if (this.isLoading || step.action === 'scrollTo') return;
    if (aim) {
      // The page may have scrolled to the target.
      const { scale } = await this.add(PAUSE_MS.scrolled, { onlyIfChanged: true });
      const [x, y] = [aim.point.x * scale, aim.point.y * scale];
      (this.scenes.at(-1) as Scene).pointer = { x, y, presses: step.action !== 'hover' };
    }
    this.hasSecret ||= step.action === 'fill' && variablesOf(step.text).length > 0;
    // A text that is half typed would match no redaction yet, and a secret is covered only in a page at rest.
    if (step.action === 'fill' || this.hasSecret) return;
    const stop = new AbortController();
    this.looking = { stop, done: this.lookUntil(stop.signal) };
  }

  async after(step: Step): Promise<void> {
    await this.stopLooking();
    if (this.isLoading) {
      this.scenes.length = 0;
      return this.start();
    }
    if (step.action === 'scrollTo') await this.replayScroll();
    if (step.action === 'pause') await this.add(this.hasLooks() ? LOOK_MS : step.ms);
    else
      await this.add(step.action === 'fill' ? PAUSE_MS.fill : PAUSE_MS.step, {
        onlyIfChanged: step.action === 'waitFor',
      });
  }

  /** Also after a step that failed. */
  async stopLooking(): Promise<void> {
    this.looking?.stop.abort();
    await this.looking?.done;
  }

  /** `last` is the window as the steps left it. */
  finish({ png }: Picture, mark: Mark[]): Scene[] {
    const end = { png, durationMs: PAUSE_MS.end - PAUSE_MS.step };
    return [...this.scenes, end, ...(mark.length > 0 ? [{ png, mark, durationMs: PAUSE_MS.marks }] : [])];
  }

  private hasLooks(): boolean {
    return this.scenes.at(-1)?.isPassing === true;
  }

  private async add(durationMs: number, { onlyIfChanged = false, isPassing = false } = {}) {
    const shot = await this.session.capture({ isPassing: true });
    const last = this.scenes.at(-1);
    const isSame = last && !last.pointer && Buffer.compare(last.png, shot.png) === 0;
    if (!isSame) this.scenes.push({ png: shot.png, durationMs, isPassing });
    // Waiting on a page that stands still takes no time in the recording.
    else if (last.isPassing && !isPassing) Object.assign(last, { durationMs, isPassing });
    else if (!onlyIfChanged && !isPassing) last.durationMs += durationMs;
    this.scrolledTo = shot.shown.y;
    return shot;
  }

  private async lookUntil(signal: AbortSignal): Promise<void> {
    for (let looks = 0; looks < MAX_LOOKS.step && this.scenes.length < MAX_LOOKS.film; looks++) {
      await delay(LOOK_MS, undefined, { signal }).catch(() => undefined);
      if (signal.aborted) return;
      // A page that is being replaced has no picture, and the recording does without.
      await this.add(LOOK_MS, { isPassing: true }).catch(() => undefined);
    }
  }

  /** A step jumps to its target, which would lose a viewer. */
  private async replayScroll(): Promise<void> {
    const [from, { inView }] = [this.scrolledTo, await this.session.measure()];
    if (inView.y === from) return;
    const scrollTo = (top: number) =>
      this.session.page.evaluate(`scrollTo({ top: ${top}, behavior: 'instant' })`);
    for (const share of SCROLL.shares) {
      await scrollTo(Math.round(from + (inView.y - from) * share));
      await this.add(SCROLL.frameMs, { isPassing: true });
    }
    await scrollTo(inView.y);
    await this.session.settle();
  }
}
