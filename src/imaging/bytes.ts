/** A view of the same memory, for Buffer's readers. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function hasText(bytes: Buffer, offset: number, text: string): boolean {
  return bytes.toString('latin1', offset, offset + text.length) === text;
}

/** The start of a file as text, without its byte order mark. */
export function leadingText(bytes: Uint8Array, maxBytes: number): string {
  const mark = hasText(asBuffer(bytes), 0, '\xff\xfe') ? 'utf-16le' : 'utf-8';
  return new TextDecoder(mark).decode(bytes.subarray(0, maxBytes));
}
