import { DISK_PROBLEMS, diskProblemOf } from '../../../disk/errors';
import { extensionFor } from '../../../imaging/media-types';
import type { ResultPart } from '../../../session/entries';
import { oneLine } from '../../../text/clip';
import type { ToolContext, ToolOutput } from '../../tool';
import { storeResult } from '../payload';
import { holdsOnlyText, parseResult, type Result } from './blocks';
import { boundText } from './bounded-text';
import type { Item } from './items';
import { assertDepth, assertItemCount, MAX_ITEMS } from './limits';
import { addLinkedFile } from './linked-file';
import { MediaFinder } from './media-finder';
import { type BlockMedia, partsOf } from './parts';
import { piecesOf } from './rewrite';

export interface ResultSource {
  /** Media without a name of its own is named after the tool. */
  tool: string;
  /** Only a server on this machine means this machine's files by its links. */
  isLocal: boolean;
}

/** Turns an MCP result into originals, parts and a payload. One over a limit throws before anything is kept. */
export async function takeResult(
  raw: unknown,
  source: ResultSource,
  context: ToolContext,
): Promise<ToolOutput> {
  assertDepth(raw);
  const result = parseResult(raw);
  const finder = new MediaFinder();
  const blockMedia = await findMedia(raw, result, finder, source);

  const notices: string[] = [];
  for (const item of finder.items.all.filter(({ defect }) => defect === undefined)) {
    const { bytes, number } = item;
    const kept = await context.keep({ bytes, number, name: nameOf(item, source), origin: 'tool' });
    item.kept = kept.part;
    notices.push(...kept.notices);
  }

  const all = partsOf(result, finder, blockMedia, (media) => context.isExcluded(media));
  const { parts, changed } = boundText(all.parts);
  const problems = all.problems.slice(0, MAX_ITEMS);
  parts.push(...problems.map((text): ResultPart => ({ type: 'text', text })));
  notices.push(...problems.map((problem) => `${oneLine(source.tool, 100)}: ${problem}`));

  const output: ToolOutput = { parts, isError: result.isError, notices };
  if (holdsOnlyText(raw) && finder.items.all.length === 0 && !changed) return output;
  try {
    output.payload = await storeResult(context.store, piecesOf(raw, finder));
  } catch (error) {
    context.diagnostics(`Could not store the result of ${source.tool}`, error);
    notices.push(`The raw result could not be stored: ${DISK_PROBLEMS[diskProblemOf(error)]}.`);
  }
  return output;
}

async function findMedia(
  raw: unknown,
  { blocks }: Result,
  finder: MediaFinder,
  { isLocal }: ResultSource,
): Promise<BlockMedia> {
  const blockMedia: BlockMedia = new Map();
  const withData = blocks.filter((block) => block.type === 'data');
  assertItemCount(withData.length);
  for (const block of withData)
    blockMedia.set(block, await finder.addData(block.data, block.claimed, block.name));
  await finder.search(raw);
  // Last, since a link that finds no room is still of use as a link.
  for (const block of isLocal ? blocks : []) {
    const linked = block.type === 'link' ? await addLinkedFile(block, finder.items) : undefined;
    if (linked !== undefined) blockMedia.set(block, linked);
  }
  return blockMedia;
}

function nameOf({ name, number, mimeType }: Item, { tool }: ResultSource): string {
  const stem = tool.replace(/[^\w-]/g, '_').slice(0, 64);
  return name ?? `${stem}${number > 1 ? `-${number}` : ''}.${extensionFor(mimeType)}`;
}
