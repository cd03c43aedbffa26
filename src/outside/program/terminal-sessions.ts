import { stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { removeFile, writeAtomically } from '../../base/durable';
import { unlessMissing } from '../../base/errors';
import { namesIn } from '../../base/read';
import { isSessionId } from '../../log/ids';
import type { Store } from '../../library/store';
import { renameSession } from '../../sessions/changes';
import type { Project } from '../../sessions/project';
import type { Session } from '../../sessions/session';
import type { Sessions } from '../../sessions/sessions';

const TITLE = 'Calls from the terminal';
/** Every run reads the log that it writes to, so a long one gives way to a new one. */
const MAX_ENTRIES = 2500;

/** It has an empty file for each of the program's sessions, and is touched after each call. */
const directoryOf = (store: Store) => join(store.cacheDirectory, 'terminal');

export async function terminalSessionIds(store: Store): Promise<string[]> {
  return (await namesIn(directoryOf(store))).filter(isSessionId).sort();
}

/** Changes whenever the program has made a call in this store. */
export async function lastTerminalCall(store: Store): Promise<number | undefined> {
  return (await unlessMissing(stat(directoryOf(store))))?.mtimeMs;
}

/**
 * Runs `work` as the writer of one of the program's sessions. A log has one writer, so a folder gets another session
 * only when other processes hold all that it has. Between calls none is held, and a window can clean or erase.
 */
export async function inTerminalSession<T>(
  sessions: Sessions,
  project: Project,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  const free = await claimFree(sessions, project.store);
  const session = free ?? (await create(sessions, project));
  const directory = directoryOf(project.store);
  const marker = join(directory, session.id);
  // A failure is harmless: the marker only helps later runs to reuse the session, and windows to refresh sooner.
  const report = (error: unknown) => project.services.diagnostics('Could not mark the session', error);
  if (!free) await writeAtomically(marker, '').catch(report);
  try {
    return await work(session);
  } finally {
    await session.lifecycle.releaseLog().catch(report);
    const now = new Date();
    await (
      session.history.entries.length < MAX_ENTRIES ? utimes(directory, now, now) : removeFile(marker)
    ).catch(report);
  }
}

async function claimFree(sessions: Sessions, store: Store): Promise<Session | undefined> {
  for (const id of await terminalSessionIds(store)) {
    try {
      const session = await sessions.open(id);
      await session.lifecycle.claim();
      return session;
    } catch {
      // It is deleted, damaged or held by another process.
    }
  }
  return undefined;
}

async function create(sessions: Sessions, project: Project): Promise<Session> {
  const session = await sessions.create(project);
  await renameSession(session, TITLE);
  return session;
}
