import { Thumbnails } from '../../library/thumbnails';
import type { App } from '../app';

/** The window's one queue of thumbnails, as `app.feature(WindowThumbnails)`. */
export class WindowThumbnails extends Thumbnails {
  constructor({ services }: App) {
    super(services.imaging, services.diagnostics);
  }

  dispose(): void {
    this.dropWaiting();
  }
}
