import type { Color } from './types';

/** A grey that is seen as a block on both light and dark pages. */
export const REDACTED: Color = [75, 82, 96, 255];

export interface MainColor {
  color: Color;
  /** Of the pixels, from 0 to 1. */
  share: number;
  /** Otherwise it is the mean of pixels that vary, or comes from a lossy file. */
  isExact: boolean;
}

/** As CSS writes it, with the alpha only where it is not opaque. */
export function hexOf(color: Color): string {
  if (color[3] === 0) return 'transparent';
  const channels = color[3] === 255 ? color.slice(0, 3) : color;
  return `#${channels.map((channel) => channel.toString(16).padStart(2, '0')).join('')}`;
}
