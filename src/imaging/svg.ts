import { leadingText } from './bytes';

/** Drawing programs put long licences and entity lists before the root. */
const PROLOG_BYTES = 64 * 1024;

/** The opening `<svg …>` tag, if that is the document's root element. */
export function svgRootTag(bytes: Uint8Array): string | undefined {
  const text = leadingText(bytes, PROLOG_BYTES);
  const prologItem = /\s*(?:<\?[^]*?\?>|<!--[^]*?-->|<!DOCTYPE\s+svg[^>[]*(?:\[[^]*?\]\s*)?>)/iy;
  let start = 0;
  while (prologItem.test(text)) start = prologItem.lastIndex;
  return /^<(?:[\w-]+:)?svg(?=[\s/>])[^>]*>?/.exec(text.slice(start).trimStart())?.[0];
}
