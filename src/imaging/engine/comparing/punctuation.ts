/**
 * Tells a comma from a full stop across resolutions. Row by row, hinting could stretch the one into the other, so a
 * small mark is measured whole.
 */
import type { Region, Size } from '../../types';
import type { Cells } from './cells';
import { CELL, type Detail, levelOf, type Point } from './picture-pair';

/** The share of the text's contrast by which a pixel stands out from the background. */
type Ink = (x: number, y: number) => number;

/** In fainter text, noise is as strong as the tail of a comma. */
const MIN_CONTRAST = 48;
/** A mark is looked for at each pixel that has this much more ink in one picture, and less than this in the other. */
const MIN_CHANGE = 0.2;
/** Where a mark ends. The first keeps a thin tail, and the second parts a mark from a letter that it nearly touches. */
const OUTLINES = [0.15, 0.25];
const MAX_MARK = { width: 5, height: 7 };
/** Hinting rounds a dot to one row or two, so any that is lower counts as this high. */
const DOT_HEIGHT = 1.65;
/** Hinting seldom makes a mark higher than this many times, and a dot that it does is still round. */
const MAX_STRETCH = 1.4;
const MAX_DOT_ASPECT = 1.2;

export function changesPunctuation(cells: Cells, detail: Detail, left: number, top: number, plane: number) {
  const { pair } = cells;
  const contrast = cells.contrast(left, top, plane, CELL);
  if (contrast < MIN_CONTRAST) return false;
  const side = detail.side === 0 ? 1 : 0;
  const background = medianAround(left, top, (x, y) => pair.levelAt(side, x, y, plane));
  const inkOf = (value: number) => Math.abs(levelOf(value, plane) - background) / contrast;
  const coarse: Ink = (x, y) => inkOf(pair.at(side, x, y));
  const scaledDown: Ink = (x, y) => inkOf(pair.at(detail.side, x, y));
  const fine: Ink = (x, y) => inkOf(detail.picture.at(x, y));

  for (let y = top; y < top + CELL; y++) {
    for (let x = left; x < left + CELL; x++) {
      const [a, b] = [coarse(x, y), scaledDown(x, y)];
      if (Math.abs(a - b) < MIN_CHANGE || Math.min(a, b) > MIN_CHANGE) continue;
      for (const outline of OUTLINES) {
        const mark = markAt([x, y], (...point) => Math.max(coarse(...point), scaledDown(...point)) > outline);
        if (!mark) continue;
        const [one, other] = [extentOf(mark, coarse, 1), extentOf(mark, fine, detail.factor)];
        if (addsTail(one, other) || addsTail(other, one)) return true;
      }
    }
  }
  return false;
}

function addsTail(dot: Size, comma: Size): boolean {
  return (
    comma.height > MAX_STRETCH * Math.max(DOT_HEIGHT, dot.height) &&
    comma.height > MAX_DOT_ASPECT * comma.width
  );
}

const samples = new Float32Array(CELL * CELL);

function medianAround(left: number, top: number, levelAt: (x: number, y: number) => number): number {
  for (let at = 0; at < samples.length; at++)
    samples[at] = levelAt(left - CELL / 2 + 2 * (at % CELL), top - CELL / 2 + 2 * Math.floor(at / CELL));
  return samples.sort()[samples.length / 2] ?? 0;
}

/** The box of the ink that is joined to a pixel. Undefined if that is as large as a letter. */
function markAt(start: Point, isInk: (x: number, y: number) => boolean): Region | undefined {
  let [left, top] = start;
  let [right, bottom] = start;
  const points = [start];
  for (const [x, y] of points) {
    [left, right] = [Math.min(left, x), Math.max(right, x)];
    [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
    if (right - left >= MAX_MARK.width || bottom - top >= MAX_MARK.height) return undefined;
    for (let row = y - 1; row <= y + 1; row++) {
      for (let column = x - 1; column <= x + 1; column++) {
        if (isInk(column, row) && !points.some((point) => point[0] === column && point[1] === row))
          points.push([column, row]);
      }
    }
  }
  return { x: left, y: top, width: right - left + 1, height: bottom - top + 1 };
}

/** Less than this is haze or noise, which would add height. */
const FAINT_INK = 0.1;

/** The size of an even bar whose ink is spread as widely, wherever the pixels fall. NaN without ink. */
function extentOf({ x, y, width, height }: Region, ink: Ink, factor: number): Size {
  const dots: { column: number; row: number; weight: number }[] = [];
  for (let row = Math.round(y * factor); row < Math.round((y + height) * factor); row++) {
    for (let column = Math.floor(x * factor); column < (x + width) * factor; column++)
      dots.push({ column, row, weight: Math.max(0, ink(column, row) - FAINT_INK) });
  }
  const mass = dots.reduce((sum, { weight }) => sum + weight, 0);
  const along = (axis: 'column' | 'row') => {
    const moment = (power: number) =>
      dots.reduce((sum, dot) => sum + dot.weight * dot[axis] ** power, 0) / mass;
    return Math.sqrt(12 * (moment(2) - moment(1) ** 2) + 1) / factor;
  };
  return { width: along('column'), height: along('row') };
}
