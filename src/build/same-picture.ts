import type { Comparison } from '../imaging/comparison';
import type { Imaging } from '../imaging/image-worker';
import { ImageError } from '../imaging/types';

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
  const compareWith = (bytes: Uint8Array) =>
    imaging.compare(
      { bytes: before, label: 'The file' },
      { bytes, label: 'The new picture' },
      MAX_DRAWN_PIXELS,
      signal,
    );
  try {
    const comparison = await compareWith(after);
    const { sizes, factors, differing, tolerated, frames, width } = comparison;
    if (factors.some((factor) => factor !== 1) || sizes[0].height !== sizes[1].height) return false;
    if (likeness === 'pixels')
      return differing + tolerated.onEdges === 0 && !tolerated.faint && (frames?.timing ?? 'same') === 'same';
    if (differing === 0) return !hasOtherShade(comparison);
    // A real change leaves most edges as they were. Another machine draws all text a little differently.
    if (tolerated.onEdges < differing || frames) return false;
    // Hinting moves strokes by up to a pixel. At half the size that is gone, and a changed digit is not.
    const size = { width: Math.ceil(width / 2) };
    const half = await imaging.convert(after, { size, format: 'png', quick: true }, signal);
    return (await compareWith(half.bytes)).differing === 0;
  } catch (error) {
    // Such as an icon of several sizes, which cannot be compared.
    if (error instanceof ImageError) return false;
    throw error;
  }
}

/** A comparison forgives a flat colour that is a shade off. Here somebody may have changed it on purpose. */
function hasOtherShade({ tolerated, isLossy }: Comparison): boolean {
  const [one = [], other = []] = tolerated.faint?.shade?.colors ?? [];
  return one.some((level, channel) => Math.abs(level - (other[channel] ?? 0)) > (isLossy ? 2 : 1));
}
