/** The declarations of a page's style sheets, and how the browser is asked which of them win. */
import type { Container, Declaration as CssDeclaration } from 'postcss';
import { parseStyles } from '../browser/parse-styles';
import type { PageSheet } from '../browser/style-sheets';
import { isVariable, longhandsOf } from './properties';

export type Origin =
  | { type: 'sheet'; sheet: PageSheet; node: CssDeclaration }
  | { type: 'attribute'; element: number }
  /** The page has no such declaration yet. It would override `beaten` on these elements. */
  | { type: 'added'; elements: number[]; beaten?: Declaration };

export interface Declaration {
  id: number;
  origin: Origin;
  /** The block that the page script writes it to: by its number, or a new one by its selector. */
  block: number | string;
  selector: string;
  property: string;
  /** For an added one, the value that its elements have without it. */
  value: string;
  isImportant: boolean;
  /** Whether it was added along with another change. To vary it is then as bold as to add it. */
  isImplied?: boolean;
  /** Those after it in its block that override a part of it, and must be written again whenever it is. */
  overriders: Declaration[];
}

/** The values that are being tried. Every other declaration is as the page has it. */
export type Values = ReadonlyMap<Declaration, string>;

export const valueIn = (values: Values, declaration: Declaration) =>
  values.get(declaration) ?? declaration.value;

export const MARKER = '--easel-';

/**
 * Numbers declarations, and writes a marker for each: a custom property that stands for its property, with its number
 * as the value. The markers go through the same cascade, so an element's computed marker names the winner, by the
 * browser's own reading of layers, nesting and queries.
 */
export class Declarations {
  readonly all: Declaration[] = [];
  private blocks = 0;

  /** Gives the same rules with only markers in them. */
  addSheet(sheet: PageSheet): string {
    return this.markersOf(parseStyles(sheet), '', (node) => ({ type: 'sheet', sheet, node }));
  }

  addAttribute(element: number, text: string): string {
    return this.markersOf(parseStyles({ text }), '[style]', () => ({ type: 'attribute', element }));
  }

  add(declaration: Omit<Declaration, 'id' | 'overriders'>): Declaration {
    const added = { ...declaration, id: this.all.length, overriders: [] };
    this.all.push(added);
    return added;
  }

  private markersOf(
    container: Container,
    selector: string,
    originOf: (node: CssDeclaration) => Origin,
  ): string {
    let text = '';
    // Declarations after a nested rule form a block of their own.
    let block: { number: number; declarations: Declaration[] } | undefined;
    for (const node of container.nodes ?? []) {
      if (node.type === 'rule') {
        text += `${node.selector}{${this.markersOf(node, node.selector, originOf)}}`;
        block = undefined;
      } else if (node.type === 'atrule' && /^(media|supports|layer|container|scope)$/i.test(node.name)) {
        text += `@${node.name} ${node.params}${node.nodes ? `{${this.markersOf(node, selector, originOf)}}` : ';'}`;
        block = undefined;
      } else if (node.type === 'decl' && selector !== '') {
        if (!block) text += `${MARKER}block:${(block = { number: this.blocks++, declarations: [] }).number};`;
        const property = isVariable(node.prop) ? node.prop : node.prop.toLowerCase();
        const names = isVariable(property) ? [property] : longhandsOf(property);
        const declaration = this.add({
          origin: originOf(node),
          block: block.number,
          selector,
          property,
          value: node.value.trim(),
          isImportant: node.important ?? false,
        });
        for (const earlier of block.declarations)
          if (overrides(declaration, earlier)) earlier.overriders.push(declaration);
        block.declarations.push(declaration);
        const winner = /^(inherit|unset)$/i.test(declaration.value) ? declaration.value : declaration.id;
        for (const name of names) text += `${MARKER}${name}:${winner}${node.important ? '!important' : ''};`;
      }
    }
    return text;
  }
}

function overrides({ property }: Declaration, earlier: Declaration): boolean {
  if (isVariable(property)) return false;
  const longhands = longhandsOf(earlier.property);
  return (
    property.startsWith(`${earlier.property}-`) ||
    longhandsOf(property).some((name) => longhands.includes(name))
  );
}
