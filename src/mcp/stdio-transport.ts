import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { stat } from 'node:fs/promises';
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import spawn from 'cross-spawn';
import { EaselError, errorCode, messageOf } from '../base/errors';
import { stopChild } from '../base/processes';
import { atMost, Serial } from '../base/waiting';
import type { LargeMessages } from './large-messages';
import type { StdioLaunch } from './launch';
import type { ServerLog } from './server-log';

const GRACE_MS = 500;

/**
 * The client's own transport ends only the process that it spawned, which is usually `npx` or a shell and not the
 * server, and it misses a server's death while a child of that server holds the pipes.
 */
export class StdioTransport implements Transport {
  onclose?: Transport['onclose'];
  onerror?: Transport['onerror'];
  onmessage?: Transport['onmessage'];

  private child?: ChildProcess;
  private closing?: Promise<void>;
  private readonly receiving = new Serial();
  private readonly buffer = new ReadBuffer({ maxBufferSize: Infinity });

  /** `lost` gets the reason, just before the transport closes by itself. */
  constructor(
    private readonly launch: StdioLaunch,
    private readonly log: ServerLog,
    private readonly large: LargeMessages,
    private readonly lost: (cause: string) => void,
  ) {}

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.launch;
    // Node reports a missing directory as a missing program.
    const directory = await stat(cwd).catch(() => undefined);
    if (!directory?.isDirectory()) throw new EaselError('Its working directory does not exist.');
    if (this.closing) throw new EaselError('It was stopped.');

    // cross-spawn runs `.cmd` shims on Windows. Elsewhere a process group lets one signal reach the whole tree.
    const child = spawn(command, args, {
      cwd,
      env,
      windowsHide: true,
      detached: process.platform !== 'win32',
    });
    this.child = child;
    child.on('error', (error) => this.fail(spawnProblem(error)));
    child.on('exit', (code, signal) => {
      const cause = signal ? `It was ended by ${signal}.` : `It exited with code ${code ?? 0}.`;
      // Its last words may still be in the pipes, or with a thread.
      void atMost(GRACE_MS, once(child, 'close'))
        .then(() => this.receiving.run(() => Promise.resolve()))
        .then(() => this.fail(cause));
    });
    for (const pipe of [child.stdin, child.stdout, child.stderr])
      pipe?.on('error', (error) => this.onerror?.(error));
    const shortener = this.large.shortener('lines');
    child.stdout?.on('data', (chunk: Buffer) => {
      this.receiving
        .run(async () => (await shortener.add(chunk)).forEach((each) => this.receive(each)))
        .catch((error: unknown) => this.fail(messageOf(error)));
    });
    child.stderr?.setEncoding('utf8').on('data', this.log);
    await once(child, 'spawn');
  }

  /** A write that fails means that the server is gone, which its exit reports better. */
  send(message: JSONRPCMessage): Promise<void> {
    this.child?.stdin?.write(serializeMessage(message));
    return Promise.resolve();
  }

  /** Fails what is pending at once, and resolves when the processes have ended. */
  close(): Promise<void> {
    if (!this.closing) {
      this.closing = this.child ? stopChild(this.child) : Promise.resolve();
      this.buffer.clear();
      this.onclose?.();
    }
    return this.closing;
  }

  private fail(cause: string): void {
    if (this.closing) return;
    this.lost(cause);
    void this.close();
  }

  private receive(chunk: Buffer): void {
    if (this.closing) return;
    this.buffer.append(chunk);
    for (;;) {
      try {
        const message = this.buffer.readMessage();
        if (message === null) return;
        this.onmessage?.(message);
      } catch (error) {
        this.log(`A message was not understood: ${messageOf(error).slice(0, 300).replaceAll('\n', '')}`);
      }
    }
  }
}

function spawnProblem(error: unknown): string {
  if (errorCode(error) !== 'ENOENT')
    return `Its command cannot be run (${errorCode(error) ?? 'unknown cause'}).`;
  return 'Its command was not found. "command" takes the program alone, and "args" the rest.';
}
