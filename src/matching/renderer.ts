/** Renders the page with other values, in the mockup's frame, and measures how far that is from the mockup. */
import type { Page } from 'puppeteer-core';
import { contains, grown, intersection, overlap, union, wholeOf } from '../imaging/geometry';
import type { Imaging } from '../imaging/image-worker';
import type { Distance, Mockup } from '../imaging/matching';
import type { Pixels, Region } from '../imaging/types';
import type { Values } from './declarations';
import { type Part, partsOf } from './parts';
import type { Layout, Look, StyledPage } from './styled-page';

/** Where the mockup's top left lies: on the page, or from the box that a component's mockup moves with. */
export interface Anchor {
  x: number;
  y: number;
  box?: number;
}

/** The page with some values. All its places are in the mockup's frame. */
export interface Snapshot {
  values: Values;
  layout: Layout;
  looks: Look[];
  parts: Part[];
  render: Pixels;
  distance: Distance;
}

type Sketch = Omit<Snapshot, 'render' | 'distance'>;

export interface Stage {
  tab: Page;
  page: StyledPage;
  /** Runs one of the engine's jobs for matching. */
  engine: Imaging['matching'];
  mockup: Mockup;
  /** The page's device pixels for each CSS pixel. */
  scale: number;
  /** What the window shows of the page. */
  window: Region;
}

export class Renderer {
  /** What distances are measured to: the mockup, or a copy that is laid on the page. */
  goal: Mockup;
  count = 0;

  constructor(
    readonly stage: Stage,
    public anchor: Anchor,
  ) {
    this.goal = stage.mockup;
  }

  get frame(): Region {
    return wholeOf(this.stage.mockup);
  }

  async layouts(each: Values[]): Promise<Layout[]> {
    return (await this.stage.page.layouts(each)).map((layout) => this.inFrame(layout));
  }

  /** With `over`, only its region is drawn anew. */
  async render(values: Values, over?: { render: Pixels; region: Region }): Promise<Pixels> {
    const [layout = []] = await this.stage.page.layouts([values]);
    this.count++;
    return photograph(this.stage, this.originOf(layout), over);
  }

  async snapshot(values: Values, render?: Pixels): Promise<Snapshot> {
    return this.completed(await this.sketch(values), render ?? (await this.render(values)));
  }

  /** The page with other values for `elements`, drawn anew only where it can have changed. */
  async changed(from: Snapshot, values: Values, elements: number[]): Promise<Snapshot> {
    const next = await this.sketch(values);
    const region = this.affected(from, next, elements);
    return this.completed(
      next,
      region ? await this.render(values, { render: from.render, region }) : from.render,
    );
  }

  measure({ parts }: Pick<Snapshot, 'parts'>, render: Pixels, region: Region): Promise<Distance> {
    return this.stage.engine('measureDistance', this.goal, render, parts, region);
  }

  private async sketch(values: Values): Promise<Sketch> {
    const { page } = this.stage;
    const [onPage = []] = await page.layouts([values]);
    const { x, y } = this.originOf(onPage);
    const looks = (await page.looks()).map(
      (look) => look && { ...look, ink: look.ink.map((ink) => moved(ink, -x, -y)) },
    );
    const layout = this.inFrame(onPage);
    return { values, layout, looks, parts: partsOf(layout, looks, page.inventory) };
  }

  private async completed(sketch: Sketch, render: Pixels): Promise<Snapshot> {
    return { ...sketch, render, distance: await this.measure(sketch, render, this.frame) };
  }

  /** All that can look different between the two, if only `elements` are painted otherwise. */
  private affected(from: Sketch, next: Sketch, elements: number[]): Region | undefined {
    const changed = from.layout.flatMap((box, index) =>
      elements.includes(index) || JSON.stringify(box) !== JSON.stringify(next.layout[index]) ? index : [],
    );
    const shown = [from, next].flatMap(({ layout, looks }) =>
      changed.flatMap((index) =>
        [layout[index], ...(looks[index]?.ink ?? [])].flatMap(
          (region) => (region && overlap(grown(region, 4 + (looks[index]?.shadow ?? 0)), this.frame)) ?? [],
        ),
      ),
    );
    return shown.length === 0 ? undefined : shown.reduce(union);
  }

  private inFrame(layout: Layout): Layout {
    const { x, y } = this.originOf(layout);
    return layout.map((box) => box && moved(box, -x, -y));
  }

  private originOf(layout: Layout): { x: number; y: number } {
    const { x, y, box } = this.anchor;
    const from = box === undefined ? undefined : layout[box];
    return { x: Math.round(from?.x ?? 0) + x, y: Math.round(from?.y ?? 0) + y };
  }
}

/** The page as it shows now, with the mockup's top left at `origin`. */
export async function photograph(
  { tab, engine, mockup, scale, window }: Omit<Stage, 'page'>,
  origin: { x: number; y: number },
  over?: { render: Pixels; region: Region },
): Promise<Pixels> {
  const onPage = { x: Math.max(0, -origin.x), y: Math.max(0, -origin.y), width: Infinity, height: Infinity };
  const shown = intersection(wholeOf(mockup), onPage);
  const region = shown && over ? intersection(inBlocks(over.region), shown) : shown;
  // A mockup's margin that lies off the page has nothing to differ from.
  const below = over?.render ?? mockup;
  if (!region) return below;
  const clip = moved(region, origin.x, origin.y);
  const captureBeyondViewport = !contains(window, clip);
  const isWindow = !captureBeyondViewport && contains(clip, window);
  const png = await tab.screenshot({
    clip: isWindow ? undefined : clip,
    captureBeyondViewport,
    optimizeForSpeed: true,
  });
  return engine('readRender', png, scale, { render: below, region, jpeg: mockup.jpeg });
}

/** A JPEG is compressed in squares of up to this side. */
const BLOCK = 16;

function inBlocks({ x, y, width, height }: Region): Region {
  const [left, top] = [Math.floor(x / BLOCK) * BLOCK, Math.floor(y / BLOCK) * BLOCK];
  const [right, bottom] = [Math.ceil((x + width) / BLOCK) * BLOCK, Math.ceil((y + height) / BLOCK) * BLOCK];
  return { x: left, y: top, width: right - left, height: bottom - top };
}

const moved = (region: Region, x: number, y: number): Region => ({
  ...region,
  x: region.x + x,
  y: region.y + y,
});
