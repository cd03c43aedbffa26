/**
 * An animation in which each frame is only the part that changed. libvips wants all frames in memory at once, and
 * chooses colours for each whole frame. Here it encodes the parts one by one, and they are joined into a file.
 */
import { blocksOf } from '../../blocks';
import type { Detail } from '../../film';
import { areaOf } from '../../geometry';
import type { Pixels, Region, Size } from '../../types';
import { crop } from '../pixels';
import { copyOut, rawImage } from '../source';
import { encodeWebp } from '../webp';

/** `file` is a still picture in the animation's format. */
export interface Patch extends Region {
  file: Uint8Array;
  durationMs: number;
}

export interface Change {
  box: Region;
  /** What the box now shows. */
  whole: Pixels;
  /** The same, with the pixels clear that have not changed. */
  changed: Pixels;
  /** Of the frame's pixels, those that have changed. */
  share: number;
}

const valuesOf = ({ rgba }: Pixels) => new Uint32Array(rgba.buffer, rgba.byteOffset, rgba.length / 4);

/** Undefined if the frames are the same. */
export function changeBetween(before: Pixels | undefined, after: Pixels): Change | undefined {
  const { width, height } = after;
  if (!before) return { box: { x: 0, y: 0, width, height }, whole: after, changed: after, share: 1 };
  const [old, now] = [valuesOf(before), valuesOf(after)];
  const changed = new Uint32Array(now.length);
  let [left, top, right, bottom, count] = [width, height, -1, -1, 0];
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      if (old[at] === now[at]) continue;
      changed[at] = now[at] ?? 0;
      left = Math.min(left, x);
      right = Math.max(right, x);
      top = Math.min(top, y);
      bottom = y;
      count++;
    }
  }
  if (right < 0) return undefined;
  // A frame of a WebP starts at an even place.
  const [x, y] = [left & ~1, top & ~1];
  const box = { x, y, width: right - x + 1, height: bottom - y + 1 };
  return {
    box,
    share: count / now.length,
    whole: crop(after, box),
    changed: crop({ ...after, rgba: new Uint8Array(changed.buffer) }, box),
  };
}

export const FORMATS = {
  gif: { encode: encodeGifPatch, join: joinGif },
  webp: { encode: encodeWebpPatch, join: joinWebp },
};

/** Dithering would make the file several times as large. An effort below 4 shifts flat colours. */
async function encodeGifPatch({ changed }: Change, { colours }: Detail): Promise<Uint8Array> {
  return copyOut(await rawImage(changed).gif({ colours, dither: 0, effort: 4 }).toBuffer());
}

/** Text and flat colours take less than this without loss, in bytes for each pixel. A lower quality allows less. */
const PLAIN_DENSITY = 0.1;
/** A patch as small as the pointer's stays exact, or it would leave a smudge behind. */
const MIN_LOSSY_BYTES = 8000;

async function encodeWebpPatch({ whole, changed }: Change, { quality }: Detail): Promise<Uint8Array> {
  const exact = await encodeWebp(changed);
  if (exact.length < Math.max(MIN_LOSSY_BYTES, (PLAIN_DENSITY * areaOf(whole) * quality) / 100)) return exact;
  const lossy = await encodeWebp(whole, quality);
  return lossy.length < exact.length * 0.7 ? lossy : exact;
}

/** Whole numbers of `length` bytes each, lowest byte first. */
function numbers(length: number, ...values: number[]): Buffer {
  const bytes = Buffer.alloc(length * values.length);
  values.forEach((value, index) => bytes.writeUIntLE(value, index * length, length));
  return bytes;
}

const GIF = { headLength: 13, hasPalette: 0x80, paletteSize: 0x07, hasClearColor: 0x01, staysOnScreen: 0x04 };

function joinGif(patches: Patch[], { width, height }: Size): Buffer {
  const frames = patches.flatMap(({ file, durationMs, x, y, width, height }) => {
    const blocks = new Map([...blocksOf(file, 'image/gif')].map(({ type, bytes }) => [type, bytes]));
    const [head, image, control] = ['head', '2c', '21f9'].map((type) => blocks.get(type)) as [
      Buffer,
      Buffer,
      Buffer?,
    ];
    const isClear = (control?.readUInt8(3) ?? 0) & GIF.hasClearColor;
    // The palette of the still file becomes that of the frame.
    const palette = head.subarray(GIF.headLength);
    return [
      numbers(1, 0x21, 0xf9, 4, GIF.staysOnScreen | isClear),
      numbers(2, Math.round(durationMs / 10)),
      numbers(1, control?.readUInt8(6) ?? 0, 0, 0x2c),
      numbers(2, x, y, width, height),
      numbers(1, GIF.hasPalette | (head.readUInt8(10) & GIF.paletteSize)),
      palette,
      image.subarray(10),
    ];
  });
  const loopForEver = Buffer.from('\x21\xff\x0bNETSCAPE2.0\x03\x01\0\0\0', 'latin1');
  const head = [Buffer.from('GIF89a'), numbers(2, width, height), numbers(1, 0x70, 0, 0)];
  return Buffer.concat([...head, loopForEver, ...frames, Buffer.from(';')]);
}

function riffChunk(type: string, ...parts: Uint8Array[]): Buffer {
  const payload = Buffer.concat(parts);
  return Buffer.concat([
    Buffer.from(type),
    numbers(4, payload.length),
    payload,
    Buffer.alloc(payload.length % 2),
  ]);
}

const WEBP = { isAnimated: 0x02, hasAlpha: 0x10, white: 0xffffffff };

function joinWebp(patches: Patch[], size: Size): Buffer {
  const frames = patches.map(({ file, durationMs, x, y, width, height }) => {
    const image = [...blocksOf(file, 'image/webp')].filter(({ type }) => ['VP8 ', 'VP8L'].includes(type));
    const place = numbers(3, x / 2, y / 2, width - 1, height - 1, Math.round(durationMs));
    // Without flags, a frame is blended over the last and stays.
    return riffChunk('ANMF', place, numbers(1, 0), ...image.map(({ bytes }) => bytes));
  });
  return riffChunk(
    'RIFF',
    Buffer.from('WEBP'),
    riffChunk(
      'VP8X',
      numbers(4, WEBP.isAnimated | WEBP.hasAlpha),
      numbers(3, size.width - 1, size.height - 1),
    ),
    riffChunk('ANIM', numbers(4, WEBP.white), numbers(2, 0)),
    ...frames,
  );
}
