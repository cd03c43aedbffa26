import { randomUUID } from 'node:crypto';
import { appendFile, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { makePrivateDirectory, PRIVATE_FILE } from '../base/durable';
import { type Diagnostics, DISK_PROBLEMS, diskProblemOf, unlessMissing } from '../base/errors';
import { fromLines } from '../base/json';
import { FileLock } from '../base/lock';
import { spendingDirectory } from '../library/store-location';
import type { Cost } from '../log/entries';
import { formatUsd, sumOf } from './cost';
import { ProviderError } from './model';

/** A later line with the same id replaces the earlier one, as a request's cost replaces its estimate. */
const lineSchema = z.object({ id: z.string(), usd: z.number().nonnegative() });

export interface SpendingRules {
  /** In US dollars. Undefined is no limit. */
  dailyLimit?: number;
  /** The setting and where it is, unless that is the window's own. */
  dailyLimitName?: string;
  /** Why a setting that bounds spending cannot be used. Nothing is spent while there is one. */
  spendingProblem?: string;
  /** Where other editors, or the program, may enter what they spend. */
  otherStorageRoots?: string[];
}

interface Limit {
  usd: number;
  name: string;
}

/** Names one request's line. It stays in the file of the day on which the request was made. */
interface LedgerEntry {
  id: string;
  at: Date;
}

interface LedgerOptions {
  storageRoot: () => string;
  rules: () => SpendingRules;
  diagnostics: Diagnostics;
  now?: () => Date;
}

/**
 * What each day's requests have cost, in a file that all processes on a storage root share. A request's estimate is
 * entered before it leaves, so requests that run at once, or that end in a crash, count too.
 */
export class Ledger {
  constructor(private readonly options: LedgerOptions) {}

  get hasLimit(): boolean {
    return this.options.rules().dailyLimit !== undefined;
  }

  /** Under this storage root and the others. */
  async spentToday(): Promise<Cost> {
    // Its own come last: after a move, they have the later line of a request that both have.
    const { storageRoot, rules } = this.options;
    const roots = [
      ...(rules().otherStorageRoots ?? []).filter((root) => root !== storageRoot()),
      storageRoot(),
    ];
    const texts = await Promise.all(
      roots.map((root) => unlessMissing(readFile(this.pathOf(this.now(), root), 'utf8'))),
    );
    const lines = texts.flatMap((text = '') => fromLines(text, lineSchema));
    return sumOf([...new Map(lines.map((line) => [line.id, line])).values()]);
  }

  /** Throws a `ProviderError` if this would pass the limit. Enters nothing. */
  async assertRoom(estimate: Cost): Promise<void> {
    const limit = this.limitOn(estimate);
    if (limit !== undefined) await this.orRefuse(limit, this.check(estimate, limit));
  }

  /** Throws as `assertRoom` does. The result enters what the request did cost, and never rejects. */
  async reserve(
    estimate: Cost,
    { id, at }: LedgerEntry = { id: randomUUID(), at: this.now() },
  ): Promise<(usd: number) => Promise<void>> {
    const [path, limit] = [this.pathOf(at), this.limitOn(estimate)];
    let entered = 0;
    const enter = async (usd: number) => {
      if (usd !== entered) await append(path, { id, usd });
      entered = usd;
    };
    const settle = (usd: number) => enter(usd).catch(this.report);

    if (limit === undefined) await settle(estimate.usd);
    else
      await this.orRefuse(
        limit,
        new FileLock(path).run(() => this.check(estimate, limit).then(() => enter(estimate.usd))),
      );
    return settle;
  }

  /** Enters what a request did cost, which another process may have reserved. Never rejects. */
  settle({ id, at }: LedgerEntry, usd: number): Promise<void> {
    return append(this.pathOf(at), { id, usd }).catch(this.report);
  }

  private readonly report = (error: unknown) => this.options.diagnostics('Could not record spending', error);

  /** Undefined without a limit, and for a request that is known to be free. */
  private limitOn({ usd, unknown }: Cost): Limit | undefined {
    if (usd === 0 && !unknown) return undefined;
    const {
      dailyLimit,
      dailyLimitName = 'easel.spending.dailyLimit',
      spendingProblem,
    } = this.options.rules();
    if (spendingProblem === undefined)
      return dailyLimit === undefined ? undefined : { usd: dailyLimit, name: dailyLimitName };
    throw new ProviderError(
      'spending-limit',
      `Nothing was sent: ${spendingProblem}. Correct or clear it to go on.`,
    );
  }

  private async check(estimate: Cost, limit: Limit): Promise<void> {
    const spent = await this.spentToday();
    const after = sumOf([spent, estimate]).usd;
    // A request of unknown price costs something, so it is refused once the limit is reached exactly.
    if (estimate.unknown ? after < limit.usd : after <= limit.usd) return;
    const price = estimate.unknown ? 'an unknown amount' : `about ${formatUsd(estimate.usd)}`;
    throw new ProviderError(
      'spending-limit',
      `Not sent, because it would pass the daily limit of ${formatUsd(limit.usd)}: ${formatUsd(spent.usd)} is spent today, and this costs ${price}. To go on, raise ${limit.name} or wait until midnight.`,
    );
  }

  private now(): Date {
    return this.options.now?.() ?? new Date();
  }

  /** The day is the local one. */
  private pathOf(time: Date, root = this.options.storageRoot()): string {
    const day = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
    return join(spendingDirectory(root), `${day}.jsonl`);
  }

  /** A limit that cannot be checked stops the request. */
  private async orRefuse(limit: Limit, checking: Promise<void>): Promise<void> {
    try {
      await checking;
    } catch (error) {
      if (error instanceof ProviderError) throw error;
      this.options.diagnostics('Could not check the daily limit', error);
      throw new ProviderError(
        'spending-limit',
        `Nothing was sent: the daily limit could not be checked in Easel's storage, since ${DISK_PROBLEMS[diskProblemOf(error)]}. Mend that, or clear ${limit.name}.`,
      );
    }
  }
}

async function append(path: string, line: z.infer<typeof lineSchema>): Promise<void> {
  await makePrivateDirectory(dirname(path));
  // The storage location may lie in a repository.
  await writeFile(join(dirname(path), '.gitignore'), '*\n', { mode: PRIVATE_FILE });
  // The line break comes first, so that a line that was cut short spoils no other.
  await appendFile(path, `\n${JSON.stringify(line)}`, { mode: PRIVATE_FILE });
}
