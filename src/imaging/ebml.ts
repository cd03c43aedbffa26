/** The tree of elements in which WebM and Matroska are written. */

export const MATROSKA = {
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
  displayWidth: '54b0',
  displayHeight: '54ba',
  projection: '7670',
  roll: '7675',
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
  simpleBlock: 'a3',
  blockGroup: 'a0',
  block: 'a1',
};

/** A number's first byte says how wide it is. */
const widthAt = (bytes: Buffer, at: number) => Math.clz32(bytes[at] ?? 0) - 23;

/** `start` is that of the payload. A recorder leaves sizes open, and such an element ends where it starts. */
export function elementAt(bytes: Buffer, at: number) {
  const sizeAt = at + widthAt(bytes, at);
  const width = widthAt(bytes, sizeAt);
  if (sizeAt - at > 4 || width > 8) return undefined;
  const mask = 0xff >> width;
  const [first = 0, ...rest] = bytes.subarray(sizeAt, sizeAt + width);
  const isOpen = (first & mask) === mask && rest.every((digit) => digit === 0xff);
  const start = sizeAt + width;
  const end = start + (isOpen ? 0 : rest.reduce((sum, digit) => sum * 256 + digit, first & mask));
  return { id: bytes.toString('hex', at, sizeAt), start, end };
}

/** The children of an element whose size is open are given as its siblings, and so are those of any in `entered`. */
export function* elementsIn(bytes: Buffer, entered: string[] = []) {
  for (let at = 0, element; (element = elementAt(bytes, at));) {
    const { id, start, end } = element;
    yield { id, bytes: bytes.subarray(at, end), payload: bytes.subarray(start, end) };
    at = entered.includes(id) ? start : end;
  }
}
