import { posix } from 'node:path';
import type { Declaration, Root } from 'postcss';
import { sha256 } from '../../../base/hash';
import { parseStyles } from '../../../browser/parse-styles';
import type { SourceEdit } from '../../../log/match';

/** Both from 1, as postcss counts. They are the same whatever a file's line endings are, and offsets are not. */
export interface Position {
  line: number;
  column: number;
}

export interface Span {
  offset: number;
  text: string;
}

export const STYLE_FILE = /\.(p?css|postcss|s[ac]ss|less)$/i;
export const MARKUP_FILE =
  /\.(x?html?|vue|svelte|astro|php|erb|ejs|hbs|njk|twig|liquid|jinja2?|cshtml|razor|heex)$/i;
export const SCRIPT_FILE = /\.([cm]?[jt]s|[jt]sx|mdx)$/i;

/** A text file of the project, and the styles that it holds. */
export class SourceFile {
  private styles: { text: string } | undefined;
  private starts: number[] | undefined;

  /** `text` has line feeds only, and no byte order mark. */
  constructor(
    readonly path: string,
    readonly text: string,
  ) {}

  /** Each node is at its line and column in the file, but its text may differ, so take a value from `valueOf`. */
  get root(): Root {
    return parseStyles((this.styles ??= { text: asCss(this.path, this.text) }));
  }

  /** Spares a second parse of a file that a page has loaded as it is. */
  shareParseOf(sheet: { text: string }): void {
    if (sheet.text === this.text) this.styles ??= sheet;
  }

  offsetOf({ line, column }: Position): number {
    return (this.lineStarts[line - 1] ?? this.text.length) + column - 1;
  }

  positionOf(offset: number): Position {
    const index = this.lineStarts.findLastIndex((start) => start <= offset);
    return { line: index + 1, column: offset - (this.lineStarts[index] ?? 0) + 1 };
  }

  /** Without `!important` or `!default`. */
  valueOf(declaration: Declaration): Span {
    const start = this.offsetOf(startOf(declaration));
    const offset = start + declaration.prop.length + (declaration.raws.between?.length ?? 0);
    const written = this.text.slice(
      offset,
      offset + (declaration.raws.value?.raw ?? declaration.value).length,
    );
    const text = written.replace(/(\s*(!default|!global|\/\*[^]*?\*\/))*\s*$/, '').trimStart();
    return { offset: offset + written.indexOf(text), text };
  }

  indentOf(line: number): string {
    return /^[ \t]*/.exec(this.text.slice(this.offsetOf({ line, column: 1 })))?.[0] ?? '';
  }

  edit({ offset, text }: Span, newText: string): SourceEdit {
    const { line, column } = this.positionOf(offset);
    const end = this.text.indexOf('\n', offset + text.length);
    const lines = this.text.slice(offset - column + 1, end < 0 ? undefined : end);
    return { line, column, oldText: text, newText, linesHash: sha256(lines).slice(0, 16) };
  }

  private get lineStarts(): number[] {
    return (this.starts ??= [0, ...Array.from(this.text.matchAll(/\n/g), ({ index }) => index + 1)]);
  }
}

export function startOf({ source }: { source?: { start?: Position } }): Position {
  return source?.start ?? { line: 1, column: 1 };
}

const blank = (text: string) => text.replace(/[^\n]/g, ' ');

/** One parser then reads all of these languages, and gets past what it does not know. */
function asCss(path: string, text: string): string {
  const extension = posix.extname(path).toLowerCase();
  if (extension === '.css') return text;
  if (extension === '.sass') return withBraces(withoutPreprocessor(text));
  if (STYLE_FILE.test(path)) return withoutPreprocessor(text);
  return text.replace(
    /(<style(?=[\s>])[^>]*>)([^]*?)(?=<\/style|$)|<!--[^]*?-->|[^][^<]*/gi,
    (all, tag?: string, styles = '') => {
      if (tag === undefined) return blank(all);
      return blank(tag) + (/\blang=/.test(tag) ? withoutPreprocessor(String(styles)) : String(styles));
    },
  );
}

/** Blanks `//` comments, and turns the braces of `#{…}` and `@{…}` into parentheses. Less's variables become Sass's. */
function withoutPreprocessor(text: string): string {
  return text
    .replace(
      /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|url\([^)]*\)|\/\*[^]*?\*\/|(\/\/.*)/g,
      (all, comment) => (comment ? blank(all) : all),
    )
    .replace(/[#@]\{([^{}]*)\}/g, '#($1)')
    .replace(/@(?=[\w-]+\s*:\s)/g, '$');
}

/** Sass's indented syntax with braces and semicolons, which go at the ends of the lines. */
function withBraces(text: string): string {
  const lines = text.split('\n');
  const depths = lines.map((line) => line.search(/\S/));
  const open: number[] = [];
  const closed = lines.map((line, index) => {
    const depth = depths[index] ?? -1;
    if (depth < 0 || line.trimEnd().endsWith(',')) return line;
    const next = depths.find((each, at) => at > index && each >= 0) ?? 0;
    if (next > depth) return open.push(depth) && `${line}{`;
    const ending = open.splice(open.findLastIndex((outer) => outer < next) + 1);
    return `${line};${'}'.repeat(ending.length)}`;
  });
  return closed.join('\n');
}
