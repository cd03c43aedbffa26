/** Where the folder writes the rules that style an element of a capture. The page is closed, and its files may have changed. */
import type { Rule } from 'postcss';
import type { MappedElement, MappedRule } from '../../browser/element-map';
import { parseStyles } from '../../browser/parse-styles';
import type { PageSheet } from '../../browser/style-sheets';
import type { MappedView } from '../../library/element-maps';
import type { ToolContext } from '../tool';
import { nestingOf } from './sources/blocks';
import { PageSources } from './sources/sources';

interface WrittenRule {
  file: string;
  line: number;
  selector: string;
}

export interface ElementRules {
  rules: WrittenRule[];
  /** The element that they style. One with no rule of its own has those of the nearest around it, from which it inherits. */
  of: MappedElement;
}

const MAX_RULES = 6;

export class RuleFinder {
  private readonly sources: PageSources;

  constructor(
    context: ToolContext,
    private readonly view: MappedView,
  ) {
    this.sources = new PageSources(context, { url: new URL(view.url), file: view.file }, view.sheets);
  }

  /** Those that name a class or an id come first, and of those the later in the cascade. */
  async rulesOf(element: MappedElement): Promise<ElementRules | undefined> {
    const isNaming = ({ selector }: MappedRule) => Number(/[.#&]/.test(selector));
    const matching = element.rules.flatMap((index) => this.view.rules[index] ?? []);
    const rules = new Map<string, WrittenRule>();
    for (const rule of matching.sort((a, b) => isNaming(b) - isNaming(a))) {
      const sheet = this.view.sheets[rule.sheet];
      const node = sheet && nodeOf(sheet, rule);
      const source = node && (await this.sources.sourceOf(sheet, node));
      if (source && 'file' in source) rules.set(`${source.file}:${source.line}`, source);
      if (rules.size === MAX_RULES) break;
    }
    if (rules.size > 0) return { rules: [...rules.values()], of: element };
    const parent = this.view.elements[element.parent ?? -1];
    return parent && this.rulesOf(parent);
  }
}

function nodeOf(sheet: PageSheet, { selector, nth }: MappedRule): Rule | undefined {
  const wanted = comparable(selector);
  const alike: Rule[] = [];
  parseStyles(sheet).walkRules((rule) => {
    if (comparable(nestedSelectorOf(rule)) === wanted) alike.push(rule);
  });
  return alike[nth];
}

function nestedSelectorOf(rule: Rule): string {
  const selectors = nestingOf(rule).flatMap((node) => (node.type === 'rule' ? node.selector : []));
  return selectors.reverse().join('{');
}

/** A browser writes a selector in its own way, and starts a nested one with `&`. */
function comparable(selector: string): string {
  return selector
    .replace(/\/\*.*?\*\/|["']|(?<=:):|\*(?=[:.[#])/gs, '')
    .replace(/\(\s*(odd|even)\s*\)/g, (_, word) => (word === 'odd' ? '(2n+1)' : '(2n)'))
    .replace(/([{,])\s*&\s+/g, '$1')
    .replace(/\s*([\s>+~,(=])\s*|\s+(?=[)\]])/g, '$1')
    .trim();
}
