import { type Diagnostics, EaselError, messageOf } from '../../text/errors';
import type { Connection, ListedTool } from './client/connection';
import { type ServerLog, serverLog } from './client/server-log';
import type { Launch } from './config/launch';
import { titleOf } from './config/sources';
import { atMost, unlessAborted } from '../../disk/waiting';

/** How long a turn waits for a first start. `npx` may need much longer to download, and gets it. */
const FIRST_WAIT_MS = 30_000;
const MIN_START_MS = 120_000;
const RELIST_WAIT_MS = 1000;

/** One admitted server through all its lives: it is started again whenever it is needed and gone. */
export class Server {
  /** As last listed, and unchanged while the server is down. */
  listed: ListedTool[] = [];
  /** A notice, until the server has first listed its tools. */
  problem?: string;

  private hasListed = false;
  private connection?: Connection;
  private opening?: Promise<Connection>;
  private settled?: Promise<unknown>;
  private isRelisting = false;
  private isStale = false;
  private isStopped = false;
  private readonly log: ServerLog;

  constructor(
    readonly name: string,
    readonly launch: Launch,
    diagnostics: Diagnostics,
  ) {
    this.log = serverLog(titleOf(name), diagnostics);
  }

  /** Waits for the first start only. One that failed is tried again behind the turn, and joins a later one. */
  async prepare(): Promise<void> {
    if (!this.settled) {
      this.problem = `${titleOf(this.name)} is still starting. Its tools will join a later turn.`;
      this.settled = atMost(FIRST_WAIT_MS, this.connect());
    } else if (!this.hasListed) this.connect().catch(() => undefined);
    await this.settled;
  }

  async call(
    tool: string,
    args: Record<string, unknown>,
    signal: AbortSignal,
    isRetry = false,
  ): Promise<unknown> {
    let connection: Connection | undefined;
    try {
      connection = signal.aborted ? undefined : await unlessAborted(this.connect(), signal);
      if (connection) return await connection.call(tool, args, signal);
    } catch (error) {
      if (connection?.hasExpired && !isRetry) return this.call(tool, args, signal, true);
      if (!signal.aborted)
        throw new EaselError(`The call to ${titleOf(this.name)} failed. ${messageOf(error)}`);
    }
    throw new EaselError('The call was stopped.');
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    await this.connection?.close();
  }

  private connect(): Promise<Connection> {
    if (!this.opening && this.connection?.isOpen) return Promise.resolve(this.connection);
    return (this.opening ??= this.open().finally(() => (this.opening = undefined)));
  }

  private async open(): Promise<Connection> {
    try {
      const { Connection } = await import('./client/connection');
      // The old process may hold a port or a profile that the new one needs.
      await this.connection?.close();
      if (this.isStopped) throw new EaselError('It was stopped.');
      const connection: Connection = new Connection(this.launch, this.log, () => this.relist(connection));
      this.connection = connection;
      await connection.open(this.startTimeoutMs);
      await this.list(connection);
      return connection;
    } catch (error) {
      if (!this.hasListed) this.problem = `${titleOf(this.name)} did not start. ${messageOf(error)}`;
      throw error;
    }
  }

  private get startTimeoutMs(): number {
    return Math.max(MIN_START_MS, this.launch.timeoutMs);
  }

  private async list(connection: Connection): Promise<void> {
    this.listed = await connection.listTools(this.startTimeoutMs);
    [this.hasListed, this.problem] = [true, undefined];
  }

  /** A burst of changes costs two listings at most. */
  private relist(connection: Connection): void {
    this.isStale = true;
    if (this.isRelisting) return;
    this.isRelisting = true;
    const work = async () => {
      await this.opening;
      while (this.isStale && connection.isOpen) {
        this.isStale = false;
        await this.list(connection);
      }
    };
    const done = work().finally(() => (this.isRelisting = false));
    this.settled = Promise.all([this.settled, atMost(RELIST_WAIT_MS, done)]).then(() => undefined);
  }
}
