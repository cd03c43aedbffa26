/** The classes that Tailwind would make for a value. It makes only those in use, so a served sheet does not tell. */
import type { PageSheet } from '../../../browser/style-sheets';
import { hexOf } from '../../../imaging/color';
import { directoriesAbove } from '../address';
import type { ProjectFiles } from './project-files';
import { type SourceFile, STYLE_FILE } from './source-file';
import { amountOf } from './values';

export const isTailwind = ({ text }: PageSheet): boolean => /--tw-|tailwindcss v\d/.test(text);
const isVersion4 = ({ text }: PageSheet) => /tailwindcss v4|@property --tw-|@layer utilities/.test(text);

/** The project's style sheets that ask for Tailwind's classes. */
export async function tailwindInputsOf(files: ProjectFiles): Promise<SourceFile[]> {
  return (await files.all(STYLE_FILE)).filter(({ text }) =>
    /^@(tailwind |import ["']tailwindcss)/m.test(text),
  );
}

/** Tailwind 3 writes a colour as `rgb(78 115 223 / var(--tw-bg-opacity, 1))`. This gives `#4e73df` for that. */
export function withoutOpacityVariable(value: string): string {
  const [, red, green, blue] = /^rgb\((\d+) (\d+) (\d+) \/ var\(--tw-[^)]*\)\)$/.exec(value) ?? [];
  return red ? hexOf([Number(red), Number(green), Number(blue), 255]) : value;
}

/** Values by the names that Tailwind 4 gives its theme's variables, such as `--text-lg`. */
type Theme = Map<string, string>;

interface Family {
  property: RegExp;
  /** The start of its classes' names. */
  prefix: RegExp;
  /** Parts of the theme. */
  scales: string[];
}

const SIDE = '(-[xytrblse](?![a-z]))?';
const FAMILIES: Family[] = [
  { property: /^(padding|margin)/, prefix: /^([pm][xytrblse]?|space-[xy])(?=-)/, scales: ['spacing'] },
  { property: /gap$/, prefix: /^gap(-[xy])?/, scales: ['spacing'] },
  {
    property: /^(top|right|bottom|left|inset)/,
    prefix: /^(top|right|bottom|left|inset(-[xy])?)/,
    scales: ['spacing'],
  },
  { property: /^max-width$/, prefix: /^max-w/, scales: ['container', 'spacing'] },
  { property: /^(min-|max-)?(width|height)$/, prefix: /^(size|(min-|max-)?[wh])(?=-)/, scales: ['spacing'] },
  { property: /^font-size$/, prefix: /^text/, scales: ['text'] },
  { property: /^font-weight$/, prefix: /^font/, scales: ['font-weight'] },
  { property: /^font-family$/, prefix: /^font/, scales: [] },
  { property: /^line-height$/, prefix: /^leading/, scales: ['leading', 'spacing'] },
  { property: /^letter-spacing$/, prefix: /^tracking/, scales: ['tracking'] },
  { property: /^text-align$/, prefix: /^text/, scales: ['align'] },
  { property: /^color$/, prefix: /^text/, scales: ['color'] },
  { property: /^background-color$/, prefix: /^bg/, scales: ['color'] },
  { property: /^border.*-color$/, prefix: new RegExp(`^(border${SIDE}|divide)`), scales: ['color'] },
  { property: /^border.*-width$/, prefix: new RegExp(`^(border${SIDE}|divide-[xy])`), scales: ['border'] },
  { property: /radius$/, prefix: /^rounded(-([tbse][lrse]?|[lr])(?![a-z]))?/, scales: ['radius'] },
  { property: /^opacity$/, prefix: /^opacity/, scales: ['opacity'] },
  { property: /^(box|--tw)-shadow$/, prefix: /^shadow/, scales: [] },
];

/** A class that sets a property to `value`. */
export interface TailwindClass {
  className: string;
  value: string;
  /** A size of text comes with one. */
  lineHeight?: string;
}

/**
 * The classes that could stand in for `className`, with its variants, such as `md:`. `exact` has any value in brackets.
 * Undefined if Tailwind has no such class for the property.
 */
export async function tailwindClasses(
  files: ProjectFiles,
  sheet: PageSheet,
  className: string,
  property: string,
) {
  const [, variants = '', name = '', important = ''] =
    /^((?:(?:\[[^\]]*\]|[^:[])+:)*!?)-?(.*?)(!?)$/.exec(className) ?? [];
  const family = FAMILIES.find((each) => each.property.test(property));
  // The line height of `text-lg` is changed by a second class.
  const isAdded = property === 'line-height' && name.startsWith('text-');
  const prefix = isAdded ? 'leading' : family?.prefix.exec(name)?.[0];
  if (!family || prefix === undefined) return undefined;
  const named = (key: string, sign = '') =>
    `${isAdded ? `${className} ` : ''}${variants}${sign}${prefix}${key && `-${key}`}${important}`;
  const theme = await themeOf(files, sheet);
  const onScale = family.scales.flatMap((scale) =>
    [...theme].flatMap(([variable, value]): TailwindClass[] => {
      const key = new RegExp(`^--${scale}-((?!shadow)(?:(?!--).)*)$`).exec(variable)?.[1];
      if (key === undefined) return [];
      const own = { className: named(key), value, lineHeight: theme.get(`${variable}--line-height`) };
      const mayBeNegative = /^(margin|top|right|bottom|left|inset)/.test(property) && amountOf(value);
      return mayBeNegative ? [own, { className: named(key, '-'), value: `-${value}` }] : [own];
    }),
  );
  const exact = (value: string): TailwindClass => {
    // `text-[var(--x)]` could be a size or a colour.
    const hint =
      value.startsWith('var(') && /^(text|border)/.test(prefix)
        ? property.endsWith('color')
          ? 'color:'
          : 'length:'
        : '';
    return {
      className: named(
        `[${hint}${value
          .replace(/\s*,\s*/g, ',')
          .replace(/\s+/g, '_')
          .replaceAll('"', "'")}]`,
      ),
      value,
    };
  };
  return { onScale, exact };
}

const themes = new WeakMap<PageSheet, Promise<Theme>>();

function themeOf(files: ProjectFiles, sheet: PageSheet): Promise<Theme> {
  const theme = themes.get(sheet) ?? (isVersion4(sheet) ? theme4(files, sheet) : theme3(files));
  themes.set(sheet, theme);
  return theme;
}

const entries = (scale: string, pairs: string): [string, string][] =>
  pairs.split(', ').map((pair) => [`--${scale}-${pair.split('=')[0] ?? ''}`, pair.split('=')[1] ?? '']);

const STEPS = [
  0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52,
  56, 60, 64, 72, 80, 96,
];

const spacing = (steps: number[], px: number): [string, string][] => [
  ['--spacing-px', '1px'],
  ...steps.map((step): [string, string] => [`--spacing-${step}`, `${(step * px) / 16}rem`]),
];

const IN_BOTH: [string, string][] = [
  ...entries('align', 'left=left, center=center, right=right, justify=justify'),
  ...entries('border', '0=0px, =1px, 2=2px, 4=4px, 8=8px'),
  ...entries('radius', 'none=0px, full=9999px'),
  ...entries('leading', 'none=1'),
  ...Array.from({ length: 21 }, (_, step): [string, string] => [`--opacity-${step * 5}`, String(step / 20)]),
];

/** The package's own theme, and over it the project's. */
async function theme4(files: ProjectFiles, sheet: PageSheet): Promise<Theme> {
  const own = (await files.all(STYLE_FILE)).filter(({ text }) => text.includes('@theme'));
  const [input] = await tailwindInputsOf(files);
  const defaults = await packageFile(files, input?.path ?? '', 'theme.css');
  const theme: Theme = new Map();
  for (const { root } of [...(defaults ? [defaults] : []), ...own]) {
    root.walkAtRules('theme', (block) =>
      block.walkDecls(({ prop, value }) => {
        // `--color-*: initial` removes a whole scale.
        if (value !== 'initial') return void theme.set(prop, value);
        for (const name of theme.keys()) if (name.startsWith(prop.replace('*', ''))) theme.delete(name);
      }),
    );
  }
  const unit = amountOf(/--spacing:\s*([^;}]+)/.exec(sheet.text)?.[1] ?? '') ?? 4;
  // Any whole number is a step in this version.
  const steps = [...new Set([...STEPS, ...Array.from({ length: 200 }, (_, step) => step)])];
  return new Map([...IN_BOTH, ...spacing(steps, unit), ...theme]);
}

/** Its theme is a script, which is not run. So what the project's configuration sets is left out. */
async function theme3(files: ProjectFiles): Promise<Theme> {
  const [config] = await files.all(/(^|\/)tailwind\.config\.\w+$/);
  const palette = (await packageFile(files, config?.path ?? '', 'src/public/colors.js'))?.text ?? '';
  const colors = [...palette.matchAll(/(\w+): \{([^}]*)\}/g)].flatMap(([, name = '', shades = '']) =>
    [...shades.matchAll(/(\d+): '(#\w+)'/g)].map(([, shade = '', value = '']): [string, string] => [
      `--color-${name}-${shade}`,
      value,
    ]),
  );
  const sizes =
    'xs=0.75/1, sm=0.875/1.25, base=1/1.5, lg=1.125/1.75, xl=1.25/1.75, 2xl=1.5/2, 3xl=1.875/2.25, 4xl=2.25/2.5, 5xl=3/3, 6xl=3.75/3.75, 7xl=4.5/4.5, 8xl=6/6, 9xl=8/8';
  const scales: Record<string, [string, string][]> = {
    colors: [...entries('color', 'white=#fff, black=#000'), ...colors],
    spacing: spacing(STEPS, 4),
    fontSize: entries('text', sizes).flatMap(([name, pair]) =>
      pair.split('/').map((rem, at): [string, string] => [at ? `${name}--line-height` : name, `${rem}rem`]),
    ),
    fontWeight: entries(
      'font-weight',
      'thin=100, extralight=200, light=300, normal=400, medium=500, semibold=600, bold=700, extrabold=800, black=900',
    ),
    lineHeight: entries('leading', 'tight=1.25, snug=1.375, normal=1.5, relaxed=1.625, loose=2'),
    letterSpacing: entries(
      'tracking',
      'tighter=-0.05em, tight=-0.025em, normal=0em, wide=0.025em, wider=0.05em, widest=0.1em',
    ),
    borderRadius: entries(
      'radius',
      'sm=0.125rem, =0.25rem, md=0.375rem, lg=0.5rem, xl=0.75rem, 2xl=1rem, 3xl=1.5rem',
    ),
    maxWidth: entries(
      'container',
      'xs=20rem, sm=24rem, md=28rem, lg=32rem, xl=36rem, 2xl=42rem, 3xl=48rem, 4xl=56rem, 5xl=64rem, 6xl=72rem, 7xl=80rem',
    ),
  };
  const [replaced = '', extended = ''] = (config?.text ?? '').split(/\bextend\b/);
  const isKept = (scale: string, [variable]: [string, string]) => {
    const names = (text: string, name: string) => new RegExp(`(?<![\\w-])["']?${name}["']?\\s*:`).test(text);
    const key = variable.split('-')[3] ?? '';
    return !names(replaced, scale) && !(names(extended, scale) && names(extended, key));
  };
  return new Map([
    ...IN_BOTH,
    ...Object.entries(scales).flatMap(([scale, list]) => list.filter((entry) => isKept(scale, entry))),
  ]);
}

async function packageFile(files: ProjectFiles, near: string, path: string) {
  for (const directory of [...directoriesAbove(near), '']) {
    const file = await files.read(`${directory}node_modules/tailwindcss/${path}`);
    if (file) return file;
  }
  return undefined;
}
