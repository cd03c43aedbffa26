import { asBuffer, hasText } from './bytes';

const BYTES_PER_SAMPLE = 2;

/** Makes 16-bit little-endian PCM playable. Bytes that already have a header come back as they are. */
export function wavFromPcm(
  bytes: Uint8Array,
  { sampleRate, channels }: { sampleRate: number; channels: number },
): Uint8Array {
  if (hasText(asBuffer(bytes), 0, 'RIFF')) return bytes;
  const padding = Buffer.alloc(bytes.length % 2);
  const header = Buffer.alloc(44);
  header.write('RIFF', 0);
  header.writeUInt32LE(36 + bytes.length + padding.length, 4);
  header.write('WAVEfmt ', 8);
  header.writeUInt32LE(16, 16);
  header.writeUInt16LE(1, 20);
  header.writeUInt16LE(channels, 22);
  header.writeUInt32LE(sampleRate, 24);
  header.writeUInt32LE(sampleRate * channels * BYTES_PER_SAMPLE, 28);
  header.writeUInt16LE(channels * BYTES_PER_SAMPLE, 32);
  header.writeUInt16LE(BYTES_PER_SAMPLE * 8, 34);
  header.write('data', 36);
  header.writeUInt32LE(bytes.length, 40);
  return Buffer.concat([header, bytes, padding]);
}

export function wavDurationMs(bytes: Uint8Array): number | undefined {
  const wav = asBuffer(bytes);
  let bytesPerSecond = 0;
  for (let start = 12; start + 8 <= wav.length;) {
    const length = wav.readUInt32LE(start + 4);
    const present = wav.length - start - 8;
    if (hasText(wav, start, 'fmt ') && present >= 12) bytesPerSecond = wav.readUInt32LE(start + 16);
    if (hasText(wav, start, 'data')) {
      // A streaming writer cannot know the length, and puts zero or the largest number there.
      const audioBytes = Math.min(length || present, present);
      return bytesPerSecond > 0 ? Math.round((audioBytes / bytesPerSecond) * 1000) : undefined;
    }
    start += 8 + length + (length % 2);
  }
  return undefined;
}
