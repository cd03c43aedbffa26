/** A view of the same memory, for Buffer's readers. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function hasText(bytes: Buffer, offset: number, text: string): boolean {
  return bytes.toString('latin1', offset, offset + text.length) === text;
}

/** Highest byte first, and of fewer bytes where they end. */
export function numberAt(bytes: Buffer, at: number, width: number): number {
  return bytes.subarray(at, at + width).reduce((sum, digit) => sum * 256 + digit, 0);
}

const MARKS = { 'UTF-16LE': '\xff\xfe', 'UTF-16BE': '\xfe\xff', 'UTF-8': '\xef\xbb\xbf' };

export function encodingByMark(bytes: Uint8Array): string | undefined {
  return Object.entries(MARKS).find(([, mark]) => hasText(asBuffer(bytes), 0, mark))?.[0];
}

/** The start of a file as text, without its byte order mark. */
export function leadingText(bytes: Uint8Array, maxBytes: number): string {
  return new TextDecoder(encodingByMark(bytes)).decode(bytes.subarray(0, maxBytes));
}
