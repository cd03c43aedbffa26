import type { Cost, Usage } from '../log/entries';
import { FREE, sumOf, UNKNOWN_COST } from './cost';
import type { Ledger } from './ledger';
import { imagesIn, type Model, type ModelRequest, ProviderError, type ReplyEvent } from './model';

/** What went out. A picture that is sent again, as in a retry, counts again. */
interface Sent {
  /** Of the requests' bodies. */
  bytes: number;
  images: number;
  cost: Cost;
}

const NOTHING: Sent = { bytes: 0, images: 0, cost: FREE };

/** Statuses with which a gateway stops waiting. The provider behind it may still finish and bill. */
const GAVE_UP = [502, 504, 524];

/** Counts and prices every request of a turn, and holds each to the daily limit: replies, retries, summaries and generation. */
export class Meter {
  /** The models whose requests the daily limit could not count. */
  readonly unpriced = new Set<string>();
  private sent = NOTHING;

  constructor(private readonly ledger?: Ledger) {}

  /** For work that is of use only as a whole: throws unless `count` such requests fit under the limit. */
  async assertRoom(each = FREE, count = 1): Promise<void> {
    await this.ledger?.assertRoom({ ...each, usd: each.usd * count });
  }

  async *stream(
    model: Model,
    request: ModelRequest,
    signal: AbortSignal,
    onLeft?: () => void,
  ): AsyncGenerator<ReplyEvent> {
    const { profile, pricing } = model;
    const sentAt = new Date();
    const estimate = pricing?.estimate(request) ?? FREE;
    const settle = await this.ledger?.reserve(estimate);
    const images = imagesIn(request.messages).length;
    const reply: { usage?: Usage; pictures: number; sentAt: Date; mayBeBilled: boolean } = {
      pictures: 0,
      sentAt,
      mayBeBilled: false,
    };
    const onSent = (bytes: number) => {
      reply.mayBeBilled = true;
      this.sent = { ...this.sent, bytes: this.sent.bytes + bytes, images: this.sent.images + images };
      onLeft?.();
    };
    let hasAnswered = false;
    try {
      for await (const event of model.stream(request, signal, onSent)) {
        hasAnswered ||= event.type !== 'retry';
        if (event.type === 'usage') reply.usage = event.usage;
        if (event.type === 'media' || event.type === 'link') reply.pictures++;
        yield event;
      }
    } catch (error) {
      const status = error instanceof ProviderError ? error.status : undefined;
      if (!hasAnswered && status !== undefined && !GAVE_UP.includes(status)) reply.mayBeBilled = false;
      throw error;
    } finally {
      const cost = reply.mayBeBilled ? (pricing?.costOf(request, reply) ?? UNKNOWN_COST) : FREE;
      this.countCost(cost);
      if (cost.unknown && estimate.unknown && this.ledger?.hasLimit) this.unpriced.add(profile.ref);
      // A reply that broke off reports nothing, and its estimate is then the best figure there is.
      await settle?.(cost.unknown ? Math.max(cost.usd, estimate.usd) : cost.usd);
    }
  }

  countCost(cost: Cost): void {
    this.sent = { ...this.sent, cost: sumOf([this.sent.cost, cost]) };
  }

  /** Counts a body that costs nothing, as an upload to a file store does. */
  readonly countUpload = (bytes: number): void => {
    this.sent = { ...this.sent, bytes: this.sent.bytes + bytes };
  };

  /** All since the last call, for a `usage` entry. */
  take(): Sent {
    const { sent } = this;
    this.sent = NOTHING;
    return sent;
  }
}
