import { existsSync } from 'node:fs';
import type { Store } from '../store';
import { unusedOriginals } from './plan';
import { References, surveyStore } from './references';
import { removeStored } from './remove';
import { type Amount, amountOf } from './stored-files';

/** Moves the originals that no session refers to into the trash. It never touches a workspace file. */
export async function cleanUpUnused(store: Store, { dryRun }: { dryRun: boolean }): Promise<Amount> {
  if (!existsSync(store.directory)) return amountOf([]);
  return store.exclusively(async () => {
    const survey = await surveyStore(store);
    const items = await unusedOriginals(store, survey, new References(survey), {});
    if (!dryRun && items.length > 0) await removeStored(store, items);
    return amountOf(items);
  });
}
