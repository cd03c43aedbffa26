import { areaOf, grown, wholeOf } from '../../geometry';
import type { Pixels } from '../../types';
import { Plane } from './plane';
import { bestFirst, distinct, Template, UNMOVED } from './template';

/** The template is reduced to about this many pixels, which blurs away that the two differ in detail. */
const COARSE_AREA = 1200;

const MAX_PLACES = 6;
/** Of about two words, and how far a wrong style may have moved them. */
const [TILE, MAX_TILES, TILE_REACH] = [{ width: 64, height: 20 }, 24, 20];

/** Where on a page the mockup of one component fits best. Its outline finds the likely places, and its details choose. */
export function locate(
  mockup: Pixels,
  page: Pixels,
): { x: number; y: number; correlation: number } | undefined {
  const [wanted, whole] = [Plane.brightnessOf(mockup), Plane.brightnessOf(page)];
  const factor = 2 ** Math.max(1, Math.round(Math.log2(areaOf(mockup) / COARSE_AREA) / 2));
  const peaks = new Template(wanted.edges().blurred(), wholeOf(wanted)).search(
    whole.edges().blurred(),
    wholeOf(whole),
    1,
    factor,
  );
  const [tiles, blurred] = [tilesOf(wanted.blurred()), whole.blurred()];
  return distinct(peaks.sort(bestFirst), TILE_REACH, MAX_PLACES)
    .map(({ x, y, correlation }) => {
      const window = grown({ x, y, width: 0, height: 0 }, TILE_REACH);
      const fits = tiles.map((tile) => {
        const [peak] = tile.search(blurred, window, 1, 2).sort(bestFirst);
        return peak ? tile.refine(blurred, peak, true).correlation ** 4 : 0;
      });
      return {
        x: Math.round(x),
        y: Math.round(y),
        correlation: fits.reduce((sum, fit) => sum + fit, correlation) / (fits.length + 1),
      };
    })
    .sort((a, b) => b.correlation - a.correlation)[0];
}

/** Those with the most in them. */
function tilesOf(picture: Plane): Template[] {
  const tiles: Template[] = [];
  for (let y = 0; y + TILE.height <= picture.height; y += TILE.height)
    for (let x = 0; x + TILE.width <= picture.width; x += TILE.width)
      tiles.push(new Template(picture, { x, y, ...TILE }));
  return tiles
    .filter(({ contrast }) => contrast > 6)
    .sort((a, b) => b.contrast - a.contrast)
    .slice(0, MAX_TILES);
}

/** How alike the two are at a glance, from their top left: up to 1. */
export function likeness(mockup: Pixels, page: Pixels): number {
  const glanceAt = (picture: Pixels) => Plane.brightnessOf(picture).edges().reduced(8).blurred();
  const [wanted, drawn] = [glanceAt(mockup), glanceAt(page)];
  const shared = { x: 0, y: 0, width: wanted.width, height: Math.min(wanted.height, drawn.height) };
  return new Template(wanted, shared).refine(drawn, UNMOVED, true).correlation;
}
