import { oneLine } from '../../base/text';
import { formatShare } from '../../base/units';
import type { Match } from '../../log/match';
import type { MatchView } from '../../webview/protocol';

/** With each text clipped, these keep a card at about 20 KB. */
const [MAX_FIXES, MAX_UNEXPLAINED] = [20, 8];
const MAX_VALUE_BYTES = 100;

const wholePercent = (share: number) => (share < 0.01 ? '<1%' : `${Math.round(100 * share)}%`);

/** Selectors and values are a page's own words. */
export function matchViewOf({ fixes, unexplained, shareAfter }: Match): MatchView {
  const short = (text: string) => oneLine(text, MAX_VALUE_BYTES);
  return {
    fixes: fixes
      .slice(0, MAX_FIXES)
      .map(({ number, selector, property, from, to, file, line, note, edit, explains }) => ({
        number,
        selector: short(selector),
        property: short(property),
        from: short(from),
        to: short(to),
        note: note && oneLine(note, 200),
        explains: explains === undefined ? undefined : wholePercent(explains),
        place: file && [oneLine(file, 300), line ?? edit?.line].filter(Boolean).join(':'),
      })),
    moreFixes: Math.max(0, fixes.length - MAX_FIXES),
    unexplained: unexplained
      .slice(0, MAX_UNEXPLAINED)
      .map(({ number, text }) => ({ number, text: oneLine(text, 200) })),
    after: shareAfter > 0 ? formatShare(shareAfter) : undefined,
    canApply: fixes.some(({ edit }) => edit),
  };
}
