/** All the parameters of one page, by the declarations that have a say in what it shows. */
import { type Addition, declare } from './additions';
import type { Conventions } from './conventions';
import type { Declaration, Values } from './declarations';
import { type Parameter, parametersOf, resolve, type Use } from './parameter';
import { isVariable, LONGHANDS } from './properties';
import { type StyledPage, variablesIn, type Winners } from './styled-page';
import { replaceToken, tokensOf, wholeColorOf } from './values';

export class Parameters {
  private readonly uses = new Map<Declaration, Use[]>();
  private readonly additions = new Map<string, Declaration>();
  /** Those that one line of the source writes together. */
  private readonly twins = new Map<Declaration, Declaration[]>();
  private readonly fixed = new Set<Declaration>();

  private constructor(
    readonly page: StyledPage,
    readonly conventions: Conventions,
  ) {}

  /** `editing` gives the others that change with a declaration, or undefined if the user cannot change it. */
  static async of(
    page: StyledPage,
    conventions: Conventions,
    editing: (declaration: Declaration) => Promise<Declaration[] | undefined>,
  ): Promise<Parameters> {
    const parameters = new Parameters(page, conventions);
    page.winners.forEach((styles, element) => {
      for (const [index, winners] of styles.entries()) {
        for (const longhand of winners.keys()) {
          const own = isVariable(longhand) ? undefined : parameters.decidersOf(longhand, element, winners);
          const winner = own?.get(longhand);
          if (own && winner)
            parameters.note(winner, { element, longhand, winners: own, isPseudo: index > 0 });
        }
      }
    });
    for (const declaration of parameters.uses.keys()) {
      const twins = page.canChange(declaration) ? await editing(declaration) : undefined;
      if (twins)
        parameters.twins.set(
          declaration,
          twins.filter((twin) => page.canChange(twin)),
        );
      else parameters.fixed.add(declaration);
    }
    return parameters;
  }

  /** Of the declarations that the user can change, and of those that `values` has added. */
  declared(values: Values): Parameter[] {
    return [...this.uses.keys()]
      .filter((each) =>
        each.origin.type === 'added' ? values.has(each) && !each.isImplied : !this.fixed.has(each),
      )
      .flatMap((declaration) => this.parametersOf(declaration, values));
  }

  async added(values: Values, additions: Addition[]): Promise<Parameter[]> {
    if (additions.length === 0) return [];
    const selectors = await this.page.selectors(additions.map(({ elements }) => elements));
    const computed = await this.page.computed(
      values,
      additions.map(({ elements, property }) => [elements[0] ?? 0, property]),
    );
    await this.conventions.learnColors(computed.flatMap((value) => tokensOf(value).map(({ text }) => text)));
    const declarations = additions.flatMap((addition, index) => {
      const selector = selectors[index];
      // No rule of the document reaches into a shadow root.
      return selector && !selector.includes('>>>') ? this.add(addition, selector, computed[index] ?? '') : [];
    });
    return [...new Set(declarations)].flatMap((declaration) => this.parametersOf(declaration, values));
  }

  with(values: Values, declaration: Declaration, value: string): Values {
    const next = new Map(values);
    for (const each of [declaration, ...(this.twins.get(declaration) ?? [])]) {
      const own = each.value === declaration.value ? value : withChannelsOf(value, each.value);
      if (own === each.value) next.delete(each);
      else next.set(each, own);
    }
    return next;
  }

  /** With these declarations as the page has them. */
  without(values: Values, declarations: Declaration[]): Values {
    const dropped = declarations.flatMap((each) => [each, ...(this.twins.get(each) ?? [])]);
    return new Map([...values].filter(([declaration]) => !dropped.includes(declaration)));
  }

  private parametersOf(declaration: Declaration, values: Values): Parameter[] {
    const uses = [declaration, ...(this.twins.get(declaration) ?? [])].flatMap(
      (each) => this.uses.get(each) ?? [],
    );
    return parametersOf(this, { declaration, uses }, values, (value) =>
      this.with(values, declaration, value),
    );
  }

  private add(addition: Addition, selector: string, computed: string): Declaration {
    const key = `${selector} ${addition.property}`;
    const known = this.additions.get(key);
    if (known) return known;
    const { declaration, uses } = declare(this, addition, selector, computed);
    this.uses.set(declaration, uses);
    this.additions.set(key, declaration);
    return declaration;
  }

  /** A variable that is empty or not set makes its property inherit, as many of Bootstrap's do. */
  private decidersOf(longhand: string, element: number, winners: Winners): Winners {
    const value = winners.get(longhand)?.value ?? '';
    const parent = this.page.inventory.elements[element]?.parent ?? -1;
    const inherited = LONGHANDS.get(longhand)?.isInherited ? this.page.winners[parent]?.[0] : undefined;
    const inherits =
      value.startsWith('var(') && /^(|inherit|var\([^()]*\))$/.test(resolve(value, winners, new Map()));
    return inherited && inherits ? this.decidersOf(longhand, parent, inherited) : winners;
  }

  private note(declaration: Declaration, use: Use): void {
    const uses = this.uses.get(declaration) ?? [];
    // Variables may refer to each other in a circle.
    if (uses.at(-1) === use) return;
    uses.push(use);
    this.uses.set(declaration, uses);
    for (const name of declaration.value.includes('var(') ? variablesIn(declaration.value) : []) {
      const variable = use.winners.get(name);
      if (variable) this.note(variable, use);
    }
  }
}

/** Twins may have one colour, but each its own variable for the alpha. */
function withChannelsOf(value: string, twin: string): string {
  const [given, own] = [value, twin].map((each) => tokensOf(each).find(({ text }) => wholeColorOf(text)));
  return given ? replaceToken(twin, own, given.text) : twin;
}
