/** The numbers and colours that a project's styles use, so that a measured value can be given as its authors would write it. */
import { colorDistance } from '../imaging/engine/pixels';
import type { Color } from '../imaging/types';
import type { Declaration } from './declarations';
import { isVariable, longhandsOf } from './properties';
import type { StyledPage } from './styled-page';
import { formatQuantity, type Quantity, quantityOf, tokensOf, wholeColorOf } from './values';

/** The steps in which people choose values, from the roundest. */
const STEPS: Partial<Record<string, number[]>> = {
  px: [8, 4, 2, 1, 0.5, 0.25, 0.1],
  rem: [0.5, 0.25, 0.125, 0.0625, 0.05, 0.025, 0.01],
  em: [0.5, 0.25, 0.1, 0.05, 0.025, 0.01, 0.005],
  '': [1, 0.5, 0.25, 0.1, 0.05, 0.025, 0.01],
};
const OTHER_STEPS = [10, 5, 1, 0.5, 0.25, 0.1];

/** Spaces share one scale, as do sizes. */
const scaleOf = (longhand: string) =>
  /^(margin|padding)|gap$/.test(longhand)
    ? 'space'
    : longhand.replace(/^(min|max)-|(top|right|bottom|left)-/g, '');

export class Conventions {
  /** How often each number is used, by its scale and then as it is written. */
  private readonly numbers = new Map<string, Map<string, number>>();
  private readonly colors = new Map<string, Color | null>();
  private readonly colorCounts = new Map<string, number>();

  private constructor(private readonly page: StyledPage) {}

  static async of(page: StyledPage): Promise<Conventions> {
    const conventions = new Conventions(page);
    const tokens = new Map<string, string[]>();
    for (const declaration of page.declarations.all) {
      const { property, value } = declaration;
      if (!isVariable(property) && longhandsOf(property).length === 0) continue;
      const texts =
        tokens.get(value) ?? (wholeColorOf(value) ? [value] : tokensOf(value).map(({ text }) => text));
      tokens.set(value, texts);
      for (const text of texts) conventions.count(declaration, text);
    }
    await conventions.learnColors([...conventions.colorCounts.keys()]);
    return conventions;
  }

  /** Undefined for text that is no colour, or that `learnColors` was never given. */
  colorOf(text: string): Color | undefined {
    return this.colors.get(text) ?? undefined;
  }

  async learnColors(texts: string[]): Promise<void> {
    const unknown = [...new Set(texts)].filter((text) => !this.colors.has(text) && !quantityOf(text));
    if (unknown.length === 0) return;
    const colors = await this.page.colors(unknown.map((text) => wholeColorOf(text) ?? text));
    unknown.forEach((text, index) => this.colors.set(text, colors[index] ?? null));
  }

  /** The project's colour that a measured one most likely is, if any lies within `tolerance` levels of it. */
  colorNear(measured: Color, tolerance: number): Color | undefined {
    const near = [...this.colorCounts].flatMap(([text, count]) => {
      const color = this.colorOf(text);
      const distance = color && color[3] > 0 ? colorDistance(color, measured) : Infinity;
      return color && distance <= tolerance ? { color, doubt: distance - Math.log(count) / 2 } : [];
    });
    const [red, green, blue] = near.sort((a, b) => a.doubt - b.doubt)[0]?.color ?? [];
    return red === undefined || green === undefined || blue === undefined
      ? undefined
      : [red, green, blue, measured[3]];
  }

  /** The round numbers on each side of a measured one, and the project's own within `tolerance` of it. The likeliest come first. */
  numbersNear({ number, unit }: Quantity, longhand: string, tolerance: number): number[] {
    const round = (STEPS[unit] ?? OTHER_STEPS).flatMap((step) => [
      Math.floor(number / step) * step,
      Math.ceil(number / step) * step,
    ]);
    const used = [longhand, 'variable']
      .flatMap((name) => [...(this.numbers.get(scaleOf(name))?.keys() ?? [])])
      .flatMap((text) => quantityOf(text) ?? [])
      .flatMap((each) => (each.unit === unit ? each.number : []));
    const doubtOf = (each: number) =>
      this.oddness({ number: each, unit }, longhand) + (4 * Math.abs(each - number)) / tolerance;
    return [...new Set([...round, ...used].map((each) => Number(each.toFixed(4))))]
      .filter((each) => Math.abs(each - number) <= tolerance)
      .sort((a, b) => doubtOf(a) - doubtOf(b));
  }

  /** The others that somebody might write within `reach` of a value, the likeliest first. */
  numbersAround({ number, unit }: Quantity, longhand: string, reach: number): number[] {
    const near = [-0.5, 0.5].flatMap((by) =>
      this.numbersNear({ number: number + by * reach, unit }, longhand, reach / 2),
    );
    const oddnessOf = (each: number) => this.oddness({ number: each, unit }, longhand);
    return [...new Set(near)].filter((each) => each !== number).sort((a, b) => oddnessOf(a) - oddnessOf(b));
  }

  /** From 0 for a round value that the project uses often, to 10 for one that nobody would choose. */
  oddness(quantity: Quantity, longhand: string): number {
    if (quantity.number === 0) return 0;
    const steps = STEPS[quantity.unit] ?? OTHER_STEPS;
    const rank = steps.findIndex(
      (step) => Math.abs(quantity.number / step - Math.round(quantity.number / step)) < 1e-6,
    );
    const uses = [longhand, 'variable'].map(
      (name) => this.numbers.get(scaleOf(name))?.get(formatQuantity(quantity)) ?? 0,
    );
    return 3 + (rank < 0 ? steps.length : rank) - Math.min(3, Math.log2(1 + Math.max(...uses)));
  }

  /** Whether lengths of this kind are more often in rem than in px. */
  prefersRem(longhand: string): boolean {
    const counts = [...(this.numbers.get(scaleOf(longhand)) ?? [])];
    const countOf = (unit: string) =>
      counts.reduce((sum, [text, count]) => sum + (text.endsWith(unit) ? count : 0), 0);
    return countOf('rem') > countOf('px');
  }

  private count({ property }: Declaration, text: string): void {
    const quantity = quantityOf(text);
    const scale = scaleOf(longhandsOf(property)[0] ?? 'variable');
    const counts = quantity ? (this.numbers.get(scale) ?? new Map<string, number>()) : this.colorCounts;
    if (quantity) this.numbers.set(scale, counts);
    const key = quantity ? formatQuantity(quantity) : text;
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
}
