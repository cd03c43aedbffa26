import type { Pixels, Size } from '../types';

/** The run of source pixels that make one output pixel, along one axis. */
interface Taps {
  first: number;
  weights: number[];
}

/**
 * Bicubic. Photon's own resize mixes in the colour of transparent pixels, which gives a logo dark fringes,
 * and keeps a whole image of floats. This one weighs colour by alpha and keeps one row.
 */
export function resize(image: Pixels, { width, height }: Size): Pixels {
  if (width === image.width && height === image.height) return image;
  const columns = tapsAlong(image.width, width);
  const row = new Float32Array(image.width * 4);
  const rgba = new Uint8ClampedArray(width * height * 4);
  tapsAlong(image.height, height).forEach((rows, y) => {
    blendRows(image, rows, row);
    blendColumns(row, columns, rgba.subarray(y * width * 4));
  });
  return { width, height, rgba };
}

/** Averages whole blocks of pixels first, which leaves the bicubic pass little to do. */
export function resizeQuickly(image: Pixels, size: Size): Pixels {
  const side = Math.floor(Math.min(image.width / size.width, image.height / size.height));
  return resize(side > 1 ? averageBlocks(image, side) : image, size);
}

/** What is left over at the right and the bottom is less than one pixel of the result. */
function averageBlocks(image: Pixels, side: number): Pixels {
  const [width, height] = [Math.floor(image.width / side), Math.floor(image.height / side)];
  const { rgba: source } = image;
  const rgba = new Uint8ClampedArray(width * height * 4);
  for (let y = 0, to = 0; y < height; y++) {
    for (let x = 0; x < width; x++, to += 4) {
      let red = 0;
      let green = 0;
      let blue = 0;
      let alpha = 0;
      for (let row = y * side; row < (y + 1) * side; row++) {
        const start = (row * image.width + x * side) * 4;
        for (let from = start; from < start + side * 4; from += 4) {
          const opacity = source[from + 3] ?? 0;
          red += (source[from] ?? 0) * opacity;
          green += (source[from + 1] ?? 0) * opacity;
          blue += (source[from + 2] ?? 0) * opacity;
          alpha += opacity;
        }
      }
      if (alpha === 0) continue;
      rgba[to] = red / alpha;
      rgba[to + 1] = green / alpha;
      rgba[to + 2] = blue / alpha;
      rgba[to + 3] = alpha / side ** 2;
    }
  }
  return { width, height, rgba };
}

function blendRows({ width, rgba }: Pixels, { first, weights }: Taps, row: Float32Array): void {
  row.fill(0);
  weights.forEach((weight, index) => {
    for (let to = 0, from = (first + index) * width * 4; to < row.length; to += 4, from += 4) {
      const alpha = (rgba[from + 3] ?? 0) * weight;
      row[to] = (row[to] ?? 0) + (rgba[from] ?? 0) * alpha;
      row[to + 1] = (row[to + 1] ?? 0) + (rgba[from + 1] ?? 0) * alpha;
      row[to + 2] = (row[to + 2] ?? 0) + (rgba[from + 2] ?? 0) * alpha;
      row[to + 3] = (row[to + 3] ?? 0) + alpha;
    }
  });
}

function blendColumns(row: Float32Array, columns: Taps[], out: Uint8ClampedArray): void {
  columns.forEach(({ first, weights }, x) => {
    let red = 0;
    let green = 0;
    let blue = 0;
    let alpha = 0;
    let from = first * 4;
    for (const weight of weights) {
      red += (row[from++] ?? 0) * weight;
      green += (row[from++] ?? 0) * weight;
      blue += (row[from++] ?? 0) * weight;
      alpha += (row[from++] ?? 0) * weight;
    }
    if (alpha < 0.5) return;
    out[x * 4] = red / alpha;
    out[x * 4 + 1] = green / alpha;
    out[x * 4 + 2] = blue / alpha;
    out[x * 4 + 3] = alpha;
  });
}

function tapsAlong(from: number, to: number): Taps[] {
  const step = from / to;
  // When shrinking, the kernel widens so that every source pixel counts.
  const spread = Math.max(1, step);
  return Array.from({ length: to }, (_, index) => {
    const centre = (index + 0.5) * step - 0.5;
    const first = Math.max(0, Math.ceil(centre - 2 * spread));
    const last = Math.min(from - 1, Math.floor(centre + 2 * spread));
    const raw = Array.from({ length: last - first + 1 }, (_, tap) =>
      catmullRom((first + tap - centre) / spread),
    );
    const total = raw.reduce((sum, weight) => sum + weight);
    return { first, weights: raw.map((weight) => weight / total) };
  });
}

function catmullRom(offset: number): number {
  const d = Math.abs(offset);
  return d < 1 ? 1.5 * d ** 3 - 2.5 * d ** 2 + 1 : -0.5 * d ** 3 + 2.5 * d ** 2 - 4 * d + 2;
}
