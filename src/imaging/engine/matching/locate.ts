import { wholeOf } from '../../geometry';
import type { Pixels } from '../../types';
import { Plane } from './plane';
import { Template, UNMOVED } from './template';

/** The template is reduced to about this many pixels, which blurs away that the two differ in detail. */
const COARSE_AREA = 1200;

/** Where on a page the mockup of one component fits best, by the correlation of their edges. */
export function locate(
  mockup: Pixels,
  page: Pixels,
): { x: number; y: number; correlation: number } | undefined {
  const [wanted, whole] = [Plane.brightnessOf(mockup).edges(), Plane.brightnessOf(page).edges()];
  const factor = 2 ** Math.max(1, Math.round(Math.log2((mockup.width * mockup.height) / COARSE_AREA) / 2));
  const [best] = new Template(wanted.blurred(), wholeOf(wanted))
    .search(whole.blurred(), wholeOf(whole), 1, factor)
    .sort((a, b) => b.correlation - a.correlation);
  return best && { x: Math.round(best.x), y: Math.round(best.y), correlation: best.correlation };
}

/** How alike the two are at a glance, from their top left: up to 1. */
export function likeness(mockup: Pixels, page: Pixels): number {
  const glanceAt = (picture: Pixels) => Plane.brightnessOf(picture).edges().reduced(8).blurred();
  const [wanted, drawn] = [glanceAt(mockup), glanceAt(page)];
  const shared = { x: 0, y: 0, width: wanted.width, height: Math.min(wanted.height, drawn.height) };
  return new Template(wanted, shared).refine(drawn, UNMOVED, true).correlation;
}
