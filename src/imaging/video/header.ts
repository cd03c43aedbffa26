/** What a video's container says of it. Nothing is decoded. */
import { type Box, boxAt, boxesOf } from '../boxes';
import { asBuffer, hasText, numberAt } from '../bytes';
import { elementsIn, MATROSKA } from '../ebml';
import { scaled } from '../geometry';
import type { MediaInfo, Size } from '../types';

type Facts = Omit<MediaInfo, 'mimeType'>;

export const containerOf = (mimeType: string) =>
  /^video\/(mp4|quicktime|3gpp)$/.test(mimeType)
    ? 'boxes'
    : /^video\/(webm|matroska)$/.test(mimeType)
      ? 'matroska'
      : undefined;

/** The size is as a player shows it: upright, and in square pixels. What cannot be told is left out. */
export function videoFactsOf(bytes: Uint8Array, mimeType: string): Facts {
  const container = containerOf(mimeType);
  try {
    if (container) return (container === 'boxes' ? factsOfBoxes : factsOfMatroska)(asBuffer(bytes));
  } catch (error) {
    // A header that ends before one of its fields.
    if (!(error instanceof RangeError)) throw error;
  }
  return {};
}

function factsOf({ width, height }: Size, isTurned: boolean, ms: number): Facts {
  const hasSize = width >= 1 && height >= 1 && Number.isFinite(width);
  return {
    ...(hasSize && scaled(isTurned ? { width: height, height: width } : { width, height }, 1)),
    ...(ms >= 1 && Number.isFinite(ms) && { durationMs: Math.round(ms) }),
  };
}

const all = (data: Buffer | undefined, wanted: string): Box[] =>
  data ? boxesOf(data).filter(({ type }) => type === wanted) : [];

/** The fields after a header's two dates, which have 64 bits in version 1, as its duration has. */
function afterDates(header: Buffer | undefined): { fields: Buffer; timeWidth: number } {
  const timeWidth = header?.[0] === 1 ? 8 : 4;
  return { fields: header?.subarray(4 + 2 * timeWidth) ?? Buffer.alloc(0), timeWidth };
}

function factsOfBoxes(file: Buffer): Facts {
  const movie = boxAt(file, 'moov');
  const track = all(movie, 'trak').find(({ payload }) => {
    const handler = boxAt(payload, 'mdia', 'hdlr');
    return handler && hasText(handler, 8, 'vide');
  })?.payload;
  const header = boxAt(track, 'tkhd');
  if (!movie || !header) return {};
  // The header ends in a matrix of nine numbers, and the size.
  const fromEnd = (index: number) => header.readInt32BE(header.length - 4 * index) / 0x10000;
  const isTurned = Math.abs(fromEnd(10)) > Math.abs(fromEnd(11));

  const secondsIn = (box: Buffer | undefined, more = 0) => {
    const { fields, timeWidth } = afterDates(box);
    return (more || numberAt(fields, 4, timeWidth)) / fields.readUInt32BE();
  };
  const seconds = boxAt(movie, 'mvex')
    ? secondsIn(boxAt(track, 'mdia', 'mdhd'), endOfFragments(file, afterDates(header).fields.readUInt32BE()))
    : secondsIn(boxAt(movie, 'mvhd'));
  const size = stretchedSize(track) ?? { width: fromEnd(2), height: fromEnd(1) };
  return factsOf(size, isTurned, seconds * 1000);
}

/** Not every writer puts the shape of the pixels into the size in a track's header. */
function stretchedSize(track: Buffer | undefined): Size | undefined {
  const descriptions = boxAt(track, 'mdia', 'minf', 'stbl', 'stsd')?.subarray(8);
  const codec = descriptions && boxesOf(descriptions)[0]?.payload;
  const pixel = boxAt(codec?.subarray(78), 'pasp');
  const stretch = pixel ? pixel.readUInt32BE() / pixel.readUInt32BE(4) : 1;
  if (!codec || stretch === 1) return undefined;
  return { width: codec.readUInt16BE(24) * stretch, height: codec.readUInt16BE(26) };
}

/** A recorder writes its header before it knows the length. This is the end of a track's last fragment, in its units. */
function endOfFragments(file: Buffer, trackId: number): number {
  const isOfTrack = (box: Buffer | undefined) => box?.readUInt32BE(4) === trackId;
  const fragment = all(file, 'moof')
    .flatMap(({ payload }) => all(payload, 'traf'))
    .findLast(({ payload }) => isOfTrack(boxAt(payload, 'tfhd')))?.payload;
  const [header, start] = [boxAt(fragment, 'tfhd'), boxAt(fragment, 'tfdt')];
  if (!header || !start) return 0;
  // Each flag says that a field of four bytes is there. Only the first of a fragment's header has eight.
  const has = (box: Buffer, ...flags: number[]) => flags.filter((flag) => box.readUInt32BE() & flag).length;
  const defaults = all(boxAt(file, 'moov', 'mvex'), 'trex').find(({ payload }) => isOfTrack(payload));
  const usual = has(header, 8)
    ? header.readUInt32BE(8 + 4 * has(header, 1, 1, 2))
    : (defaults?.payload.readUInt32BE(12) ?? 0);

  let end = numberAt(start, 4, 8);
  for (const { payload: run } of all(fragment, 'trun')) {
    const count = run.readUInt32BE(4);
    const [first, stride] = [8 + 4 * has(run, 1, 4), 4 * has(run, 0x100, 0x200, 0x400, 0x800)];
    if (!has(run, 0x100)) end += count * usual;
    else for (let sample = 0; sample < count; sample++) end += run.readUInt32BE(first + sample * stride);
  }
  return end;
}

const ENTERED = (
  ['segment', 'info', 'tracks', 'track', 'video', 'projection', 'cluster', 'blockGroup'] as const
).map((name) => MATROSKA[name]);

function factsOfMatroska(file: Buffer): Facts {
  const found = new Map<string, Buffer>();
  let [clusterTime, lastTime] = [0, 0];
  for (const { id, payload } of elementsIn(file, ENTERED)) {
    if (id === MATROSKA.cluster && found.has(MATROSKA.duration)) break;
    if (id === MATROSKA.timestamp) clusterTime = numberAt(payload, 0, 8);
    else if ((id === MATROSKA.simpleBlock || id === MATROSKA.block) && payload.length > 2)
      lastTime = Math.max(lastTime, clusterTime + payload.readInt16BE(1));
    else if (!found.has(id)) found.set(id, payload);
  }
  const whole = (id: string) => numberAt(found.get(id) ?? Buffer.alloc(0), 0, 8);
  const real = (id: string) => {
    const payload = found.get(id);
    return payload?.length === 8 ? payload.readDoubleBE() : payload?.length === 4 ? payload.readFloatBE() : 0;
  };
  const [width, height] = [whole(MATROSKA.width), whole(MATROSKA.height)];
  const ratio = (whole(MATROSKA.displayWidth) || width) / (whole(MATROSKA.displayHeight) || height);
  const ms = ((real(MATROSKA.duration) || lastTime) * (whole(MATROSKA.timestampScale) || 1e6)) / 1e6;
  return factsOf({ width: height * ratio, height }, Math.abs(real(MATROSKA.roll)) === 90, ms);
}
