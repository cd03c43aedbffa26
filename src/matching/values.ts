/** Reads and writes the numbers and colours in a declaration's value. */
import valueParser from 'postcss-value-parser';
import { hexOf } from '../imaging/color';
import type { Color } from '../imaging/types';

export interface Token {
  text: string;
  start: number;
  /** The function that holds it, such as `calc`. */
  inside?: string;
}

export interface Quantity {
  number: number;
  unit: string;
}

const COLOR_FUNCTION = /^(rgba?|hsla?|hwb|(ok)?l(ab|ch)|color)$/i;

/** All that could be a number or a colour: each word, each `var()`, and each colour function, or its channels if its alpha is a variable. */
export function tokensOf(value: string): Token[] {
  const inNodes = (nodes: valueParser.Node[], inside?: string): Token[] =>
    nodes.flatMap((node) => {
      const token = {
        text: value.slice(node.sourceIndex, node.sourceEndIndex),
        start: node.sourceIndex,
        inside,
      };
      if (node.type === 'word') return token;
      if (node.type !== 'function' || node.value === 'url') return [];
      const isWhole =
        node.value === 'var' || (COLOR_FUNCTION.test(node.value) && !token.text.includes('var('));
      if (isWhole) return token;
      const within = inNodes(node.nodes, node.value || inside);
      // Tailwind 3 writes each colour as `rgb(78 115 223 / var(--tw-bg-opacity))`.
      const channels = /^rgba?\((\d+(?:,? *\d+){2})\s*[,/]\s*var\(/.exec(token.text)?.[1];
      return channels && wholeColorOf(channels)
        ? [{ text: channels, start: token.start + node.value.length + 1 }, ...within.slice(3)]
        : within;
    });
  return inNodes(valueParser(value).nodes);
}

export function replaceToken(value: string, token: Token | undefined, text: string): string {
  return token ? value.slice(0, token.start) + text + value.slice(token.start + token.text.length) : value;
}

/** The values of a shorthand such as `padding`, one for each of its `count` sides. Undefined if it has another form. */
export function sidesOf(value: string, count: number): string[] | undefined {
  const { nodes } = valueParser(value);
  const given = nodes.filter(({ type }) => type !== 'space').map((node) => valueParser.stringify(node));
  if (nodes.some(({ type }) => type === 'div') || given.length > count) return undefined;
  return Array.from({ length: count }, (_, side) => given[slotOf(side, given.length)] ?? '');
}

/** Which of the values that a shorthand is given goes to this side. */
export function slotOf(side: number, given: number): number {
  return side < given ? side : side >= 2 && side - 2 < given ? side - 2 : 0;
}

export function joinSides(sides: string[]): string {
  const suffices = (count: number) => sides.every((text, side) => text === sides[slotOf(side, count)]);
  return sides.slice(0, [1, 2, 3].find(suffices) ?? 4).join(' ');
}

export function quantityOf(text: string): Quantity | undefined {
  const parsed = valueParser.unit(text);
  if (!parsed || !/^(|px|r?em|%|[sdl]?v[wh]|vmin|vmax|ch|fr|pt)$/i.test(parsed.unit)) return undefined;
  return { number: Number(parsed.number), unit: parsed.unit.toLowerCase() };
}

export function formatQuantity({ number, unit }: Quantity): string {
  return `${Number(number.toFixed(4))}${unit}`;
}

/** A variable may hold only the inside of a colour function, so that each use can add an alpha. */
const [RGB_PARTS, HSL_PARTS] = [/^\d+(,? +|,)\d+(,? +|,)\d+$/, /^[\d.]+(?:deg)?(,? +)[\d.]+%,? +[\d.]+%$/];

/** As a colour, if `value` is such an inside. */
export function wholeColorOf(value: string): string | undefined {
  return RGB_PARTS.test(value) ? `rgb(${value})` : HSL_PARTS.test(value) ? `hsl(${value})` : undefined;
}

/** In the notation of `like` where that is one of the common ones, and else in hex. */
export function formatColor(color: Color, like: string): string {
  const [red, green, blue, alpha] = color;
  const [rgbSeparator, hslSeparator] = [RGB_PARTS.exec(like)?.[1], HSL_PARTS.exec(like)?.[1]];
  if (rgbSeparator) return [red, green, blue].join(rgbSeparator);
  if (hslSeparator) return hslPartsOf(color).join(hslSeparator);
  if (alpha < 255) return `rgba(${red}, ${green}, ${blue}, ${Number((alpha / 255).toFixed(2))})`;
  const hex = hexOf(color);
  return /^#[\dA-F]*[A-F]/.test(like) ? hex.toUpperCase() : hex;
}

function hslPartsOf([red, green, blue]: Color): string[] {
  const [most, least] = [Math.max(red, green, blue), Math.min(red, green, blue)];
  const [range, lightness] = [most - least, (most + least) / 510];
  const sixths =
    most === red
      ? (green - blue) / range
      : most === green
        ? 2 + (blue - red) / range
        : 4 + (red - green) / range;
  const saturation = range === 0 ? 0 : range / 255 / (1 - Math.abs(2 * lightness - 1));
  const rounded = (number: number) => Number(number.toFixed(1));
  return [
    `${rounded(range === 0 ? 0 : (60 * sixths + 360) % 360)}`,
    `${rounded(100 * saturation)}%`,
    `${rounded(100 * lightness)}%`,
  ];
}
