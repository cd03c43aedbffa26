import { hasBlocks } from '../../../imaging/blocks';
import { findDefect } from '../../../imaging/inspect';
import { kindOf, UNKNOWN_TYPE } from '../../../imaging/media-types';
import { sniff } from '../../../imaging/sniff';
import type { MediaKind } from '../../../imaging/types';
import { assertItemSize } from '../../../library/intake';
import { readRun, type Run } from './base64-run';
import { type Item, Items, titleOf } from './items';
import { stringsOf } from './json-strings';
import { isChanceMatch, mediaStarts, startOfData } from './media-starts';
import type { Spelling } from './spelling';

/** Where a string holds an item. */
export interface Occurrence {
  item: Item;
  /** Before `start` where a data URL's header leads up to the digits. */
  from: number;
  start: number;
  end: number;
  spelling: Spelling;
}

/** The smallest real image is longer. Anything shorter is an example in prose or code. */
const MIN_DIGITS = 40;

/** Finds the media in the strings of one result. Add the blocks' data first, so that its repeats are known. */
export class MediaFinder {
  readonly items = new Items();
  private readonly found = new Map<string, Occurrence[]>();

  occurrencesIn(text: string): Occurrence[] {
    return this.found.get(text) ?? [];
  }

  /** Takes a string that the server says is base64. */
  async addData(data: string, claimed: MediaKind, name?: string): Promise<Item> {
    const [known] = this.occurrencesIn(data);
    if (known) return known.item;
    const run = readRun(data, startOfData(data), true);
    const isBase64 = !/[^\s=]/.test(data.slice(run.end));
    const item = isBase64
      ? await this.items.add(this.decode(run, name), claimed, name)
      : this.items.addUnreadable('is not valid base64', name);
    const end = isBase64 ? run.end : data.length;
    // A few digits are as likely to be an ordinary word elsewhere in the result.
    if (data.length >= MIN_DIGITS || item.defect === undefined) {
      this.found.set(data, [{ item, from: 0, start: run.start, end, spelling: run.spelling }]);
    }
    return item;
  }

  async search(value: unknown): Promise<void> {
    const starts = mediaStarts(this.items.all.map((item) => item.bytes));
    for (const text of stringsOf(value)) {
      if (text.length < MIN_DIGITS || this.found.has(text)) continue;
      const occurrences = await this.searchText(text, starts);
      if (occurrences.length > 0) this.found.set(text, occurrences);
    }
  }

  private async searchText(text: string, starts: RegExp): Promise<Occurrence[]> {
    const occurrences: Occurrence[] = [];
    starts.lastIndex = 0;
    for (let match = starts.exec(text); match; match = starts.exec(text)) {
      if (isChanceMatch(match)) continue;
      const kind = match.groups?.kind;
      const longest = readRun(text, kind ? starts.lastIndex : match.index);
      // Never looking at a run twice is what keeps the search linear.
      starts.lastIndex = Math.max(starts.lastIndex, longest.end);
      if (longest.digits.length < MIN_DIGITS) continue;

      const claimed = kindOf(`${kind ?? ''}/`);
      const run = longest.shorter && (await this.isWhole(longest)) ? longest.shorter : longest;
      const bytes = this.decode(run);
      const isMedia = claimed !== 'other' || (await sniff(bytes)).mimeType !== UNKNOWN_TYPE;
      const item = isMedia ? await this.items.add(bytes, claimed) : this.items.find(bytes);
      if (!item) continue;
      occurrences.push({ item, from: match.index, start: run.start, end: run.end, spelling: run.spelling });
      starts.lastIndex = run.end;
    }
    return occurrences;
  }

  /** Whether the media is complete without the run's last line. */
  private async isWhole(run: Run): Promise<boolean> {
    if (!run.shorter || this.items.find(this.decode(run))) return false;
    const bytes = this.decode(run.shorter);
    if (this.items.find(bytes)) return true;
    const info = await sniff(bytes);
    return hasBlocks(info.mimeType) && findDefect(bytes, info) === undefined;
  }

  private decode({ digits }: Run, name?: string): Buffer {
    assertItemSize(titleOf({ number: this.items.all.length + 1, name }), Math.floor((digits.length * 3) / 4));
    return Buffer.from(digits, 'base64');
  }
}
