import type { Row, Splice } from '../../protocol';

/** A row that is larger goes alone. */
const BATCH_BYTES = 100_000;

export interface SentRow {
  row: Row;
  json: string;
}

/**
 * What turns `before` into `after`, in batches that each fit a message. New rows go from the last to the first,
 * so that the newest screen of a long session shows before the rest has been sent.
 */
export function splicesBetween(before: readonly SentRow[], after: readonly SentRow[]): Splice[][] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head]?.row.key === after[head]?.row.key) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail)?.row.key === after.at(-1 - tail)?.row.key) tail++;

  const batches: Splice[][] = [];
  let room = 0;
  const add = (start: number, deleteCount: number, sent?: SentRow) => {
    const size = Buffer.byteLength(sent?.json ?? '') + 50;
    if (size > room) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    room -= size;
    batches.at(-1)?.push({ start, deleteCount, rows: sent ? [sent.row] : [] });
  };

  const removed = before.length - head - tail;
  if (removed > 0) add(head, removed);
  for (const sent of after.slice(head, after.length - tail).reverse()) add(head, 0, sent);
  after.forEach((sent, index) => {
    const was =
      index < head ? before[index] : index >= after.length - tail ? before.at(index - after.length) : sent;
    if (was?.json !== sent.json) add(index, 1, sent);
  });
  return batches;
}
