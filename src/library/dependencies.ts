import { contentHash } from '../base/hash';
import type { MadeBy } from '../log/media';

/** What one call took from the folder and the network. It goes into `madeBy`, and tells later when the result is stale. */
export class Dependencies {
  readonly files = new Map<string, string | null>();
  readonly blockedOrigins = new Set<string>();

  /** Without `bytes` there is no such file, and the result may change once there is. */
  addFile(path: string, bytes: Uint8Array | undefined): void {
    this.files.set(path, bytes ? contentHash(bytes) : null);
  }

  addTo(madeBy: MadeBy): MadeBy {
    return {
      ...madeBy,
      ...(this.files.size > 0 && { files: Object.fromEntries(this.files) }),
      ...(this.blockedOrigins.size > 0 && { blockedOrigins: [...this.blockedOrigins].sort() }),
    };
  }
}
