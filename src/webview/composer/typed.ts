import { readSize } from '../../imaging/size';
import type { ToHost, ToPage, Typed } from '../protocol';
import type { Unstored } from './unstored';

export const MAX_MESSAGE_LENGTH = 1_000_000;

export type OptionFields = NonNullable<Typed['options']>;
export const DEFAULT_OPTIONS: OptionFields = { size: '', count: 1, transparent: false };

export function hasBadSize(options: OptionFields | undefined): boolean {
  return (
    options !== undefined && !/^\s*(auto\s*)?$/i.test(options.size) && !('size' in readSize(options.size))
  );
}

/** The page's copy of the fields that a user types into. The host has the draft, and is told of each change at once. */
export class TypedCopy {
  value: Typed = { text: '', edits: {} };
  private draftId = '';
  private changes = 0;
  private incoming = '';

  constructor(
    private readonly post: (message: ToHost) => void,
    private readonly changed: () => void,
    private readonly unstored?: Unstored,
  ) {}

  receive(message: ToPage): void {
    if (message.type === 'show') this.unstored?.follow(message.sessionId, message.isNew);
    if (message.type === 'stored' && message.seen === this.changes) this.unstored?.clear();
    if (message.type !== 'draft') return;
    const json = this.incoming + message.piece;
    this.incoming = message.isLast ? '' : json;
    // What the host said before it had the latest keys would undo them. It answers those again.
    if (!message.isLast || (message.draftId === this.draftId && message.seen < this.changes)) return;
    const isFirst = this.draftId === '';
    this.draftId = message.draftId;
    this.value = JSON.parse(json) as Typed;
    const lost = isFirst && this.unstored?.take(this.value);
    if (lost) this.report('type', lost.was, (this.value = lost.now));
    this.changed();
  }

  change(fields: Partial<Typed>, type: 'type' | 'send' = 'type'): void {
    const was = this.value;
    this.value = { ...was, ...fields };
    this.report(type, was, this.value);
    this.changed();
  }

  /** Size and transparency stay for the next message. The count does not, since each picture may cost money. */
  send(): void {
    const { options } = this.value;
    this.change(
      { text: '', path: undefined, comments: undefined, options: options && { ...options, count: 1 } },
      'send',
    );
  }

  append(text: string): void {
    this.change({ text: [this.value.text, text].filter(Boolean).join('\n\n') });
  }

  /** Undefined discards the edit box with its text. */
  setEdit(key: string, edit: Typed['edits'][string] | undefined): void {
    const others = Object.entries(this.value.edits).filter(([other]) => other !== key);
    this.change({ edits: Object.fromEntries(edit ? [...others, [key, edit]] : others) });
  }

  /** The box closes, and keeps its text until the host has logged the new revision. */
  revise(id: string, editKey: string): void {
    const text = this.value.edits[editKey]?.text ?? '';
    this.setEdit(editKey, { text, isOpen: false });
    this.post({ type: 'revise', id, text });
  }

  private report(type: 'type' | 'send', was: Typed, now: Typed): void {
    this.post({ type, draftId: this.draftId, number: ++this.changes, was, now });
    if (type === 'send') this.unstored?.didSend();
    else this.unstored?.add(was, now);
  }
}
