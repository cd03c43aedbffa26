import { crc32, deflateSync } from 'node:zlib';
import type { Color, Pixels, Size } from './types';

export function pngChunk(type: string, data: Uint8Array): Buffer {
  const chunk = Buffer.alloc(data.length + 12);
  chunk.writeUInt32BE(data.length, 0);
  chunk.write(type, 4, 'latin1');
  chunk.set(data, 8);
  chunk.writeUInt32BE(crc32(chunk.subarray(4, -4)), data.length + 8);
  return chunk;
}

const SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');

/** Quick rather than small. Each row of `rows` is a zero, and then an index into `palette` for each pixel. */
export function palettePng({ width, height }: Size, palette: Color[], rows: Uint8Array): Buffer {
  const header = Buffer.of(0, 0, 0, 0, 0, 0, 0, 0, 8, 3, 0, 0, 0);
  header.writeUInt32BE(width, 0);
  header.writeUInt32BE(height, 4);
  return Buffer.concat([
    SIGNATURE,
    pngChunk('IHDR', header),
    pngChunk('PLTE', Buffer.from(palette.flatMap((color) => color.slice(0, 3)))),
    pngChunk('IDAT', deflateSync(rows, { level: 2 })),
    pngChunk('IEND', Buffer.of()),
  ]);
}

export function isOpaque({ rgba }: Pixels): boolean {
  for (let alpha = 3; alpha < rgba.length; alpha += 4) if (rgba[alpha] !== 255) return false;
  return true;
}
