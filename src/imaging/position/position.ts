import { errorCode } from '../../base/errors';
import { asBuffer, hasText } from '../bytes';
import { kindOf, UNKNOWN_TYPE } from '../media-types';
import { svgRootTag } from '../sniff';
import { removeFromBoxes } from './boxes';
import { removeFromGif, removeFromJpeg, removeFromPng, removeFromRiff } from './chunks';
import { removeFromTiff } from './exif';
import { removeFromIptc, removeFromIptcResource } from './iptc';
import { removeFromMatroska } from './matroska';
import { blankCoordinates, PositionStays, type Removal } from './removal';
import { removeFromEncodedFiles, removeFromXmp } from './xml';

/** Returns how many bytes it has dealt with. The search goes on after them. */
type Remover = (bytes: Buffer, removal: Removal) => number;

/** By how each starts, since any of them can lie inside any other. */
const FORMATS: [signature: string, remove: Remover][] = [
  [String.raw`\xff\xd8\xff[\xdb\xe0-\xef\xfe]`, removeFromJpeg],
  [String.raw`\x89PNG\r\n\x1a\n`, removeFromPng],
  ['GIF8[79]a', removeFromGif],
  ['RIFF[^]{4}(?:WEBP|WAVE|AVI )', removeFromRiff],
  [String.raw`\0\0[^]{2}ftyp`, removeFromBoxes],
  [String.raw`\x1a\x45\xdf\xa3[^]{1,8}\x42`, removeFromMatroska],
  [String.raw`II\*\0|MM\0\*|II\+\0\x08\0|MM\0\+\0\x08`, removeFromTiff],
  [String.raw`8BIM\x04\x04`, removeFromIptcResource],
  ['<(?:x:x[am]pmeta|rdf:RDF)', removeFromXmp],
];
const SIGNATURES = new RegExp(FORMATS.map(([signature]) => `(${signature})`).join('|'));
const LONGEST_SIGNATURE = 16;
const WINDOW = 4096;

const MAX_DEPTH = 12;
const MAX_SPENT_BYTES = 400_000_000;

/**
 * The file without GPS data and names of places, in whatever block they are. Nothing is decoded, and every other
 * byte keeps its offset. A file that has none is returned itself. Throws `PositionStays`.
 */
export function withoutPosition(bytes: Uint8Array, mimeType: string): Uint8Array {
  const file = Buffer.from(asBuffer(bytes));
  const removal = new FileRemoval({ depth: 0, spent: 0 });
  try {
    // Early QuickTime files have no signature.
    if (mimeType === 'video/quicktime') removeFromBoxes(file, removal);
    else removal.removeFromFile(file, mimeType);
  } catch (error) {
    if (!(error instanceof RangeError) && errorCode(error) === undefined) throw error;
    throw new PositionStays('its metadata is damaged');
  }
  if (!removal.found) return bytes;
  // An archive has checksums, and so has each page of an Ogg.
  if (mimeType === UNKNOWN_TYPE || mimeType.endsWith('/ogg'))
    throw new PositionStays('Easel cannot edit this kind of file');
  return file;
}

class FileRemoval implements Removal {
  found = false;

  /** `work` is shared with the files inside this one. */
  constructor(private readonly work: { depth: number; spent: number }) {}

  removeFromFile(file: Buffer, mimeType = ''): void {
    if (svgRootTag(file)) {
      this.removeFromSvg(file);
      return;
    }
    const rest = file.subarray(this.search(file));
    // Tags of sound, and what follows a photo. Anywhere else such text may be what the file shows.
    if (kindOf(mimeType) === 'audio' || mimeType === 'image/jpeg') blankCoordinates(rest, this);
  }

  clean(metadata: Buffer): void {
    removeFromIptc(metadata, this);
    this.search(metadata);
    blankCoordinates(metadata, this);
  }

  cleanFile(file: Buffer): boolean {
    const inner = new FileRemoval(this.work);
    this.deeper(() => inner.removeFromFile(file));
    this.found ||= inner.found;
    return inner.found;
  }

  spend(bytes: number): void {
    this.work.spent += bytes;
    if (this.work.spent > MAX_SPENT_BYTES) throw new PositionStays('its metadata is too large to search');
  }

  private removeFromSvg(file: Buffer): void {
    if (hasText(file, 0, '\xff\xfe')) {
      if (this.cleanFile(Buffer.from(file.toString('utf16le', 2))))
        throw new PositionStays('it is in UTF-16');
      return;
    }
    this.search(file);
    removeFromEncodedFiles(file, this);
  }

  /** Returns the length of the format that `bytes` start with, or 0. */
  private search(bytes: Buffer): number {
    let leading = 0;
    for (let at = 0; at < bytes.length;) {
      const match = SIGNATURES.exec(bytes.toString('latin1', at, at + WINDOW + LONGEST_SIGNATURE));
      if (!match) {
        at += WINDOW;
        continue;
      }
      const start = at + match.index;
      const [, remove] = FORMATS[match.indexOf(match[0], 1) - 1] ?? [];
      const length = this.deeper(() => remove?.(bytes.subarray(start), this)) ?? 0;
      if (start === 0) leading = length;
      at = start + Math.max(1, length);
    }
    return leading;
  }

  private deeper<T>(step: () => T): T {
    if (++this.work.depth > MAX_DEPTH) throw new PositionStays('its metadata is nested too deeply');
    const result = step();
    this.work.depth--;
    return result;
  }
}
