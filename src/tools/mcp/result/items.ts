import { sha256 } from '../../../disk/hash';
import { leadingText } from '../../../imaging/bytes';
import { findDefect } from '../../../imaging/inspect';
import { kindOf, UNKNOWN_TYPE } from '../../../imaging/media-types';
import { sniff } from '../../../imaging/sniff';
import type { MediaInfo, MediaKind } from '../../../imaging/types';
import type { KeptMedia } from '../../../library/intake';
import { oneLine } from '../../../text/clip';
import { assertItemCount } from './limits';

/** One distinct piece of media in a result, however often it occurs there. */
export interface Item {
  /** From 1. */
  number: number;
  name?: string;
  bytes: Buffer;
  mimeType: string;
  /** Why it is of no use, continuing a sentence that names it. Such an item gets no original. */
  defect?: string;
  kept?: KeptMedia['part'];
}

export class Items {
  readonly all: Item[] = [];
  private readonly byHash = new Map<string, Item>();

  find(bytes: Buffer): Item | undefined {
    return this.byHash.get(sha256(bytes));
  }

  /** The bytes decide the type. What the server `claimed` only decides what counts as a defect. */
  async add(bytes: Buffer, claimed: MediaKind, name?: string): Promise<Item> {
    const hash = sha256(bytes);
    const known = this.byHash.get(hash);
    if (known) return known;
    const info = await sniff(bytes);
    const item = this.push({ bytes, name, mimeType: info.mimeType, defect: defectOf(bytes, info, claimed) });
    this.byHash.set(hash, item);
    return item;
  }

  addUnreadable(defect: string, name?: string): Item {
    return this.push({ bytes: Buffer.alloc(0), name, mimeType: UNKNOWN_TYPE, defect });
  }

  private push(item: Omit<Item, 'number'>): Item {
    assertItemCount(this.all.length + 1);
    const numbered = { ...item, number: this.all.length + 1 };
    this.all.push(numbered);
    return numbered;
  }
}

export function titleOf({ number, name }: Pick<Item, 'number' | 'name'>): string {
  return name ? `Item ${number} (${oneLine(name, 200)})` : `Item ${number}`;
}

/** What stands in text where the item's base64 stood. It needs no escaping inside JSON. */
export function markerOf({ kept, number }: Item): string {
  return kept?.type === 'media' ? `[media ${kept.media.id}]` : `[item ${number}, left out]`;
}

function defectOf(bytes: Buffer, info: MediaInfo, claimed: MediaKind): string | undefined {
  if (bytes.length === 0) return 'is empty';
  const isUnknown = info.mimeType === UNKNOWN_TYPE;
  if (kindOf(info.mimeType) === 'image' || (isUnknown && claimed === 'image')) return findDefect(bytes, info);
  // Raw samples have no signature, so only what reads as markup or JSON is surely not sound.
  const isPage = isUnknown && /^\s*[<{][\s -~]{15}/.test(leadingText(bytes, 256));
  return isPage && claimed !== 'other' ? `is text, not ${claimed}` : undefined;
}
