import { parseJson } from '../text/json';
import { type Entry, entrySchema } from './entries';

export interface Damage {
  /** From 1, counting the header. */
  line: number;
  problem: string;
}

export interface ParsedLines {
  /** Every entry that can be read. One whose parent was lost to damage follows the entry before it. */
  entries: Entry[];
  damage: Damage[];
  /** Bytes up to the last newline. What follows was cut off by a crash, or is being written now. */
  wholeBytes: number;
  lines: number;
}

/** What came before the lines being parsed. */
export interface Known {
  lines: number;
  lastId: string | null;
  has(id: string): boolean;
}

export function parseLines(bytes: Buffer, known: Known): ParsedLines {
  const entries: Entry[] = [];
  const damage: Damage[] = [];
  const ids = new Set<string>();
  const exists = (id: string) => ids.has(id) || known.has(id);
  let line = known.lines;
  let start = 0;
  for (let end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start)) {
    line++;
    const text = bytes.toString('utf8', start, end);
    if (text.trim() === '') continue;
    const json = parseJson(text);
    const entry = entrySchema.safeParse(json).data;
    if (!entry) {
      damage.push({ line, problem: json === undefined ? 'is not JSON' : 'is not an entry that Easel knows' });
    } else if (exists(entry.id)) {
      damage.push({ line, problem: 'repeats an earlier entry' });
    } else {
      if (entry.parentId !== null && !exists(entry.parentId)) {
        damage.push({ line, problem: 'follows an entry that is missing' });
        entry.parentId = entries.at(-1)?.id ?? known.lastId;
      }
      ids.add(entry.id);
      entries.push(entry);
    }
  }
  return { entries, damage, wholeBytes: start, lines: line };
}

export function toLines(values: readonly object[]): string {
  return values.map((value) => `${JSON.stringify(value)}\n`).join('');
}
