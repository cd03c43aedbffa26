import { seconds } from '../base/units';
import { ImageError } from './types';

/** In seconds. By default from the beginning, and to the end. */
export interface TimeRange {
  start?: number;
  end?: number;
}

/** Lengths are shown to a tenth of a second, and what was shown must be in range. */
const ROUNDING_MS = 50;

/** Throws for a range that passes the end. `statedMs` is the length that the file claims, if that may be more. */
export function msWithin({ start = 0, end = 0 }: TimeRange, durationMs: number, statedMs = 0) {
  const [startMs, endMs] = [Math.round(start * 1000), Math.round(end * 1000)];
  const lastMs = Math.max(durationMs, statedMs);
  const [name, latest] = startMs > lastMs ? ['start', startMs] : ['end', endMs];
  if (latest > lastMs + ROUNDING_MS)
    throw new ImageError(`lasts only ${seconds(lastMs)}, so it cannot ${name} at ${seconds(latest)}`);
  return { startMs: Math.min(startMs, durationMs), endMs: Math.min(endMs || Infinity, durationMs) };
}
