import type { Typed } from '../protocol';

/** The part of `sessionStorage` that is used. Unlike a message to the host, a write to it is done at once. */
interface PageStorage {
  getItem(key: string): string | null;
  setItem(key: string, value: string): void;
  removeItem(key: string): void;
}

/**
 * The states that the fields went through since the host last stored them. The last keys before a reload may never
 * reach the host, above all a remote one, and are typed again from here.
 */
export class Unstored {
  private key = '';
  private states: Typed[] = [];

  constructor(private readonly storage: PageStorage) {}

  /** Goes on with another session's draft. */
  follow(sessionId: string | undefined, isNew: boolean): void {
    const { states } = this;
    if (this.key !== '') this.clear();
    this.key = `easel.unstored.${sessionId ?? ''}`;
    if (isNew) this.keep(states);
  }

  add(was: Typed, now: Typed): void {
    this.keep([...(this.states.length > 0 ? this.states : [was]), now]);
  }

  /** An empty draft may from now on mean that the message went, so only a cut one is completed. */
  didSend(): void {
    this.keep(this.states.filter(({ text }) => text !== ''));
    this.states = [];
  }

  clear(): void {
    this.keep([]);
  }

  /** The change that an earlier page made, and that `stored` lacks. It is given only once. */
  take(stored: Typed): { was: Typed; now: Typed } | undefined {
    const states = JSON.parse(this.storage.getItem(this.key) ?? '[]') as Typed[];
    this.clear();
    const fields = ({ text, path, options, comments, edits }: Typed) =>
      JSON.stringify([text, path, options, comments, edits]);
    // Messages that were waiting have come back before the text.
    const was =
      states.findLast((state) => fields(state) === fields(stored)) ??
      states.findLast(({ text }) => text !== '' && stored.text.endsWith(`\n\n${text}`));
    const now = states.at(-1);
    return was && now && was !== now ? { was, now } : undefined;
  }

  private keep(states: Typed[]): void {
    this.states = states;
    this.storage.removeItem(this.key);
    try {
      if (states.length > 0) this.storage.setItem(this.key, JSON.stringify(states));
    } catch {
      // A very long text is over the quota. The host is told of it all the same.
    }
  }
}
