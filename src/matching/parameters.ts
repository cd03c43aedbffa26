/** What a search can vary: one number, colour or keyword in one declaration. */
import type { Color } from '../imaging/types';
import type { Conventions } from './conventions';
import { type Declaration, type Values, valueIn } from './declarations';
import { isSided, isVariable, type Longhand, LONGHANDS, longhandsOf } from './properties';
import { type StyledPage, variablesIn, type Winners } from './styled-page';
import {
  formatColor,
  formatQuantity,
  joinSides,
  type Quantity,
  quantityOf,
  replaceToken,
  sidesOf,
  slotOf,
  tokensOf,
  wholeColorOf,
} from './values';

/** A declaration has a say in this longhand of this element, itself or as a variable. */
export interface Use {
  element: number;
  longhand: string;
  winners: Winners;
  isPseudo: boolean;
}

interface Common {
  /** The same for as long as the declaration's value keeps its form. */
  key: string;
  declaration: Declaration;
  uses: Use[];
  /** Those that it acts on. */
  elements: number[];
  /** As it is written, which may be as a variable. */
  text: string;
  write: (text: string) => Values;
  /** That of its first use. */
  longhand: string;
  /** 0 changes a value as it is written. 1 splits a shorthand or replaces a variable, and more adds a rule. */
  boldness: number;
}

export interface NumberParameter extends Common, Quantity {
  type: 'number';
  /** About how many pixels one unit is. Absent for a share, such as an opacity. */
  pixels?: number;
  set(number: number): Values;
}

export interface ColorParameter extends Common {
  type: 'color';
  color: Color;
  set(color: Color): Values;
}

export interface KeywordParameter extends Common {
  type: 'keyword';
  /** The others that it could be. */
  options: string[];
}

export type Parameter = NumberParameter | ColorParameter | KeywordParameter;

/** A property to declare for elements that should differ from the others of their rule, or that have no such rule. */
export interface Addition {
  elements: number[];
  property: string;
}

export const hasUse = ({ uses }: Parameter, test: (longhand: Longhand) => unknown): boolean =>
  uses.some(({ longhand }) => test(LONGHANDS.get(longhand) ?? { takes: [] }));

/** Top and bottom, left and right, and each alone. */
const SIDE_SETS = [[0, 2], [1, 3], [0], [1], [2], [3]];
/** What an element that has no shadow or border is first given. Its numbers and colour are then fitted. */
const FIRST_TRIES: Partial<Record<string, string[]>> = {
  'box-shadow': ['0 2px 4px rgba(0, 0, 0, 0.12)', '0 8px 24px rgba(0, 0, 0, 0.12)'],
  border: ['1px solid #dddddd', '1px solid #666666'],
};

export class Parameters {
  private readonly uses = new Map<Declaration, Use[]>();
  private readonly additions = new Map<string, Declaration>();
  /** Those that one line of the source writes together. */
  private readonly twins = new Map<Declaration, Declaration[]>();
  private readonly fixed = new Set<Declaration>();

  private constructor(
    private readonly page: StyledPage,
    private readonly conventions: Conventions,
  ) {}

  /** `editing` gives the others that change with a declaration, or undefined if the user cannot change it. */
  static async of(
    page: StyledPage,
    conventions: Conventions,
    editing: (declaration: Declaration) => Promise<Declaration[] | undefined>,
  ): Promise<Parameters> {
    const parameters = new Parameters(page, conventions);
    page.winners.forEach((styles, element) => {
      for (const [index, winners] of styles.entries()) {
        for (const longhand of winners.keys()) {
          const own = isVariable(longhand) ? undefined : parameters.decidersOf(longhand, element, winners);
          const winner = own?.get(longhand);
          if (own && winner)
            parameters.note(winner, { element, longhand, winners: own, isPseudo: index > 0 });
        }
      }
    });
    for (const declaration of parameters.uses.keys()) {
      const twins = page.canChange(declaration) ? await editing(declaration) : undefined;
      if (twins)
        parameters.twins.set(
          declaration,
          twins.filter((twin) => page.canChange(twin)),
        );
      else parameters.fixed.add(declaration);
    }
    return parameters;
  }

  /** Of the declarations that the user can change, and of those that `values` has added. */
  declared(values: Values): Parameter[] {
    return [...this.uses.keys()]
      .filter((each) => (each.origin.type === 'added' ? values.has(each) : !this.fixed.has(each)))
      .flatMap((declaration) => this.parametersOf(declaration, values));
  }

  async added(values: Values, additions: Addition[]): Promise<Parameter[]> {
    if (additions.length === 0) return [];
    const selectors = await this.page.selectors(additions.map(({ elements }) => elements));
    const computed = await this.page.computed(
      values,
      additions.map(({ elements, property }) => [elements[0] ?? 0, property]),
    );
    await this.conventions.learnColors(computed.flatMap((value) => tokensOf(value).map(({ text }) => text)));
    const declarations = additions.flatMap((addition, index) => {
      const selector = selectors[index];
      // No rule of the document reaches into a shadow root.
      return selector && !selector.includes('>>>') ? this.add(addition, selector, computed[index] ?? '') : [];
    });
    return [...new Set(declarations)].flatMap((declaration) => this.parametersOf(declaration, values));
  }

  /** With each variable replaced by its value there. */
  private resolve(text: string, winners: Winners, values: Values, depth = 0): string {
    const [, name = '', fallback = text] = /^var\(\s*(--[^\s,)]+)\s*(?:,(.*))?\)$/s.exec(text) ?? [];
    const declaration = winners.get(name);
    const resolved = declaration ? valueIn(values, declaration) : fallback.trim();
    return resolved === text || depth > 8 ? text : this.resolve(resolved, winners, values, depth + 1);
  }

  with(values: Values, declaration: Declaration, value: string): Values {
    const next = new Map(values);
    for (const each of [declaration, ...(this.twins.get(declaration) ?? [])]) {
      const own = each.value === declaration.value ? value : withChannelsOf(value, each.value);
      if (own === each.value) next.delete(each);
      else next.set(each, own);
    }
    return next;
  }

  /** With these declarations as the page has them. */
  without(values: Values, declarations: Declaration[]): Values {
    const dropped = declarations.flatMap((each) => [each, ...(this.twins.get(each) ?? [])]);
    return new Map([...values].filter(([declaration]) => !dropped.includes(declaration)));
  }

  private usesOf(declaration: Declaration): Use[] {
    return [declaration, ...(this.twins.get(declaration) ?? [])].flatMap((each) => this.uses.get(each) ?? []);
  }

  /** A variable that is empty or not set makes its property inherit, as many of Bootstrap's do. */
  private decidersOf(longhand: string, element: number, winners: Winners): Winners {
    const value = winners.get(longhand)?.value ?? '';
    const parent = this.page.inventory.elements[element]?.parent ?? -1;
    const inherited = LONGHANDS.get(longhand)?.isInherited ? this.page.winners[parent]?.[0] : undefined;
    const inherits =
      value.startsWith('var(') && /^(|inherit|var\([^()]*\))$/.test(this.resolve(value, winners, new Map()));
    return inherited && inherits ? this.decidersOf(longhand, parent, inherited) : winners;
  }

  private note(declaration: Declaration, use: Use): void {
    const uses = this.uses.get(declaration) ?? [];
    // Variables may refer to each other in a circle.
    if (uses.at(-1) === use) return;
    uses.push(use);
    this.uses.set(declaration, uses);
    for (const name of declaration.value.includes('var(') ? variablesIn(declaration.value) : []) {
      const variable = use.winners.get(name);
      if (variable) this.note(variable, use);
    }
  }

  private add({ elements, property }: Addition, selector: string, computed: string): Declaration {
    const known = this.additions.get(`${selector} ${property}`);
    if (known) return known;
    const [longhands, [first = 0]] = [longhandsOf(property), elements];
    const rivals = elements.flatMap((element) => {
      const winners = this.page.winners[element]?.[0];
      const inherited = this.page.winners[this.page.inventory.elements[element]?.parent ?? -1]?.[0];
      return longhands.flatMap((name) => {
        const winner = winners?.get(name);
        return winner && (!LONGHANDS.get(name)?.isInherited || winner !== inherited?.get(name)) ? winner : [];
      });
    });
    const declaration = this.page.declarations.add({
      origin: { type: 'added', elements, beaten: rivals[0] },
      block: selector,
      selector,
      property,
      value: this.asWritten(computed, longhands[0] ?? property, first, rivals[0]),
      isImportant: rivals.some(
        (rival) => rival.isImportant || specificityOf(rival.selector) > specificityOf(selector),
      ),
    });
    const reached = elements.flatMap((element) => this.heirsOf(element, longhands[0] ?? property));
    this.uses.set(
      declaration,
      reached.flatMap((element) => {
        const winners = this.page.winners[element]?.[0] ?? new Map<string, Declaration>();
        return longhands.map((longhand) => ({ element, longhand, winners, isPseudo: false }));
      }),
    );
    this.additions.set(`${selector} ${property}`, declaration);
    return declaration;
  }

  /** The element, and those in it that inherit this longhand from it. */
  private heirsOf(element: number, longhand: string): number[] {
    const { winners, inventory } = this.page;
    if (!LONGHANDS.get(longhand)?.isInherited) return [element];
    const [own, end = 0] = [winners[element]?.[0]?.get(longhand), inventory.elements[element]?.end];
    return inventory.elements.flatMap(({ start }, index) =>
      index >= element && start < end && winners[index]?.[0]?.get(longhand) === own ? index : [],
    );
  }

  /** A computed value, in the unit that the project would use. */
  private asWritten(computed: string, longhand: string, element: number, beaten?: Declaration): string {
    const [rootSize, ownSize] = [this.fontSizeOf(0), this.fontSizeOf(element)];
    const pixels = quantityOf(computed)?.number;
    if (longhand === 'line-height')
      return formatQuantity({ number: pixels === undefined ? 1.2 : pixels / ownSize, unit: '' });
    if (longhand === 'letter-spacing') return formatQuantity({ number: (pixels ?? 0) / ownSize, unit: 'em' });
    const value = longhand.endsWith('gap') ? computed.replaceAll('normal', '0px') : computed;
    const isRem =
      beaten && /\d(px|rem)/.test(beaten.value)
        ? beaten.value.includes('rem')
        : this.conventions.prefersRem(longhand);
    return isRem && !/^border-.*-width|shadow/.test(longhand)
      ? value.replace(/([\d.]+)px/g, (_, number) =>
          formatQuantity({ number: Number(number) / rootSize, unit: 'rem' }),
        )
      : value;
  }

  private fontSizeOf(element: number): number {
    return this.page.inventory.elements[element]?.fontSize ?? 16;
  }

  private parametersOf(declaration: Declaration, values: Values): Parameter[] {
    const { id, property, origin } = declaration;
    const [value, uses] = [valueIn(values, declaration), this.usesOf(declaration)];
    const boldness =
      origin.type === 'added' && !values.has(declaration) ? boldnessOf(property, origin.beaten) : 0;
    const withValue = (changed: string) => this.with(values, declaration, changed);
    const slot = (name: string, text: string, own: Use[], bold: number, write: (text: string) => string) =>
      this.parametersIn(values, {
        text,
        write: (changed) => withValue(write(changed)),
        key: `${id} ${name}`,
        declaration,
        uses: own,
        boldness: Math.max(boldness, bold, text.startsWith('var(') ? 1 : 0),
      });

    const options = this.optionsFor(declaration, uses, value);
    const whole = {
      declaration,
      uses,
      elements: elementsOf(uses),
      longhand: uses[0]?.longhand ?? '',
      boldness,
    };
    const keywords: Parameter[] =
      options.length === 0
        ? []
        : [{ ...whole, type: 'keyword', key: `${id} keyword`, text: value, write: withValue, options }];
    // A border that is not drawn has no colour or width to vary.
    if (property === 'border' && value.includes('none')) return keywords;
    if (wholeColorOf(value) && isVariable(property)) return slot('whole', value, uses, 0, (text) => text);

    const longhands = longhandsOf(property);
    const sides = isSided(property) ? sidesOf(value, longhands.length) : undefined;
    const usesOn = (test: (side: number) => boolean) =>
      uses.filter(({ longhand }) => test(longhands.indexOf(longhand)));
    const tokens = tokensOf(value);
    const written = tokens.flatMap((token, index) => {
      const own =
        sides && !value.includes('calc(') ? usesOn((side) => slotOf(side, tokens.length) === index) : uses;
      // A number in a colour function, beside a variable, is its alpha.
      const isAlpha = /^(rgb|hsl)/.test(token.inside ?? '');
      if (isAlpha && token !== tokens.findLast(({ inside }) => inside === token.inside)) return [];
      const name = `${index}/${tokens.length}${isAlpha ? ' alpha' : ''}`;
      return slot(name, token.text, own, 0, (text) => replaceToken(value, token, text));
    });
    const split = SIDE_SETS.flatMap((set) => {
      const [first = 0] = set;
      const sharing = sides?.flatMap((_, side) =>
        slotOf(side, tokens.length) === slotOf(first, tokens.length) ? side : [],
      );
      if (!sides || set.some((side) => sides[side] !== sides[first]) || sharing?.join() === set.join())
        return [];
      const write = (text: string) => joinSides(sides.map((old, side) => (set.includes(side) ? text : old)));
      return slot(
        `sides ${set.join()}`,
        sides[first] ?? '',
        usesOn((side) => set.includes(side)),
        1,
        write,
      );
    });
    return [...keywords, ...written, ...split];
  }

  private optionsFor({ property }: Declaration, uses: Use[], value: string): string[] {
    const longhand = isVariable(property) ? (uses[0]?.longhand ?? '') : property;
    const isAbsent = /^none$|\b0px none\b/.test(value);
    const options =
      longhand === 'font-family'
        ? this.page.inventory.families
        : (LONGHANDS.get(longhand)?.keywords ??
          (isAbsent ? FIRST_TRIES[property] : FIRST_TRIES[property] && ['none']));
    return options?.filter((option) => option !== value) ?? [];
  }

  /** What one token holds: a number, or a colour and perhaps its alpha. */
  private parametersIn(
    values: Values,
    { uses: allUses, ...rest }: Omit<Common, 'elements' | 'longhand'>,
  ): Parameter[] {
    const { text, write: set } = rest;
    const resolved = allUses[0] ? this.resolve(text, allUses[0].winners, values) : '';
    const [quantity, color] = [quantityOf(resolved), this.conventions.colorOf(resolved)];
    const isAlpha = rest.key.endsWith('alpha') || /opacity$|alpha$/.test(rest.declaration.property);
    const takes = color || (isAlpha && rest.declaration.property !== 'opacity') ? 'color' : 'number';
    const uses = allUses.filter(({ longhand }) => LONGHANDS.get(longhand)?.takes.includes(takes));
    const [first] = uses;
    if (!first) return [];
    const common = { ...rest, uses, elements: elementsOf(uses), longhand: first.longhand };

    if (quantity) {
      const isLength = !isAlpha && first.longhand !== 'opacity';
      const isBareZero =
        isLength && quantity.unit === '' && quantity.number === 0 && first.longhand !== 'line-height';
      const unit = isBareZero ? (this.conventions.prefersRem(first.longhand) ? 'rem' : 'px') : quantity.unit;
      const pixels = isLength ? this.pixelsPer(unit, first) : undefined;
      const write = (number: number) =>
        set(number === quantity.number ? text : formatQuantity({ number, unit }));
      return [{ ...common, type: 'number', number: quantity.number, unit, pixels, set: write }];
    }
    if (!color) return [];
    const setColor = (changed: Color) =>
      set(changed.join() === color.join() ? text : formatColor(changed, resolved));
    const [red, green, blue, alpha] = color;
    const parameters: Parameter[] = [
      { ...common, type: 'color', color: alpha === 0 ? [red, green, blue, 255] : color, set: setColor },
    ];
    if (alpha > 0 && alpha < 255) {
      const setAlpha = (share: number) => setColor([red, green, blue, Math.round(255 * Math.min(1, share))]);
      parameters.unshift({
        ...common,
        key: `${rest.key} alpha`,
        type: 'number',
        number: alpha / 255,
        unit: '',
        set: setAlpha,
      });
    }
    return parameters;
  }

  private pixelsPer(unit: string, { element, longhand }: Use): number {
    if (unit === 'rem') return this.fontSizeOf(0);
    if (unit === 'em' || (unit === '' && longhand === 'line-height')) return this.fontSizeOf(element);
    if (unit === '%' && /^(font-size|line-height)$/.test(longhand)) return this.fontSizeOf(element) / 100;
    return { px: 1, pt: 4 / 3, fr: 100, '': 4 }[unit] ?? 8;
  }
}

/** What is set to something is likelier to be set wrong than to be missing, and a fixed size is the last resort. */
function boldnessOf(property: string, beaten: Declaration | undefined): number {
  if (beaten && !/^(0|0px|auto|none|normal|inherit)$/.test(beaten.value)) return 1.5;
  return property === 'width' || property === 'height' ? 2.5 : 2;
}

/** Twins may have one colour, but each its own variable for the alpha. */
function withChannelsOf(value: string, twin: string): string {
  const [given, own] = [value, twin].map((each) => tokensOf(each).find(({ text }) => wholeColorOf(text)));
  return given ? replaceToken(twin, own, given.text) : twin;
}

const elementsOf = (uses: Use[]) => [...new Set(uses.map(({ element }) => element))];

/** Roughly, and of the strongest in a list. It only chooses whether a new rule is tried with `!important`. */
function specificityOf(selector: string): number {
  if (selector === '[style]') return Infinity;
  const weights = selector.split(',').map((each) => {
    const count = (pattern: RegExp) => each.match(pattern)?.length ?? 0;
    return (
      10_000 * count(/#/g) +
      100 * count(/(?<!\\)[.[]|(?<![:\\]):(?!:|where|not|is)/g) +
      count(/(^|[\s>+~])[a-z]/g)
    );
  });
  return Math.max(...weights);
}
