import type { ResultPart } from '../../../session/entries';
import { MAX_TEXT_LENGTH } from './limits';

/** What a part weighs in the log when it is empty, so that countless small ones are bounded too. */
const MIN_PART_LENGTH = 25;

/** Fits the text of all parts together into the limit, and says so where some was left out. */
export function boundText(parts: ResultPart[]): { parts: ResultPart[]; changed: boolean } {
  const bounded: ResultPart[] = [];
  let [room, leftOut, changed] = [MAX_TEXT_LENGTH, 0, false];
  for (const part of parts) {
    if (part.type !== 'text') {
      bounded.push(part);
      continue;
    }
    const splitsPair = (part.text.codePointAt(room - 1) ?? 0) > 0xffff;
    const taken = part.text.slice(0, splitsPair ? room - 1 : room);
    // Providers refuse a request with half a surrogate pair in it.
    const text = taken.replace(/\p{Cs}/gu, '\uFFFD');
    if (text !== '') bounded.push({ type: 'text', text });
    changed ||= text !== part.text;
    leftOut += part.text.length - taken.length;
    room = Math.max(0, room - Math.max(part.text.length, MIN_PART_LENGTH));
  }
  if (leftOut > 0) {
    const count = leftOut.toLocaleString('en-US');
    bounded.push({
      type: 'text',
      text: `[The result was shortened: ${count} more characters are not shown.]`,
    });
  }
  return { parts: bounded, changed };
}
