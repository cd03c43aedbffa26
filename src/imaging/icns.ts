/** Apple's icon file: a list of entries, each with a type of four letters. */
import { asBuffer, hasText } from './bytes';

const HEADER = 8;

/** The largest picture that is stored as a PNG. Old files have only JPEG 2000 and bitmaps. */
export function largestInIcns(bytes: Uint8Array): Buffer | undefined {
  const file = asBuffer(bytes);
  const pngs: Buffer[] = [];
  for (let at = HEADER; at + HEADER <= file.length;) {
    const length = Math.max(HEADER, file.readUInt32BE(at + 4));
    const content = file.subarray(at + HEADER, (at += length));
    if (hasText(content, 1, 'PNG') && content.length >= 24) pngs.push(content);
  }
  const widthOf = (png: Buffer) => png.readUInt32BE(16);
  return pngs.sort((a, b) => widthOf(b) - widthOf(a))[0];
}

/** The file itself is an entry too, of the type "icns". */
export function icnsEntry(type: string, ...contents: Uint8Array[]): Buffer {
  const entry = Buffer.concat([Buffer.alloc(HEADER, type, 'latin1'), ...contents]);
  entry.writeUInt32BE(entry.length, 4);
  return entry;
}
