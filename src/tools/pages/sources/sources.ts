import type { Declaration, Rule } from 'postcss';
import { parseStyles } from '../../../browser/parse-styles';
import type { PageSheet } from '../../../browser/style-sheets';
import type { SourceFix } from '../../../log/match';
import type { Served, Utility } from '../../../matching/sources';
import type { ToolContext } from '../../tool';
import type { PageAddress } from '../address';
import {
  blocksOf,
  CLASS,
  classesIn,
  isModule,
  pairedSelectors,
  selectorsOf,
  withoutScope,
  type WrittenBlock,
  writtenBlockOf,
} from './blocks';
import { classInMarkup, type PageElement, styleInMarkup } from './markup';
import { ProjectFiles } from './project-files';
import { type Missing, SheetSource, type Written } from './sheet-source';
import { type SourceFile, type Span, startOf, STYLE_FILE } from './source-file';
import { isTailwind, withoutOpacityVariable } from './tailwind';
import { utilityOf } from './utilities';
import { isLiteral, isSameValue, partsOf } from './values';
import {
  frameworkVariableOf,
  isUsedOnce,
  themeEntryOf,
  type Variable,
  variableBehind,
  variableOn,
} from './variables';

/** `file` is relative to the folder. `selector` and `value` are as the source writes them. */
export type Source = { file: string; line: number; selector: string; value?: string } | { missing: Missing };

interface Values {
  property: string;
  from: string;
  to: string;
}

/** What was tried in the page. `isShared` says that all of `sharing` was changed along with the declaration. */
export type Change =
  | ({ type: 'declaration'; to: string; isShared?: boolean } & Served)
  | ({ type: 'attribute'; element: PageElement } & Values)
  | ({ type: 'rule'; selector: string; beside?: Served } & Values)
  | ({ type: 'class'; element: PageElement; className: string; replacement: string } & Values);

const WHY_OVERRIDDEN: Record<Missing, string> = {
  dependency: 'a dependency sets it',
  generated: 'a build or a script sets it',
  unknown: 'its source is not in the folder',
};

/** Leads from the style sheets and elements of one page to the files of the folder that write them. It needs no browser. */
export class PageSources {
  private readonly files: ProjectFiles;
  private readonly sources = new Map<PageSheet, Promise<SheetSource>>();

  constructor(
    private readonly context: ToolContext,
    private readonly page: PageAddress,
    private readonly sheets: PageSheet[],
  ) {
    this.files = new ProjectFiles(context);
  }

  /** `node` is of `parseStyles(sheet)`. */
  async sourceOf(sheet: PageSheet, node: Declaration | Rule): Promise<Source> {
    const written = await (await this.of(sheet)).find(node);
    if (typeof written === 'object') {
      const { block, declaration } = written;
      const value = declaration && block.file.valueOf(declaration).text;
      return {
        file: block.file.path,
        line: startOf(declaration ?? block.node).line,
        selector: selectorOf(block, node),
        value,
      };
    }
    const variable =
      node.type === 'decl' ? await this.variableOf({ sheet, declaration: node }, written) : undefined;
    return variable
      ? {
          ...placeOf(variable.file, variable.value),
          selector: servedSelector(node),
          value: variable.value.text,
        }
      : { missing: written };
  }

  /** The other declarations of the page with this value that one variable or one line of a mixin or a loop writes. */
  async sharing({ sheet, declaration }: Served): Promise<Served[]> {
    if ((await this.of(sheet)).isPlain) return [];
    const keyOf = async (served: Served) => {
      const written = await (await this.of(served.sheet)).find(served.declaration);
      const variable = await this.variableOf(served, written);
      if (variable) return `${variable.file.path}:${variable.value.offset}`;
      return typeof written === 'object' ? written.declaration : undefined;
    };
    const key = await keyOf({ sheet, declaration });
    if (key === undefined) return [];
    const value = withoutOpacityVariable(declaration.value);
    const others = this.sheets.flatMap((each) =>
      blocksOf(parseStyles(each))
        .flatMap(({ declarations }) => declarations)
        .filter((other) => other !== declaration && withoutOpacityVariable(other.value) === value)
        .map((other) => ({ sheet: each, declaration: other })),
    );
    const keys = await Promise.all(others.map(keyOf));
    return others.filter((_, at) => keys[at] === key);
  }

  /** The class that gives an element with these `classes` the declaration, if that is Tailwind's or like Bootstrap's. */
  utilityOf(served: Served, classes: string[]): Promise<Utility | undefined> {
    return utilityOf(this.files, this.sheets, served, classes);
  }

  async place(change: Change): Promise<SourceFix> {
    if (change.type === 'declaration') {
      const fix = await this.placeDeclaration(change);
      const { loadedFile } = await this.of(change.sheet);
      if (!loadedFile || !fix.edit || fix.file === loadedFile.path) return fix;
      return { ...fix, note: [fix.note, `then build ${loadedFile.path} again`].filter(Boolean).join('; ') };
    }
    if (change.type === 'rule') return this.placeRule(change, 'a new rule');
    const { element, property, from, to } = change;
    const fix = { selector: element.selector, property, from, to };
    const page = this.page.file?.path;
    if (change.type === 'class') {
      const found = await classInMarkup(this.files, page, element, change.className);
      const note = `use the class ${change.replacement} in place of ${change.className}`;
      return { ...fix, note, ...(found && replacing(found.file, found.span, change.replacement)) };
    }
    const found = await styleInMarkup(this.files, page, element, change);
    const note = 'in its style attribute';
    if (!found) return { ...fix, note };
    const { file, span } = found;
    return { ...fix, note, ...replacing(file, span, inAttribute(file, span, change)) };
  }

  private of(sheet: PageSheet): Promise<SheetSource> {
    const source = this.sources.get(sheet) ?? SheetSource.of(this.context, this.files, sheet, this.page);
    this.sources.set(sheet, source);
    return source;
  }

  /** The project's variable that gives a declaration its whole value. */
  private async variableOf(
    { sheet, declaration }: Served,
    written: Written | Missing,
  ): Promise<Variable | undefined> {
    const own = typeof written === 'object' && written.declaration;
    const text = own && written.block.file.valueOf(own).text;
    if (text && isLiteral(text)) return undefined;
    const source = await this.of(sheet);
    if (source.isPlain) return undefined;
    const origin = await source.originOfValue(declaration);
    const mapped = origin && variableOn(origin, declaration.value);
    if (mapped) return mapped;
    if (text) return variableBehind(this.files, written.block.file, text, declaration.value);
    if (typeof written === 'object' || !(await source.mainFile())) return undefined;
    if (!isTailwind(sheet)) return frameworkVariableOf(this.files, declaration);
    const [className = ''] = classesIn(servedSelector(declaration));
    return themeEntryOf(this.files, className, withoutOpacityVariable(declaration.value));
  }

  private async placeDeclaration(change: Extract<Change, { type: 'declaration' }>): Promise<SourceFix> {
    const { sheet, declaration: served } = change;
    const to = change.to.replace(/\s*!important$/, '');
    const written = await (await this.of(sheet)).find(served);
    const isWritten = typeof written === 'object';
    const selector = isWritten ? selectorOf(written.block, served) : servedSelector(served);
    const fix = { selector, property: served.prop, from: served.value, to };
    // Only what was tried may change.
    const mayShare = change.isShared === true || (await this.sharing(change)).length === 0;
    const variable = await this.variableOf(change, written);
    if (variable && mayShare) return variableFix(variable, fix);

    const whole = { ...fix, to: served.important ? `${to} !important` : to };
    if (!isWritten)
      return this.placeRule({ ...whole, beside: change }, `a new rule, since ${WHY_OVERRIDDEN[written]}`);
    const { block, declaration } = written;
    const { file } = block;
    if (!declaration || (block.selectors.length === 0 && !mayShare)) {
      return declaration || block.selectors.length === 0
        ? this.placeRule(
            { ...whole, beside: change },
            'a new rule, since a mixin or a loop also writes it for others',
          )
        : additionTo(block, whole);
    }

    const value = file.valueOf(declaration);
    const line = startOf(declaration).line;
    if (isLiteral(value.text)) {
      const isStale = !isSameValue(declaration.value, served.value);
      const note = isStale ? `the page has ${served.value}, so it needs to be built again` : undefined;
      const edit = value.text === to ? undefined : file.edit(value, to);
      return { ...fix, from: value.text, file: file.path, line, note, edit };
    }
    const { text, changed } = withChangedParts(value.text, served.value, to);
    const part = variable
      ? undefined
      : changed && (await variableBehind(this.files, file, changed.written, changed.from));
    if (part && changed && (await isUsedOnce(this.files, part)))
      return variableFix(part, { ...fix, to: changed.to });
    const behind = variable ?? part;
    const note =
      behind &&
      `${behind.name} is set at ${behind.file.path}:${behind.file.positionOf(behind.value.offset).line}`;
    return { ...fix, from: value.text, to: text, ...replacing(file, value, text), line, note };
  }

  /** At the end of a file, where no rule that is as specific can follow it. */
  private async placeRule(
    rule: Values & { selector: string; beside?: Served },
    note: string,
  ): Promise<SourceFix> {
    const { property, from, to } = rule;
    const { file, selector } = await this.homeOf(withoutScope(rule.selector), rule.beside);
    const fix = { selector, property, from, to, note };
    const last = file?.root.last;
    const end = last?.source?.end;
    if (!file || !last || !end) return fix;
    const indent = STYLE_FILE.test(file.path) ? '' : file.indentOf(startOf(last).line);
    const step = /^[ \t]+(?=[\w-]+\s*:)/m.exec(STYLE_FILE.test(file.path) ? file.text : '')?.[0] ?? '  ';
    const lines = file.path.endsWith('.sass')
      ? [selector, `${step}${property}: ${to}`]
      : [`${selector} {`, `${step}${property}: ${to};`, '}'];
    const offset = STYLE_FILE.test(file.path) ? file.text.trimEnd().length : file.offsetOf(end) + 1;
    const edit = file.edit({ offset, text: '' }, `\n${lines.map((line) => `\n${indent}${line}`).join('')}`);
    return { ...fix, file: file.path, edit };
  }

  /** The file for a new rule, and its selector there: the module that has its classes, or else one that applies everywhere. */
  private async homeOf(
    selector: string,
    beside: Served | undefined,
  ): Promise<{ file?: SourceFile; selector: string }> {
    const mainOf = async (sheet: PageSheet) => ({ sheet, file: await (await this.of(sheet)).mainFile() });
    const mains = await Promise.all(this.sheets.map(mainOf));
    const written = beside && (await (await this.of(beside.sheet)).find(beside.declaration));
    const besideFile =
      typeof written === 'object' ? written.block.file : beside && (await mainOf(beside.sheet)).file;
    const homes = [
      ...(beside && besideFile ? [{ sheet: beside.sheet, file: besideFile }] : []),
      ...mains.reverse().flatMap(({ sheet, file }) => (file ? { sheet, file } : [])),
    ];
    for (const { sheet, file } of homes.filter((home) => isModule(home.file))) {
      const names = writtenNames(sheet, file);
      if (!classesIn(selector).some((name) => names.has(name))) continue;
      const asWritten = (all: string, name: string) =>
        names.has(name) ? `.${names.get(name) ?? ''}` : `:global(${all})`;
      return { file, selector: selector.replace(CLASS, asWritten) };
    }
    const isScoped = ({ sheet }: { sheet: PageSheet }) => withoutScope(sheet.text) !== sheet.text;
    const home = homes.find((each) => !isModule(each.file) && (each.file === besideFile || !isScoped(each)));
    return { file: home?.file, selector };
  }
}

const servedSelector = (node: Declaration | Rule) => withoutScope(selectorsOf(node).join(', '));

/** With nesting resolved. That of a mixin or a loop is the served one. */
function selectorOf({ node, selectors }: WrittenBlock, served: Declaration | Rule): string {
  if (selectors.length === 0) return servedSelector(served);
  return selectorsOf(node).join(', ').replace(/\s+/g, ' ');
}

const placeOf = (file: SourceFile, { offset }: Span) => ({
  file: file.path,
  line: file.positionOf(offset).line,
});
const replacing = (file: SourceFile, span: Span, text: string) => ({
  ...placeOf(file, span),
  edit: file.edit(span, text),
});

function variableFix({ file, name, value }: Variable, { selector, property, to }: SourceFix): SourceFix {
  const text = withoutOpacityVariable(to);
  const note = `it gives the ${property}, and changes wherever it is used`;
  return { selector, property: name, from: value.text, to: text, note, ...replacing(file, value, text) };
}

/** For a declaration that `@include` or `@apply` brings into a rule. One at the rule's end wins over it. */
function additionTo({ file, node }: WrittenBlock, fix: SourceFix): SourceFix {
  const { line } = startOf(node);
  const placed = { ...fix, file: file.path, line, note: 'add it at the end of this rule' };
  const [last, end] = [node.last, node.source?.end];
  if (!last || !end || file.path.endsWith('.sass')) return placed;
  const content = file.text.slice(0, file.offsetOf(end)).trimEnd();
  const gap = startOf(last).line === line ? ' ' : `\n${file.indentOf(startOf(last).line)}`;
  const isClosed = /([;}]|\*\/|\/\/.*)$/.test(content.slice(content.lastIndexOf('\n') + 1));
  const text = `${isClosed ? '' : ';'}${gap}${fix.property}: ${fix.to};`;
  return { ...placed, edit: file.edit({ offset: content.length, text: '' }, text) };
}

/** Keeps the variables of a value such as `$gap 12px` whose parts stay. `changed` is the part that does not, if it is one. */
function withChangedParts(written: string, from: string, to: string) {
  const [own, before, after] = [partsOf(written), partsOf(from), partsOf(to)];
  if (own.length !== before.length || own.length !== after.length) return { text: to };
  const changes = own
    .map((part, at) => ({
      ...part,
      written: part.text,
      from: before[at]?.text ?? '',
      to: after[at]?.text ?? '',
    }))
    .filter((part) => !isSameValue(part.from, part.to));
  const text = changes.reduceRight(
    (value, part) => value.slice(0, part.offset) + part.to + value.slice(part.offset + part.written.length),
    written,
  );
  return { text, changed: changes.length === 1 ? changes[0] : undefined };
}

/** The new value, so that it does not end the string that it goes into. */
function inAttribute({ text }: SourceFile, span: Span, { from, to }: Values): string {
  if (/^[\d.-]+$/.test(span.text) && /^\s*[,}]/.test(text.slice(span.offset + span.text.length))) {
    // A number in a script's object has a unit that depends on the property.
    const unitOf = (value: string) => /^-?[\d.]+(\w*)$/.exec(value)?.[1];
    return unitOf(to) === unitOf(from) ? String(parseFloat(to)) : `'${to.replaceAll("'", '"')}'`;
  }
  const isInSingle = /[=:]\s*'[^'"]*$/.test(text.slice(text.lastIndexOf('<', span.offset), span.offset));
  return isInSingle ? to.replaceAll("'", '"') : to.replaceAll('"', "'");
}

/** The name that a module writes for each class that the sheet has from it. */
function writtenNames(sheet: PageSheet, file: SourceFile): Map<string, string> {
  const names = new Map<string, string>();
  for (const served of blocksOf(parseStyles(sheet))) {
    const written = writtenBlockOf(served, file);
    for (const [own, other] of written ? pairedSelectors(served, written, file) : []) {
      const ownNames = classesIn(own);
      for (const [at, name] of classesIn(other).entries())
        if (name !== ownNames[at]) names.set(name, ownNames[at] ?? name);
    }
  }
  return names;
}
