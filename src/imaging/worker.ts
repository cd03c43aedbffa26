/** The entry point of the thread behind `ImageWorker`. Only this bundle holds the engine. */
import { Console } from 'node:console';
import { parentPort } from 'node:worker_threads';
import { BrowserPort } from './engine/browser-port';
import { collectGarbage } from './engine/garbage';
import * as matching from './engine/matching/jobs';
import { type Job, operations, type Reply } from './engine/operations';
import { ImageError } from './types';

// libheif prints its errors, and the process's standard output may be a protocol.
globalThis.console = new Console(process.stderr);

async function answer({ operation, args, browser }: Job): Promise<Reply> {
  BrowserPort.current = new BrowserPort(browser);
  try {
    return { result: await (operations[operation] as (...args: unknown[]) => Promise<unknown>)(...args) };
  } catch (error) {
    if (!(error instanceof ImageError)) return { failure: 'could not be processed', detail: String(error) };
    const detail = error.cause instanceof Error ? error.cause.message : undefined;
    return { failure: error.message, subject: error.subject, detail, isClean: true };
  }
}

/** Longer than the gap between two jobs of a series. */
const PAUSE_MS = 20;
/** A collection also drops compiled code, which the many short jobs of a match would then have to earn again. */
const MATCHING_PAUSE_MS = 2000;
let pause: NodeJS.Timeout | undefined;

parentPort?.on('message', (job: Job) => {
  clearTimeout(pause);
  void answer(job).then((reply) => {
    parentPort?.postMessage(reply);
    pause = setTimeout(collectGarbage, job.operation in matching ? MATCHING_PAUSE_MS : PAUSE_MS);
  });
});
parentPort?.postMessage('started');
