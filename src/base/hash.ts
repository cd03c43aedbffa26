import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';

/** A few milliseconds of hashing. */
const SLICE_BYTES = 2_000_000;

export function sha256(data: Uint8Array | string): string {
  return createHash('sha256').update(data).digest('hex');
}

/** As far as Git looks for a NUL, which makes a file binary. */
const TEXT_SAMPLE_BYTES = 8000;

/** The same for each checkout of a file: Git may give text either line end, so CRLF counts as LF. */
export function contentHash(bytes: Uint8Array): string {
  const isText = !bytes.subarray(0, TEXT_SAMPLE_BYTES).includes(0);
  if (!isText || !bytes.includes(0x0d)) return sha256(bytes);
  return sha256(Buffer.from(Buffer.from(bytes).toString('latin1').replaceAll('\r\n', '\n'), 'latin1'));
}

const largeHashes = new WeakMap<Uint8Array, string>();

/** For media, which can be large enough to hold up every other extension, and which is never changed in place. */
export async function sha256InSlices(bytes: Uint8Array): Promise<string> {
  if (bytes.length <= SLICE_BYTES) return sha256(bytes);
  const known = largeHashes.get(bytes);
  if (known) return known;
  const hash = createHash('sha256');
  for (let start = 0; start < bytes.length; start += SLICE_BYTES) {
    await nextTurn();
    hash.update(bytes.subarray(start, start + SLICE_BYTES));
  }
  const digest = hash.digest('hex');
  largeHashes.set(bytes, digest);
  return digest;
}

/** Undefined for a file that cannot be read. */
export async function hashOfFile(path: string): Promise<string | undefined> {
  const hash = createHash('sha256');
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 }))
      hash.update(chunk as Buffer);
    return hash.digest('hex');
  } catch {
    return undefined;
  }
}
