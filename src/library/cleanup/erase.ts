import { readFile, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { TEMPORARY_NAME, writeAtomically } from '../../disk/durable';
import { unlessMissing } from '../../disk/errors';
import type { Entry } from '../../session/entries';
import { sessionIdsIn } from '../../session/listing';
import { toLines } from '../../session/parse-log';
import { hashOfFile } from '../file-hashes';
import type { Library } from '../library';
import { PlainFiles } from '../plain-files';
import type { Store } from '../store';
import type { Erasure } from './erase-plan';
import { type Names, withoutTurns } from './erase-turns';
import { tryToRead } from './records';
import { filesBelow, namesIn, STORED_NAME } from './stored-files';
import { hashOf, Trash } from './trash';
import { clearCaches } from './usage';

/**
 * Deletes for good every copy in the store. With `turnPayloads`, the turns have gone from the live logs: their
 * payloads go too, and so do the turns in deleted sessions and the prompts in the journal.
 */
export async function eraseCopies(
  library: Library,
  erasure: Erasure,
  turnPayloads?: string[],
): Promise<void> {
  const { store, manifest } = library;
  const { hashes, names } = erasure;
  await store.exclusively(async () => {
    const doomed = new Set([...hashes, ...(turnPayloads ?? [])]);
    if (turnPayloads) for (const payload of await eraseTrashedTurns(store, names)) doomed.add(payload);
    for (const { sessionId, media } of await store.held.all()) {
      if (hashes.has(media.hash)) await store.held.release(sessionId, media.id);
    }
    await eraseStoredFiles(store, erasure, doomed);
    await eraseFromTrash(store, erasure);
    for (const path of erasure.files) {
      const isPlain = typeof new PlainFiles(store.folder).at(path) !== 'string';
      if (!isPlain || !hashes.has((await hashOfFile(library.absolute(path))) ?? '')) continue;
      await rm(library.absolute(path));
      await store.journal.append({ event: 'released', at: Date.now(), path });
    }
    if (turnPayloads) await store.journal.forget(hashes);
  });
  await (turnPayloads ? manifest.rebuild() : manifest.catchUp());
  await clearCaches(library);
}

/** Resolves to the payloads of the turns that went. */
async function eraseTrashedTurns(store: Store, names: Names): Promise<string[]> {
  const trash = new Trash(store);
  const payloads: string[] = [];
  for (const path of (await sessionIdsIn(trash.sessionsDirectory)).map((id) => trash.logPath(id))) {
    if (!names(await readFile(path, 'utf8'))) continue;
    const log = await tryToRead(path);
    if (!log) {
      await rm(path);
      continue;
    }
    const { kept, removed } = withoutTurns(log.history, names);
    await writeAtomically(path, log.header + toLines(kept));
    payloads.push(...payloadsOf(removed));
  }
  return payloads;
}

export function payloadsOf(entries: Entry[]): string[] {
  return entries.flatMap((entry) => (entry.type === 'tool-result' && entry.payload) || []);
}

/** Its workspace files there, edited ones too, and the names and prompts that the trash's lists have of it. */
async function eraseFromTrash(store: Store, { hashes }: Erasure): Promise<void> {
  const trash = new Trash(store);
  for (const batch of await trash.batches()) {
    const erased = [...batch.items.entries()].filter(([, item]) => hashes.has(hashOf(item) ?? ''));
    for (const [index] of erased) {
      await rm(trash.pathOf(batch, index), { force: true });
      batch.items[index] = { kind: 'file', path: '', label: '', bytes: 0 };
    }
    if (erased.length > 0) await trash.save(batch);
  }
}

async function eraseStoredFiles(store: Store, erasure: Erasure, doomed: Set<string>): Promise<void> {
  const trash = new Trash(store);
  const stored: { path: string; name: string; isPayload: boolean }[] = [];
  for (const { directory } of [store.originals, store.payloads]) {
    for (const name of (await namesIn(directory)).filter((each) => STORED_NAME.test(each)))
      stored.push({ path: join(directory, name), name, isPayload: directory === store.payloads.directory });
  }
  for (const batch of await trash.batches()) {
    for (const item of trash.contentsOf(batch)) {
      const path = trash.pathOf(batch, item.index);
      if (item.kind !== 'file') stored.push({ path, name: item.name, isPayload: item.kind === 'payload' });
    }
  }
  // The earlier version of a file that the agent edited may have the picture in it as a data URL.
  const encoded: string[] = [];
  for (const { path, name } of stored) {
    if (erasure.hashes.has(name.slice(0, 64))) encoded.push(await readFile(path, 'base64'));
  }
  const holdsIt = async (path: string) => {
    const text = (await unlessMissing(readFile(path, 'latin1'))) ?? '';
    return erasure.names(text) || encoded.some((base64) => base64 !== '' && text.includes(base64));
  };
  for (const { path, name, isPayload } of stored) {
    if (doomed.has(name.slice(0, 64)) || (isPayload && (await holdsIt(path))))
      await rm(path, { force: true });
  }

  for (const { path } of await filesBelow(store.directory)) {
    const name = basename(path);
    // A torn line may stop before the id, so the side files of every session that names it go.
    const isSideFile = /\.(torn|backup)$/.test(name);
    const isOfIt =
      isSideFile && (erasure.sessionIds.includes(name.split('.')[0] ?? '') || (await holdsIt(path)));
    const isHalfWritten = TEMPORARY_NAME.test(name) && /[\\/](originals|payloads)$/.test(dirname(path));
    if (isOfIt || isHalfWritten || (TEMPORARY_NAME.test(name) && (await holdsIt(path))))
      await rm(path, { force: true });
  }
}
