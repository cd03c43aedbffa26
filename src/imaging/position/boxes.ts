/** The formats that are a tree of boxes: MP4, MOV, M4A, HEIC, AVIF, JPEG XL and JPEG 2000. */
import { brotliDecompressSync, inflateRawSync, unzipSync } from 'node:zlib';
import { lengthOf } from '../blocks';
import { type Box, boxAt, boxesOf } from '../boxes';
import { hasText, numberAt } from '../bytes';
import { blankOpaque, cleanPieces, PositionStays, type Removal, roleOf, showsPosition } from './removal';

const CONTAINERS = new Set(['moov', 'trak', 'mdia', 'minf', 'udta']);
const CONTENT = new Set(['mdat', 'moof', 'stbl', 'iprp', 'iloc', 'idat', 'jxlc', 'jxlp', 'jp2c']);
const POSITIONS = new Set(['©xyz', '@xyz', 'loci', 'gps0', 'GPS_']);
/** Unused room, which may hold what an editor left behind, a signature, and makers' own data. */
const OPAQUE = new Set(['free', 'skip', 'jumb', 'CMT4', 'NCDT', 'GPMF', 'TAGS']);
const C2PA_UUID = 'd8fec3d61b0e483c92975828877ec481';
const CANON_UUID = '85c0b687820f11e08111f4ce462b6a48';
const NOTHING = Buffer.alloc(0);
const MAX_UNPACKED = { maxOutputLength: 64_000_000 };

const child = (boxes: Box[], type: string) => boxes.find((box) => box.type === type);

function free(box: Buffer): void {
  box.fill(0).writeUInt32BE(box.length);
  box.write('free', 4);
}

/** Returns the length of the file that `bytes` start with. */
export function removeFromBoxes(bytes: Buffer, removal: Removal): number {
  const all = boxesOf(bytes);
  // What follows the file, such as a second picture, would pass for a box with a strange name.
  const end = all.findIndex(({ type }) => !/^[\w ]{4}$/.test(type));
  const boxes = end < 0 ? all : all.slice(0, end);
  visit(boxes, bytes, removal);
  return lengthOf(boxes);
}

function visit(boxes: Box[], file: Buffer, removal: Removal): void {
  for (const box of boxes) {
    const { type, bytes, payload } = box;
    const uuid = type === 'uuid' && payload.toString('hex', 0, 16);
    if (type === 'gps ') throw new PositionStays('its GPS log lies among the frames');
    if (POSITIONS.has(type) || (type === 'trak' && blankGpsSamples(box, file, removal))) {
      removal.found = true;
      free(bytes);
    } else if (OPAQUE.has(type) || uuid === C2PA_UUID) {
      blankOpaque(payload, removal);
      free(bytes);
    } else if (type === 'brob') {
      if (holdsPosition(brotliDecompressSync(payload.subarray(4), MAX_UNPACKED), removal)) free(bytes);
    } else if (type === 'meta') {
      // QuickTime's has no version before its children.
      const children = boxesOf(payload.subarray(hasText(payload, 4, 'hdlr') ? 0 : 4));
      removeFromTags(children, removal);
      removeFromItems(children, file, removal);
      visit(children, file, removal);
    } else if (CONTAINERS.has(type) || uuid === CANON_UUID) {
      visit(boxesOf(payload.subarray(uuid ? 16 : 0)), file, removal);
    } else if (!CONTENT.has(type)) {
      removal.clean(payload);
    }
  }
}

function holdsPosition(unpacked: Buffer, removal: Removal): boolean {
  removal.spend(unpacked.length);
  return removal.cleanFile(unpacked);
}

/** A tag's type is its name, or the number of its key, or says that its name is inside. */
function removeFromTags(meta: Box[], removal: Removal): void {
  const list = child(meta, 'ilst');
  if (!list) return;
  const keys = boxesOf(child(meta, 'keys')?.payload.subarray(8) ?? NOTHING);
  const nameOf = ({ type, bytes, payload }: Box) =>
    type === '----' ? boxAt(payload, 'name')?.subarray(4) : keys[bytes.readUInt32BE(4) - 1]?.payload;
  const tags = boxesOf(list.payload);
  const dropped = tags.filter(
    (tag) => POSITIONS.has(tag.type) || roleOf(nameOf(tag)?.toString('latin1') ?? '') === 'position',
  );
  if (dropped.length === 0) return;
  removal.found = true;
  // The numbers of the other keys must not change.
  for (const tag of dropped) nameOf(tag)?.fill('-');
  const kept = Buffer.concat(tags.filter((tag) => !dropped.includes(tag)).map(({ bytes }) => bytes));
  list.bytes.writeUInt32BE(8 + kept.length);
  free(list.bytes.subarray(8 + kept.copy(list.bytes, 8)));
}

/** A HEIC's or AVIF's metadata lies among the pixels, where its list of items says. */
function removeFromItems(meta: Box[], file: Buffer, removal: Removal): void {
  const infos = child(meta, 'iinf')?.payload;
  const places = child(meta, 'iloc')?.payload;
  if (!infos || !places) return;
  const piecesById = itemPieces(places, [file, child(meta, 'idat')?.payload], removal);
  for (const { payload } of boxesOf(infos.subarray(infos[0] === 0 ? 6 : 8))) {
    const idWidth = payload[0] === 3 ? 4 : 2;
    const type = payload.toString('latin1', 6 + idWidth, 10 + idWidth);
    if (!['Exif', 'mime', 'jpeg'].includes(type)) continue;
    const pieces = piecesById.get(numberAt(payload, 4, idWidth)) ?? [];
    const [, , encoding] = payload.toString('latin1', 10 + idWidth).split('\0');
    if (!encoding) cleanPieces(pieces, removal);
    else if (holdsPosition(unpackItem(Buffer.concat(pieces), encoding), removal))
      throw new PositionStays('it lies in compressed XMP');
  }
}

function unpackItem(packed: Buffer, encoding: string): Buffer {
  if (encoding === 'br') return brotliDecompressSync(packed, MAX_UNPACKED);
  // Writers differ on whether "deflate" has zlib's header.
  return (packed[0] === 0x78 || packed[0] === 0x1f ? unzipSync : inflateRawSync)(packed, MAX_UNPACKED);
}

/** `sources` are what an item's offsets count from, by its construction method. */
function itemPieces(iloc: Buffer, sources: (Buffer | undefined)[], removal: Removal): Map<number, Buffer[]> {
  const [version = 0, , , , widths = 0, moreWidths = 0] = iloc;
  let at = 6;
  const next = (width: number) => numberAt(iloc, (at += width) - width, width);
  const items = new Map<number, Buffer[]>();
  for (let left = next(version < 2 ? 2 : 4); left > 0 && at < iloc.length; left--) {
    const id = next(version < 2 ? 2 : 4);
    const source = sources[version > 0 ? next(2) & 15 : 0] ?? NOTHING;
    next(2);
    const base = next(moreWidths >> 4);
    const pieces = Array.from({ length: next(2) }, () => {
      next(version > 0 ? moreWidths & 15 : 0);
      const start = base + next(widths >> 4);
      const length = next(widths & 15);
      const piece = source.subarray(start, length === 0 ? undefined : start + length);
      removal.spend(PIECE_COST + piece.length);
      return piece;
    });
    items.set(id, pieces);
  }
  return items;
}

/**
 * Each piece counts as this many bytes of work, so that a file that claims billions of empty pieces is refused quickly.
 */
const PIECE_COST = 256;

const PLAYED = new Set(['vide', 'soun', 'pict', 'auxv']);
/** Tracks of sensor readings: which samples have a position, where that does not show as text. */
const GPS_SAMPLES = new Map<string, (sample: Buffer) => boolean>([
  ['camm', (sample) => sample[2] === 5 || sample[2] === 6],
  ['rtmd', (sample) => sample.includes('85020018', 0, 'hex')],
  ['djmd', () => true],
]);

/** Action cameras and drones log their way in a track of its own. True if this was one. */
function blankGpsSamples(track: Box, file: Buffer, removal: Removal): boolean {
  if (PLAYED.has(boxAt(track.payload, 'mdia', 'hdlr')?.toString('latin1', 8, 12) ?? '')) return false;
  const tables = boxesOf(boxAt(track.payload, 'mdia', 'minf', 'stbl') ?? NOTHING);
  const description = child(tables, 'stsd')?.payload.toString('latin1') ?? '';
  const format = description.slice(12, 16);
  const isLocationTrack = description.includes('.location.ISO6709');
  if ((isLocationTrack || format === 'gpmd' || GPS_SAMPLES.has(format)) && boxAt(file, 'moof'))
    throw new PositionStays('its GPS log lies among the frames');
  const samples = samplesOf(tables, file, removal);
  if (!isLocationTrack && !samples.some(GPS_SAMPLES.get(format) ?? showsPosition)) return false;
  for (const sample of samples) sample.fill(0);
  return true;
}

function samplesOf(tables: Box[], file: Buffer, removal: Removal): Buffer[] {
  const [sizes, runs] = [child(tables, 'stsz')?.payload, child(tables, 'stsc')?.payload];
  const chunks = child(tables, 'stco') ?? child(tables, 'co64');
  if (!sizes || !runs || !chunks) return [];
  const width = chunks.type === 'co64' ? 8 : 4;
  const samples: Buffer[] = [];
  for (let chunk = 0, run = 8; 8 + (chunk + 1) * width <= chunks.payload.length; chunk++) {
    if (numberAt(runs, run + 12, 4) === chunk + 1) run += 12;
    let at = numberAt(chunks.payload, 8 + chunk * width, width);
    for (let left = numberAt(runs, run + 4, 4); left > 0; left--) {
      const size = numberAt(sizes, 4, 4) || numberAt(sizes, 12 + 4 * samples.length, 4);
      const sample = file.subarray(at, (at += size));
      removal.spend(PIECE_COST + sample.length);
      samples.push(sample);
    }
  }
  return samples;
}
