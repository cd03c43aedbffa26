import { kindOf } from '../../../imaging/media-types';
import type { ResultPart } from '../../../session/entries';
import type { MediaRecord } from '../../../session/media';
import type { Block, Result } from './blocks';
import { type Item, titleOf } from './items';
import { stringsOf } from './json-strings';
import type { MediaFinder } from './media-finder';
import { mirrorsContent } from './mirror';
import { textWithMarkers, valueWithMarkers } from './rewrite';

/** What each block that carries or links to media came to: its item, or why there is none. */
export type BlockMedia = Map<Block, Item | string>;

/** The result as the model and the transcript get it: every item once, and no base64. */
export function partsOf(
  { blocks, content, structured }: Result,
  finder: MediaFinder,
  blockMedia: BlockMedia,
  isExcluded: (media: MediaRecord) => boolean,
): { parts: ResultPart[]; problems: string[] } {
  const parts: ResultPart[] = [];
  const problems: string[] = [];
  const texts: string[] = [];
  const placed = new Set<Item>();
  const inBlocks = new Set(blockMedia.values());
  const forModel = new Set([...blockMedia].flatMap(([block, item]) => (block.forModel ? [item] : [])));

  const place = (item: Item | string, wanted: boolean) => {
    if (typeof item === 'string') {
      if (!problems.includes(item)) problems.push(item);
      return;
    }
    if (placed.has(item)) return;
    placed.add(item);
    const { kept, defect = 'could not be kept' } = item;
    if (kept?.type === 'media') {
      const look = wanted && kindOf(kept.media.mimeType) === 'image' && !isExcluded(kept.media);
      parts.push(look ? { ...kept, look } : kept);
    } else if (kept) parts.push(kept);
    else problems.push(`${titleOf(item)} ${defect}.`);
  };
  // An item with a block of its own stands there, and that block's audience decides.
  const placeEmbedded = (value: unknown, wanted: boolean) => {
    for (const text of stringsOf(value)) {
      for (const { item } of finder.occurrencesIn(text)) if (!inBlocks.has(item)) place(item, wanted);
    }
  };
  const say = (text: string) => parts.push({ type: 'text', text });

  for (const block of blocks) {
    if (block.type === 'text') {
      const text = textWithMarkers(block.text, finder);
      texts.push(text);
      say(block.uri ? `Resource ${textWithMarkers(block.uri, finder)}:\n${text}` : text);
      placeEmbedded(block.text, block.forModel);
    } else if (block.type !== 'data') {
      say(JSON.stringify(valueWithMarkers(block.value, finder)));
      placeEmbedded(block.value, block.forModel);
    }
    const item = blockMedia.get(block);
    if (item !== undefined) place(item, forModel.has(item));
  }

  if (structured !== undefined) {
    const marked = valueWithMarkers(structured, finder);
    if (!mirrorsContent(marked, texts, valueWithMarkers(content, finder))) say(JSON.stringify(marked));
    placeEmbedded(structured, true);
  }
  // What is left was in `_meta` or the like, which is not addressed to the model.
  for (const item of finder.items.all) place(item, false);
  return { parts, problems };
}
