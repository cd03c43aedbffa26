/** What a search can vary: one number, colour or keyword in one declaration. */
import type { Color } from '../imaging/types';
import type { Conventions } from './conventions';
import { type Declaration, type Values, valueIn } from './declarations';
import { isSided, isVariable, type Longhand, LONGHANDS, longhandsOf } from './properties';
import type { StyledPage, Winners } from './styled-page';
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

export interface Styles {
  page: StyledPage;
  conventions: Conventions;
}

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

export const hasUse = ({ uses }: Parameter, test: (longhand: Longhand) => unknown): boolean =>
  uses.some(({ longhand }) => test(LONGHANDS.get(longhand) ?? { takes: [] }));

/** Top and bottom, left and right, and each alone. */
const SIDE_SETS = [[0, 2], [1, 3], [0], [1], [2], [3]];
/** What an element that has no border is first given. Its width and colour are then fitted. A first shadow is read from the mockup. */
const FIRST_TRIES: Partial<Record<string, string[]>> = {
  'box-shadow': [],
  border: ['1px solid #dddddd', '1px solid #666666'],
};

/** `withValue` gives `values` with another whole value for the declaration. */
export function parametersOf(
  styles: Styles,
  { declaration, uses }: Pick<Common, 'declaration' | 'uses'>,
  values: Values,
  withValue: (value: string) => Values,
): Parameter[] {
  const { id, property, origin } = declaration;
  const value = valueIn(values, declaration);
  const isNew = declaration.isImplied ?? !values.has(declaration);
  const boldness = origin.type === 'added' && isNew ? boldnessOf(property, origin.beaten) : 0;
  const slot = (name: string, text: string, own: Use[], bold: number, write: (text: string) => string) =>
    parametersIn(styles, values, {
      text,
      write: (changed) => withValue(write(changed)),
      key: `${id} ${name}`,
      declaration,
      uses: own,
      boldness: Math.max(boldness, bold, text.startsWith('var(') ? 1 : 0),
    });

  const options = optionsFor(styles.page, declaration, uses, value);
  const whole = {
    declaration,
    uses,
    elements: elementsOf(uses),
    longhand: uses[0]?.longhand ?? '',
    boldness,
  };
  const keywords: Parameter[] = !options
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

function optionsFor(page: StyledPage, { property }: Declaration, uses: Use[], value: string) {
  const longhand = isVariable(property) ? (uses[0]?.longhand ?? '') : property;
  const isAbsent = /^none$|\b0px none\b/.test(value);
  const options =
    longhand === 'font-family'
      ? page.inventory.families
      : (LONGHANDS.get(longhand)?.keywords ??
        (isAbsent ? FIRST_TRIES[property] : FIRST_TRIES[property] && ['none']));
  return options?.filter((option) => option !== value);
}

/** What one token holds: a number, or a colour and perhaps its alpha. */
function parametersIn(
  { page, conventions }: Styles,
  values: Values,
  { uses: allUses, ...rest }: Omit<Common, 'elements' | 'longhand'>,
): Parameter[] {
  const { text, write: set } = rest;
  const resolved = allUses[0] ? resolve(text, allUses[0].winners, values) : '';
  const [quantity, color] = [quantityOf(resolved), conventions.colorOf(resolved)];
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
    const unit = isBareZero ? (conventions.prefersRem(first.longhand) ? 'rem' : 'px') : quantity.unit;
    const pixels = isLength ? pixelsPer(page, unit, first) : undefined;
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

function pixelsPer(page: StyledPage, unit: string, { element, longhand }: Use): number {
  if (unit === 'rem') return page.fontSizeOf(0);
  if (unit === 'em' || (unit === '' && longhand === 'line-height')) return page.fontSizeOf(element);
  if (unit === '%' && /^(font-size|line-height)$/.test(longhand)) return page.fontSizeOf(element) / 100;
  return { px: 1, pt: 4 / 3, fr: 100, '': 4 }[unit] ?? 8;
}

/** With each variable replaced by its value there. */
export function resolve(text: string, winners: Winners, values: Values, depth = 0): string {
  const [, name = '', fallback = text] = /^var\(\s*(--[^\s,)]+)\s*(?:,(.*))?\)$/s.exec(text) ?? [];
  const declaration = winners.get(name);
  const resolved = declaration ? valueIn(values, declaration) : fallback.trim();
  return resolved === text || depth > 8 ? text : resolve(resolved, winners, values, depth + 1);
}

/** What is set to something is likelier to be set wrong than to be missing, and a fixed size is the last resort. */
function boldnessOf(property: string, beaten: Declaration | undefined): number {
  if (beaten && !/^(0|0px|auto|none|normal|inherit)$/.test(beaten.value)) return 1.5;
  return property === 'width' || property === 'height' ? 2.5 : 2;
}

const elementsOf = (uses: Use[]) => [...new Set(uses.map(({ element }) => element))];
