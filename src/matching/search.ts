/** The state of one match: the page as it has been fixed so far, and what each change was seen to gain. */
import { overlap } from '../imaging/geometry';
import type { Mockup } from '../imaging/matching';
import type { Region } from '../imaging/types';
import { Alignment, findMarks, type Mark } from './alignment';
import type { Conventions } from './conventions';
import type { Declaration, Values } from './declarations';
import { movesOf } from './moves';
import type { Parameter } from './parameter';
import type { Parameters } from './parameters';
import type { Renderer, Snapshot } from './renderer';
import type { Inventory, Layout } from './styled-page';

export interface Kept {
  parameter: Parameter;
  /** By how much the distance fell with it. */
  gain: number;
  /** Other changes to try in its place if the page does not come out exact, each with the value that it gives. */
  rivals?: { parameter: Parameter; value: string }[];
  /** The gaps that it put right, if it moves things: by how many pixels, and where each lies in a layout. */
  gaps: { error: number; axis: 'x' | 'y'; regionIn(layout: Layout): Region | undefined }[];
}

/** Of the parts that an element paints. */
export function distanceOn({ parts, distance }: Snapshot, elements: number[]): number {
  return parts.reduce(
    (sum, { element }, index) => sum + (elements.includes(element) ? (distance.parts[index] ?? 0) : 0),
    0,
  );
}

/**
 * Whether hardly any text is the same to the pixel, but for that of `elements`. Then another program drew the mockup,
 * and a small difference cannot be put down to the page's styles.
 */
export function hasRoughText({ parts, distance, render }: Snapshot, elements: number[] = []): boolean {
  const texts = parts.flatMap(({ isText, element, regions }, part) =>
    isText && !elements.includes(element) && regions.some((region) => overlap(region, render))
      ? (distance.coverage[part] ?? 0)
      : [],
  );
  return texts.length >= 3 && texts.filter((coverage) => coverage < 0.03).length < 0.4 * texts.length;
}

export class TimeIsUp extends Error {}

/** A gain below this is within what compression or rounding can do. */
export const MIN_GAIN = 30;
/** A change that leaves no more than this share of a difference has explained it exactly. */
export const EXACT = 0.2;
/** The misfit of words that the same renderer drew stays below this, also in a JPEG. */
export const SAME_RENDERER = 0.006;

export class Search {
  readonly kept = new Map<Declaration, Kept>();
  /** Whether the mockup's letters are plainly another program's. */
  isForeign = false;
  private sighted: { render: Snapshot['render']; marks: Mark[] } | undefined;

  constructor(
    readonly renderer: Renderer,
    readonly parameters: Parameters,
    readonly conventions: Conventions,
    public current: Snapshot,
    private readonly watch: { isTimeUp(): boolean; onKept(): void },
  ) {}

  get page() {
    return this.renderer.stage.page;
  }

  /** Call it before each piece of work, where the search can end with what it has. */
  checkTime(): void {
    if (this.watch.isTimeUp()) throw new TimeIsUp();
  }

  /** A few at a time, since a large page takes its time over each. */
  async layouts(each: Values[]): Promise<Layout[]> {
    const layouts: Layout[] = [];
    while (layouts.length < each.length) {
      this.checkTime();
      layouts.push(...(await this.renderer.layouts(each.slice(layouts.length, layouts.length + 16))));
    }
    return layouts;
  }

  /** The landmarks of the page as it is now. How well its words fit also tells who drew the mockup. */
  async marks(): Promise<Mark[]> {
    const { renderer, current } = this;
    if (this.sighted?.render === current.render) return this.sighted.marks;
    const marks = await findMarks(renderer, current);
    this.sighted = { render: current.render, marks };
    const misfits = marks.flatMap(({ kind, finding }) =>
      kind === 'words' && typeof finding === 'object' ? finding.misfit : [],
    );
    this.isForeign = misfits.length > 0 && Math.min(...misfits) > SAME_RENDERER / 2;
    return marks;
  }

  async alignment(): Promise<Alignment> {
    const marks = await this.marks();
    const [{ isForeign }, { anchor }] = [this, this.renderer];
    return new Alignment(marks, this.page.inventory, { isForeign, isPlaced: anchor.box === undefined });
  }

  /** Meanwhile each thing is compared with its like in the mockup, wherever that lies. */
  async linedUp<T>(work: () => Promise<T>): Promise<T> {
    const { renderer } = this;
    const { engine, mockup } = renderer.stage;
    const moves = movesOf(this.current, await this.marks());
    if (moves.length === 0) return work();
    const aimAt = async (goal: Mockup) => {
      renderer.goal = goal;
      const distance = await renderer.measure(this.current, this.current.render, renderer.frame);
      this.current = { ...this.current, distance };
    };
    await aimAt(await engine('warp', mockup, this.current.render, moves));
    try {
      return await work();
    } finally {
      await aimAt(mockup);
    }
  }

  /** The page as it is now, but with other values for `elements`. */
  attempt(values: Values, elements: number[]): Promise<Snapshot> {
    return this.renderer.changed(this.current, values, elements);
  }

  /** `changed` are the parameters in which `next` differs from the current page. */
  keep(
    next: Snapshot,
    changed: Parameter[],
    { gaps, rivals }: Pick<Kept, 'gaps' | 'rivals'> = { gaps: [] },
  ): void {
    const gain = (this.current.distance.total - next.distance.total) / changed.length;
    this.current = next;
    for (const parameter of changed) {
      const { declaration } = parameter;
      const earlier = this.kept.get(declaration);
      if (!next.values.has(declaration)) this.kept.delete(declaration);
      else
        this.kept.set(declaration, {
          parameter,
          rivals: earlier ? [] : rivals,
          gain: gain + (earlier?.gain ?? 0),
          gaps: [...gaps, ...(earlier?.gaps ?? [])],
        });
    }
    this.watch.onKept();
  }

  /** Takes back changes that are no fixes, whatever they gained. */
  async withdraw(declarations: Declaration[]): Promise<void> {
    if (declarations.length === 0) return;
    const elements = declarations.flatMap((each) => this.kept.get(each)?.parameter.elements ?? []);
    for (const each of declarations) this.kept.delete(each);
    this.current = await this.attempt(this.parameters.without(this.current.values, declarations), elements);
  }

  /** Takes back each change that has not helped on its own, unless the page is now worse without it. */
  async review(): Promise<void> {
    for (const [declaration, kept] of [...this.kept].reverse()) {
      if (kept.gain >= MIN_GAIN) continue;
      const without = await this.attempt(
        this.parameters.without(this.current.values, [declaration]),
        kept.parameter.elements,
      );
      kept.gain = without.distance.total - this.current.distance.total;
      if (kept.gain >= MIN_GAIN) continue;
      this.kept.delete(declaration);
      this.current = without;
    }
  }

  /**
   * Elements with the same tag and classes, in parents that are alike too, are taken to come from one line. So may
   * siblings of which one only has more classes, or that share most of many, as a component's do when one depends on its
   * state. Those groups come first.
   */
  groupsOf(elements: number[]): number[][] {
    const all = this.page.inventory.elements;
    const groupedBy = (modelOf: (index: number) => Element | undefined) => {
      const nameOf = (index = -1) => `${modelOf(index)?.tag ?? ''}.${modelOf(index)?.classes ?? ''}`;
      const groups = new Map<string, number[]>();
      for (const element of new Set(elements)) {
        const key = `${nameOf(all[element]?.parent)} ${nameOf(element)}`;
        groups.set(key, [...(groups.get(key) ?? []), element]);
      }
      return [...groups.values()];
    };
    const exact = groupedBy((index) => all[index]);
    const loose = groupedBy((index) => all.find((other) => isVariant(other, all[index])) ?? all[index]);
    return [...loose.filter((group) => !exact.some((other) => other.join() === group.join())), ...exact];
  }
}

type Element = Inventory['elements'][number];

function isVariant(one: Element, other: Element | undefined): boolean {
  if (one.parent !== other?.parent || one.tag !== other.tag) return false;
  const [own, others] = [one.classes.split(/\s+/), other.classes.split(/\s+/)];
  const shared = own.filter((name) => others.includes(name)).length;
  const isModified =
    one.classes !== '' && other.classes !== '' && shared === Math.min(own.length, others.length);
  return isModified || (shared >= 3 && shared > Math.max(own.length, others.length) / 2);
}
