import { asBuffer, hasText } from './bytes';

/** A PNG or WebP chunk, a JPEG segment or a GIF block. A file's blocks follow each other without gaps. */
export interface Block {
  /** The chunk's name; for JPEG and GIF, the marker in hex. `head` is the file's signature. */
  type: string;
  bytes: Buffer;
  /** Without the type, length and checksum. */
  payload: Buffer;
  /** The image ends here. A file that yields no such block is cut short. */
  last: boolean;
}

const WALKERS = new Map<string, (file: Buffer) => Iterable<Block>>([
  ['image/png', pngBlocks],
  ['image/jpeg', jpegBlocks],
  ['image/webp', webpBlocks],
  ['image/gif', gifBlocks],
]);

export function hasBlocks(mimeType: string): boolean {
  return WALKERS.has(mimeType);
}

/** Stops at the end of the image or at the first block that is not whole. */
export function blocksOf(bytes: Uint8Array, mimeType: string): Iterable<Block> {
  return WALKERS.get(mimeType)?.(asBuffer(bytes)) ?? [];
}

export function lengthOf(blocks: { bytes: Buffer }[]): number {
  return blocks.reduce((sum, { bytes }) => sum + bytes.length, 0);
}

function head(file: Buffer, length: number): Block {
  return { type: 'head', bytes: file.subarray(0, length), payload: Buffer.alloc(0), last: false };
}

function* pngBlocks(file: Buffer): Iterable<Block> {
  yield head(file, 8);
  for (let start = 8; start + 12 <= file.length;) {
    const end = start + 12 + file.readUInt32BE(start);
    if (end > file.length) return;
    const bytes = file.subarray(start, end);
    const type = bytes.toString('latin1', 4, 8);
    yield { type, bytes, payload: bytes.subarray(8, -4), last: type === 'IEND' };
    if (type === 'IEND') return;
    start = end;
  }
}

function* webpBlocks(file: Buffer): Iterable<Block> {
  const riffEnd = file.length < 12 ? Infinity : 8 + file.readUInt32LE(4);
  if (riffEnd > file.length) return;
  yield head(file, 12);
  for (let start = 12; start + 8 <= riffEnd;) {
    const length = file.readUInt32LE(start + 4);
    if (start + 8 + length > riffEnd) return;
    const end = Math.min(start + 8 + length + (length % 2), riffEnd);
    const bytes = file.subarray(start, end);
    const type = bytes.toString('latin1', 0, 4);
    yield { type, bytes, payload: bytes.subarray(8, 8 + length), last: end + 8 > riffEnd };
    start = end;
  }
}

/** Walking by length passes over the end marker of an EXIF thumbnail, which a search would stop at. */
function* jpegBlocks(file: Buffer): Iterable<Block> {
  yield head(file, 2);
  for (let start = 2, marker = nextJpegMarker(file, 2); marker + 2 <= file.length;) {
    const type = file.toString('hex', marker + 1, marker + 2);
    const last = type === 'd9';
    if (!last && marker + 4 > file.length) return;
    const payloadEnd = marker + 2 + (last ? 0 : file.readUInt16BE(marker + 2));
    if (payloadEnd > file.length) return;
    // A scan's compressed data has no length: it runs up to the next marker.
    const end = last ? payloadEnd : nextJpegMarker(file, payloadEnd);
    yield { type, bytes: file.subarray(start, end), payload: file.subarray(marker + 4, payloadEnd), last };
    if (last) return;
    start = marker = end;
  }
}

/** Passes over stuffed zeros, fill bytes and restart markers. */
function nextJpegMarker(file: Buffer, from: number): number {
  for (let at = file.indexOf(0xff, from); at >= 0; at = file.indexOf(0xff, at + 1)) {
    const code = file[at + 1] ?? 0;
    if (code >= 0xc0 && code !== 0xff && (code < 0xd0 || code > 0xd8)) return at;
  }
  return file.length;
}

function* gifBlocks(file: Buffer): Iterable<Block> {
  const paletteLength = (flags = 0) => (flags & 0x80 ? 6 << (flags & 7) : 0);
  let start = 13 + paletteLength(file[10]);
  yield head(file, start);
  while (start < file.length) {
    if (hasText(file, start, ';')) {
      yield { type: '3b', bytes: file.subarray(start, start + 1), payload: Buffer.alloc(0), last: true };
      return;
    }
    const isFrame = hasText(file, start, ',');
    const payloadStart = start + (isFrame ? 11 + paletteLength(file[start + 9]) : 2);
    let end = payloadStart;
    for (let length = file[end]; length; length = file[end]) end += length + 1;
    if (++end > file.length) return;
    const type = file.toString('hex', start, start + (isFrame ? 1 : 2));
    yield { type, bytes: file.subarray(start, end), payload: file.subarray(payloadStart, end), last: false };
    start = end;
  }
}
