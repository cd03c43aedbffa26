import type * as vscode from 'vscode';
import * as z from 'zod';
import { Emitter } from '../../base/events';
import { newEntryId } from '../../log/ids';
import { takePastedMedia } from '../../sessions/message';
import { type Outgoing, outgoingSchema } from '../../webview/protocol';

const KEY = 'easel.unsentMessages';

const unsentSchema = z.object({
  id: z.string(),
  sessionId: z.string().optional(),
  outgoing: z.object({ ...outgoingSchema.shape, text: z.string() }),
});

interface Unsent extends z.infer<typeof unsentSchema> {
  /** The turn or the page that has it now. Without one, the next page that shows its session is given it. */
  holder?: object;
}

/**
 * Typed text that is neither in a page's draft nor in a log: a message in the queue, and one on its way back to
 * a composer. It is kept in workspace state, so after a reload all of it is on its way back.
 */
export class UnsentMessages {
  /** Fires when there may be a message for a page to take. */
  readonly returns = new Emitter();
  private readonly messages: Set<Unsent>;

  constructor(private readonly state: Pick<vscode.Memento, 'get' | 'update'>) {
    this.messages = new Set(z.array(unsentSchema).safeParse(state.get(KEY)).data);
  }

  /** Those that nothing holds, oldest first. */
  get returned(): Unsent[] {
    return [...this.messages].filter(({ holder }) => !holder);
  }

  add(sessionId: string | undefined, outgoing: Outgoing, holder?: object): Unsent {
    const message = { id: newEntryId(), sessionId, outgoing, holder };
    this.update(message, {});
    return message;
  }

  /** Also brings back one that was removed. */
  update(message: Unsent, changes: Partial<Omit<Unsent, 'id'>>): void {
    this.messages.add(Object.assign(message, changes));
    this.save();
  }

  /** Its text is safe elsewhere. */
  remove(id: string): void {
    for (const message of this.messages) if (message.id === id) this.messages.delete(message);
    this.save();
  }

  /** For a page that went away before it had said that it has them. */
  releaseAll(holder: object): void {
    for (const message of this.messages) if (message.holder === holder) message.holder = undefined;
  }

  private save(): void {
    // Workspace state takes no media, so a data URL is kept there by name only.
    const saved = [...this.messages].map(({ id, sessionId, outgoing }) => ({
      id,
      sessionId,
      outgoing: { ...outgoing, text: takePastedMedia(outgoing.text).text },
    }));
    void this.state.update(KEY, saved.length > 0 ? saved : undefined);
  }
}
