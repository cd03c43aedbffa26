/**
 * A buffer in libvips' heap is freed only by a full collection, and V8 does not know its size. That heap never shrinks,
 * so left alone it grows to several times what a job needs.
 */
import { Session } from 'node:inspector';

/** A collection takes longer than a job on an icon does. */
const WORTH_COLLECTING_BYTES = 4_000_000;

const inspector = new Session();
inspector.connect();
let garbageBytes = 0;

/** For bytes that go into libvips or come out of it. */
export function countGarbage(bytes: number): void {
  garbageBytes += bytes;
}

export function collectGarbage(): void {
  if (garbageBytes < WORTH_COLLECTING_BYTES) return;
  garbageBytes = 0;
  inspector.post('HeapProfiler.collectGarbage');
}
