import { rgb } from 'culori/css';
import valueParser from 'postcss-value-parser';
import type { Span } from './source-file';

/** Whether a value reaches the browser as it is written. Otherwise Sass, Less or a plugin works it out. */
export function isLiteral(value: string): boolean {
  return !/[$@]|#[({]|\b(theme|v-bind|darken|lighten|mix|url|[a-z]+\.[a-z-]+)\(|--(spacing|alpha)\(/.test(
    value,
  );
}

/** Whether two values differ by no more than a compiler or a minifier changes. */
export function isSameValue(one: string, other: string): boolean {
  return one === other || plainValue(one) === plainValue(other);
}

function plainValue(value: string): string {
  return value
    .toLowerCase()
    .replace(
      /#[\da-f]+\b|\b(rgb|hsl)a?\([^()]*\)|(?<![\w-])[a-z]+(?![\w(-])/g,
      (word) => channelsOf(word)?.join('/') ?? word,
    )
    .replace(/(?<![\w#.])(\d*\.?\d+)([a-z]*)/g, (_, amount: string, unit: string) =>
      Number(amount) === 0 ? '0' : `${Number(amount)}${unit}`,
    )
    .replace(/[\s"']/g, '');
}

/** The words and functions of a value, such as the three of `1px solid rgb(0 0 0)`. */
export function partsOf(value: string): Span[] {
  return valueParser(value)
    .nodes.filter(({ type }) => type !== 'space' && type !== 'div' && type !== 'comment')
    .map(({ sourceIndex, sourceEndIndex }) => ({
      offset: sourceIndex,
      text: value.slice(sourceIndex, sourceEndIndex),
    }));
}

const ROOT_FONT_PX = 16;

/** A length in pixels, or a plain number as it is. Undefined for any other value. */
export function amountOf(value: string): number | undefined {
  const [, one, other] = /^calc\((\S+) \* (\S+)\)$/.exec(value) ?? [];
  if (one && other) return (amountOf(one) ?? NaN) * (amountOf(other) ?? NaN) || undefined;
  const [, amount, unit] = /^(-?\d*\.?\d+)(px|r?em|%)?$/.exec(value) ?? [];
  if (amount === undefined) return undefined;
  return Number(amount) * (unit === '%' ? 0.01 : unit?.endsWith('em') ? ROOT_FONT_PX : 1);
}

/** In pixels, or in steps of a colour's channel. Infinite between values that cannot be compared. */
export function distanceBetween(one: string, other: string): number {
  if (isSameValue(one, other)) return 0;
  const [from, to] = [amountOf(one), amountOf(other)];
  if (from !== undefined && to !== undefined) return Math.abs(from - to);
  const [a, b] = [channelsOf(one), channelsOf(other)];
  return a && b ? Math.max(...a.map((channel, at) => Math.abs(channel - (b[at] ?? 0)))) : Infinity;
}

/** Whether it is a colour, and no grey. */
export function isHue(value: string): boolean {
  return new Set(channelsOf(value)?.slice(0, 3)).size > 1;
}

const COLOR = /^(#\w+|[a-z]*[g-z][a-z]*|[a-z]+\(([\d\s.,/%-]|(?<=\d)deg)*\))$/i;

/** Red, green, blue and alpha, from 0 to 255. */
function channelsOf(value: string): number[] | undefined {
  // The library takes `add` or `700` for hexadecimal digits, and throws for a unit that it does not know.
  const color = COLOR.test(value) ? rgb(value) : undefined;
  const byte = (share: number) => Math.round(255 * Math.min(1, Math.max(0, share)));
  return color && [color.r, color.g, color.b, color.alpha ?? 1].map(byte);
}
