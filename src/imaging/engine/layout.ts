import { layOut, sameSize } from '../geometry';
import type { Placement, Region, Size } from '../types';
import type { Source } from './source';

/** The steps along a drawing's longer side in which it is laid out. */
const STEPS = 1_000_000;

/**
 * `layOut` for a region of a source. A drawing is not cut at whole pixels: in an icon of 24, one pixel is many of
 * the result, and rounding to it would squash the picture or put it off centre.
 */
export function layOutSource(
  source: Source & { exactSize?: Size },
  region: Region,
  placement: Placement,
  wholeFactor = false,
) {
  const { exactSize } = source;
  const isSized = placement.size?.width !== undefined || placement.size?.height !== undefined;
  if (!exactSize || !isSized) return layOut(region, placement, wholeFactor);
  const exact = sameSize(region, source) ? { ...region, ...exactSize } : region;
  const factor = STEPS / Math.max(exact.width, exact.height);
  const layout = layOut(times(exact, factor), placement);
  return { ...layout, region: times(layout.region, 1 / factor) };
}

function times({ x, y, width, height }: Region, factor: number): Region {
  return { x: x * factor, y: y * factor, width: width * factor, height: height * factor };
}
