/** Finds the value of a parameter that lays the page out like the mockup. It asks the browser for layouts, and renders nothing. */
import { type Alignment, BROKEN } from './alignment';
import type { Values } from './declarations';
import { hasUse, type KeywordParameter, type NumberParameter, type Parameter } from './parameter';
import type { Search } from './search';
import type { Layout } from './styled-page';

/** A layout, and how wrong it is. */
export interface Arrangement {
  values: Values;
  layout: Layout;
  places: number[];
  costs: number[];
  cost: number;
}

export interface Proposal extends Arrangement {
  parameter: Parameter;
  /** What it saves in cost, less a little for being bold or odd. */
  merit: number;
  /** By how much its value is more usual than the one that it replaces. */
  plainer?: number;
  /** Whether it turns a length negative, which is seldom meant. */
  isNegative?: boolean;
  /** The single change that it beats together with a second one. On its own it may put nothing right. */
  beats?: Proposal;
  /** Other changes that the landmarks can hardly tell from it. */
  rivals?: { parameter: Parameter; values: Values }[];
}

/** By a parameter's key, two layouts a step apart. They stay true enough while other parameters change. */
export type Probes = Map<string, { before: Layout; after: Layout; step: number }>;

/** How each place moves for one unit of a parameter. */
type Slope = number[];

/** In pixels: enough to stand out from rounding, and little enough that no line wraps. */
const probeOf = ({ longhand }: NumberParameter) =>
  longhand === 'letter-spacing' ? 0.5 : /^(font-size|line-height|border)/.test(longhand) ? 2 : 4;
/** In pixels: how far from the measured value the true one can be. */
export const precisionOf = ({ longhand }: NumberParameter) =>
  longhand === 'letter-spacing' ? 0.12 : longhand === 'font-size' ? 0.6 : 1.05;
export const mayBeNegative = ({ longhand, number }: NumberParameter) =>
  number < 0 || /^(margin|top|right|bottom|left|letter-spacing|box-shadow|text-shadow)/.test(longhand);

/** Nobody halves a font or a line height to close a gap, or means a box to fill its parent but for a hair. */
function isPlausible(parameter: NumberParameter, number: number): boolean {
  if (/^(font-size|line-height)$/.test(parameter.longhand)) return number > 0.55 * parameter.number;
  if (parameter.unit === '%' && parameter.number === 100 && Math.abs(number - 100) < 2) return false;
  return number >= 0 || mayBeNegative(parameter);
}

const MAX_FIRSTS = 16;

export class Solver {
  /** Only the gaps that `counts` are judged. */
  constructor(
    private readonly search: Pick<Search, 'layouts' | 'conventions'>,
    readonly alignment: Alignment,
    private readonly probes: Probes = new Map(),
    private readonly counts: (gap: number) => boolean = () => true,
  ) {}

  arrangementOf(values: Values, layout: Layout): Arrangement {
    const places = this.alignment.placesIn(layout);
    return { values, layout, places, ...this.judge(places) };
  }

  async arrange(each: Values[]): Promise<Arrangement[]> {
    const layouts = await this.search.layouts(each);
    return each.map((values, index) => this.arrangementOf(values, layouts[index] ?? []));
  }

  /** The best first. Each was really laid out, but only the `verified` most promising numbers are. */
  async propose(
    from: Arrangement,
    parameters: Parameter[],
    verified: number,
    isAllowed: (proposal: Proposal) => boolean = () => true,
  ): Promise<Proposal[]> {
    const numbers = parameters.filter((parameter) => parameter.type === 'number');
    await this.probe(from, numbers);
    const promising = numbers
      .flatMap(
        (parameter) =>
          this.predict(from, parameter, parameter.number, from.places, this.slopeFor(parameter.key))[0] ?? [],
      )
      .filter(({ merit }) => merit > 0)
      .sort((a, b) => b.merit - a.merit);
    const proposals: Proposal[] = [];
    for (const [index, { parameter, number, merit }] of promising.slice(0, verified).entries()) {
      if (proposals.some((other) => other.merit >= merit && isAllowed(other))) break;
      const proposal = await this.verify(from, parameter, number);
      const rivals = promising
        .slice(index + 1, index + 3)
        .filter((rival) => rival.merit > 0.7 * proposal.merit - 1)
        .map((rival) => ({ parameter: rival.parameter, values: rival.parameter.set(rival.number) }));
      proposals.push({ ...proposal, rivals });
    }
    for (const parameter of parameters)
      if (parameter.type === 'keyword') proposals.push(...(await this.enumerate(from, parameter)));
    return proposals.filter(isAllowed).sort((a, b) => b.merit - a.merit);
  }

  /**
   * With two faults in one row, the best single value is often one that makes up for both. This gives the first of
   * two changes that together do clearly better than `best` and any second. The parameters must have been probed.
   */
  async lookAhead(from: Arrangement, best: Proposal, parameters: Parameter[]): Promise<Proposal | undefined> {
    const firsts = parameters
      .flatMap((parameter) => {
        const slope = parameter.type === 'number' && this.slopeFor(parameter.key);
        if (!slope) return [];
        const [likeliest, ...others] = this.predict(from, parameter, parameter.number, from.places, slope);
        const isFar = ({ number }: { number: number }) =>
          Math.abs(number - (likeliest?.number ?? 0)) * (parameter.pixels ?? 1) > 2;
        return [likeliest ?? [], others.find(isFar) ?? []]
          .flat()
          .map((prediction) => ({ ...prediction, slope }));
      })
      .filter(({ merit }) => merit > 0)
      .sort((a, b) => b.merit - a.merit)
      .slice(0, MAX_FIRSTS);
    const seconds = new Map(firsts.map(({ parameter, slope }) => [parameter, slope]));
    const secondAfter = (first: Parameter, places: number[]) => {
      const state = { ...from, places, ...this.judge(places) };
      const merits = [...seconds].map(([parameter, slope]) =>
        parameter.declaration === first.declaration
          ? 0
          : (this.predict(state, parameter, parameter.number, places, slope)[0]?.merit ?? 0),
      );
      return Math.max(0, ...merits);
    };
    let chosen: (typeof firsts)[number] | undefined;
    let most = best.merit + secondAfter(best.parameter, best.places) + BROKEN / 2;
    for (const first of firsts) {
      const { parameter, number, slope, merit } = first;
      const both = merit + secondAfter(parameter, along(from.places, slope, number - parameter.number));
      if (both > most) [chosen, most] = [first, both];
    }
    if (!chosen) return undefined;
    const [arrangement = from] = await this.arrange([chosen.parameter.set(chosen.number)]);
    return {
      ...arrangement,
      parameter: chosen.parameter,
      merit: most,
      beats: best,
      plainer: this.plainer(chosen.parameter, chosen.number),
    };
  }

  /** One for each layout that the options give, since a font has fewer weights than CSS. */
  async enumerate(from: Arrangement, parameter: KeywordParameter): Promise<Proposal[]> {
    const arrangements = await this.arrange(parameter.options.map((option) => parameter.write(option)));
    const seen = new Set([JSON.stringify(from.layout)]);
    return arrangements
      .filter(({ layout }) => seen.size < seen.add(JSON.stringify(layout)).size)
      .map((arrangement) => ({ ...arrangement, parameter, merit: meritOf(from, arrangement, parameter) }));
  }

  private judge(places: number[]) {
    const costs = this.alignment.costsAt(places).map((cost, gap) => (this.counts(gap) ? cost : 0));
    return { costs, cost: costs.reduce((sum, cost) => sum + cost, 0) };
  }

  private async probe(from: Arrangement, parameters: NumberParameter[]): Promise<void> {
    let unknown = parameters.filter(({ key }) => !this.probes.has(key));
    // A bound, or a margin that collapses, may act in one direction only, or only from some way off.
    // And a line that wraps for one probe hides how the rest moves.
    for (const times of [1, -2, 6]) {
      const steps = unknown.map((parameter) => {
        const step = (times * probeOf(parameter)) / (parameter.pixels ?? 1);
        return mayBeNegative(parameter) ? step : Math.max(step, -parameter.number);
      });
      const probes = await this.arrange(
        unknown.map((parameter, index) => parameter.set(parameter.number + (steps[index] ?? 0))),
      );
      unknown.forEach(({ key }, index) =>
        this.probes.set(key, {
          before: from.layout,
          after: probes[index]?.layout ?? [],
          step: steps[index] ?? 0,
        }),
      );
      unknown = unknown.filter(
        (parameter) =>
          (/^(min|max|margin-(top|bottom))/.test(parameter.longhand) && !this.slopeFor(parameter.key)) ||
          (times === 1 && this.hasWrapped(parameter)),
      );
    }
  }

  /** Whether the probe of a horizontal length moved something up or down by more than its own step. */
  private hasWrapped(parameter: NumberParameter): boolean {
    if (hasUse(parameter, ({ moves }) => moves?.includes('y'))) return false;
    const { before = [], after = [] } = this.probes.get(parameter.key) ?? {};
    return before.some(
      (box, index) => box && Math.abs((after[index] ?? box).y - box.y) > 2 * probeOf(parameter),
    );
  }

  private slopeFor(key: string): Slope | undefined {
    const { before = [], after = [], step = 0 } = this.probes.get(key) ?? {};
    return slopeOf(this.alignment.placesIn(before), this.alignment.placesIn(after), step);
  }

  /** Takes the places to move along `slope` from where they are at `start`. Each wrong gap votes for a value. */
  private predict(
    from: Arrangement,
    parameter: NumberParameter,
    start: number,
    places: number[],
    slope?: Slope,
  ) {
    if (!slope) return [];
    const { unit, longhand, pixels = 1 } = parameter;
    const precision = precisionOf(parameter) / pixels;
    const errors = this.alignment.errorsAt(places);
    const votes = this.alignment
      .growth(
        places.map(() => 0),
        slope,
      )
      .flatMap((growth, gap) => {
        const error = errors[gap] ?? 0;
        const isTelling =
          this.counts(gap) && Math.abs(growth) * precision > 0.2 && (from.costs[gap] ?? 0) > BROKEN / 2;
        return isTelling ? start + error / growth : [];
      });
    const numbers = clustersOf(votes, precision).flatMap((number) => [
      ...this.search.conventions.numbersNear({ number, unit }, longhand, precision),
      // The present value may be right but for whole pixels.
      Number((parameter.number + Math.round((number - parameter.number) * pixels) / pixels).toFixed(4)),
    ]);
    return [...new Set(numbers)]
      .filter((number) => number !== parameter.number && isPlausible(parameter, number))
      .map((number) => {
        const moved = along(places, slope, number - start);
        return {
          parameter,
          number,
          merit: this.meritAt(from, this.judge(moved), parameter, number),
        };
      })
      .sort((a, b) => b.merit - a.merit);
  }

  /** Lays the value out. Where the page did not move as predicted, that gives a better slope to try again with. */
  private async verify(from: Arrangement, parameter: NumberParameter, first: number): Promise<Proposal> {
    const tried = new Map<number, Proposal>();
    let last = { number: parameter.number, places: from.places };
    let best: Proposal = { ...from, parameter, merit: -Infinity };
    for (let number: number | undefined = first; number !== undefined && tried.size < 5;) {
      const [arrangement = from] = await this.arrange([parameter.set(number)]);
      const proposal = {
        ...arrangement,
        parameter,
        plainer: this.plainer(parameter, number),
        isNegative: turnsNegative(parameter, number),
        merit: this.meritAt(from, arrangement, parameter, number),
      };
      tried.set(number, proposal);
      if (proposal.merit > best.merit) best = proposal;
      const isFar: boolean =
        Math.abs(number - last.number) * (parameter.pixels ?? 1) >= probeOf(parameter) / 2;
      const slope: Slope | undefined =
        (isFar ? slopeOf(last.places, arrangement.places, number - last.number) : undefined) ??
        this.slopeFor(parameter.key);
      last = { number, places: arrangement.places };
      number = this.predict(from, parameter, number, arrangement.places, slope).find(
        (next) => !tried.has(next.number) && next.merit > best.merit + 0.02,
      )?.number;
    }
    return best;
  }

  /** Of two changes that do nearly the same, the likelier one replaces an odd value by a usual one. */
  private meritAt(
    from: Arrangement,
    to: { cost: number },
    parameter: NumberParameter,
    number: number,
  ): number {
    const merit = meritOf(from, to, parameter);
    const [old, odd] = [this.oddness(parameter, parameter.number), this.oddness(parameter, number)];
    // A zero is most often a reset, and meant.
    const isReset = parameter.number === 0 && parameter.boldness === 0;
    const doubt = turnsNegative(parameter, number) ? 0.6 : isReset || number === 0 ? 0.35 : 0;
    return merit - 0.04 * Math.max(0, merit) * odd - 0.05 * (odd - old) - doubt;
  }

  private plainer(parameter: NumberParameter, number: number): number {
    return this.oddness(parameter, parameter.number) - this.oddness(parameter, number);
  }

  private oddness({ unit, longhand }: NumberParameter, number: number): number {
    return this.search.conventions.oddness({ number, unit }, longhand);
  }
}

const turnsNegative = (parameter: NumberParameter, number: number) => number < 0 && parameter.number >= 0;

const meritOf = (from: Arrangement, to: { cost: number }, { boldness }: Parameter) =>
  from.cost - to.cost - 0.2 * boldness;

const along = (places: number[], slope: Slope, by: number) =>
  places.map((place, point) => place + by * (slope[point] ?? 0));

/** Undefined if nothing moves. */
function slopeOf(before: number[], after: number[], step: number): Slope | undefined {
  const slope = before.map((place, point) => ((after[point] ?? place) - place) / step || 0);
  return slope.some((each) => Math.abs(each * step) > 0.1) ? slope : undefined;
}

/** The means of the few largest groups of numbers that lie within `width` of each other. */
function clustersOf(numbers: number[], width: number): number[] {
  const clusters: number[][] = [];
  for (const number of numbers.sort((a, b) => a - b)) {
    const cluster = clusters.at(-1);
    if (cluster && number - (cluster[0] ?? 0) <= 1.5 * width) cluster.push(number);
    else clusters.push([number]);
  }
  return clusters
    .sort((a, b) => b.length - a.length)
    .slice(0, 4)
    .map((cluster) => cluster.reduce((sum, number) => sum + number) / cluster.length);
}
