import type { ReplyEvent } from '../model';
import { MAX_MEDIA_BASE64, mediaEvent, TOO_LARGE_NOTICE } from './media-bytes';

/** Every part is bounded, so that the text held back is too, and the work stays linear. */
const START =
  /(!?\[[^[\]\n]{0,500}\]\()?data:(?:image|audio|video)\/[\w.+-]{1,40}(?:;[\w=.-]{1,40}){0,3};base64,/;
/** An end of text that may yet grow into `START`. */
const POSSIBLE_START =
  /(?:!?\[[^[\]\n]{0,500}\]\()?(?:d|da|dat|data|data:[\w/.+;=-]{0,190})$|!?\[[^[\]\n]{0,500}(?:\]\(?)?$|!$/;
const MAX_HELD = 720;
const LINK_END = /^\s{0,8}(?:"[^"\n]{0,200}")?\)/;
const POSSIBLE_LINK_END = /^\s{0,8}(?:"[^"\n]{0,200}"?)?$/;
/** Anything shorter is an example in prose or code, such as `data:image/png;base64,iVBOR...`. */
const MIN_BASE64 = 64;

interface Payload {
  opening: string;
  inLink: boolean;
  chunks: string[];
  length: number;
}

/** Takes data URLs, bare or in Markdown, out of streamed text, however the stream splits them. */
export class DataUrlSplitter {
  private held = '';
  private payload?: Payload;
  private closingLink = false;

  push(delta: string): ReplyEvent[] {
    const events: ReplyEvent[] = [];
    let rest = this.held + delta;
    this.held = '';
    while (rest !== '') {
      if (this.payload) rest = this.readPayload(this.payload, rest, events);
      else if (this.closingLink) rest = this.readLinkEnd(rest);
      else rest = this.readText(rest, events);
    }
    return events;
  }

  /** What is still held. Unless the reply was `complete`, a picture in progress is dropped. */
  end(complete: boolean): ReplyEvent[] {
    const { payload, held } = this;
    this.payload = undefined;
    this.held = '';
    this.closingLink = false;
    if (!payload) return textEvents(held);
    return complete ? eventsFor(payload) : [];
  }

  private readText(text: string, events: ReplyEvent[]): string {
    const start = START.exec(text);
    if (start) {
      events.push(...textEvents(text.slice(0, start.index)));
      this.payload = { opening: start[0], inLink: start[1] !== undefined, chunks: [], length: 0 };
      return text.slice(start.index + start[0].length);
    }
    this.held = POSSIBLE_START.exec(text.slice(-MAX_HELD))?.[0] ?? '';
    events.push(...textEvents(text.slice(0, text.length - this.held.length)));
    return '';
  }

  private readPayload(payload: Payload, text: string, events: ReplyEvent[]): string {
    // Only a link has a sure end, so only there can the base64 be wrapped over lines.
    const end = text.search(payload.inLink ? /[^\w+/=\r\n-]/ : /[^\w+/=-]/);
    const chunk = end < 0 ? text : text.slice(0, end);
    payload.length += chunk.length;
    if (payload.length <= MAX_MEDIA_BASE64) payload.chunks.push(chunk);
    if (end < 0) return '';
    events.push(...eventsFor(payload));
    this.closingLink = payload.inLink && payload.length >= MIN_BASE64;
    this.payload = undefined;
    return text.slice(end);
  }

  private readLinkEnd(text: string): string {
    if (POSSIBLE_LINK_END.test(text)) {
      this.held = text;
      return '';
    }
    this.closingLink = false;
    return text.slice(LINK_END.exec(text)?.[0].length ?? 0);
  }
}

function eventsFor({ opening, chunks, length }: Payload): ReplyEvent[] {
  if (length > MAX_MEDIA_BASE64) return [TOO_LARGE_NOTICE];
  return length < MIN_BASE64 ? textEvents(opening + chunks.join('')) : [mediaEvent(chunks.join(''))];
}

function textEvents(delta: string): ReplyEvent[] {
  return delta === '' ? [] : [{ type: 'text', delta }];
}
