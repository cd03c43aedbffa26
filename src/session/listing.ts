import { statSync } from 'node:fs';
import { appendFile, readdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { makePrivateDirectory, PRIVATE_FILE } from '../disk/durable';
import { unlessMissing } from '../disk/errors';
import { parseJson } from '../text/json';
import { isSessionId } from './ids';
import { LogFile } from './log-file';

export interface SessionSummary {
  id: string;
  /** Empty for a session with no prompt yet. */
  title: string;
  updatedAt: number;
}

const titleSchema = z.tuple([z.string(), z.string()]);

export async function sessionIdsIn(directory: string): Promise<string[]> {
  const names = (await unlessMissing(readdir(directory))) ?? [];
  return names
    .filter((name) => name.endsWith('.jsonl'))
    .map((name) => name.slice(0, -'.jsonl'.length))
    .filter(isSessionId);
}

/** Lists sessions without reading their logs, from a cache of titles in which the last line for an id wins. */
export class SessionListing {
  constructor(
    private readonly directory: string,
    private readonly cachePath: string,
  ) {}

  /** Newest first. */
  async list(): Promise<SessionSummary[]> {
    const [ids, titles] = await Promise.all([sessionIdsIn(this.directory), this.readTitles()]);
    const sessions: SessionSummary[] = [];
    for (const id of ids) {
      const path = join(this.directory, `${id}.jsonl`);
      // Thousands of these take a few milliseconds; through the thread pool they take ten times as long.
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats) continue;
      sessions.push({
        id,
        title: titles.get(id) ?? (await this.learnTitle(id, path)),
        updatedAt: stats.mtimeMs,
      });
    }
    return sessions.sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** Never rejects: without the cache, listing is only slower. */
  async remember(id: string, title: string): Promise<void> {
    await makePrivateDirectory(dirname(this.cachePath))
      .then(() => appendFile(this.cachePath, `${JSON.stringify([id, title])}\n`, { mode: PRIVATE_FILE }))
      .catch(() => undefined);
  }

  private async readTitles(): Promise<Map<string, string>> {
    const text = await readFile(this.cachePath, 'utf8').catch(() => '');
    const rows = text.split('\n').map((line) => titleSchema.safeParse(parseJson(line || '0')).data);
    return new Map(rows.filter((row) => row !== undefined));
  }

  private async learnTitle(id: string, path: string): Promise<string> {
    const file = new LogFile(path, id);
    try {
      await file.catchUp();
    } catch {
      // It stays in the list, and opening it says what is wrong.
      return `Session ${id}`;
    }
    await this.remember(id, file.history.title);
    return file.history.title;
  }
}
