/** How a tool saves the picture that it has made: as a derived record first, and then as the file. */
import { posix } from 'node:path';
import { oneLine } from '../base/text';
import { formatBytes } from '../base/units';
import { type IncomingMedia, saveFailure } from '../library/intake';
import type { MediaPart, MediaRecord } from '../log/media';
import { askingAbout } from './files/sensitive';
import { type Target, writeTarget } from './files/writing';
import { keepSources, type Source } from './media-source';
import {
  answered,
  type ApprovalRequest,
  type PreparedCall,
  type ToolContext,
  type ToolEffects,
  type ToolOutput,
} from './tool';

export interface MediaResult {
  item: Omit<IncomingMedia, 'origin' | 'parents'>;
  sources: Source[];
  /** For the approval: "a converted copy of logo.png". */
  what: string;
  /** For the model. It continues "Saved". */
  report: string;
  /** For the model and the user. */
  notices: string[];
  /** Bytes of no known type could be a script or a setting, and are no more free to write than text is. */
  isUnknown?: boolean;
}

/** Without a target, the file gets a free name in the media folder. */
export function saving(context: ToolContext, target: Target | undefined, result: MediaResult): PreparedCall {
  const { item, sources, report, notices } = result;
  if (target?.content?.equals(item.bytes)) {
    return answered(`${oneLine(target.relative, 300)} already holds exactly this. It is ${report}`);
  }
  const run = async (effects: ToolEffects): Promise<ToolOutput> => {
    const { ids: parents, parts } = await keepSources(context, effects, sources);
    const name = target ? posix.basename(target.relative) : item.name;
    const kept = await effects.keep({ ...item, name, parents, origin: 'tool', toWorkspace: !target });
    if (kept.part.type === 'unsaved') return { parts: [...parts, kept.part], isError: true };

    const change = target && (await writeTarget(context, target, item.bytes));
    const saved = change ? await recorded(context, effects, { ...kept.part.media, path: change.path }) : kept;
    const all = [...notices, ...saved.notices];
    const text = [`${target?.content ? 'Replaced the file with' : 'Saved'} ${report}`, ...all].join('\n');
    return {
      parts: [...parts, { type: 'text', text }, saved.part],
      changes: change && [change],
      notices: all,
    };
  };
  return { approval: target && approvalFor(target, result), run };
}

function approvalFor({ relative, content, risk }: Target, result: MediaResult): ApprovalRequest | undefined {
  if (!content && !result.isUnknown) return undefined;
  const path = oneLine(relative, 300);
  const what = `${result.what}, ${formatBytes(result.item.bytes.length)}`;
  const detail = content
    ? `Replace ${path}, ${formatBytes(content.length)}, with ${what}. This can be undone.`
    : `Write ${what}, to ${path}. It is not a known kind of media.`;
  return {
    title: `${content ? 'Replace' : 'Create'} ${path}`,
    detail,
    format: 'text',
    ...askingAbout(risk),
  };
}

/** The file is written by now, so a failure here must not lose the change that undoes it. */
async function recorded(
  context: ToolContext,
  { recordFile }: ToolEffects,
  media: MediaRecord & { path: string },
): Promise<{ part: MediaPart; notices: string[] }> {
  try {
    return { part: { type: 'media', media }, notices: await recordFile(media) };
  } catch (error) {
    context.diagnostics(`Could not record ${media.path}`, error);
    const isKnown = (await context.fileOf(media)) !== undefined;
    const failure = isKnown ? {} : { failure: saveFailure('not-recorded', 'workspace', media) };
    return { part: { type: 'media', media, ...failure }, notices: [] };
  }
}
