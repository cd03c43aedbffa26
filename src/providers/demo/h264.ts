/**
 * A zoom as H.264, with no encoder. The first frame holds the picture uncompressed. Each other frame is only motion
 * vectors, which say where in the first frame each of its blocks lies.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Pixels, Point, Size } from '../../imaging/types';
import { bigEndian, MATRIX, SRGB } from '../../imaging/video/track';

const MACROBLOCK = 16;
const BLOCK = 8;
/** Constrained Baseline, level 4. */
const PROFILE = [66, 0xc0, 40];
const UNIT = { sequence: 0x67, picture: 0x68, keyFrame: 0x65, frame: 0x01 };

/** The standard's fields: one of `width` bits, and the two Exp-Golomb codes. Each is a string of binary digits. */
const u = (width: number, value: number) => value.toString(2).padStart(width, '0');
const ue = (value: number) => u(2 * (32 - Math.clz32(value + 1)) - 1, value + 1);
const se = (value: number) => ue(value > 0 ? 2 * value - 1 : -2 * value);

const bytesOf = (bits: string) =>
  Buffer.from((bits.match(/.{1,8}/g) ?? []).map((byte) => parseInt(byte.padEnd(8, '0'), 2)));

const LIKE_A_START = new RegExp(String.raw`\0\0(?=[\0-\3])`, 'g');

/** Bits are filled up to a whole byte, and no two zero bytes may pass for the start of another unit. */
function unit(type: number, ...parts: (string | Uint8Array)[]): Buffer {
  const payload = Buffer.concat(parts.map((part) => (typeof part === 'string' ? bytesOf(part) : part)));
  const escaped = payload.toString('latin1').replace(LIKE_A_START, '\0\0\x03');
  return Buffer.concat([Buffer.of(type), Buffer.from(escaped, 'latin1')]);
}

const STOP = '1';
const withLength = (width: number, bytes: Buffer) => Buffer.concat([bigEndian(width, bytes.length), bytes]);
const macroblocksIn = (side: number) => Math.ceil(side / MACROBLOCK);

function* macroblocksOf({ width, height }: Size): Iterable<Point> {
  for (let y = 0; y < height; y += MACROBLOCK) for (let x = 0; x < width; x += MACROBLOCK) yield { x, y };
}

/** The picture's sides must be even. `zooms` are about its bottom right corner, and the first is 1. */
export async function zoomAsH264(picture: Pixels, zooms: number[]) {
  const frames = [];
  for (const [index, zoom] of zooms.entries()) {
    frames.push(index === 0 ? keyFrame(picture) : movedFrame(picture, zoom, index));
    await nextTurn();
  }
  return { configuration: configurationFor(picture), frames: frames.map((frame) => withLength(4, frame)) };
}

function configurationFor({ width, height }: Size): Buffer {
  const excess = (side: number) => ue((macroblocksIn(side) * MACROBLOCK - side) / 2);
  // Frame numbers of 4 bits, an order of 16 bits, and one reference frame.
  const numbering = ue(0) + ue(0) + ue(0) + ue(12) + ue(1) + '0';
  const size = `${ue(macroblocksIn(width) - 1)}${ue(macroblocksIn(height) - 1)}11`;
  const crop = `1${ue(0)}${excess(width)}${ue(0)}${excess(height)}`;
  const colour = `1${u(3, 5)}01${u(8, SRGB.primaries)}${u(8, SRGB.transfer)}${u(8, MATRIX.bt601)}`;
  // No frame waits for a later one.
  const order = `11${ue(0)}${ue(0)}${ue(15)}${ue(15)}${ue(0)}${ue(1)}`;
  const sequence = unit(
    UNIT.sequence,
    Buffer.from(PROFILE),
    `${numbering}${size}${crop}100${colour}00000${order}${STOP}`,
  );
  // All defaults, but that a frame may turn off the deblocking filter.
  const settings = `${ue(0)}${ue(0)}00${ue(0)}${ue(0)}${ue(0)}000${se(0)}${se(0)}${se(0)}100`;
  return Buffer.concat([
    Buffer.of(1, ...PROFILE, 0xff, 0xe1),
    withLength(2, sequence),
    Buffer.of(1),
    withLength(2, unit(UNIT.picture, settings + STOP)),
  ]);
}

const UNFILTERED = se(0) + ue(1);
const UNCOMPRESSED = ue(25);

/** BT.601 in the limited range. */
type Plane = [offset: number, red: number, green: number, blue: number];
const LUMA: Plane = [16, 0.2568, 0.5041, 0.0979];
const CHROMA: Plane[] = [
  [128, -0.1482, -0.291, 0.4392],
  [128, 0.4392, -0.3678, -0.0714],
];

function keyFrame(picture: Pixels): Buffer {
  const { width, height, rgba } = picture;
  const sample = (plane: Plane, x: number, y: number) => {
    const at = 4 * (Math.min(y, height - 1) * width + Math.min(x, width - 1));
    return (
      plane[0] + plane[1] * (rgba[at] ?? 0) + plane[2] * (rgba[at + 1] ?? 0) + plane[3] * (rgba[at + 2] ?? 0)
    );
  };
  const mean = (plane: Plane, x: number, y: number) =>
    (sample(plane, x, y) + sample(plane, x + 1, y + 1)) / 2;
  const square = (side: number, valueAt: (x: number, y: number) => number) =>
    new Uint8Array(side * side).map((_, at) => Math.round(valueAt(at % side, Math.floor(at / side))));
  const header = `${ue(0)}${ue(7)}${ue(0)}${u(4, 0)}${ue(0)}${u(16, 0)}00${UNFILTERED}`;
  const macroblocks = [...macroblocksOf(picture)].flatMap(({ x: left, y: top }, index) => [
    bytesOf((index === 0 ? header : '') + UNCOMPRESSED),
    square(MACROBLOCK, (x, y) => sample(LUMA, left + x, top + y)),
    ...CHROMA.map((plane) => square(BLOCK, (x, y) => mean(plane, left + 2 * x, top + 2 * y))),
  ]);
  return unit(UNIT.keyFrame, Buffer.concat(macroblocks), STOP);
}

/** None skipped before it, and four blocks that each have a vector. */
const FOUR_VECTORS = ue(0) + ue(3) + ue(0).repeat(4);
const NO_RESIDUAL = ue(0);

function movedFrame(size: Size, zoom: number, index: number): Buffer {
  // In quarters of a pixel. Across it depends only on the block's column, and down only on its row.
  const shifts = (side: number) =>
    Array.from({ length: 2 * macroblocksIn(side) }, (_, block) =>
      Math.round(4 * (side - (block + 0.5) * BLOCK) * (1 - 1 / zoom)),
    );
  const [across, down] = [shifts(size.width), shifts(size.height)];
  const vectorOf = (column: number, row: number) => {
    const [x, y] = [across[column], down[row]];
    return x === undefined || y === undefined ? undefined : { x, y };
  };
  /** A vector is written as its difference from the median of those around it that come earlier. */
  const written = (column: number, row: number) => {
    const isLast = column % 2 === 1 && row % 2 === 1;
    const [left, above] = [vectorOf(column - 1, row), vectorOf(column, row - 1)];
    const corner = (isLast ? undefined : vectorOf(column + 1, row - 1)) ?? vectorOf(column - 1, row - 1);
    const difference = (axis: keyof Point) => {
      const [a, b, c] = [left?.[axis] ?? 0, above?.[axis] ?? 0, corner?.[axis] ?? 0];
      const predicted = above ? a + b + c - Math.min(a, b, c) - Math.max(a, b, c) : a;
      return se((vectorOf(column, row)?.[axis] ?? 0) - predicted);
    };
    return difference('x') + difference('y');
  };
  let bits = `${ue(0)}${ue(5)}${ue(0)}${u(4, 1)}${u(16, 2 * index)}00${UNFILTERED}`;
  for (const { x, y } of macroblocksOf(size)) {
    const vectors = [0, 1, 2, 3].map((block) => written(x / BLOCK + (block & 1), y / BLOCK + (block >> 1)));
    bits += FOUR_VECTORS + vectors.join('') + NO_RESIDUAL;
  }
  return unit(UNIT.frame, bits + STOP);
}
