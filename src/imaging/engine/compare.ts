import { scaled } from '../geometry';
import { isLossy } from '../media-types';
import type { Comparison } from '../comparison';
import { ImageError, type NamedBytes, type Pixels, type Region, type Size } from '../types';
import { changedRegions } from './changed-regions';
import { differingPixels, PicturePair } from './difference';
import { encode } from './encode';
import { filled } from './pixels';
import { openSource } from './open';
import type { FileSource } from './source';

const MAX_REGIONS = 6;
const MAX_COMPARED_PIXELS = 64_000_000;

/** The pixel densities that mockups and screenshots come in. */
const DENSITIES = [1, 1.5, 2, 3, 4];

/** `maxPixels` bounds the picture of the differences. */
export async function compare(a: NamedBytes, b: NamedBytes, maxPixels: number): Promise<Comparison> {
  const sources = await Promise.all([openSource(a), openSource(b)]);
  const factors = factorsOf(...sources);
  const sizes = [scaled(sources[0], 1 / factors[0]), scaled(sources[1], 1 / factors[1])] as const;
  const whole = {
    width: Math.max(sizes[0].width, sizes[1].width),
    height: Math.max(sizes[0].height, sizes[1].height),
  };
  if (whole.width * whole.height > MAX_COMPARED_PIXELS) {
    throw new ImageError(
      `is over the ${MAX_COMPARED_PIXELS / 1e6} megapixels that can be compared. Compare crops`,
      {
        subject: sizes[0].height >= sizes[1].height ? a.label : b.label,
      },
    );
  }

  const [first, second] = await Promise.all([readAt(sources[0], factors[0]), readAt(sources[1], factors[1])]);
  const pair = new PicturePair(first, second, factors[0] !== factors[1]);
  const mask = differingPixels(
    pair,
    sources.some(({ file }) => isLossy(file.mimeType)),
  );
  const { regions, count, pixels } = changedRegions(pair, mask);
  const largest = regions.slice(0, MAX_REGIONS);
  const unmatched = whole.width * whole.height - pair.width * pair.height;
  const step = Math.ceil(Math.sqrt((whole.width * whole.height) / maxPixels));
  return {
    ...whole,
    sizes,
    factors,
    differing: pixels + unmatched,
    regions: largest,
    moreRegions: count - largest.length,
    picture: await encode([draw(whole, pair, mask, largest, step)], { format: 'png', purpose: 'quick' }),
  };
}

/** How many of each picture's pixels go into one that is compared. The narrower picture is taken as it is. */
function factorsOf(a: Size, b: Size): [number, number] {
  const [wide, narrow] = a.width >= b.width ? [a, b] : [b, a];
  const ratio = wide.width / narrow.width;
  const hasSameShape = Math.abs(wide.height / ratio - narrow.height) <= 1;
  // An element that is a few pixels too wide should show as that, and not blur everything else.
  const density = DENSITIES.find((each) => Math.abs(ratio / each - 1) <= (hasSameShape ? 0.01 : 0.12));
  const factor = density ?? ratio;
  return wide === a ? [factor, 1] : [1, factor];
}

async function readAt(source: FileSource, factor: number): Promise<Pixels> {
  const size = scaled(source, 1 / factor);
  if (factor === 1 || !Number.isInteger(factor) || source.isVector)
    return source.read({ size, kernel: 'linear' });
  return averaged(await source.read(), size, factor);
}

/** Unlike libvips' kernels, a plain mean leaves an edge that lies between two pixels hard. */
function averaged({ width, height, rgba }: Pixels, size: Size, factor: number): Pixels {
  const result = new Uint8ClampedArray(size.width * size.height * 4);
  for (let y = 0, to = 0; y < size.height; y++) {
    for (let x = 0; x < size.width; x++, to += 4) {
      let [red, green, blue, alpha] = [0, 0, 0, 0];
      for (let row = y * factor; row < (y + 1) * factor; row++) {
        for (let column = x * factor; column < (x + 1) * factor; column++) {
          const from = (Math.min(row, height - 1) * width + Math.min(column, width - 1)) * 4;
          const weight = rgba[from + 3] ?? 0;
          red += (rgba[from] ?? 0) * weight;
          green += (rgba[from + 1] ?? 0) * weight;
          blue += (rgba[from + 2] ?? 0) * weight;
          alpha += weight;
        }
      }
      result[to] = red / alpha;
      result[to + 1] = green / alpha;
      result[to + 2] = blue / alpha;
      result[to + 3] = alpha / factor ** 2;
    }
  }
  return { ...size, rgba: result };
}

/** As `PicturePair` holds colours. */
const [RED, BLUE] = [0xff2020e0 | 0, 0xffe06010 | 0];

/** The first picture in pale grey, what differs in red, the regions framed in blue, and what only one has in amber. */
function draw(whole: Size, pair: PicturePair, mask: Uint8Array, regions: Region[], step: number): Pixels {
  const [width, height] = [Math.ceil(whole.width / step), Math.ceil(whole.height / step)];
  const picture = filled({ width, height }, [255, 200, 90, 255]);
  const values = new Int32Array(picture.rgba.buffer, picture.rgba.byteOffset, width * height);
  const set = (x: number, y: number, value: number) => {
    if (x >= 0 && x < whole.width) values[Math.floor(y / step) * width + Math.floor(x / step)] = value;
  };
  for (let y = 0; y < pair.height; y += step) {
    for (let x = 0; x < pair.width; x += step) {
      const value = pair.at(0, x, y);
      const darkness =
        (765 - (value & 255) - ((value >>> 8) & 255) - ((value >>> 16) & 255)) * (value >>> 24);
      set(x, y, (255 << 24) | (0x010101 * (255 - Math.round(darkness / 2295))));
    }
  }
  for (const { x, y, width: across, height: down } of regions) {
    const [left, top, right, bottom] = [
      x - 3 * step,
      y - 3 * step,
      x + across + 2 * step,
      y + down + 2 * step,
    ];
    for (let column = left; column <= right; column++)
      for (const row of [top, bottom]) set(column, row, BLUE);
    for (let row = top; row <= bottom; row++) for (const column of [left, right]) set(column, row, BLUE);
  }
  for (let y = 0; y < pair.height; y++) {
    const row = mask.subarray(y * pair.width, (y + 1) * pair.width);
    const start = Math.floor(y / step) * width;
    for (let x = row.indexOf(1); x >= 0 && x < row.length; x++)
      if (row[x]) values[start + ((x / step) | 0)] = RED;
  }
  return picture;
}
