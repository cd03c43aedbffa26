import { ImageError } from '../imaging/types';
import type { Comparison } from '../imaging/comparison';
import type { Imaging } from '../imaging/image-worker';

/** Nobody looks at the picture of the differences. */
const MAX_DRAWN_PIXELS = 1024;

/**
 * How alike two files must be. `pixels` allows for another encoder. `looks` also allows for another machine's
 * antialiasing and hinting, and for the pace at which a page was recorded.
 */
export type Likeness = 'pixels' | 'looks';

export async function isSamePicture(
  imaging: Imaging,
  [before, after]: [Uint8Array, Uint8Array],
  likeness: Likeness,
  signal: AbortSignal,
): Promise<boolean> {
  try {
    const [a, b] = [
      { bytes: before, label: 'The file' },
      { bytes: after, label: 'The new picture' },
    ];
    return isAlike(await imaging.compare(a, b, MAX_DRAWN_PIXELS, signal), likeness);
  } catch (error) {
    // Such as an icon of several sizes, which cannot be compared.
    if (error instanceof ImageError) return false;
    throw error;
  }
}

function isAlike(
  { differing, factors, tolerated, frames, isLossy }: Comparison,
  likeness: Likeness,
): boolean {
  if (differing > 0 || factors.some((factor) => factor !== 1)) return false;
  const { faint, onEdges } = tolerated;
  if (likeness === 'pixels') return !faint && onEdges === 0 && (frames?.timing ?? 'same') === 'same';
  // A comparison forgives a flat colour that is a shade off. Here somebody may have changed it on purpose.
  const [one = [], other = []] = faint?.shade?.colors ?? [];
  return one.every((level, channel) => Math.abs(level - (other[channel] ?? 0)) <= (isLossy ? 2 : 1));
}
