/** Template matching by normalised correlation, which finds a shape whatever its colours. */
import type { Region } from '../../types';
import type { Plane } from './plane';

/** Where a template's middle has moved to, and how it is scaled around that. */
export interface Pose {
  x: number;
  y: number;
  stretch: number;
  heighten: number;
}

export interface Fit extends Pose {
  /** 1 for the same shape. */
  correlation: number;
}

export const UNMOVED: Pose = { x: 0, y: 0, stretch: 1, heighten: 1 };

export const bestFirst = (a: Fit, b: Fit) => b.correlation - a.correlation;

/** The first few that lie more than `apart` from each earlier one. */
export function distinct(fits: Fit[], apart: number, count: number): Fit[] {
  const taken: Fit[] = [];
  for (const fit of fits) {
    if (taken.length < count && taken.every(({ x, y }) => Math.hypot(x - fit.x, y - fit.y) > apart))
      taken.push(fit);
  }
  return taken;
}

const MAX_SAMPLES = 1500;
/** In levels of 255. With less spread than this an area is flat, and matches nothing. */
const MIN_CONTRAST = 1.5;

export class Template {
  /** The standard deviation of its samples. */
  readonly contrast: number;
  private readonly middle: { x: number; y: number };
  private readonly xs: number[] = [];
  private readonly ys: number[] = [];
  /** Less their mean, row by row. */
  private readonly samples: Float32Array;

  /** `region` is in whole pixels of `source`. */
  constructor(
    private readonly source: Plane,
    readonly region: Region,
  ) {
    const { x, y, width, height } = region;
    const step = Math.ceil(Math.sqrt((width * height) / MAX_SAMPLES));
    this.middle = { x: x + (width - 1) / 2, y: y + (height - 1) / 2 };
    for (let column = x; column < x + width; column += step) this.xs.push(column - this.middle.x);
    for (let row = y; row < y + height; row += step) this.ys.push(row - this.middle.y);
    this.samples = new Float32Array(this.xs.length * this.ys.length);
    let index = 0;
    for (const down of this.ys)
      for (const across of this.xs)
        this.samples[index++] = source.at(this.middle.x + across, this.middle.y + down);
    this.contrast = center(this.samples);
  }

  fitAt(target: Plane, pose: Pose): Fit {
    const { xs, ys, samples, middle } = this;
    let sum = 0;
    let squares = 0;
    let product = 0;
    let index = 0;
    for (const down of ys) {
      const y = middle.y + pose.y + down * pose.heighten;
      for (const across of xs) {
        const value = target.at(middle.x + pose.x + across * pose.stretch, y);
        sum += value;
        squares += value * value;
        product += value * (samples[index++] ?? 0);
      }
    }
    return { ...pose, correlation: correlationOf(sum, squares, product, index, this.contrast) };
  }

  /** Climbs from `start` to the best fit nearby. A rigid fit is only moved, and not scaled. */
  refine(target: Plane, start: Pose, isRigid: boolean): Fit {
    const { width, height } = this.region;
    const units: Partial<Pose>[] = [{ x: 1 }, { y: 1 }];
    if (!isRigid) units.push({ stretch: 2 / width }, { heighten: 3 / height });
    let best = this.fitAt(target, start);
    for (let step = 1, moves = 0; step >= 0.25 && best.correlation < 0.9995 && moves < 24; moves++) {
      const before = best;
      for (const { x = 0, y = 0, stretch = 0, heighten = 0 } of units) {
        for (const by of [step, -step]) {
          const next = this.fitAt(target, {
            x: best.x + x * by,
            y: best.y + y * by,
            stretch: best.stretch + stretch * by,
            heighten: best.heighten + heighten * by,
          });
          if (next.correlation <= best.correlation) continue;
          best = next;
          break;
        }
      }
      if (best === before) step /= 2;
    }
    return best;
  }

  /** The peaks among all moves within `window`, at one scale. It is coarse: both planes are reduced by `factor`. */
  search(target: Plane, window: Region, scale: number, factor: number): Fit[] {
    const [source, { width, height, values }] = [this.source.reduced(factor), target.reduced(factor)];
    const reduce = (place: number) => (place + 0.5) / factor - 0.5;
    const [columns, rows] = [this.region.width, this.region.height].map((side) =>
      Math.max(2, Math.round((side * scale) / factor)),
    ) as [number, number];
    const [middleX, middleY] = [reduce(this.middle.x), reduce(this.middle.y)];
    const [halfX, halfY] = [(columns - 1) / 2, (rows - 1) / 2];
    const samples = Float32Array.from({ length: columns * rows }, (_, index) =>
      source.at(
        middleX + ((index % columns) - halfX) / scale,
        middleY + (Math.floor(index / columns) - halfY) / scale,
      ),
    );
    const contrast = center(samples);

    const [left, top] = [middleX - halfX + window.x / factor, middleY - halfY + window.y / factor];
    const [lastX, lastY] = [
      Math.min(width - columns, left + window.width / factor),
      Math.min(height - rows, top + window.height / factor),
    ];
    const peaks: Fit[] = [];
    for (let y = Math.max(0, Math.round(top)); y <= lastY; y++) {
      for (let x = Math.max(0, Math.round(left)); x <= lastX; x++) {
        if (isFlatAlong(values, (y + (rows >> 1)) * width + x, columns)) continue;
        let sum = 0;
        let squares = 0;
        let product = 0;
        for (let row = 0, index = 0; row < rows; row++) {
          for (let at = (y + row) * width + x, end = at + columns; at < end; at++) {
            const value = values[at] ?? 0;
            sum += value;
            squares += value * value;
            product += value * (samples[index++] ?? 0);
          }
        }
        const correlation = correlationOf(sum, squares, product, samples.length, contrast);
        if (correlation < 0.5) continue;
        const moved = { x: (x + halfX - middleX) * factor, y: (y + halfY - middleY) * factor };
        peaks.push({ ...moved, stretch: scale, heighten: scale, correlation });
      }
    }
    return peaks;
  }
}

/** Most of a page is flat, and one row tells that much faster than a correlation. */
function isFlatAlong(values: Float32Array, start: number, length: number): boolean {
  const first = values[start] ?? 0;
  for (let at = start + 1; at < start + length; at++)
    if (Math.abs((values[at] ?? 0) - first) > 0.75) return false;
  return true;
}

/** Takes the mean from each sample, and gives their standard deviation. */
function center(samples: Float32Array): number {
  let sum = 0;
  let squares = 0;
  for (const sample of samples) {
    sum += sample;
    squares += sample * sample;
  }
  const mean = sum / samples.length;
  for (let index = 0; index < samples.length; index++) samples[index] = (samples[index] ?? 0) - mean;
  return Math.sqrt(Math.max(0, squares / samples.length - mean * mean));
}

function correlationOf(
  sum: number,
  squares: number,
  product: number,
  count: number,
  contrast: number,
): number {
  const spread = Math.sqrt(Math.max(0, squares / count - (sum / count) ** 2));
  return spread < Math.min(MIN_CONTRAST, contrast / 3) || contrast === 0
    ? 0
    : product / count / spread / contrast;
}
