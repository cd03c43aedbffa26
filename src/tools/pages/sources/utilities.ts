/** A utility class stands for one value, so an element that needs another value gets another class. */
import type { Declaration } from 'postcss';
import { parseStyles } from '../../../browser/parse-styles';
import type { PageSheet } from '../../../browser/style-sheets';
import type { Served, Utility } from '../../../matching/sources';
import { type Block, blockAround, blocksOf, CLASS, nestingOf } from './blocks';
import type { ProjectFiles } from './project-files';
import { isTailwind, type TailwindClass, tailwindClasses, withoutOpacityVariable } from './tailwind';
import { distanceBetween } from './values';

const MAX_REPLACEMENTS = 2;

export async function utilityOf(
  files: ProjectFiles,
  sheets: PageSheet[],
  { sheet, declaration }: Served,
  classes: string[],
): Promise<Utility | undefined> {
  const block = blockAround(declaration);
  const className = block && loneClassesOf(block).find((name) => classes.includes(name));
  if (!block || className === undefined) return undefined;
  const tailwind = isTailwind(sheet)
    ? await tailwindClasses(files, sheet, className, declaration.prop)
    : undefined;
  if (!tailwind && !declaration.important) return undefined;

  const all = declarationsByClass(sheet, block);
  const own = all.get(className) ?? [];
  const resolve = resolverOf(sheets);
  const propertiesOf = (list: Declaration[]) =>
    list
      .flatMap(({ prop }) => (prop.startsWith('--') ? [] : prop))
      .sort()
      .join();
  const siblings = [...all].flatMap(([name, list]) => {
    const same = list.findLast(({ prop }) => prop === declaration.prop);
    if (!same || same.important !== declaration.important || propertiesOf(list) !== propertiesOf(own))
      return [];
    if (name.split('-')[0] !== className.split('-')[0] || name.includes('[')) return [];
    if (tailwind && declaration.prop === 'line-height') return [];
    const declarations = list.map(({ prop, value }): [string, string] => [prop, value]);
    return { className: name, value: resolve(same.value, list), declarations };
  });

  const hasLeading = classes.some((name) => name.includes('leading-'));
  const lineHeight =
    hasLeading || declaration.prop !== 'font-size'
      ? undefined
      : own.find(({ prop }) => prop === 'line-height');
  const fromTailwind = (made: TailwindClass) => {
    // Such as both sides of `px-4`.
    const alike = own.filter(
      ({ prop, value }) =>
        value === declaration.value && (prop === declaration.prop || !prop.startsWith('--')),
    );
    const declarations = alike.map(({ prop }): [string, string] => [prop, made.value]);
    if (made.lineHeight && !hasLeading) declarations.push(['line-height', made.lineHeight]);
    // A size in brackets has no line height, so it is given the old one.
    const kept =
      lineHeight && !made.lineHeight ? `/[${resolve(lineHeight.value, []).replaceAll(' ', '')}]` : '';
    return { ...made, className: made.className.replace(/!?$/, (mark) => kept + mark), declarations };
  };
  const known = [...(tailwind?.onScale.map(fromTailwind) ?? []), ...siblings].filter(
    (each, at, list) =>
      each.className !== className && list.findIndex((other) => other.className === each.className) === at,
  );
  const now = resolve(declaration.value, own);
  return {
    className,
    replacements(given) {
      const wanted = resolve(given, own);
      const nearest = known
        .map((each) => ({ ...each, distance: distanceBetween(each.value, wanted) }))
        .filter(({ distance }) => distance < distanceBetween(now, wanted))
        .sort((a, b) => a.distance - b.distance);
      const isExact = nearest[0]?.distance === 0;
      const exact = tailwind && !isExact ? [fromTailwind(tailwind.exact(withoutOpacityVariable(given)))] : [];
      return [...nearest.slice(0, isExact ? 1 : MAX_REPLACEMENTS), ...exact].map(
        ({ className, declarations }) => ({ className, declarations }),
      );
    },
  };
}

/** The classes that are each a whole selector of the block, but for states such as `:hover`, or that space their children. */
function loneClassesOf({ selectors }: Block): string[] {
  return selectors.flatMap((selector) => {
    const name = new RegExp(`^(?::where\\()?${CLASS.source}(:.*| ?> ?:not\\(.*)?$`, 'i').exec(selector)?.[1];
    const unescape = (_: string, code?: string, character = '') =>
      code ? String.fromCodePoint(parseInt(code, 16)) : character;
    return name?.replace(/\\(?:([\da-f]{1,5}) ?|(.))/gi, unescape) ?? [];
  });
}

/** Under the same conditions as `like`. Bootstrap 4 spreads a class over several rules. */
function declarationsByClass(sheet: PageSheet, like: Block): Map<string, Declaration[]> {
  const conditionsOf = ({ node, selectors }: Block) =>
    [
      ...nestingOf(node).map((each) => (each.type === 'atrule' ? each.params : '')),
      selectors[0]?.replace(CLASS, ''),
    ].join();
  const conditions = conditionsOf(like);
  const all = new Map<string, Declaration[]>();
  for (const block of blocksOf(parseStyles(sheet)).filter((each) => conditionsOf(each) === conditions)) {
    for (const name of loneClassesOf(block)) all.set(name, [...(all.get(name) ?? []), ...block.declarations]);
  }
  return all;
}

const MAX_DEPTH = 8;

/** Gives a value with the variables of its own rule and of the page's root filled in. */
function resolverOf(sheets: PageSheet[]): (value: string, own: Declaration[]) => string {
  const atRoot = sheets
    .flatMap((sheet) => blocksOf(parseStyles(sheet)))
    .filter(({ selectors, isConditional }) => selectors.includes(':root') && !isConditional)
    .flatMap(({ declarations }) => declarations);
  return (value, own) => {
    const variables = [...atRoot, ...own];
    let text = withoutOpacityVariable(value);
    for (let depth = 0; depth < MAX_DEPTH && text.includes('var('); depth++) {
      text = text.replace(
        /var\((--[\w-]+)(?:,\s*((?:[^()]|\((?:[^()]|\([^()]*\))*\))*))?\)/g,
        (all, name: string, fallback?: string) =>
          variables.findLast(({ prop }) => prop === name)?.value ?? fallback ?? all,
      );
    }
    return text;
  };
}
