import { Serial } from '../../base/waiting';
import { newEntryId } from '../../log/ids';
import type { MediaPart } from '../../log/media';
import { assertAvailable } from '../../sessions/availability';
import { keepFiles, takePastedMedia } from '../../sessions/message';
import type { Session } from '../../sessions/session';
import { hasMessageUnderWay } from './composer-status';
import { type Composed, editKeyOf, imageOptionsOf, joined, wordsOf } from './draft';
import type { Drafts, StoredDraft } from './drafts';
import { contextOf } from './mentions';

/** The transcript that a message is sent from. */
export interface Sender {
  readonly session: Session | undefined;
  ensureSession(): Promise<Session>;
}

/** Takes messages from a draft to their session. One that does not end up in the history goes back, whole. */
export class Sending {
  /** A message whose mentions are slow to read must not be overtaken. */
  private readonly inOrder = new Serial();

  constructor(
    private readonly drafts: Drafts,
    private readonly transcript: Sender,
  ) {}

  /** Resolves when its turn is over. */
  async send(draft: StoredDraft, composed: Composed): Promise<void> {
    const id = newEntryId();
    // Media is stored as an attachment, never as text.
    const { text, files } = takePastedMedia(composed.text);
    let unsent = composed;
    draft.wait(id, composed);
    const finding = this.transcript.ensureSession();
    const taking = finding.then((session) => session.draft.takeAttachments());
    const attachments: MediaPart[] = [];
    let isInHistory = false;
    try {
      const [session, taken] = await Promise.all([finding, taking]);
      attachments.push(...taken);
      const { turn } = await this.inOrder.run(async () => {
        const { parts, problems } = await keepFiles(session.draft, files);
        attachments.push(...parts);
        draft.wait(id, (unsent = { ...composed, text }));
        const { mentions, earlier, path, editing, source, elements } = composed;
        const context = mentions.length > 0 ? await contextOf(session.project, mentions) : undefined;
        const again = earlier.flatMap((mediaId) => session.history.record(mediaId) ?? []);
        const message = {
          id,
          text: wordsOf({ text, elements }),
          path,
          elements,
          context,
          problems,
          imageOptions: imageOptionsOf(composed),
          attachments: [...attachments, ...again.map((media) => ({ type: 'media' as const, media }))],
          choice: { editing, source, parts: composed.parts },
          isQueued: hasMessageUnderWay(session),
        };
        return { turn: session.send(message, () => draft.forget(id)) };
      });
      isInHistory = !(await turn).retracted;
    } finally {
      if (!isInHistory) {
        draft.giveBack(id, unsent);
        const session = await finding.catch(() => undefined);
        await (session?.isGone ? this.drafts.collectDeleted() : session?.draft.giveBack(attachments));
      }
    }
  }

  /** Its edit box has the text until the revision is logged, and opens with it again if that does not last. */
  async revise(session: Session, promptId: string, text: string): Promise<void> {
    const draft = await this.drafts.of(session);
    const prompt = session.history.get(promptId);
    if (!prompt) return;
    const key = editKeyOf(prompt);
    const dropEdit = () =>
      draft.update((value) => {
        const others = Object.entries(value.edits).filter(
          ([each, edit]) => each !== key || edit.text !== text,
        );
        return { ...value, edits: Object.fromEntries(others) };
      });
    let isInHistory = false;
    try {
      assertAvailable(session, 'revise', promptId);
      const { retracted, entries } = await session.send({ text, revises: promptId }, dropEdit);
      // There is no turn when the message has been deleted meanwhile.
      isInHistory = !retracted && entries.length > 0;
    } finally {
      if (!isInHistory)
        draft.update((value) => {
          const since = value.edits[key]?.text ?? '';
          return {
            ...value,
            edits: {
              ...value.edits,
              [key]: { text: since.includes(text) ? since : joined(text, since), isOpen: true },
            },
          };
        });
    }
  }
}
