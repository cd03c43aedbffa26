import type { Frame } from 'puppeteer-core';
import * as z from 'zod';
import { escapeRegExp } from '../base/text';
import { unlessAborted } from '../base/waiting';
import { grown, magnified, overlap } from '../imaging/geometry';
import type { Region } from '../imaging/types';
import { CoveredWords } from './covered-words';
import { callOn, handleIn } from './in-page';
import type { OpenPage } from './open-page';
import { WATCH_MATCHES } from './redaction-script';
import { partsOf, type TargetPart } from './target-syntax';
import { framesIn, partsInside } from './targets';

/** A picture that is about to be taken. `shown` is in the page's CSS pixels, and `scale` gives the picture's. */
export interface Exposure {
  shown: Region;
  scale: number;
  /** It shows the window, wherever the page has scrolled to by then. */
  isWindow: boolean;
  take(): Promise<Uint8Array>;
}

interface Wanted {
  target: string;
  parts: TargetPart[];
  /** For a target that is only a text. */
  pattern?: string;
}

const seenSchema = z.object({
  boxes: z.array(z.tuple([z.number(), z.number(), z.number(), z.number()])),
  matched: z.array(z.string()),
  texts: z.array(z.string()),
});
type Edges = z.infer<typeof seenSchema>['boxes'][number];

/** Covers every match of some targets in each picture of a call, and remembers what they said. */
export class Redaction {
  readonly words = new CoveredWords();
  private readonly wanted: Wanted[];
  private readonly matched = new Set<string>();

  /** `cover` gives a PNG with solid blocks on it. */
  constructor(
    readonly targets: string[],
    private readonly cover: (png: Uint8Array, blocks: Region[]) => Promise<Uint8Array>,
  ) {
    this.wanted = targets.map((target) => {
      const parts = partsOf(target);
      const [first] = parts;
      const text = parts.length === 1 && first && 'words' in first ? first.words.text.trim() : '';
      this.words.add(text);
      return { target, parts, pattern: text.normalize().split(/\s+/).map(escapeRegExp).join('\\s*') };
    });
  }

  /** The targets that have matched nothing in any picture so far. */
  get unmatched(): string[] {
    return this.targets.filter((target) => !this.matched.has(target));
  }

  /** The picture, and the blocks on it in its own pixels. */
  async photograph(
    { page, limits }: OpenPage,
    exposure: Exposure,
  ): Promise<{ png: Uint8Array; covered: Region[] }> {
    const { shown, scale, isWindow } = exposure;
    const stop = await this.watch(page.mainFrame(), this.wanted, limits.elementMs);
    const png = await exposure.take().catch(async (error: unknown) => {
      await stop().catch(() => undefined);
      throw error;
    });
    const origin = isWindow ? { x: 0, y: 0 } : shown;
    const covered = (await stop(!isWindow)).flatMap(([left, top, right, bottom]) => {
      const box = { x: left - origin.x, y: top - origin.y, width: right - left, height: bottom - top };
      // Letters reach a little out of their boxes.
      return overlap(magnified(grown(box, 1), scale), magnified(shown, scale)) ?? [];
    });
    return { png: covered.length > 0 ? await this.cover(png, covered) : png, covered };
  }

  /** Starts in a frame and in those inside it. The result stops all of them, and gives the boxes that they saw. */
  private async watch(
    frame: Frame,
    wanted: Wanted[],
    frameMs: number,
  ): Promise<(isInPage?: boolean) => Promise<Edges[]>> {
    // A frame that does not answer is covered whole.
    const unlessSilent = <T>(work: Promise<T>) =>
      unlessAborted(work, AbortSignal.timeout(frameMs)).catch(() => undefined);
    const watchInside = async (child: Frame) => {
      const owner = await child.frameElement();
      if (!owner) return undefined;
      const inner = wanted.map(async (each) => ({ ...each, parts: await partsInside(owner, each.parts) }));
      return { owner, stop: await this.watch(child, await Promise.all(inner), frameMs) };
    };
    const started = await Promise.all(framesIn(frame).map((child) => unlessSilent(watchInside(child))));
    const children = started.filter((child) => child !== undefined);
    const watcher = await handleIn(frame, WATCH_MATCHES, wanted, ...children.map(({ owner }) => owner));
    return async (isInPage = false) => {
      const inFrames = await Promise.all(children.map(({ stop }) => unlessSilent(stop())));
      const script = '(watcher, ...given) => watcher.stop(...given)';
      const { boxes, matched, texts } = seenSchema.parse(await callOn(watcher, script, inFrames, isInPage));
      for (const target of matched) this.matched.add(target);
      for (const text of texts) this.words.add(text);
      return boxes;
    };
  }
}
