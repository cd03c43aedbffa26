/** Gathers the pixels that differ into patches, and says how each differs. */
import { grown, overlap, wholeOf } from '../../geometry';
import type { Mockup, PaintedPart, Patch, PatchShape } from '../../matching';
import type { Pixels, Region } from '../../types';
import { apart, eachDifference, ownersIn, sumsIn } from './distance';
import { Plane } from './plane';
import { type Pose, Template, UNMOVED } from './template';

const CELL = 8;

interface Cell {
  left: number;
  top: number;
  right: number;
  bottom: number;
  pixels: number;
  levels: number;
}

export function findPatches(mockup: Mockup, render: Pixels, parts: PaintedPart[]): Patch[] {
  const { width } = render;
  const columns = Math.ceil(width / CELL) + 2;
  const owners = ownersIn(wholeOf(render), parts);
  const cellsByPart = parts.map(() => new Map<number, Cell>());
  eachDifference(mockup, render, wholeOf(render), (index, levels) => {
    const x = index % width;
    const y = (index - x) / width;
    const cells = cellsByPart[owners[index] ?? 0];
    const key = Math.floor(y / CELL) * columns + Math.floor(x / CELL);
    const cell = cells?.get(key);
    if (!cell) return void cells?.set(key, { left: x, top: y, right: x, bottom: y, pixels: 1, levels });
    cell.left = Math.min(cell.left, x);
    cell.right = Math.max(cell.right, x);
    cell.bottom = y;
    cell.pixels++;
    cell.levels += levels;
  });
  // Two cells across reach over the space between words.
  const neighbours = [-1, 0, 1].flatMap((down) => [-2, -1, 0, 1, 2].map((across) => down * columns + across));
  return cellsByPart.flatMap((cells, part) => {
    const patches: Patch[] = [];
    for (const [first, start] of cells) {
      const [reached, whole] = [[first], { ...start }];
      let fullest = start;
      cells.delete(first);
      for (const key of reached) {
        for (const step of neighbours) {
          const cell = cells.get(key + step);
          if (!cell) continue;
          cells.delete(key + step);
          reached.push(key + step);
          whole.left = Math.min(whole.left, cell.left);
          whole.top = Math.min(whole.top, cell.top);
          whole.right = Math.max(whole.right, cell.right);
          whole.bottom = Math.max(whole.bottom, cell.bottom);
          whole.pixels += cell.pixels;
          whole.levels += cell.levels;
          if (cell.pixels > fullest.pixels) fullest = cell;
        }
      }
      patches.push({
        region: regionOf(whole),
        sample: regionOf(fullest),
        part,
        pixels: whole.pixels,
        levels: whole.levels,
      });
    }
    return patches;
  });
}

function regionOf({ left, top, right, bottom }: Cell): Region {
  return { x: left, y: top, width: right - left + 1, height: bottom - top + 1 };
}

/** Along a line, the mockup's letters may lie up to `drift` pixels from the page's. */
export function describeShapes(
  mockup: Mockup,
  render: Pixels,
  regions: Region[],
  drift: number,
): PatchShape[] {
  if (regions.length === 0) return [];
  const [wanted, drawn] = [Plane.brightnessOf(mockup).blurred(), Plane.brightnessOf(render).blurred()];
  return regions.map((patch) => {
    const region = overlap(grown(patch, 2), render) ?? patch;
    const sums = sumsIn(render, region);
    return {
      detail: { mockup: detailIn(mockup, region), page: detailIn(render, region) },
      tint: Math.max(...sumsIn(mockup, region).map((sum, channel) => Math.abs(sum - (sums[channel] ?? 0)))),
      misfit: worstMisfit(wanted, drawn, region, drift),
    };
  });
}

/** About three letters, so that one other digit shows. */
const TILE = 20;
const MAX_TILES = 400;

function worstMisfit(mockup: Plane, render: Plane, region: Region, drift: number): number {
  const [columns, rows] = [Math.ceil(region.width / TILE), Math.ceil(region.height / TILE)];
  const tiles = Array.from({ length: Math.min(MAX_TILES, columns * rows) }, (_, index) => {
    const x = Math.round(region.x + (((index % columns) + 0.5) * region.width) / columns - TILE / 2);
    const y = Math.round(region.y + ((Math.floor(index / columns) + 0.5) * region.height) / rows - TILE / 2);
    return new Template(render, overlap({ x, y, width: TILE, height: TILE }, render) ?? region);
  });
  // A tile with only a picture's texture or the tip of a letter in it says nothing.
  const least = Math.max(4, ...tiles.map(({ contrast }) => 0.4 * contrast));
  let worst = 0;
  let pose: Pose = UNMOVED;
  for (const [index, tile] of tiles.entries()) {
    if (index % columns === 0) pose = UNMOVED;
    if (tile.contrast < least || worst > 0.5) continue;
    const fit = tile.refine(mockup, pose, true);
    if (Math.abs(fit.x) <= drift && Math.abs(fit.y) <= Math.min(2, drift)) pose = fit;
    worst = Math.max(worst, 1 - tile.fitAt(mockup, pose).correlation);
  }
  return worst;
}

function detailIn({ width, rgba }: Pixels, region: Region): number {
  let detail = 0;
  for (let y = region.y + 1; y < region.y + region.height; y++) {
    for (let at = (y * width + region.x + 1) * 4, x = 1; x < region.width; x++, at += 4)
      detail += Math.max(
        0,
        Math.max(apart(rgba, at, rgba, at - 4), apart(rgba, at, rgba, at - 4 * width)) - 3,
      );
  }
  return detail;
}
