/** Fixes where things are and how large: spacing, sizes, line heights and alignment. */
import { SIDES } from '../imaging/matching';
import { type Alignment, BROKEN, type Mark } from './alignment';
import { valueIn } from './declarations';
import { type Addition, isSetByParent, siblingsUnder } from './additions';
import { hasUse, type Parameter } from './parameter';
import { isPainted } from './parts';
import { type Axis, LONGHANDS, longhandsOf } from './properties';
import type { Snapshot } from './renderer';
import { distanceOn, EXACT, hasRoughText, MIN_GAIN, type Search } from './search';
import { type Arrangement, type Probes, type Proposal, Solver } from './solver';
import type { Layout } from './styled-page';

const MIN_MERIT = 0.2;
/** Each costs a layout. */
const MAX_PROBES = 50;

/** A change that the render does not bear out rests on landmarks that were mistaken for others. */
const MAX_REJECTED = 3;

/** Each change is found by layouts alone, and then rendered. */
export async function fixLayout(search: Search): Promise<void> {
  const probes: Probes = new Map();
  const rejected = new Set<string>();
  while (rejected.size < MAX_REJECTED && search.current.distance.total > 0) {
    search.checkTime();
    // What a change has brought nearer can now be found, and is less easily mistaken.
    const [marks, alignment] = [await search.marks(), await search.alignment()];
    const solver = new Solver(search, alignment, probes);
    const from = solver.arrangementOf(search.current.values, search.current.layout);
    if (from.costs.every((cost) => cost <= BROKEN)) return;
    const layouts = new LayoutSearch(search, solver, rejected);
    const evident = await search.parameters.added(from.values, [
      ...extrasOf(search, marks),
      ...missingBordersOf(search, marks),
    ]);
    const best = (await layouts.bestAmong(from, evident)) ?? (await layouts.next(from));
    if (!best) return;

    search.checkTime();
    const next = await search.attempt(best.values, best.parameter.elements);
    const { gaps, isClear } = repairsOf(alignment, from, best);
    if (
      !(isClear || (best.beats && repairsOf(alignment, from, best.beats).isClear)
        ? isHelpful(search.current, next, from, best)
        : isMoreThanRounding(search.current, next, best, gaps))
    ) {
      rejected.add(best.parameter.key);
      continue;
    }
    const rivals = best.rivals?.map(({ parameter, values }) => ({
      parameter,
      value: valueIn(values, parameter.declaration),
    }));
    // It may have come to where it acts otherwise, as a gap does once its boxes stop shrinking.
    probes.delete(best.parameter.key);
    search.keep(next, [best.parameter], { gaps, rivals });
  }
}

/**
 * Two faults can move a part in opposite directions, so the first fix may gain nothing until the second is made. One
 * that does much harm rests on a mistaken landmark.
 */
function isHelpful(before: Snapshot, after: Snapshot, from: Arrangement, proposal: Proposal): boolean {
  return (
    before.distance.total - after.distance.total >= MIN_GAIN ||
    (isClean(from, proposal) &&
      proposal.merit > 2 * BROKEN &&
      after.distance.total < 3 * before.distance.total)
  );
}

/** A change by a pixel or two must make the page exact. Less will do where it replaces an odd value by a usual one. */
function isMoreThanRounding(
  before: Snapshot,
  after: Snapshot,
  { parameter, plainer = -1 }: Proposal,
  gaps: ReturnType<typeof repairsOf>['gaps'],
): boolean {
  if (hasRoughText(after)) return false;
  const left = after.distance.total / before.distance.total;
  if (left >= 1 || parameter.boldness > 0 || plainer < 0) return left < EXACT;
  if (plainer >= 2 && gaps.some(({ error }) => Math.abs(error) >= 2)) return true;
  const elements = gaps.flatMap(({ element }) => element ?? []);
  return left < EXACT || distanceOn(after, elements) < EXACT * distanceOn(before, elements);
}

/** The gaps that a proposal puts right, and whether they were wrong by more than rounding. */
function repairsOf(alignment: Alignment, from: Arrangement, { costs }: Arrangement) {
  const errors = alignment.errorsAt(from.places);
  const gaps = alignment.gaps.flatMap(({ axis, rounding }, gap) => {
    if ((from.costs[gap] ?? 0) - (costs[gap] ?? 0) <= BROKEN) return [];
    const regionIn = (layout: Layout) => alignment.regionOf(gap, layout);
    return { axis, rounding, error: errors[gap] ?? 0, element: alignment.markAt(gap)?.element, regionIn };
  });
  const isRepeated = gaps.filter(({ error }) => Math.abs(error) >= 2).length >= 4;
  return { gaps, isClear: isRepeated || gaps.some(({ error, rounding }) => Math.abs(error) > rounding) };
}

class LayoutSearch {
  private readonly gapsOfElements = new Map<number, number[]>();

  constructor(
    private readonly search: Search,
    private readonly solver: Solver,
    private readonly rejected: ReadonlySet<string>,
  ) {}

  /** Bolder changes are looked at only while no change puts right all that it touches. */
  async next(from: Arrangement): Promise<Proposal | undefined> {
    const declared = this.search.parameters
      .declared(from.values)
      .filter((parameter) => hasUse(parameter, ({ moves, takes }) => moves && takes.includes(parameter.type)))
      .map((parameter) => ({ parameter, ...this.suspicionOf(parameter, from) }))
      .sort((a, b) => b.suspicion * b.reach - a.suspicion * a.reach);
    const among = (test: (boldness: number, suspicion: number) => boolean, on?: Set<number>) =>
      declared
        .flatMap(({ parameter, suspicion }) => (test(parameter.boldness, suspicion) ? parameter : []))
        .filter(({ elements }) => !on || elements.some((element) => on.has(element)))
        .slice(0, MAX_PROBES);
    const { alignment } = this.solver;
    const isClear = alignment
      .errorsAt(from.places)
      .map((error, gap) => Math.abs(error) > (alignment.gaps[gap]?.rounding ?? 0));
    const hasClearFault = isClear.includes(true);
    // Another renderer's rounding makes too many suspects to try new rules for all.
    const isWrong = (gap: number) =>
      (from.costs[gap] ?? 0) > BROKEN && (!hasClearFault || isClear[gap] === true);
    const tiers = [
      () => among((boldness, suspicion) => boldness === 0 && suspicion >= 0.5),
      () =>
        among((boldness, suspicion) =>
          boldness === 0 ? suspicion > 0 && suspicion < 0.5 : suspicion >= 0.5,
        ),
      // A box also decides where its centred or stretched content lies, with its own edges right or out of sight.
      () => among((boldness, suspicion) => boldness === 0 && suspicion === 0, this.ancestorsAt(isWrong)),
      async () =>
        (await this.search.parameters.added(from.values, this.additionsFor(isWrong))).filter(
          ({ key }) => !key.includes('sides'),
        ),
    ];
    let best: Proposal | undefined;
    for (const tier of tiers) {
      const found = await this.bestAmong(from, await tier());
      if (found && found.merit > (best?.merit ?? 0)) best = found;
      if (best ? isClean(from, best) && !best.isNegative : !hasClearFault && from.cost > 4) break;
    }
    return best;
  }

  async bestAmong(from: Arrangement, parameters: Parameter[]): Promise<Proposal | undefined> {
    const open = parameters.filter(({ key }) => !this.rejected.has(key));
    const proposals = await this.solver.propose(
      from,
      open,
      6,
      (proposal) => !this.hasLoser(from, proposal) && this.isWorthTrying(from, proposal),
    );
    const best = proposals.find(({ merit }) => merit > MIN_MERIT);
    if (!best || best.costs.every((cost) => cost <= BROKEN)) return best;
    const ahead = await this.solver.lookAhead(from, best, open);
    return ahead && ahead.cost < from.cost && !this.hasLoser(from, ahead) ? ahead : best;
  }

  /** What may be rounding is tried only if it would explain most of what is wrong, or with a plainer value. */
  private isWorthTrying(from: Arrangement, proposal: Proposal): boolean {
    const isPlain = (proposal.plainer ?? -1) >= 0 && proposal.parameter.boldness === 0;
    return (
      isPlain || proposal.cost < from.cost / 3 || repairsOf(this.solver.alignment, from, proposal).isClear
    );
  }

  /** A shared rule changes only if none of its elements is the worse for it. */
  private hasLoser(from: Arrangement, { parameter, costs }: Proposal): boolean {
    return parameter.elements.some((element) => {
      const gaps = this.gapsOf(parameter, element);
      const isBreaking = gaps.some(
        (gap) => (from.costs[gap] ?? 0) < BROKEN / 2 && (costs[gap] ?? 0) > 2 * BROKEN,
      );
      return isBreaking && !gaps.some((gap) => (from.costs[gap] ?? 0) - (costs[gap] ?? 0) > BROKEN);
    });
  }

  /** The share of its elements that lie at a wrong gap, and how many such gaps it reaches. */
  private suspicionOf(parameter: Parameter, from: Arrangement) {
    const wrong = parameter.elements
      .map((element) => this.gapsOf(parameter, element))
      .filter((gaps) => gaps.length > 0)
      .map((gaps) => gaps.filter((gap) => (from.costs[gap] ?? 0) > BROKEN));
    const suspicion = wrong.filter((gaps) => gaps.length > 0).length / (wrong.length || 1);
    return { suspicion, reach: new Set(wrong.flat()).size };
  }

  private gapsOf(parameter: Parameter, element: number): number[] {
    // A picture keeps its shape.
    const scales =
      this.search.current.looks[element]?.isPicture && /^(m..-)?(width|height)$/.test(parameter.longhand);
    const axes = (['x', 'y'] as const).filter(
      (axis) => scales || hasUse(parameter, ({ moves }) => moves?.includes(axis)),
    );
    const elements = hasUse(parameter, ({ arranges }) => arranges)
      ? [element, ...this.childrenOf(element)]
      : [element];
    return elements.flatMap((each) => this.gapsAt(each, axes));
  }

  private gapsAt(element: number, axes: Axis[]): number[] {
    const gaps = this.gapsOfElements.get(element) ?? this.solver.alignment.gapsAt(element);
    this.gapsOfElements.set(element, gaps);
    return gaps.filter((gap) => axes.includes(this.solver.alignment.gaps[gap]?.axis ?? 'x'));
  }

  /** The elements that hold a landmark at a wrong gap. */
  private ancestorsAt(isWrong: (gap: number) => boolean): Set<number> {
    const { alignment } = this.solver;
    const marks = alignment.gaps.flatMap((_, gap) => (isWrong(gap) && alignment.markAt(gap)) || []);
    return new Set(
      this.search.page.inventory.elements.flatMap(({ start, end }, element) =>
        marks.some(({ position }) => start < position && position < end) ? element : [],
      ),
    );
  }

  private childrenOf(element: number): number[] {
    return this.search.page.inventory.elements.flatMap(({ parent }, index) =>
      parent === element ? index : [],
    );
  }

  /** What could be declared for the elements at the wrong gaps, of which the first on the page are taken. */
  private additionsFor(isWrong: (gap: number) => boolean): Addition[] {
    const { inventory, winners } = this.search.page;
    const additions = (['y', 'x'] as const).flatMap((axis) => {
      const suspects = inventory.elements.flatMap((_, element) =>
        element > 0 && this.gapsAt(element, [axis]).some(isWrong) ? element : [],
      );
      const parents = suspects.map((element) => inventory.elements[element]?.parent ?? 0);
      return [
        ...this.search.groupsOf(parents).flatMap((elements) => this.spacingsIn(elements, axis)),
        // A gap is plainer than the margins that would do the same.
        ...this.search
          .groupsOf(parents)
          .flatMap((elements) =>
            this.arrangingPropertiesOf(elements[0] ?? 0, axis).map((property) => ({ elements, property })),
          ),
        ...this.search
          .groupsOf(suspects)
          .flatMap((elements) =>
            this.boxPropertiesOf(elements[0] ?? 0, axis).map((property) => ({ elements, property })),
          ),
      ];
    });
    // What is already set to something is likelier to be set wrong than to be missing.
    const isSet = ({ elements: [element = 0], property }: Addition) =>
      longhandsOf(property).some(
        (name) =>
          !LONGHANDS.get(name)?.isInherited &&
          !/^(0|0px|auto)$/.test(winners[element]?.[0]?.get(name)?.value ?? '0'),
      );
    return [...additions.filter(isSet), ...additions.filter((addition) => !isSet(addition))].slice(
      0,
      MAX_PROBES,
    );
  }

  private boxPropertiesOf(element: number, axis: Axis): string[] {
    const look = this.search.current.looks[element];
    const [start, end, both, size] =
      axis === 'x' ? ['left', 'right', 'inline', 'width'] : ['top', 'bottom', 'block', 'height'];
    return [
      ...[start, end].flatMap((side) => [`margin-${side}`, `padding-${side}`]),
      `padding-${both}`,
      ...(axis === 'y' ? ['padding'] : []),
      ...(axis === 'y' && look?.ink.length ? ['line-height'] : []),
      ...(axis === 'x' && look?.ink.length ? ['text-align'] : []),
      ...(isPainted(look) ? [size] : []),
      ...(axis === 'x' && this.search.page.winners[element]?.[0]?.has('max-width') ? ['max-width'] : []),
    ];
  }

  /** The margins that these parents set on their children, which need not be alike. */
  private spacingsIn(parents: number[], axis: Axis): Addition[] {
    const { page } = this.search;
    const children = parents.flatMap((parent) => this.childrenOf(parent));
    return (axis === 'x' ? ['margin-left', 'margin-right'] : ['margin-top', 'margin-bottom']).flatMap(
      (property) => {
        const spacing = children
          .flatMap((child) => page.winners[child]?.[0]?.get(property) ?? [])
          .find(isSetByParent);
        return spacing ? { elements: siblingsUnder(page, spacing, children), property } : [];
      },
    );
  }

  private arrangingPropertiesOf(element: number, axis: Axis): string[] {
    const isFlexible = /flex|grid/.test(this.search.page.inventory.elements[element]?.display ?? '');
    return isFlexible
      ? ['gap', axis === 'x' ? 'column-gap' : 'row-gap', 'justify-content', 'align-items']
      : [];
  }
}

/** Whether it leaves hardly any of the gaps that it changes wrong. */
function isClean(from: Arrangement, { costs }: Proposal): boolean {
  const changed = costs.filter((cost, gap) => Math.abs(cost - (from.costs[gap] ?? 0)) > 0.004);
  return changed.filter((cost) => cost > BROKEN).length <= 0.3 * changed.length;
}

/**
 * Hiding an element that the mockup does not have is no fix, but it lines the rest of the page up, so that nothing
 * else is bent around it. These are the largest elements of which nothing was found.
 */
function extrasOf({ page }: Search, marks: Mark[]): Addition[] {
  const { elements } = page.inventory;
  const isExtra = elements.map(({ start, end }) => {
    const inside = marks.filter(
      ({ position, finding }) => position >= start && position <= end && finding !== 'blank',
    );
    const telling = inside.some(({ kind }) => kind !== 'edge')
      ? inside.filter(({ kind }) => kind !== 'edge')
      : inside;
    return telling.length > 0 && telling.every(({ finding }) => finding === 'lost');
  });
  return elements
    .flatMap(({ parent }, element) =>
      isExtra[element] && isExtra[parent] === false ? { elements: [element], property: 'display' } : [],
    )
    .slice(0, 12);
}

/** A side without a border that was not found, while the rest of its box was, may have one in the mockup. */
function missingBordersOf(search: Search, marks: Mark[]): Addition[] {
  const isFound = (element: number) =>
    marks.filter((mark) => mark.side && mark.element === element && typeof mark.finding === 'object')
      .length >= 2;
  return SIDES.flatMap((side, index) => {
    const lacking = marks.flatMap(({ element, ...mark }) =>
      mark.side === side &&
      mark.finding === 'lost' &&
      search.current.looks[element]?.borders[index] === 0 &&
      isFound(element)
        ? element
        : [],
    );
    return search.groupsOf(lacking).map((elements) => ({ elements, property: `border-${side}` }));
  });
}
