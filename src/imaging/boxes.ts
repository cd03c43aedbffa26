/** The ISO base media file format, in which HEIC and AVIF are written. */
export interface Box {
  type: string;
  /** With its header. */
  bytes: Buffer;
  payload: Buffer;
}

/** The boxes that follow each other in `data`. The last may be cut short. */
export function boxesOf(data: Buffer): Box[] {
  const boxes: Box[] = [];
  for (let start = 0; start + 8 <= data.length;) {
    const stated = data.readUInt32BE(start);
    const header = stated === 1 ? 16 : 8;
    if (start + header > data.length) break;
    const length = stated === 1 ? Number(data.readBigUInt64BE(start + 8)) : stated || data.length - start;
    if (length < header) break;
    const type = data.toString('latin1', start + 4, start + 8);
    const bytes = data.subarray(start, start + length);
    boxes.push({ type, bytes, payload: bytes.subarray(header) });
    start += length;
  }
  return boxes;
}

/** The payload of the first box along a path of types. That of `meta` comes without its version and flags. */
export function boxAt(data: Buffer | undefined, ...path: string[]): Buffer | undefined {
  return path.reduce(
    (parent, wanted) =>
      parent &&
      boxesOf(parent)
        .find(({ type }) => type === wanted)
        ?.payload.subarray(wanted === 'meta' ? 4 : 0),
    data,
  );
}
