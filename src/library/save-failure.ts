import { DISK_PROBLEMS, diskProblemOf } from '../disk/errors';
import type { SaveFailure, SaveReason } from '../session/media';
import { oneLine } from '../text/clip';
import { PathRefused } from './workspace-paths';

const REASONS: Record<SaveReason, string> = {
  ...DISK_PROBLEMS,
  'no-folder': 'no folder is open',
  'names-used-up': 'the names for it are used up',
  'path-refused': 'its path was refused',
  'not-recorded': 'it was saved but not recorded, so Easel will leave the file alone',
};

export function saveReasonOf(error: unknown): SaveReason {
  return error instanceof PathRefused ? 'path-refused' : diskProblemOf(error);
}

/** Fixed words around a bounded name, so the message is under 512 bytes and shows no absolute path. */
export function saveFailure(
  reason: SaveReason,
  where: 'workspace' | 'store',
  item: { number?: number; name: string },
): SaveFailure {
  const subject = `Item ${item.number ?? 1} (${oneLine(item.name, 200)})`;
  const outcome = where === 'store' ? ' could not be stored' : ' was not saved to the workspace';
  return { reason, message: `${subject}${reason === 'not-recorded' ? '' : outcome}: ${REASONS[reason]}.` };
}
