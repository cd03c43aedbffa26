/**
 * Decodes the PNG that a browser makes of a page. With `webp.ts`, this keeps a session's screenshots away from libvips,
 * whose threads take 40 MB, and whose pipeline is one huge function: after a hundred calls, V8 takes 55 MB to optimise it.
 */
import { promisify } from 'node:util';
import { crc32, inflate } from 'node:zlib';
import { blocksOf } from './blocks';
import { MAX_PIXELS } from './limits';
import type { Pixels, Size } from './types';

/** None of these changes how the pixels look. */
const PLAIN_CHUNKS = new Set(['IHDR', 'IDAT', 'IEND', 'pHYs', 'sRGB']);
/** By IHDR's last bytes: 8 bits of RGB or RGBA, not interlaced. */
const CHANNELS = new Map([
  ['0802000000', 3],
  ['0806000000', 4],
]);

export interface PlainPng extends Size {
  channels: number;
  data: Buffer[];
}

/** Undefined for any other kind of PNG, and for a damaged one. */
export function parsePlainPng(file: Buffer): PlainPng | undefined {
  const [, ...chunks] = blocksOf(file, 'image/png');
  const [header] = chunks;
  const isSound = chunks.every(
    ({ type, bytes }) =>
      PLAIN_CHUNKS.has(type) && crc32(bytes.subarray(4, -4)) === bytes.readUInt32BE(bytes.length - 4),
  );
  const channels = CHANNELS.get(header?.payload.toString('hex', 8) ?? '');
  if (!isSound || header?.type !== 'IHDR' || !channels) return undefined;
  const [width, height] = [header.payload.readUInt32BE(0), header.payload.readUInt32BE(4)];
  const data = chunks.flatMap(({ type, payload }) => (type === 'IDAT' ? [payload] : []));
  return width * height > 0 && width * height <= MAX_PIXELS ? { width, height, channels, data } : undefined;
}

/** Each starts with the number of its filter. Undefined unless the data is exactly the picture's rows. */
export async function filteredRowsOf({
  width,
  height,
  channels,
  data,
}: PlainPng): Promise<Buffer | undefined> {
  const stride = 1 + width * channels;
  const rows = await inflated(Buffer.concat(data), stride * height);
  for (let y = 0; rows && y < height; y++) if (rows.readUInt8(y * stride) > PAETH) return undefined;
  return rows;
}

/** Undefined if the data is damaged. */
export async function decodePlainPng(png: PlainPng): Promise<Pixels | undefined> {
  const { width, height, channels } = png;
  const stride = 1 + width * channels;
  const rows = await filteredRowsOf(png);
  if (!rows) return undefined;
  const values = new Int32Array(width * height);
  // Nearly half the rows of a page repeat the one above.
  const repeated = Buffer.alloc(stride).fill(UP, 0, 1);
  let above: Int32Array = new Int32Array(width).fill(channels === 3 ? 255 << 24 : 0);
  for (let y = 0; y < height; y++) {
    const stored = rows.subarray(y * stride, (y + 1) * stride);
    const row = values.subarray(y * width, (y + 1) * width);
    if (stored.equals(repeated)) row.set(above);
    else unfilter(stored, channels, above, row);
    above = row;
  }
  return { width, height, rgba: new Uint8Array(values.buffer) };
}

/** On another thread, so that two pictures are inflated at once. */
async function inflated(data: Buffer, length: number): Promise<Buffer | undefined> {
  // One chunk with room to spare, so that the result is not copied.
  const options = { chunkSize: length + 64, maxOutputLength: length };
  const rows = await promisify(inflate)(data, options).catch(() => undefined);
  return rows?.length === length ? rows : undefined;
}

/** Four samples at once. The top bits are added apart, so that none carries into the next. */
const add = (a: number, b: number) => ((a & 0x7f7f7f7f) + (b & 0x7f7f7f7f)) ^ ((a ^ b) & ~0x7f7f7f7f);

const [SUB, UP, AVERAGE, PAETH] = [1, 2, 3, 4];

/** Adds to each pixel what the filter predicts from its neighbours. A pixel is one number, with red in its lowest byte. */
function unfilter(stored: Buffer, channels: number, above: Int32Array, row: Int32Array): void {
  const view = new DataView(stored.buffer, stored.byteOffset, stored.length);
  const filter = view.getUint8(0);
  // Three samples are read with the byte before them, which is then shifted out.
  const shift = channels === 3 ? 8 : 0;
  const alpha = channels === 3 ? 255 << 24 : 0;
  const { length } = row;
  let at = channels - 3;
  let left = 0;
  if (filter === UP) {
    for (let x = 0; x < length; x++, at += channels)
      row[x] = add(view.getInt32(at, true) >> shift, above[x] ?? 0) | alpha;
  } else if (filter === AVERAGE) {
    for (let x = 0; x < length; x++, at += channels) {
      const up = above[x] ?? 0;
      const mean = ((left & up) + (((left ^ up) >> 1) & 0x7f7f7f7f)) | 0;
      row[x] = left = add(view.getInt32(at, true) >> shift, mean) | alpha;
    }
  } else if (filter === PAETH) {
    for (let x = 0, corner = 0; x < length; x++, at += channels) {
      const up = above[x] ?? 0;
      // In the flat areas of a page, the choice is the same for all samples.
      const predicted = up === corner ? left : left === corner ? up : paeth(left, up, corner);
      row[x] = left = add(view.getInt32(at, true) >> shift, predicted) | alpha;
      corner = up;
    }
  } else {
    const kept = filter === SUB ? -1 : 0;
    for (let x = 0; x < length; x++, at += channels)
      row[x] = left = add(view.getInt32(at, true) >> shift, left & kept) | alpha;
  }
}

function paeth(left: number, up: number, corner: number): number {
  let predicted = 0;
  for (let shift = 0; shift < 32; shift += 8)
    predicted |= nearest((left >> shift) & 255, (up >> shift) & 255, (corner >> shift) & 255) << shift;
  return predicted;
}

function nearest(left: number, up: number, corner: number): number {
  const toLeft = Math.abs(up - corner);
  const toUp = Math.abs(left - corner);
  const toCorner = Math.abs(left + up - 2 * corner);
  return toLeft <= toUp && toLeft <= toCorner ? left : toUp <= toCorner ? up : corner;
}
