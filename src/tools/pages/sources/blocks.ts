/** Tells which rule of a source became which rule of a served sheet, by what they say. */
import type { AtRule, Declaration, Node, Root, Rule } from 'postcss';
import { type SourceFile, startOf } from './source-file';
import { isLiteral, isSameValue } from './values';

/** A rule, or an at-rule that holds declarations for one. */
export interface Block {
  node: Rule | AtRule;
  /** With nesting resolved, and without what compilers add. Empty in a mixin, or where a variable is part of one. */
  selectors: string[];
  /** It is inside `@media` or the like. */
  isConditional: boolean;
  declarations: Declaration[];
}

export interface WrittenBlock extends Block {
  file: SourceFile;
}

const isRule = (node: Node): node is Rule => node.type === 'rule';
const isAtRule = (node: Node): node is AtRule => node.type === 'atrule';

/** `node`, and the rules and at-rules around it, from the inside out. */
export function nestingOf(node: Node | undefined): (Rule | AtRule)[] {
  if (!node) return [];
  return [...(isRule(node) || isAtRule(node) ? [node] : []), ...nestingOf(node.parent)];
}

/** With nesting resolved. */
export function selectorsOf(node: Node): string[] {
  return nestingOf(node).reduceRight<string[]>((outer, each) => {
    if (isAtRule(each)) {
      if (each.name === 'theme') return [':root'];
      return each.name === 'utility' ? [`.${each.params}`] : each.name === 'mixin' ? ['%'] : outer;
    }
    if (outer.length === 0) return each.selectors;
    return outer.flatMap((parent) =>
      each.selectors.map((own) =>
        own.includes('&') ? own.replaceAll('&', () => parent) : `${parent} ${own}`,
      ),
    );
  }, []);
}

/** What Vue, Svelte, Astro and Angular add to keep a component's rules to itself. */
const SCOPE =
  /\[(data-v-|data-astro-cid-|_ng(content|host)-)[\w-]+\]|:where\(\.(svelte|s|astro)-[\w-]+\)|\.(svelte-[a-z\d]{5,8}|s-[\w-]{12})(?![\w-])/g;

export const withoutScope = (selector: string): string => selector.replace(SCOPE, '');

function plainSelector(selector: string): string {
  return withoutScope(selector)
    .replace(/:(global|local|deep|slotted)\(((?:[^()]|\([^()]*\))*)\)|:(global|local)\b/g, '$2')
    .replace(/["']|(?<=:):|\*(?=[:.[])/g, '')
    .replace(/\s*([\s>+~,])\s*/g, '$1')
    .trim();
}

export const CLASS = /\.((?:\\[\da-f]{1,6} ?|\\.|[\w\u0080-\uFFFF-])+)/gi;
const UNRESOLVED = /(^|[\s>+~])%|#\(|^\.[\w-]+\(/;
const UNCONDITIONAL = /^(layer|theme|utility|at-root|if|else)$/;

const blocks = new WeakMap<Node, Block>();

function blockOf(node: Rule | AtRule): Block {
  const block = blocks.get(node) ?? {
    node,
    selectors: selectorsOf(node)
      .filter((selector) => !UNRESOLVED.test(selector))
      .map(plainSelector),
    isConditional: nestingOf(node).some((each) => isAtRule(each) && !UNCONDITIONAL.test(each.name)),
    declarations: (node.nodes ?? [])
      .filter((each) => each.type === 'decl')
      .filter(({ prop }) => prop[0] !== '$'),
  };
  blocks.set(node, block);
  return block;
}

/** The block that a declaration is in, or that a rule is. */
export function blockAround(node: Node): Block | undefined {
  const [nearest] = nestingOf(node);
  return nearest && blockOf(nearest);
}

const shapeOf = (selector: string) => selector.replace(CLASS, '.');

interface Index {
  all: Block[];
  bySelector: Map<string, Block[]>;
  byShape: Map<string, Block[]>;
  byLine: Map<number, (Rule | AtRule | Declaration)[]>;
}

const indexes = new WeakMap<Root, Index>();

function indexOf(root: Root): Index {
  const known = indexes.get(root);
  if (known) return known;
  const index: Index = { all: [], bySelector: new Map(), byShape: new Map(), byLine: new Map() };
  const enter = <Key, Item>(map: Map<Key, Item[]>, key: Key, item: Item) =>
    map.get(key)?.push(item) ?? map.set(key, [item]);
  root.walk((node) => {
    if (!isRule(node) && !(isAtRule(node) && node.nodes)) return;
    const block = blockOf(node);
    index.all.push(block);
    for (const each of [node, ...block.declarations]) enter(index.byLine, startOf(each).line, each);
    for (const selector of block.selectors) {
      enter(index.bySelector, selector, block);
      enter(index.byShape, shapeOf(selector), block);
    }
  });
  indexes.set(root, index);
  return index;
}

/** A bundler renames the classes of such a file. */
export const isModule = ({ path, text }: SourceFile): boolean =>
  /\.module\.\w+$/.test(path) || /<style[^>]*\smodule\b/.test(text);

export const classesIn = (selector: string): string[] =>
  Array.from(selector.matchAll(CLASS), ([, name = '']) => name);

/** Most bundlers keep a module's class within the new name: `_title_1x2y3_14`, `Card_title__a1B2c`. */
const holdsName = (served: string, written: string) =>
  `_${served}_`.replaceAll('-', '_').includes(`_${written.replaceAll('-', '_')}_`);

const says = (served: Block, { prop, value }: Declaration) =>
  served.declarations.some(
    (each) => each.prop === prop && (!isLiteral(value) || isSameValue(each.value, value)),
  );

/** Each selector of the written block with the served one that it became. Empty if they are not the same rule. */
export function pairedSelectors(served: Block, written: Block, file: SourceFile): [string, string][] {
  const isRenamed = isModule(file);
  const saysAll = () =>
    written.declarations.length > 0 && written.declarations.every((each) => says(served, each));
  const became = (own: string, other: string) => {
    if (own === other) return true;
    if (!isRenamed || shapeOf(own) !== shapeOf(other)) return false;
    const [names, newNames] = [classesIn(own), classesIn(other)];
    return (
      names.every((name, at) => holdsName(newNames[at] ?? '', name)) || (isOpaque(other, file) && saysAll())
    );
  };
  return written.selectors.flatMap((own) => {
    const other = served.selectors.find((each) => became(own, each));
    return other === undefined ? [] : [[own, other]];
  });
}

/** Whether its classes are hashes alone, as webpack makes them by default. */
function isOpaque(selector: string, file: SourceFile): boolean {
  const names = classesIn(file.text);
  return classesIn(selector).some(
    (served) =>
      /^[\w-]{8,}$/.test(served) && /[A-Z\d]/.test(served) && !names.some((name) => holdsName(served, name)),
  );
}

function alike(root: Root, block: Block, file: SourceFile): Block[] {
  const { bySelector, byShape } = indexOf(root);
  const isRenamed = isModule(file);
  return [
    ...new Set(
      block.selectors.flatMap(
        (each) => (isRenamed ? byShape.get(shapeOf(each)) : bySelector.get(each)) ?? [],
      ),
    ),
  ];
}

/** How well a written block fits a served one that has its selector. Most of all, it should hold `wanted`. */
export function fitOf(served: Block, written: Block, wanted?: Declaration): number {
  const own = written.declarations.filter(({ prop }) => prop === wanted?.prop);
  const agreeing = written.declarations.filter((each) => says(served, each)).length;
  return (
    (served.isConditional === written.isConditional ? 4000 : 0) +
    (own.some((each) => says(served, each)) ? 2000 : own.length > 0 ? 1000 : 0) +
    2 * agreeing -
    written.declarations.length
  );
}

/** The block of `file` that `served` was made from. Undefined if there is none, or no telling which. */
export function writtenBlockOf(
  served: Block,
  file: SourceFile,
  wanted?: Declaration,
): WrittenBlock | undefined {
  const fittest = (list: Block[], fit: (block: Block) => number) => {
    const most = Math.max(...list.map(fit));
    return list.filter((each) => fit(each) === most);
  };
  const isPair = (one: Block, written: Block) =>
    pairedSelectors(one, written, file).length > 0 &&
    (one.isConditional === written.isConditional || written.declarations.some((each) => says(one, each)));
  const candidates = alike(file.root, served, file).filter((each) => isPair(served, each));
  const best = fittest(candidates, (each) => fitOf(served, each, wanted));
  const [first] = best;
  if (!first) return undefined;
  // The sheet may have this selector from a framework too. And compilers keep the order of rules that are alike.
  const rivals = alike(served.node.root(), first, file).filter((each) => isPair(each, first));
  const twins = fittest(rivals, (each) => Math.max(...best.map((written) => fitOf(each, written, wanted))));
  const at = twins.indexOf(served);
  const block = twins.length === best.length ? best[at] : best.length === 1 && at >= 0 ? first : undefined;
  return block && { ...block, file };
}

/** The rules and declarations that start on a line, nearest to the column first. */
export function nodesAt(file: SourceFile, line: number, column: number): (Rule | AtRule | Declaration)[] {
  const distance = (node: Node) => Math.abs(startOf(node).column - column);
  return (indexOf(file.root).byLine.get(line) ?? []).toSorted((a, b) => distance(a) - distance(b));
}

/** How many of a file's declarations have a selector to look for, and how many of those a served sheet has. */
export function agreementOf(file: SourceFile, sheet: Root): { total: number; agreeing: number } {
  const count = { total: 0, agreeing: 0 };
  for (const written of indexOf(file.root).all) {
    if (written.selectors.length === 0) continue;
    const same = alike(sheet, written, file).filter(
      (each) => pairedSelectors(each, written, file).length > 0,
    );
    count.total += written.declarations.length;
    count.agreeing += written.declarations.filter((each) => same.some((served) => says(served, each))).length;
  }
  return count;
}

export const blocksOf = (root: Root): Block[] => indexOf(root).all;
