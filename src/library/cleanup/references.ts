import { readFile } from 'node:fs/promises';
import { unlessMissing } from '../../disk/errors';
import { sessionIdsIn } from '../../session/listing';
import type { MediaRecord } from '../../session/media';
import { EaselError } from '../../text/errors';
import type { Store } from '../store';
import { type Holdings, holdingsOf, readLog } from './holdings';
import { forEach, type Work } from './work';

export interface UnreadableLog {
  id: string;
  path: string;
  problem: string;
}

/** Everything in a store that refers to media. */
export interface Survey {
  sessions: Holdings[];
  held: { sessionId: string; media: MediaRecord }[];
  unreadable: UnreadableLog[];
}

export async function surveyStore(store: Store, work: Work = {}): Promise<Survey> {
  // A hold is let go only after its entry is logged, so in this order nothing slips between the two.
  const survey: Survey = { held: await store.held.all(), sessions: [], unreadable: [] };
  await forEach(await sessionIdsIn(store.sessionsDirectory), 'sessions', work, async (id) => {
    const path = store.logPath(id);
    try {
      const log = await unlessMissing(readFile(path));
      if (!log) return;
      const { history, problem } = readLog(log);
      if (problem) survey.unreadable.push({ id, path, problem });
      survey.sessions.push(await holdingsOf(store, id, history, log.length));
    } catch (error) {
      const problem = error instanceof EaselError ? 'a newer Easel wrote it' : 'it could not be opened';
      survey.unreadable.push({ id, path, problem });
    }
  });
  return survey;
}

export class UnreadableLogs extends EaselError {
  override readonly name = 'UnreadableLogs';

  constructor(logs: UnreadableLog[]) {
    const named = logs.slice(0, 3).map(({ path, problem }) => `${path} (${problem})`);
    const more = logs.length > named.length ? ` and ${logs.length - named.length} more` : '';
    super(
      `Nothing was removed, because a session log cannot be read and may refer to anything: ${named.join(', ')}${more}. ` +
        'Repair that session into a copy and delete it, or update Easel.',
    );
  }
}

/** What must stay. */
export class References {
  readonly originals = new Set<string>();
  readonly mediaIds = new Set<string>();
  private readonly payloads = new Set<string>();
  private readonly isMidTurn: boolean;

  /** Throws unless every log was read. `letsGo` supposes that a session no longer holds a record. */
  constructor(survey: Survey, letsGo: (session: Holdings, media: MediaRecord) => boolean = () => false) {
    if (survey.unreadable.length > 0) throw new UnreadableLogs(survey.unreadable);
    const hold = ({ id, hash }: MediaRecord) => {
      this.mediaIds.add(id);
      this.originals.add(hash);
    };
    for (const { media } of survey.held) hold(media);
    for (const session of survey.sessions) {
      for (const media of session.media.values()) if (!letsGo(session, media)) hold(media);
      for (const hash of session.inPayloads) this.originals.add(hash);
      for (const hash of session.payloads) this.payloads.add(hash);
    }
    this.isMidTurn = survey.sessions.some(({ isMidTurn }) => isMidTurn);
  }

  holdsPayload(hash: string): boolean {
    return this.isMidTurn || this.payloads.has(hash);
  }
}
