// No message to a page may pass 256 KB. JSON makes some text six times as long, so bounds are on the JSON.

/** With the cards of a prompt, or the rest of the status, this stays well inside a message. */
const MAX_TEXT_BYTES = 64_000;
const MAX_EXCERPT_LENGTH = 4000;
/** A card is at most 6 KB, with every field at its longest. */
export const MAX_CARDS = 24;

/** The start of `whole` that a page is sent. */
export function bounded(whole: string): { text: string; clipped: boolean } {
  let text = whole.slice(0, MAX_TEXT_BYTES);
  if (text.length * 6 > MAX_TEXT_BYTES) {
    for (let size = jsonBytes(text); size > MAX_TEXT_BYTES; size = jsonBytes(text)) {
      text = text.slice(0, Math.floor((text.length * MAX_TEXT_BYTES) / size));
    }
  }
  const clipped = text.length < whole.length;
  return { text: clipped ? withoutHalfPair(text) : text, clipped };
}

/** The start of a tool's input or result. */
export function excerpt(whole: string): string {
  return whole.length > MAX_EXCERPT_LENGTH
    ? `${withoutHalfPair(whole.slice(0, MAX_EXCERPT_LENGTH))}…`
    : whole;
}

/** All of `whole`, in pieces that each fit a message. */
export function* pieces(whole: string): Generator<string> {
  for (let rest = whole; rest !== '';) {
    const { text } = bounded(rest);
    yield text;
    rest = rest.slice(text.length);
  }
}

function jsonBytes(text: string): number {
  return Buffer.byteLength(JSON.stringify(text));
}

function withoutHalfPair(text: string): string {
  return text.replace(/[\ud800-\udbff]$/, '');
}
