/** What makes a page scroll sideways. */
import type { Page } from 'puppeteer-core';
import * as z from 'zod';
import { SELECTORS } from './selectors';
import { ELEMENTS } from './target-scripts';

const MAX_NAMED = 5;

const OVERFLOW = `(() => {
  ${ELEMENTS}
  ${SELECTORS}
  const html = document.documentElement;
  const width = html.clientWidth;
  const isRtl = getComputedStyle(document.body ?? html).direction === 'rtl';
  const past = ({ left, right }) => Math.round(isRtl ? -left - scrollX : right + scrollX - width);
  const pastText = (node) => {
    const range = new Range();
    range.selectNode(node);
    return node.nodeType === Node.TEXT_NODE && node.data.trim() ? past(range.getBoundingClientRect()) : 0;
  };

  const found = [];
  const visit = (element, isClipped) => {
    const { position, overflowX, display } = getComputedStyle(element);
    if (position === 'fixed' || display === 'none') return;
    // What is positioned escapes the clipping of all below its own containing block.
    if (position === 'absolute' && element.offsetParent === document.body) isClipped = false;
    const clips = overflowX !== 'visible' && element !== html && element !== document.body;
    const own = display === 'contents' ? 0 : past(element.getBoundingClientRect());
    const by = Math.max(own, ...(clips ? [] : [...element.childNodes].slice(0, 200).map(pastText)));
    if (by > 0 && !isClipped) found.push({ element, by });
    // All that is inside an element that is too wide is too wide with it.
    if (own > 0 && !isClipped) return;
    for (const child of [...element.children, ...(element.shadowRoot?.children ?? [])]) visit(child, isClipped || clips);
  };
  visit(html, false);
  return found
    .sort((a, b) => b.by - a.by)
    .slice(0, ${MAX_NAMED})
    .map(({ element, by }) => ({ selector: selectorOf(element), by }));
})()`;

const overflowSchema = z.array(z.object({ selector: z.string(), by: z.number() }));

/** The outermost elements that pass the page's edge, each by so many CSS pixels. The furthest come first. */
export type Overflow = z.infer<typeof overflowSchema>;

export async function overflowOf(page: Page): Promise<Overflow> {
  return overflowSchema.parse(await page.evaluate(OVERFLOW));
}
