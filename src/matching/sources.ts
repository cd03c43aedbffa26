import type { Declaration as CssDeclaration } from 'postcss';
import type { PageSheet } from '../browser/style-sheets';

/** `declaration` is a node of `parseStyles(sheet)`. */
export interface Served {
  sheet: PageSheet;
  declaration: CssDeclaration;
}

/** What a search needs to know of the project behind a page. */
export interface Sources {
  /** The others that change with it, because one line writes them all. Undefined if the user cannot change it. */
  editing(served: Served): Promise<Served[] | undefined>;
  /** The utility class among `classes` that it belongs to. */
  utilityOf(served: Served, classes: string[]): Promise<Utility | undefined>;
}

export interface Utility {
  className: string;
  /** The classes that come nearest to a value, best first. Tailwind's last has the very value. */
  replacements(wanted: string): Replacement[];
}

interface Replacement {
  className: string;
  /** What the element would get in place of the old class's. */
  declarations: [property: string, value: string][];
}
