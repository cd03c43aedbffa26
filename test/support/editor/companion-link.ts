import { EventEmitter, once } from 'node:events';
import { createServer, type Socket } from 'node:net';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';

type Action = 'executeCommand' | 'callInHost' | 'getSetting' | 'updateSetting';

interface Reply {
  id: number;
  result?: unknown;
  error?: string;
}

/** The driver's line to the companion extension. Each new extension host connects once it has started. */
export class CompanionLink {
  readonly address: string;
  private readonly server = createServer((socket) => this.accept(socket));
  private readonly replies = new EventEmitter();
  private socket: Socket | undefined;
  private nextId = 0;

  constructor(
    privateFolder: string,
    private readonly timeout: number,
  ) {
    this.address =
      process.platform === 'win32'
        ? `\\\\.\\pipe\\${basename(privateFolder)}`
        : join(privateFolder, 'driver');
    this.server.listen(this.address).unref();
  }

  /** Resolves when the next extension host has activated its start-up extensions. */
  async nextHost(): Promise<void> {
    await this.waitFor(this.server, 'connection', 'an extension host to start');
  }

  async hostIsUp(): Promise<void> {
    if (!this.socket?.writable) await this.nextHost();
  }

  async call(action: Action, ...args: unknown[]): Promise<unknown> {
    const id = await this.send(action, ...args);
    const [reply] = (await this.waitFor(this.replies, String(id), `${action} ${String(args[0])}`)) as [Reply];
    if (reply.error) throw new Error(reply.error);
    return reply.result;
  }

  /** Does not wait for an answer, for an action that ends the extension host. */
  async send(action: Action, ...args: unknown[]): Promise<number> {
    await this.hostIsUp();
    const id = this.nextId++;
    this.socket?.write(`${JSON.stringify({ id, action, args })}\n`);
    return id;
  }

  close(): void {
    this.socket?.destroy();
    this.server.close();
  }

  private accept(socket: Socket): void {
    this.socket?.destroy();
    this.socket = socket;
    createInterface({ input: socket })
      .on('error', () => socket.destroy())
      .on('line', (line) => {
        const reply = JSON.parse(line) as Reply;
        this.replies.emit(String(reply.id), reply);
      });
  }

  private waitFor(emitter: EventEmitter, event: string, what: string): Promise<unknown[]> {
    return once(emitter, event, { signal: AbortSignal.timeout(this.timeout) }).catch((cause: unknown) => {
      throw new Error(`Gave up waiting for ${what}.`, { cause });
    });
  }
}
