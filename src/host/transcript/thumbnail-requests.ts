import type { SessionScope } from '../../agent/turn-scope';
import { QUICK_TO_LOAD_BYTES, type Thumbnails } from '../../library/thumbnails';
import { recordOf } from '../media/records';

/** The thumbnails that one page is waiting for. */
export class ThumbnailRequests {
  private readonly waiting = new Map<string, AbortController>();
  private readonly incoming: { dispose(): void };

  constructor(
    private readonly scope: SessionScope,
    private readonly thumbnails: Thumbnails,
    private readonly answer: (id: string, path: string | undefined) => void,
  ) {
    const { library, store } = scope.project;
    this.incoming = library.onIncoming((media, bytes) => {
      if (media.size > QUICK_TO_LOAD_BYTES) thumbnails.prepare(store, media, bytes);
    });
  }

  /** Drops what has scrolled away since the page last asked. */
  want(ids: string[]): void {
    for (const [id, request] of this.waiting) {
      if (ids.includes(id)) continue;
      request.abort();
      this.waiting.delete(id);
    }
    for (const id of ids) if (!this.waiting.has(id)) void this.make(id);
  }

  dispose(): void {
    this.incoming.dispose();
    this.want([]);
  }

  private async make(id: string): Promise<void> {
    const request = new AbortController();
    this.waiting.set(id, request);
    const media = recordOf(this.scope, id);
    const path =
      media && (await this.thumbnails.get(this.scope.project.store, media, 'card', request.signal));
    if (request.signal.aborted) return;
    this.waiting.delete(id);
    this.answer(id, path);
  }
}
