import { bigEndian, type Content, joined, SRGB, type Track } from './track';

/** In most boxes the first number is the version and the flags. */
function box(type: string, ...content: Content): Buffer {
  const payload = joined(content);
  return joined([8 + payload.length, type, payload]);
}

const zeros = (length: number) => Buffer.alloc(length);
const table = (rows: number[][]) => joined([rows.length, ...rows.flat()]);

/** In fixed point. */
const ONE = 0x10000;
const UPRIGHT = joined([ONE, 0, 0, 0, ONE, 0, 0, 0, 0x40000000]);
const TICKS_PER_SECOND = 1000;
const NO_LANGUAGE = 0x55c4;

/** H.264 with its index in front, so that it plays as it loads. `configuration` is the content of `avcC`. */
export function mp4Of(track: Track, configuration: Uint8Array): Buffer {
  const { width, height, frames, durationMs } = track;
  const colour = bigEndian(2, SRGB.primaries, SRGB.transfer, track.matrix);
  const description = box(
    'avc1',
    joined([0, 1, zeros(16), bigEndian(2, width, height), 72 * ONE, 72 * ONE, 0]),
    joined([bigEndian(2, 1), zeros(32), bigEndian(2, 24, 0xffff)]),
    box('avcC', configuration),
    box('colr', 'nclx', colour, zeros(1)),
  );
  const lengths = frames.map(({ timeMs }, index) => [1, (frames[index + 1]?.timeMs ?? durationMs) - timeMs]);
  // All frames are one chunk, which starts at `offset`.
  const samples = (offset: number) =>
    box(
      'stbl',
      box('stsd', 0, 1, description),
      box('stts', 0, table(lengths)),
      box('stss', 0, table(frames.flatMap(({ isKey }, index) => (isKey ? [[index + 1]] : [])))),
      box('stsc', 0, table([[1, frames.length, 1]])),
      box('stsz', 0, 0, table(frames.map(({ bytes }) => [bytes.length]))),
      box('stco', 0, table([[offset]])),
    );
  const media = (offset: number) =>
    box(
      'mdia',
      box('mdhd', 0, 0, 0, TICKS_PER_SECOND, durationMs, bigEndian(2, NO_LANGUAGE, 0)),
      box('hdlr', 0, 0, 'vide', zeros(13)),
      box('minf', box('vmhd', 1, 0, 0), box('dinf', box('dref', 0, 1, box('url ', 1))), samples(offset)),
    );
  const trackHeader = box('tkhd', 3, 0, 0, 1, 0, durationMs, zeros(16), UPRIGHT, width * ONE, height * ONE);
  const speedAndVolume = joined([ONE, bigEndian(2, 0x100), zeros(10)]);
  const movieHeader = box(
    'mvhd',
    0,
    0,
    0,
    TICKS_PER_SECOND,
    durationMs,
    speedAndVolume,
    UPRIGHT,
    zeros(24),
    2,
  );
  const head = (offset: number) =>
    joined([
      box('ftyp', 'isom', 0x200, 'isomavc1mp41'),
      box('moov', movieHeader, box('trak', trackHeader, media(offset))),
    ]);
  return joined([head(head(0).length + 8), box('mdat', joined(frames.map(({ bytes }) => bytes)))]);
}
