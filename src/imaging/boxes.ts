/** The ISO base media file format, in which MP4, HEIC and AVIF are written. */
export interface Box {
  type: string;
  /** With its header. */
  bytes: Buffer;
  payload: Buffer;
}

/** `start` is that of the payload. A box that states no length ends at `fileEnd`. */
export function boxHeadAt(data: Buffer, at: number, fileEnd = data.length) {
  if (at + 8 > data.length) return undefined;
  const stated = data.readUInt32BE(at);
  const start = at + (stated === 1 ? 16 : 8);
  if (start > data.length) return undefined;
  const end = stated === 0 ? fileEnd : at + (stated === 1 ? Number(data.readBigUInt64BE(at + 8)) : stated);
  return end < start ? undefined : { type: data.toString('latin1', at + 4, at + 8), start, end };
}

/** The boxes that follow each other in `data`. The last may be cut short. */
export function boxesOf(data: Buffer): Box[] {
  const boxes: Box[] = [];
  for (let at = 0, box; (box = boxHeadAt(data, at)); at = box.end)
    boxes.push({
      type: box.type,
      bytes: data.subarray(at, box.end),
      payload: data.subarray(box.start, box.end),
    });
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
