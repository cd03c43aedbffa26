/** New rules, for elements that should differ from the others of their rule or that have no such rule. */
import type { Declaration } from './declarations';
import type { Styles, Use } from './parameter';
import { LONGHANDS, longhandsOf } from './properties';
import type { StyledPage } from './styled-page';
import { formatQuantity, quantityOf } from './values';

export interface Addition {
  elements: number[];
  property: string;
}

/** Its value is the `computed` one that the elements have, so it changes nothing yet. */
export function declare(
  styles: Styles,
  { elements, property }: Addition,
  shortest: string,
  computed: string,
): { declaration: Declaration; uses: Use[] } {
  const { page } = styles;
  const longhands = longhandsOf(property);
  const [longhand = property] = longhands;
  const rivals = elements.flatMap((element) => {
    const winners = page.winners[element]?.[0];
    const inherited = page.winners[page.inventory.elements[element]?.parent ?? -1]?.[0];
    return longhands.flatMap((name) => {
      const winner = winners?.get(name);
      return winner && (!LONGHANDS.get(name)?.isInherited || winner !== inherited?.get(name)) ? winner : [];
    });
  });
  const selector = strongEnough(shortest, rivals);
  const declaration = page.declarations.add({
    origin: { type: 'added', elements, beaten: rivals[0] },
    block: selector,
    selector,
    property,
    value: asWritten(styles, computed, property, elements[0] ?? 0, rivals[0]),
    isImportant: rivals.some(
      (rival) => rival.isImportant || specificityOf(rival.selector) > specificityOf(selector),
    ),
  });
  const uses = elements
    .flatMap((element) => heirsOf(page, element, longhand))
    .flatMap((element) => {
      const winners = page.winners[element]?.[0] ?? new Map<string, Declaration>();
      return longhands.map((each) => ({ element, longhand: each, winners, isPseudo: false }));
    });
  return { declaration, uses };
}

/** Whether its rule is one such as Tailwind's `space-y-4`, whose class is on the parent of its elements. */
export const isSetByParent = ({ selector }: Declaration): boolean => /> ?:not\(/.test(selector);

/** All that get `declaration` from the same parents as `elements`. */
export function siblingsUnder(
  { inventory, winners }: StyledPage,
  declaration: Declaration,
  elements: number[],
): number[] {
  const parents = elements.map((element) => inventory.elements[element]?.parent);
  return inventory.elements.flatMap(({ parent }, index) =>
    parents.includes(parent) && [...(winners[index]?.[0]?.values() ?? [])].includes(declaration) ? index : [],
  );
}

/** The element, and those in it that inherit this longhand from it. */
function heirsOf({ winners, inventory }: StyledPage, element: number, longhand: string): number[] {
  if (!LONGHANDS.get(longhand)?.isInherited) return [element];
  const [own, end = 0] = [winners[element]?.[0]?.get(longhand), inventory.elements[element]?.end];
  return inventory.elements.flatMap(({ start }, index) =>
    index >= element && start < end && winners[index]?.[0]?.get(longhand) === own ? index : [],
  );
}

/** A computed value, in the unit that the project would use. */
function asWritten(
  { page, conventions }: Styles,
  computed: string,
  property: string,
  element: number,
  beaten?: Declaration,
): string {
  const [longhand = property] = longhandsOf(property);
  const [rootSize, ownSize] = [page.fontSizeOf(0), page.fontSizeOf(element)];
  const pixels = quantityOf(computed)?.number;
  if (longhand === 'line-height')
    return formatQuantity({ number: pixels === undefined ? 1.2 : pixels / ownSize, unit: '' });
  if (longhand === 'letter-spacing') return formatQuantity({ number: (pixels ?? 0) / ownSize, unit: 'em' });
  // One side of a border gets its width from the layout, and for that it must be drawn.
  if (property !== 'border' && computed.startsWith('0px none')) return computed.replace('none', 'solid');
  const value = longhand.endsWith('gap') ? computed.replaceAll('normal', '0px') : computed;
  const isRem =
    beaten && /\d(px|rem)/.test(beaten.value)
      ? beaten.value.includes('rem')
      : conventions.prefersRem(longhand);
  return isRem && !/^border-.*-width|shadow/.test(longhand)
    ? value.replace(/([\d.]+)px/g, (_, number) =>
        formatQuantity({ number: Number(number) / rootSize, unit: 'rem' }),
      )
    : value;
}

/** `!important` is not enough against a more specific rule that has it too, as Bootstrap's utilities do. */
function strongEnough(selector: string, rivals: Declaration[]): string {
  const rival = rivals.find(
    (each) =>
      each.isImportant &&
      each.origin.type === 'sheet' &&
      specificityOf(each.selector) > specificityOf(selector),
  );
  if (!rival) return selector;
  const suffix = /^\.[\w-]+$/.test(rival.selector)
    ? rival.selector
    : `:is(${rival.selector.replace(/\s+/g, ' ')})`;
  return selector.replace(/(?=, )|$/g, () => suffix);
}

/** Roughly, and of the strongest in a list. It only chooses how a new rule is tried. */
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
