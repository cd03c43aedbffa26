import { readdir, rename, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { makePrivateDirectory } from '../../disk/durable';
import { unlessMissing } from '../../disk/errors';
import { recordsIn } from '../../session/history';
import { sessionIdsIn } from '../../session/listing';
import { LogFile } from '../../session/log-file';
import { EaselError } from '../../text/errors';
import type { Store } from '../store';

/** Moves the originals that no session refers to into the trash. */
export function cleanUpUnused(
  store: Store,
  { dryRun }: { dryRun: boolean },
): Promise<{ files: number; bytes: number }> {
  return store.exclusively(async () => {
    const used = new Set<string>();
    for (const id of await sessionIdsIn(store.sessionsDirectory)) {
      for (const { hash } of await store.held.heldBy(id)) used.add(hash);
      const log = new LogFile(store.logPath(id), id);
      await log.catchUp();
      if (log.damage.length > 0)
        throw new EaselError(`Nothing was removed, because the log ${id}.jsonl is damaged.`);
      for (const { hash } of log.history.entries.flatMap(recordsIn)) used.add(hash);
    }
    const names = (await unlessMissing(readdir(store.originals.directory))) ?? [];
    const unused = names.filter((name) => /^[0-9a-f]{64}\./.test(name) && !used.has(name.slice(0, 64)));
    const trash = join(store.trashDirectory, 'originals');
    let bytes = 0;
    for (const name of unused) {
      bytes += (await stat(join(store.originals.directory, name))).size;
      if (dryRun) continue;
      await makePrivateDirectory(trash);
      await rename(join(store.originals.directory, name), join(trash, name));
    }
    return { files: unused.length, bytes };
  });
}
