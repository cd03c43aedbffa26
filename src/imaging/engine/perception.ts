/**
 * How much a lossy picture's worst spot shows. An error counts for less in colour than in brightness, in single pixels
 * than over an area, and in busy parts than in calm ones. The weights began as a fit to butteraugli's distance, on crops
 * of photos and screenshots. Busy parts were then allowed more, and red against green less, for the sake of small icons.
 */
import { isOpaque } from '../png';
import type { Pixels } from '../types';
import { BLACK, onBackground, WHITE } from './pixels';

const CELL = 4;
/** In cells. A spot has to be about this large to be noticed. */
const SPOT = 4;
/** The variance in a cell that hides half of an error's energy. */
const MASKING = 40;

/** 0 for the same pixels. Near 2, a difference can just be found by looking from one picture to the other. */
export function distanceBetween(source: Pixels, result: Pixels): number {
  if (isOpaque(source) && isOpaque(result)) return worstSpot(source, result);
  return Math.max(
    ...[BLACK, WHITE].map((color) => worstSpot(onBackground(source, color), onBackground(result, color))),
  );
}

function worstSpot(source: Pixels, result: Pixels): number {
  const [columns, rows] = [Math.ceil(source.width / CELL), Math.ceil(source.height / CELL)];
  const energies = new Float32Array(columns * rows);
  for (let cell = 0; cell < energies.length; cell++)
    energies[cell] = energyOf(source, result, (cell % columns) * CELL, Math.floor(cell / columns) * CELL);

  const [across, down] = [Math.min(SPOT, columns), Math.min(SPOT, rows)];
  let worst = 0;
  for (let top = 0; top + down <= rows; top++) {
    for (let left = 0; left + across <= columns; left++) {
      let sum = 0;
      for (let row = top; row < top + down; row++)
        for (let column = left; column < left + across; column++)
          sum += energies[row * columns + column] ?? 0;
      worst = Math.max(worst, sum);
    }
  }
  return Math.sqrt(worst / (across * down));
}

/** Of the error in one cell. It runs for every pixel of every attempt, so it allocates nothing. */
function energyOf(
  { width, height, rgba: wanted }: Pixels,
  { rgba: got }: Pixels,
  x: number,
  y: number,
): number {
  const columns = Math.min(CELL, width - x);
  const rows = Math.min(CELL, height - y);
  // prettier-ignore
  let light = 0, redGreen = 0, blueYellow = 0, lightSquares = 0, colorSquares = 0, red = 0, green = 0, blue = 0, squares = 0;
  for (let row = y; row < y + rows; row++) {
    for (let at = (row * width + x) * 4, end = at + columns * 4; at < end; at += 4) {
      const r = wanted[at] ?? 0;
      const g = wanted[at + 1] ?? 0;
      const b = wanted[at + 2] ?? 0;
      red += r;
      green += g;
      blue += b;
      squares += r * r + g * g + b * b;
      const dr = (got[at] ?? 0) - r;
      const dg = (got[at + 1] ?? 0) - g;
      const db = (got[at + 2] ?? 0) - b;
      const inLight = 0.3 * dr + 0.6 * dg + 0.1 * db;
      const inBlueYellow = db - (dr + dg) / 2;
      light += inLight;
      redGreen += dr - dg;
      blueYellow += inBlueYellow;
      lightSquares += inLight * inLight;
      colorSquares += 0.01 * (dr - dg) * (dr - dg) + 0.03 * inBlueYellow * inBlueYellow;
    }
  }
  const area = columns * rows;
  const variance = (squares - (red * red + green * green + blue * blue) / area) / (3 * area);
  const maskedShift = 1.1 * light * light + 0.12 * redGreen * redGreen + 0.02 * blueYellow * blueYellow;
  const masked = 0.28 * lightSquares + colorSquares + maskedShift / area;
  const unmasked = 0.01 * lightSquares + (0.2 * light * light + 0.004 * redGreen * redGreen) / area;
  return (masked / (1 + variance / MASKING) + unmasked) / area;
}
