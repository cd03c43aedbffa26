import { EaselError } from '../../text/errors';
import type { ToolContext } from '../tool';

export function folderOf({ store }: Pick<ToolContext, 'store'>): string {
  if (store.folder === undefined) throw new EaselError('No folder is open in this session.');
  return store.folder;
}

export function assertTrusted({ trusted }: ToolContext): void {
  if (!trusted) throw new EaselError('This workspace is not trusted, so nothing is run or edited in it.');
}

export const STOPPED = 'Stopped by the user.';

export function assertNotStopped(signal: AbortSignal): void {
  if (signal.aborted) throw new EaselError(STOPPED);
}
