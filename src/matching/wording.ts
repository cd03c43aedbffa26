/** Puts the values that a search has found in the project's own terms: its variables, and its utility classes. */
import { isSetByParent, siblingsUnder } from './additions';
import type { Declaration } from './declarations';
import type { Parameter } from './parameter';
import { isVariable, longhandsOf } from './properties';
import type { Search } from './search';
import type { Sources } from './sources';
import { variablesIn } from './styled-page';
import { quantityOf } from './values';

export interface ClassChange {
  className: string;
  replacement: string;
  /** The elements that have the class. */
  holders: number[];
}

/** What a variable's name says that it is for, by the longhands that it would suit. */
const PURPOSES: [longhand: RegExp, name: RegExp][] = [
  [/^(margin|padding)|gap$/, /spac|gap|gutter|pad|margin/],
  [/radius$/, /radi|round/],
  [/^font-size$/, /font|text|fs/],
  [/^line-height$/, /leading|line/],
  [/^letter-spacing$/, /tracking|letter/],
];

/** Replaces each value that one of the project's variables has too. */
export async function useVariables(search: Search): Promise<void> {
  const { page, conventions, parameters } = search;
  const isGlobal = ({ property, selector }: Declaration) =>
    isVariable(property) && /:root|^html$|^body$/.test(selector);
  const users = new Map(
    page.declarations.all.filter(isGlobal).map(({ property }) => [property, [] as Declaration[]]),
  );
  for (const declaration of page.declarations.all)
    for (const name of variablesIn(declaration.value)) users.get(name)?.push(declaration);
  // Some frameworks declare variables and use none of them.
  const used = [...users].flatMap(([name, list]) => (list.length > 0 ? name : []));
  const names = used.length > users.size / 3 ? [...users.keys()] : used;

  let named = search.current.values;
  const elements: number[] = [];
  for (const [declaration, { parameter: kept }] of names.length > 0 ? search.kept : []) {
    const parameter = parameters.declared(named).find(({ key }) => key === kept.key);
    if (!parameter || !named.has(declaration) || isGlobal(declaration) || parameter.key.endsWith('alpha'))
      continue;
    const resolved = await page.computed(
      named,
      names.map((name) => [parameter.elements[0] ?? 0, name]),
    );
    await conventions.learnColors(resolved);
    const usesAlike = (name: string) =>
      users.get(name)?.filter(({ property }) => longhandsOf(property).includes(parameter.longhand)).length ??
      0;
    const [name] = names
      .filter(
        (each, index) => each !== declaration.property && isSame(search, parameter, resolved[index] ?? ''),
      )
      .filter((each) => usesAlike(each) > 0 || suits(parameter, each))
      .sort(
        (a, b) => usesAlike(b) - usesAlike(a) || (users.get(b)?.length ?? 0) - (users.get(a)?.length ?? 0),
      );
    if (!name) continue;
    named = parameter.write(`var(${name})`);
    elements.push(...parameter.elements);
  }
  if (elements.length === 0) return;
  const next = await search.attempt(named, elements);
  if (next.distance.total <= search.current.distance.total) search.current = next;
}

function isSame({ conventions, page }: Search, parameter: Parameter, value: string): boolean {
  if (parameter.type === 'keyword') return parameter.longhand === 'font-family' && value === parameter.text;
  // The inside of a colour function is no colour by itself.
  if (parameter.type === 'color')
    return (
      /^\D/.test(value) &&
      /^\D/.test(parameter.text) &&
      conventions.colorOf(value)?.join() === parameter.color.join()
    );
  const quantity = quantityOf(value);
  const pixels = { px: 1, rem: page.inventory.elements[0]?.fontSize }[quantity?.unit ?? ''];
  if (!quantity || quantity.number === 0) return false;
  if (quantity.unit === parameter.unit) return quantity.number === parameter.number;
  return (
    pixels !== undefined &&
    /^(px|rem)$/.test(parameter.unit) &&
    quantity.number * pixels === parameter.number * (parameter.pixels ?? 1)
  );
}

/** A grey, such as white, is in many variables that mean different things, and may change with the theme. */
function suits(parameter: Parameter, name: string): boolean {
  if (parameter.type === 'color') return new Set(parameter.color.slice(0, 3)).size > 1;
  return PURPOSES.some(([longhand, purpose]) => longhand.test(parameter.longhand) && purpose.test(name));
}

/** Replaces each new rule that overrides a utility class by another class, if one does as well in a render. */
export async function useClasses(search: Search, sources: Sources): Promise<Map<Declaration, ClassChange>> {
  const changes = new Map<Declaration, ClassChange>();
  for (const [declaration, kept] of [...search.kept]) {
    for (const { declarations, elements, ...change } of await classesFor(search, sources, declaration)) {
      const isBrought = ({ origin, property }: Declaration) =>
        origin.type === 'added' &&
        origin.elements.join() === elements.join() &&
        declarations.some(([name]) => name === property);
      const replaced = [...search.kept].filter(([each]) => each === declaration || isBrought(each));
      const values = new Map(
        search.parameters.without(
          search.current.values,
          replaced.map(([each]) => each),
        ),
      );
      const added = declarations.map(([property, value]) => {
        const isOwn = longhandsOf(property).some((longhand) =>
          longhandsOf(declaration.property).includes(longhand),
        );
        const each = search.page.declarations.add({ ...declaration, property });
        values.set(each, value);
        return isOwn ? each : undefined;
      });
      const [own, next] = [added.find(Boolean), await search.attempt(values, kept.parameter.elements)];
      if (!own || next.distance.total > search.current.distance.total + 0.1 * kept.gain) continue;
      search.current = next;
      for (const [each] of replaced) search.kept.delete(each);
      search.kept.set(own, { ...kept, gain: replaced.reduce((sum, [, { gain }]) => sum + gain, 0) });
      changes.set(own, change);
      break;
    }
  }
  return changes;
}

/**
 * Gives text that now has the size of one of Tailwind's classes the line height of that class too, once. Otherwise the
 * layout would be bent to make up for it.
 */
export async function useLineHeights(
  search: Search,
  sources: Sources,
  tried: Set<Declaration>,
): Promise<void> {
  for (const declaration of [...search.kept.keys()]) {
    if (declaration.property !== 'font-size' || tried.has(declaration)) continue;
    tried.add(declaration);
    const [exact, ...nearby] = await classesFor(search, sources, declaration);
    const [property, value] = exact?.declarations.find(([name]) => name === 'line-height') ?? [];
    if (!exact || !property || !value || nearby.length > 0) continue;
    const [parameter] = await search.parameters.added(search.current.values, [
      { elements: exact.elements, property },
    ]);
    if (!parameter) continue;
    parameter.declaration.isImplied = true;
    search.keep(await search.attempt(parameter.write(value), parameter.elements), [parameter]);
  }
}

/** Those that could stand in for a new rule that overrides a utility class, best first. */
async function classesFor({ current, page }: Search, sources: Sources, declaration: Declaration) {
  const { origin } = declaration;
  const wanted = current.values.get(declaration);
  if (origin.type !== 'added' || origin.beaten?.origin.type !== 'sheet' || wanted === undefined) return [];
  const [{ sheet, node }, { elements }] = [origin.beaten.origin, origin];
  const isOnParent = isSetByParent(origin.beaten);
  // A class that sets four sides is not replaced for the sake of one, unless only one is drawn, as for `divide-red-500`.
  if (
    !isOnParent &&
    longhandsOf(origin.beaten.property).join() !== longhandsOf(declaration.property).join() &&
    node.parent?.nodes.length === 1
  )
    return [];
  if (isOnParent && siblingsUnder(page, origin.beaten, elements).length > elements.length) return [];
  const holders = isOnParent
    ? [...new Set(elements.map((each) => page.inventory.elements[each]?.parent ?? 0))]
    : elements;
  const classes = page.inventory.elements[holders[0] ?? 0]?.classes.split(/\s+/) ?? [];
  const utility = await sources.utilityOf({ sheet, declaration: node }, classes);
  if (!utility) return [];
  return utility.replacements(wanted).map(({ className, declarations }) => ({
    className: utility.className,
    replacement: className,
    declarations,
    elements,
    holders,
  }));
}
