import { escapeForJson, type Piece, type Reference } from '../payload';
import { markerOf } from './items';
import type { MediaFinder, Occurrence } from './media-finder';
import { spell } from './spelling';

export function textWithMarkers(text: string, finder: MediaFinder): string {
  let [written, at] = ['', 0];
  for (const { item, from, end } of finder.occurrencesIn(text)) {
    written += text.slice(at, from) + markerOf(item);
    at = end;
  }
  return written + text.slice(at);
}

export function valueWithMarkers(value: unknown, finder: MediaFinder): unknown {
  if (typeof value === 'string') return textWithMarkers(value, finder);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((child) => valueWithMarkers(child, finder));
  return Object.fromEntries(
    Object.entries(value).map(([key, child]) => [
      textWithMarkers(key, finder),
      valueWithMarkers(child, finder),
    ]),
  );
}

/** `JSON.stringify(result)` in pieces, with a reference wherever an original can give the text back. */
export function piecesOf(result: unknown, finder: MediaFinder): Piece[] {
  const pieces: Piece[] = [];
  let json = '';

  const writeString = (text: string) => {
    let at = 0;
    json += '"';
    for (const occurrence of finder.occurrencesIn(text)) {
      const reference = referenceFor(text, occurrence);
      if (!reference) continue;
      pieces.push(json + escapeForJson(text.slice(at, occurrence.start)), reference);
      [json, at] = ['', occurrence.end];
    }
    json += `${escapeForJson(text.slice(at))}"`;
  };

  const write = (value: unknown) => {
    if (typeof value === 'string') writeString(value);
    else if (typeof value !== 'object' || value === null) json += JSON.stringify(value);
    else {
      const isList = Array.isArray(value);
      json += isList ? '[' : '{';
      Object.entries(value).forEach(([key, child], index) => {
        if (index > 0) json += ',';
        if (!isList) {
          writeString(key);
          json += ':';
        }
        write(child);
      });
      json += isList ? ']' : '}';
    }
  };

  write(result);
  return [...pieces, json];
}

/** Tries the way back now. Base64 that no spelling describes stays in the payload as it came. */
function referenceFor(text: string, { item, start, end, spelling }: Occurrence): Reference | undefined {
  if (item.kept?.type !== 'media' || spell(item.bytes, spelling) !== text.slice(start, end)) return undefined;
  const { hash, mimeType } = item.kept.media;
  return { hash, mimeType, spelling };
}
