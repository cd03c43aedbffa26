import type { Root } from 'postcss';
import safeParse from 'postcss-safe-parser';

const parsed = new WeakMap<object, Root>();

/** Parses each sheet once, so the result must not be changed. Like a browser, it gets past a mistake. */
export function parseStyles(sheet: { readonly text: string }): Root {
  // Without `map`, postcss would read the file that a comment in the sheet names.
  const root = parsed.get(sheet) ?? (safeParse(sheet.text, { map: false }) as Root);
  parsed.set(sheet, root);
  return root;
}
