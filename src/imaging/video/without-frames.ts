import { open } from 'node:fs/promises';
import { boxHeadAt } from '../boxes';
import { elementAt, MATROSKA } from '../ebml';
import { sniff } from '../sniff';
import { containerOf } from './header';

/** The longest head of a box or an element. */
const HEAD_BYTES = 16;
const SIGNATURE_BYTES = 4100;
const MAX_CLUSTER_BYTES = 8_000_000;
const FRAMES = new Set(['mdat', MATROSKA.cluster, MATROSKA.simpleBlock, MATROSKA.blockGroup]);

/**
 * An MP4, MOV, WebM or Matroska file less its frames and sound, which `sniff` can read and `withoutPosition` can
 * search. A large clip is thus never in memory. Undefined for any other file.
 */
export async function withoutFrames(
  path: string,
): Promise<{ bytes: Buffer; isCutShort: boolean } | undefined> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    const read = async (at: number, length: number) => {
      const buffer = Buffer.alloc(Math.min(length, size - at));
      await file.read(buffer, 0, buffer.length, at);
      return buffer;
    };
    const container = containerOf((await sniff(await read(0, SIGNATURE_BYTES))).mimeType);
    if (!container) return undefined;

    const kept: Buffer[] = [];
    const seen = new Set<string>();
    let [at, statedSize] = [0, 0];
    let lastFrames = { at: 0, length: 0 };
    while (at < size) {
      const head = await read(at, HEAD_BYTES);
      const part = container === 'boxes' ? boxHeadAt(head, 0, size - at) : elementAt(head, 0);
      if (!part) break;
      const name = 'type' in part ? part.type : part.id;
      seen.add(name);
      statedSize = Math.max(statedSize, at + part.end);
      // The segment holds all the rest, so it is entered, and its size is left open.
      if (name === MATROSKA.segment) kept.push(Buffer.from(`${name}ff`, 'hex'));
      else if (FRAMES.has(name)) lastFrames = { at, length: Math.min(part.end, MAX_CLUSTER_BYTES) };
      else if (at + part.end <= size) kept.push(await read(at, part.end));
      at += name === MATROSKA.segment ? part.start : part.end;
    }
    // A recorder states no length, and only the times of its last frames tell it.
    if (container === 'matroska' && (await sniff(Buffer.concat(kept))).durationMs === undefined)
      kept.push(await read(lastFrames.at, lastFrames.length));
    const needed = container === 'boxes' ? ['moov', 'mdat'] : [MATROSKA.tracks, MATROSKA.cluster];
    return {
      bytes: Buffer.concat(kept),
      isCutShort: statedSize > size || !needed.every((name) => seen.has(name)),
    };
  } finally {
    await file.close();
  }
}
