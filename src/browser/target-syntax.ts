/** Reads a target: CSS or `text=…`, and the forms of other browser tools, which models write by habit. */

/** `isWhole` where it was quoted, so that no longer text matches. */
interface Words {
  text: string;
  isWhole: boolean;
}

/** Each part looks inside what the one before it found, except that `nth` and `hasText` choose among those. */
export type TargetPart =
  | { css: string }
  | { xpath: string }
  | { words: Words }
  | { role: string; name?: Words }
  | { hasText: string }
  | { nth: number };

const QUOTED = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const TEXT_PSEUDO_CLASS = new RegExp(
  String.raw`::?(?:has-text|contains|text|text-is|-p-text)\(\s*(${QUOTED}|[^)]*)\s*\)`,
);

/** As "Sign in" without its `text=`. Nobody writes the name of an element so. */
const PLAIN_WORDS = /^\p{Lu}\p{Ll}[^#.[\]:>*+~=]*$/u;

const isQuoted = (text: string) => new RegExp(`^(${QUOTED})$`).test(text);

export function partsOf(target: string): TargetPart[] {
  return target
    .trim()
    .split(/\s+>{2,4}\s+/)
    .flatMap(partsOfOne);
}

function partsOfOne(written: string): TargetPart[] {
  const [, kind = '', value = ''] = /^([\w-]+)\s*=\s*(.+)$/s.exec(written) ?? [];
  if (/^(text|label|placeholder|alt|title)$/i.test(kind)) return [{ words: wordsOf(value) }];
  if (kind === 'nth' && /^-?\d+$/.test(value)) return [{ nth: Number(value) }];
  if (kind === 'xpath') return [{ xpath: value }];
  if (/^\(?\/\//.test(written)) return [{ xpath: written }];
  if (/^(id|name|data-[\w-]+)$/.test(kind))
    return [{ css: `[${kind}=${JSON.stringify(wordsOf(value).text)}]` }];
  const [, role, name] =
    (kind === 'role' && /^(\w+)(?:\s*\[name\s*=\s*(.+?)(?: ?[is])?\])?$/.exec(value)) || [];
  if (role) return [{ role, name: name ? { ...wordsOf(name), isWhole: false } : undefined }];
  if (isQuoted(written) || PLAIN_WORDS.test(written)) return [{ words: wordsOf(written) }];
  return partsOfCss((kind === 'css' ? value : written).replace(/:visible(?![\w-])/g, ''));
}

function partsOfCss(css: string): TargetPart[] {
  const found = TEXT_PSEUDO_CLASS.exec(css);
  if (!found) return [{ css }];
  const [before, after] = [css.slice(0, found.index), css.slice(found.index + found[0].length).trim()];
  const { text } = wordsOf(found[1] ?? '');
  const own: TargetPart[] = /\S$/.test(before)
    ? [{ css: before }, { hasText: text }]
    : [...(before ? [{ css: before }] : []), { words: { text, isWhole: false } }];
  return after ? [...own, ...partsOfCss(after.startsWith('>') ? `:scope ${after}` : after)] : own;
}

function wordsOf(written: string): Words {
  const isWhole = isQuoted(written.trim());
  return { text: isWhole ? written.trim().slice(1, -1).replace(/\\(.)/g, '$1') : written, isWhole };
}
