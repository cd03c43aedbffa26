import { layOut, magnified, sameSize } from '../geometry';
import type { Placement, Region, Size } from '../types';
import type { Source } from './source';

/** The steps along a drawing's longer side in which it is laid out. */
const STEPS = 1_000_000;

/**
 * `layOut` for a region of a source. A drawing is not cut at whole pixels: in an icon of 24, one pixel is many of
 * the result, and rounding to it would squash the picture or put it off centre.
 */
export function layOutSource(source: Source, region: Region, placement: Placement, wholeFactor = false) {
  const isSized = placement.size?.width !== undefined || placement.size?.height !== undefined;
  if (!source.exactSize || !isSized) return layOut(region, placement, wholeFactor);
  const exact = exactRegion(source, region);
  const factor = STEPS / Math.max(exact.width, exact.height);
  const layout = layOut(magnified(exact, factor), placement);
  return { ...layout, region: magnified(layout.region, 1 / factor) };
}

/** The whole of a drawing has the shape that it had before its size was rounded. */
export function exactRegion(source: Pick<Source, keyof Size | 'exactSize'>, region: Region): Region {
  return sameSize(region, source) ? { ...region, ...source.exactSize } : region;
}
