import type { App } from '../app';
import { Badges } from './badges';
import { LastEditor } from './insert-link';

/** Starts what must run from the moment that Easel is loaded, whichever view or command loaded it. */
export function startExplorer(app: App): void {
  app.feature(Badges);
  app.feature(LastEditor);
}
