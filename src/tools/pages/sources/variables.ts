/** Variables that a build replaces, so that no served sheet has them: those of Sass and Less, and Tailwind 3's theme. */
import type { Declaration } from 'postcss';
import { blocksOf } from './blocks';
import type { ProjectFiles } from './project-files';
import { MARKUP_FILE, type Position, type SourceFile, type Span, startOf, STYLE_FILE } from './source-file';
import { isHue, isLiteral, isSameValue } from './values';

export interface Variable {
  file: SourceFile;
  name: string;
  value: Span;
}

/** `$gap`, `theme.$gap`, `#{$gap}` or `@gap`. */
const REFERENCE = /^(?:#\{)?(?:[\w-]+\.)?[$@]([\w-]+)\}?$/;
const MAX_HOPS = 8;

/** The variable that `written` leads to, through any others. It must hold the value that the page got. */
export async function variableBehind(
  files: ProjectFiles,
  from: SourceFile,
  written: string,
  served: string,
  hops = 0,
): Promise<Variable | undefined> {
  const name = REFERENCE.exec(written)?.[1];
  if (name === undefined || hops === MAX_HOPS) return undefined;
  const holders = (await files.all(STYLE_FILE, MARKUP_FILE)).filter(
    (file) => (file === from || STYLE_FILE.test(file.path)) && file.text.includes(name),
  );
  const found: { variable: Variable; rank: number }[] = [];
  for (const file of holders) {
    for (const declaration of declarationsIn(file).filter(({ prop }) => prop === `$${name}`)) {
      const own = variableAt(file, declaration);
      const variable = isLiteral(own.value.text)
        ? isSameValue(own.value.text, served) && own
        : await variableBehind(files, file, own.value.text, served, hops + 1);
      // A `!default` gives way to any other declaration.
      const rank = (declaration.value.includes('!default') ? 0 : 2) + Number(file === from);
      if (variable) found.push({ variable, rank });
    }
  }
  const [best, next] = found.sort((a, b) => b.rank - a.rank);
  return next?.rank === best?.rank ? undefined : best?.variable;
}

/** The variable on the line that a source map gives for a value. */
export function variableOn(
  { file, line }: Position & { file: SourceFile },
  served: string,
): Variable | undefined {
  return declarationsIn(file)
    .filter((declaration) => startOf(declaration).line === line)
    .map((declaration) => variableAt(file, declaration))
    .find(({ value }) => isSameValue(value.text, served));
}

/**
 * The project's variable that a framework was compiled with, such as `$primary`. The framework shows that by serving it
 * as `--bs-primary`. A colour that is no grey is also known by its value, wherever the framework uses it.
 */
export async function frameworkVariableOf(
  files: ProjectFiles,
  served: Declaration,
): Promise<Variable | undefined> {
  const exposed = (
    isHue(served.value) ? blocksOf(served.root()).flatMap(({ declarations }) => declarations) : [served]
  )
    .filter(({ prop, value }) => prop.startsWith('--') && value === served.value)
    .map(({ prop }) => prop.replace(/^--(bs-)?/, () => '$'));
  if (exposed.length === 0) return undefined;
  const found = (await files.all(/\.s[ac]ss$/i))
    .filter(({ text }) => exposed.some((name) => text.includes(name)))
    .flatMap((file) => declarationsIn(file).map((declaration) => variableAt(file, declaration)))
    .filter(({ name, value }) => exposed.includes(name) && isSameValue(value.text, served.value));
  return found.length === 1 ? found[0] : undefined;
}

/** Whether the project's styles use a variable in one place at most, so that changing it changes nothing else. */
export async function isUsedOnce(files: ProjectFiles, { name }: Variable): Promise<boolean> {
  const use = new RegExp(`[$@]${name.slice(1)}(?![\\w-]|\\s*:)`, 'g');
  return (await files.all(STYLE_FILE, MARKUP_FILE)).flatMap(({ text }) => text.match(use) ?? []).length === 1;
}

function declarationsIn(file: SourceFile): Declaration[] {
  const found: Declaration[] = [];
  file.root.walkDecls(/^\$/, (declaration) => void found.push(declaration));
  return found;
}

function variableAt(file: SourceFile, declaration: Declaration): Variable {
  const offset = file.offsetOf(startOf(declaration));
  return {
    file,
    name: file.text.slice(offset, offset + declaration.prop.length),
    value: file.valueOf(declaration),
  };
}

const THEME_ENTRY = /([\w-]+)["']?\s*:\s*\[?\s*(["'])(.+?)\2/dg;

/** The entry of `tailwind.config.js` that ends the class's name, and has its value. */
export async function themeEntryOf(
  files: ProjectFiles,
  className: string,
  served: string,
): Promise<Variable | undefined> {
  const found = (await files.all(/(^|\/)tailwind\.config\.\w+$/)).flatMap((file) =>
    [...file.text.matchAll(THEME_ENTRY)].flatMap(({ 1: key = '', 3: text = '', indices }) => {
      const isNamed = key === 'DEFAULT' || className.endsWith(`-${key}`);
      const value = { text, offset: indices?.[3]?.[0] ?? 0 };
      return isNamed && isSameValue(text, served) ? { file, name: key, value } : [];
    }),
  );
  return found.length === 1 ? found[0] : undefined;
}
