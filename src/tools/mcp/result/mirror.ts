import { isDeepStrictEqual } from 'node:util';
import { parseJson } from '../../../text/json';

/** A text that is longer still is no mirror, and is not worth parsing. */
const MAX_INDENTED_GROWTH = 100;

/**
 * Whether `structured` only repeats the content. Server libraries serialize it into a text block, or wrap the
 * text, the list of texts or the blocks themselves in an object of one key, such as `result`.
 */
export function mirrorsContent(structured: unknown, texts: string[], content: unknown): boolean {
  const longest = JSON.stringify(structured).length * MAX_INDENTED_GROWTH;
  const parsed = texts.map((text) => (text.length > longest ? text : (parseJson(text) ?? text)));
  const forms = [...texts, ...parsed, texts, parsed, content];
  const values = typeof structured === 'object' && structured !== null ? Object.values(structured) : [];
  const candidates: unknown[] = values.length === 1 ? [structured, values[0]] : [structured];
  return candidates.some((candidate) => forms.some((form) => isDeepStrictEqual(candidate, form)));
}
