import { PLUS, SLASH } from './base64-run';

/** How the files of each format begin once they are base64. Sniffing the bytes has the last word. */
const SIGNATURES = {
  png: 'iVBORw0KGg',
  jpeg: `${SLASH}9j${SLASH}`,
  gif: 'R0lGOD[dl]h',
  riff: 'UklGR',
  bmp: 'Qk[0-3][^\\s"]{5,20}?AAAAA',
  tiff: 'SUkqA|TU0AK',
  ico: 'AAABAA[EIMQUYcgko]A',
  svg: 'PHN2Z[wy]|PD94bWwg',
  isoMedia: 'AAAA[A-Z][GWm2]Z0eX',
  mp3: `SUQz(?:Ag|Aw|BA)A|${SLASH}${SLASH}[uM][A-Za-z][AxZR][AE]AA`,
  ogg: 'T2dnUw',
  flac: 'ZkxhQ[w4]',
  matroska: 'GkXfo',
  pdf: 'JVBERi0',
};

const SIGNATURE = `${SIGNATURES.png}|(?<signature>${Object.values(SIGNATURES).join('|')})`;
const INSIDE_WORD = /(?<=[A-Za-z\d+])(?<!\\[nrt]|\\u00[\da-fA-F]{2})/y;

const DATA_URL = String.raw`data:(?<kind>image|audio|video|application)${SLASH}[\w.+\\-]{1,80}(?:;[\w=.-]{1,40}){0,3};base64,`;
const DATA_URL_AT_START = /^\s{0,64}(?:data:[^,]{0,200};base64,)?/;
const KNOWN_DIGITS = 16;

/**
 * Matches where media may begin: a data URL's header (with the group `kind`), a format's signature, or the
 * first digits of any of `known`, which need have no signature.
 */
export function mediaStarts(known: Buffer[]): RegExp {
  const openings = known
    .map((bytes) => bytes.toString('base64url', 0, (KNOWN_DIGITS * 3) / 4))
    .filter((digits) => digits.length === KNOWN_DIGITS)
    .map((digits) => digits.replace(/[-_]/g, (digit) => (digit === '-' ? PLUS : SLASH)));
  return new RegExp([DATA_URL, SIGNATURE, ...new Set(openings)].join('|'), 'g');
}

/** Where the digits of a block's data begin: some servers send a whole data URL there. */
export function startOfData(data: string): number {
  return DATA_URL_AT_START.exec(data)?.[0].length ?? 0;
}

/** Signatures shorter than PNG's turn up by chance inside other base64. */
export function isChanceMatch({ groups, index, input }: RegExpExecArray): boolean {
  INSIDE_WORD.lastIndex = index;
  return groups?.signature !== undefined && INSIDE_WORD.test(input);
}
