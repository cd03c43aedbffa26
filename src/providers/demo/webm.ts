/** A lossy WebP holds one key frame of VP8, so a series of them needs only a container to be a video. */
import { blocksOf } from '../../imaging/blocks';
import type { Size } from '../../imaging/types';

/** Matroska's elements. */
const ID = {
  header: '1a45dfa3',
  docType: '4282',
  docTypeVersion: '4287',
  docTypeReadVersion: '4285',
  segment: '18538067',
  info: '1549a966',
  timestampScale: '2ad7b1',
  duration: '4489',
  muxingApp: '4d80',
  writingApp: '5741',
  tracks: '1654ae6b',
  track: 'ae',
  trackNumber: 'd7',
  trackUid: '73c5',
  trackType: '83',
  codec: '86',
  frameDuration: '23e383',
  video: 'e0',
  width: 'b0',
  height: 'ba',
  colour: '55b0',
  matrix: '55b1',
  range: '55b9',
  transfer: '55ba',
  primaries: '55bb',
  cues: '1c53bb6b',
  cue: 'bb',
  cueTime: 'b3',
  cueTracks: 'b7',
  cueTrack: 'f7',
  cuePosition: 'f1',
  cluster: '1f43b675',
  timestamp: 'e7',
  block: 'a3',
};

const NS_PER_MS = 1e6;
/** Track 1, at its cluster's time, a key frame. */
const BLOCK_HEAD = Buffer.of(0x81, 0, 0, 0x80);

/** Sizes and numbers have one width, so that the cues are as long whatever positions they hold. */
function element(name: keyof typeof ID, ...content: (Uint8Array | string | number)[]): Buffer {
  const payload = Buffer.concat(
    content.map((part) => (typeof part === 'number' ? uint32(part) : Buffer.from(part))),
  );
  return Buffer.concat([Buffer.from(`${ID[name]}08`, 'hex'), uint32(payload.length), payload]);
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

export function webmOf(webps: Uint8Array[], { width, height }: Size, frameMs: number): Buffer {
  const duration = Buffer.alloc(8);
  duration.writeDoubleBE(webps.length * frameMs);
  const info = element(
    'info',
    element('timestampScale', NS_PER_MS),
    element('duration', duration),
    element('muxingApp', 'Easel'),
    element('writingApp', 'Easel demo'),
  );
  // As WebP has them: sRGB by way of BT.601, in the limited range.
  const colour = [
    element('matrix', 6),
    element('range', 1),
    element('transfer', 13),
    element('primaries', 1),
  ];
  const track = element(
    'track',
    element('trackNumber', 1),
    element('trackUid', 1),
    element('trackType', 1),
    element('codec', 'V_VP8'),
    element('frameDuration', frameMs * NS_PER_MS),
    element('video', element('width', width), element('height', height), element('colour', ...colour)),
  );
  const head = Buffer.concat([info, element('tracks', track)]);

  const clusters = webps.map((webp, index) => {
    const frame = [...blocksOf(webp, 'image/webp')].filter(({ type }) => type === 'VP8 ');
    const block = element('block', BLOCK_HEAD, ...frame.map(({ payload }) => payload));
    return element('cluster', element('timestamp', index * frameMs), block);
  });
  const cuesFrom = (position: number) => {
    const cues = clusters.map(({ length }, index) => {
      const place = element('cueTracks', element('cueTrack', 1), element('cuePosition', position));
      position += length;
      return element('cue', element('cueTime', index * frameMs), place);
    });
    return element('cues', ...cues);
  };
  return Buffer.concat([
    element(
      'header',
      element('docType', 'webm'),
      element('docTypeVersion', 4),
      element('docTypeReadVersion', 2),
    ),
    element('segment', head, cuesFrom(head.length + cuesFrom(0).length), ...clusters),
  ]);
}
