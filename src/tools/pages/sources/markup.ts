/** Finds an element's `class` or `style` in the HTML or the component that writes it. */
import { looksBuilt, type ProjectFiles } from './project-files';
import { MARKUP_FILE, SCRIPT_FILE, type SourceFile, type Span } from './source-file';
import { isSameValue } from './values';

export interface PageElement {
  selector: string;
  tag: string;
  attributes: Record<string, string>;
  /** The start of its text. */
  text: string;
  /** Its place among the elements that have the same tag, `class` and `style`, from 0, and their number. */
  among?: { index: number; count: number };
}

interface InMarkup {
  file: SourceFile;
  span: Span;
}

interface Candidate extends InMarkup {
  /** From 0 to 1: how much of the element's attribute it accounts for. */
  share: number;
}

/** Where the class is written. `page` is the HTML file of a page of the folder. */
export function classInMarkup(
  files: ProjectFiles,
  page: string | undefined,
  element: PageElement,
  name: string,
) {
  const classes = new Set(element.attributes.class?.split(/\s+/).filter(Boolean));
  const word = new RegExp(`(?<=["'\`\\s}]|=)${name.replace(/[^\w]/g, '\\$&')}(?=["'\`\\s>]|\\$?\\{)`, 'g');
  return likeliest(files, page, element, (file) =>
    [...file.text.matchAll(word)].flatMap(({ index: offset }) => {
      const words = stringAround(file.text, offset)
        .replace(/\$?\{[^}]*\}*|<[%?].*?[%?]>/g, ' ')
        .split(/\s+/)
        .filter(Boolean);
      // A tag may put its classes together from several strings.
      const { name: tag, before, after } = tagAround(file.text, offset);
      const near = new Set(tag ? `${before}${after.split(/(?<!=)>/)[0] ?? ''}`.split(/[\s"'`]|\$?\{/) : []);
      const share =
        [...classes].filter((each) => words.includes(each) || near.has(each)).length / classes.size;
      // Prose and other elements have words that this element lacks.
      return words.every((each) => classes.has(each)) ? { file, span: { offset, text: name }, share } : [];
    }),
  );
}

/** From the quote before `offset` to the next of its kind. An attribute without quotes has one word. */
function stringAround(text: string, offset: number): string {
  if (text[offset - 1] === '=') return /^[^\s>]*/.exec(text.slice(offset))?.[0] ?? '';
  const before = text.slice(Math.max(0, offset - MAX_TAG_CHARS), offset).replace(/\$?\{[^{}]*\}+/g, ' ');
  const [, quote = '"', start = ''] = /(["'`])([^"'`]*)$/.exec(before) ?? [];
  const after = text.slice(offset, offset + MAX_TAG_CHARS).replace(/\$?\{[^{}]*\}+/g, ' ');
  return start + (after.split(quote)[0] ?? '');
}

/** Where the value is written, in `style="font-size: 18px"` or `style={{ fontSize: 18 }}`. Its quotes are no part of it. */
export function styleInMarkup(
  files: ProjectFiles,
  page: string | undefined,
  element: PageElement,
  { property, from }: { property: string; from: string },
) {
  const camelCase = property.replace(/(?<=\w)-(\w)/g, (_, letter: string) => letter.toUpperCase());
  const names = [property, camelCase].map((name) => name.replace(/[^\w]/g, '\\$&')).join('|');
  const entry = new RegExp(
    `(?<![\\w-])(?:${names})["']?\\s*:\\s*(?:(["'\`])(.*?)\\1(?=\\s*[,}])|([\\d.-]+)(?=\\s*[,}])|([^;"<>]+))`,
    'dgi',
  );
  const whole = element.attributes.style ?? '';
  return likeliest(files, page, element, (file) =>
    [...file.text.matchAll(entry)].flatMap((match) => {
      const group = [2, 3, 4].find((each) => match[each] !== undefined) ?? 0;
      const written = match[group] ?? '';
      // A single quote without a partner ends the attribute.
      const isUnpaired = written.split("'").length % 2 === 0;
      const text = written.replace(isUnpaired ? /'[^']*$/ : '', '').replace(/\s*(!important\s*)?$/, '');
      const tag = tagAround(file.text, match.index);
      const isIt = isSameValue(text, from) || isSameValue(`${text}px`, from);
      if (!isIt || !/style\s*=/.test(tag.before)) return [];
      const span = { offset: match.indices?.[group]?.[0] ?? 0, text };
      return { file, span, share: (tag.before + tag.after).includes(whole) ? 1 : 0.4 };
    }),
  );
}

const MAX_TAG_CHARS = 1000;
const TEXT_CHARS = 24;

/** The tag that `offset` is in, in two halves. The second runs on to the next tag, so it has the text that follows. */
function tagAround(text: string, offset: number): { name?: string; before: string; after: string } {
  const [, name, before = ''] =
    /<([a-z][\w.:-]*)((?:[^<>]|=>)*)$/i.exec(text.slice(Math.max(0, offset - MAX_TAG_CHARS), offset)) ?? [];
  return { name, before, after: text.slice(offset, offset + MAX_TAG_CHARS).split('<')[0] ?? '' };
}

/** Half of the attribute, or less of it and the element's text. */
const MIN_EVIDENCE = 0.5;

/** Undefined where two places fit as well, unless the page has an element for each. */
async function likeliest(
  files: ProjectFiles,
  page: string | undefined,
  element: PageElement,
  candidatesIn: (file: SourceFile) => Candidate[],
): Promise<InMarkup | undefined> {
  const own = page === undefined ? undefined : await files.read(page);
  const isBuilt = own !== undefined && (await files.isIgnored(own.path));
  const inPage = own && !isBuilt ? candidatesIn(own) : [];
  const candidates = inPage.some(({ share }) => share === 1)
    ? inPage
    : (await files.all(MARKUP_FILE, SCRIPT_FILE))
        // The folder's other pages did not write this one, unless a build made it from them.
        .filter(({ path }) => !own || isBuilt || path === own.path || !/\.x?html?$/i.test(path))
        .flatMap(candidatesIn);
  const ranked = candidates
    .map((candidate) => ({ ...candidate, ...evidenceFor(candidate, element) }))
    .filter(({ isOtherTag, evidence }) => !isOtherTag && evidence >= MIN_EVIDENCE);
  const sources = ranked.filter(({ file }) => !looksBuilt(file.path));
  const likely = sources.length > 0 ? sources : ranked;
  const whole = likely.filter(({ share }) => share === 1);
  if (whole.length === element.among?.count && new Set(whole.map(({ file }) => file)).size === 1) {
    const inOrder = whole[element.among.index];
    if (likely.every(({ evidence }) => evidence <= (inOrder?.evidence ?? 0))) return inOrder;
  }
  const [best, next] = likely.sort((a, b) => b.evidence - a.evidence);
  return best?.evidence === next?.evidence ? undefined : best;
}

function evidenceFor({ file, span, share }: Candidate, element: PageElement) {
  const { name, before, after } = tagAround(file.text, span.offset);
  const tag = element.tag.toLowerCase();
  const flat = (text: string) => text.replace(/\s+/g, '');
  const text = flat(element.text).slice(0, TEXT_CHARS);
  const following = flat(
    file.text.slice(span.offset, span.offset + MAX_TAG_CHARS).replace(/^(?:=>|[^>])*>|<[^>]*>/g, ''),
  );
  const others = Object.entries(element.attributes).filter(
    ([attribute, value]) =>
      value !== '' &&
      new RegExp(`\\b${attribute.replace(/\W/g, '\\$&')}\\w*=`).test(before + after) &&
      (before + after).includes(value),
  );
  return {
    // A component, whose name has a capital or a dot, may hand its class to any element.
    isOtherTag: name !== undefined && /^[a-z\d]+$/.test(name) && name !== tag,
    evidence:
      share +
      (name === tag ? 0.05 : 0) +
      (text !== '' && following.startsWith(text) ? 0.5 : 0) +
      0.1 * others.length,
  };
}
