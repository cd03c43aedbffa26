import { once } from 'node:events';
import type { MessagePort } from 'node:worker_threads';
import { Serial } from '../../base/waiting';
import type { BrowserReply, BrowserRequest, SvgForBrowser, SvgMeasures, View } from '../svg/drawing';
import { ImageError } from '../types';

/** The thread's end of an `SvgBrowser`. Each job has its own, so what a failed job still asks reaches nobody. */
export class BrowserPort {
  static current: BrowserPort;
  private readonly requests = new Serial();

  constructor(private readonly port: MessagePort) {}

  measure(svg: SvgForBrowser): Promise<SvgMeasures> {
    return this.ask({ svg });
  }

  draw(svg: SvgForBrowser, view: View, timesMs: number[]): Promise<Uint8Array[]> {
    return this.ask({ svg, view, timesMs });
  }

  private ask<T>(request: BrowserRequest): Promise<T> {
    return this.requests.run(async () => {
      this.port.postMessage(request);
      const [reply] = (await once(this.port, 'message')) as [BrowserReply];
      if ('failure' in reply) throw new ImageError(reply.failure);
      return reply.result as T;
    });
  }
}
