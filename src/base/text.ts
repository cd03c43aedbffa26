const ELLIPSIS = '…';
let segmenter: Intl.Segmenter | undefined;

/** The segmenter is made on first use, since that takes 30 ms and this file loads with activation. */
export const graphemesOf = (text: string): Intl.Segments =>
  (segmenter ??= new Intl.Segmenter()).segment(text);

/** The longest start of `text` that fits `maxBytes` of UTF-8 without splitting a character. */
export function takeBytes(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.max(0, maxBytes)));
  // Walking through the segments would take time by the square of the length.
  return text.slice(0, graphemesOf(text.slice(0, read + 2)).containing(read)?.index);
}

/** Like `takeBytes`, with an ellipsis inside the limit where something was cut. */
export function clip(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  return takeBytes(text, maxBytes - Buffer.byteLength(ELLIPSIS)) + ELLIPSIS;
}

/** Text from outside as one bounded line, with no control or direction-changing characters. */
export function oneLine(text: string, maxBytes: number): string {
  const flat = text.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\s]+/gu, ' ').trim();
  return clip(flat, maxBytes);
}

/** `slice`, without the half of a surrogate pair that providers refuse. */
export function sliceWhole(text: string, start: number, end?: number): string {
  const boundary = (index: number) => (/[\uDC00-\uDFFF]/.test(text.charAt(index)) ? index - 1 : index);
  return text.slice(Math.max(0, boundary(start)), end === undefined ? end : boundary(end));
}

/** Providers refuse a request with half a surrogate pair in it. */
export function wellFormed(value: string): string {
  return value.replace(/\p{Cs}/gu, '\uFFFD');
}

export function withLineFeeds(text: string): string {
  return text.replace(/\r\n?/g, '\n');
}

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
