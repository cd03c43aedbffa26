import type { Declaration as CssDeclaration } from 'postcss';
import type { PageSheet } from '../browser/style-sheets';

interface Served {
  sheet: PageSheet;
  declaration: CssDeclaration;
}

/** What a search needs to know of the project behind a page. */
export interface Sources {
  /** The others that change with it, because one line writes them all. Undefined if the user cannot change it. */
  editing(served: Served): Promise<Served[] | undefined>;
  /** The utility class among `classes` that it belongs to, and those that could replace that for a value. */
  utilityOf(
    served: Served,
    classes: string[],
  ): Promise<{ className: string; replacements(wanted: string): UtilityClass[] } | undefined>;
}

interface UtilityClass {
  className: string;
  declarations: [property: string, value: string][];
}
