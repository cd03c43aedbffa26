/** A size as people write it, for the tools and the composer alike. A page bundles this, so it uses nothing of Node. */
import { MAX_ENCODED_EDGE, MAX_PIXELS } from './limits';
import type { Size } from './types';

/** "2x" or "x2" up to 10, and any fraction or percentage: as likely a factor as a side. */
const FACTOR = /^@?(?:(?:\d|10|\d*[.,]\d+) ?[x×]|[x×] ?(?:\d|10|\d*[.,]\d+)|[\d.,]+ ?%)$/i;

/** One side alone keeps the picture's ratio, and a bare number is the width. */
export function readSize(written: string): { size: Partial<Size> } | { problem: 'factor' | 'unusable' } {
  const text = written.trim();
  if (FACTOR.test(text)) return { problem: 'factor' };
  const [, across, down] = /^(\d+)?\s*(?:px)?\s*(?:[x×*]\s*(\d+)?\s*(?:px)?)?$/i.exec(text) ?? [];
  const sides = [across, down].flatMap((side) => (side === undefined ? [] : Number(side)));
  const area = sides.reduce((product, side) => product * side, 1);
  if (sides.length === 0 || area === 0 || area > MAX_PIXELS || Math.max(...sides) > MAX_ENCODED_EDGE) {
    return { problem: 'unusable' };
  }
  return { size: { ...(across && { width: Number(across) }), ...(down && { height: Number(down) }) } };
}

/** As `readSize` reads it back. */
export function writeSize({ width, height }: Partial<Size>): string {
  if (height === undefined) return String(width ?? '');
  const text = `${width ?? ''}x${height}`;
  return FACTOR.test(text) ? `${text}px` : text;
}
