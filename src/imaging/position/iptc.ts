import type { Removal } from './removal';

const MARKER = 0x1c;
const APPLICATION_RECORD = 2;
/** The content's location, and city, sub-location, province and country. */
const PLACE_DATASETS = new Set([26, 27, 90, 92, 95, 100, 101]);

/** The datasets that stay move up, and zeros take the room at the end. Returns the length of them all. */
export function removeFromIptc(iptc: Buffer, removal: Removal): number {
  let [from, to] = [0, 0];
  while (iptc[from] === MARKER && from + 5 <= iptc.length) {
    const stated = iptc.readUInt16BE(from + 3);
    // A long value has the width of its length here, and then that length.
    const width = stated & 0x8000 ? stated & 0x7fff : 0;
    const length = width ? iptc.readUIntBE(from + 5, width) : stated;
    const end = Math.min(iptc.length, from + 5 + width + length);
    if (iptc[from + 1] !== APPLICATION_RECORD || !PLACE_DATASETS.has(iptc[from + 2] ?? 0))
      to += iptc.copy(iptc, to, from, end);
    else if (length > 0) removal.found = true;
    from = end;
  }
  iptc.fill(0, to, from);
  return from;
}

/** One of Photoshop's resources: a signature, an id, a name padded to an even length, and the data. */
export function removeFromIptcResource(resource: Buffer, removal: Removal): number {
  const start = 6 + (((resource[6] ?? 0) + 2) & ~1) + 4;
  if (start > resource.length) return 0;
  return start + removeFromIptc(resource.subarray(start, start + resource.readUInt32BE(start - 4)), removal);
}
