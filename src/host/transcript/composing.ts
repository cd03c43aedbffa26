import { isDeepStrictEqual } from 'node:util';
import * as vscode from 'vscode';
import { EaselError } from '../../base/errors';
import { Serial } from '../../base/waiting';
import type { MarkedArea } from '../../log/entries';
import {
  carriedEdit,
  editOf,
  latestPicture,
  mergedParts,
  modelOnlyDraws,
  NO_EDIT,
} from '../../sessions/edit-choice';
import type { Session } from '../../sessions/session';
import type { ToHost, ToPage, Typed } from '../../webview/protocol';
import { awaitsPicture, outlookOf, turnedOn } from './composer-status';
import {
  type Composed,
  joined,
  mergedElements,
  type Pointed,
  typedIn,
  withoutChoices,
  withTyping,
  wordsOf,
} from './draft';
import type { Drafts, StoredDraft } from './drafts';
import { pieces } from './message-size';
import { Sending, type Sender } from './sending';

const MAX_MENTIONS = 16;
const MAX_PARTS = 16;
const MAX_ELEMENTS = 16;

/** A change to what a message edits and mentions, from its page or from a command. */
export type Choosing =
  | Extract<
      ToHost,
      {
        type:
          'edit' | 'toggleEdit' | 'unmark' | 'unpoint' | 'mention' | 'unmention' | 'attachEarlier' | 'detach';
      }
    >
  | { type: 'mark'; mediaId: string; area: MarkedArea }
  /** The element gets the next number, unless the message has it. */
  | { type: 'point'; element: Omit<Pointed, 'number'> }
  /** The message is a question about a picture, and no edit of it. */
  | { type: 'ask' };

type Typing = Extract<ToHost, { type: 'type' | 'send' }>;

/** The host's side of one page's composer. It applies what the page says in order, and keeps the page's copy current. */
export class Composing {
  readonly sending: Sending;
  private readonly changes = new Serial();
  /** The number of the page's last change, and what the page held after it. */
  private seen = 0;
  private held: { draftId: string; typed: Typed } | undefined;

  constructor(
    private readonly drafts: Drafts,
    private readonly transcript: Sender & { readonly feed: { post(message: ToPage): void } | undefined },
  ) {
    this.sending = new Sending(drafts, transcript);
  }

  pageLoaded(): void {
    this.seen = 0;
    this.held = undefined;
  }

  /** What brings the page's copy up to `draft`, in messages that each stay small. */
  updatesFor({ id: draftId, value }: StoredDraft): ToPage[] {
    const typed = typedIn(value);
    if (isDeepStrictEqual({ draftId, typed }, this.held)) return [];
    this.held = { draftId, typed };
    const all = [...pieces(JSON.stringify(typed))];
    return all.map((piece, index) => ({
      type: 'draft',
      draftId,
      seen: this.seen,
      piece,
      isLast: index === all.length - 1,
    }));
  }

  /** Resolves, for a message that is sent, when its turn is over. */
  async type(typing: Typing): Promise<void> {
    const draft = this.drafts.find(typing.draftId);
    // In an object, so that the next change does not wait for the turn.
    const { sent } = await this.changes.run(() =>
      Promise.resolve({ sent: draft && this.apply(draft, typing) }),
    );
    const stored = draft
      ?.flush()
      .then(() => this.transcript.feed?.post({ type: 'stored', seen: typing.number }));
    await Promise.all([sent, stored]);
  }

  choose(choosing: Choosing, session = this.transcript.session): Promise<void> {
    return this.changes.run(async () => {
      const draft = await this.drafts.of(session);
      const onlyDraws =
        session !== undefined && (await modelOnlyDraws(session.project, await session.model()));
      draft.updateMessage((message) => ({ ...message, ...chosen(message, choosing, session, onlyDraws) }));
    });
  }

  private apply(draft: StoredDraft, { type, draftId, number, was, now }: Typing): Promise<void> | undefined {
    this.seen = number;
    this.held = { draftId, typed: { path: undefined, options: undefined, comments: undefined, ...now } };
    const message = { ...draft.value.message, text: was.text, path: was.path, options: was.options };
    // A message for a session that the page has just left stays in that session's draft.
    const isLeft = draft.place.sessionId !== this.transcript.session?.id;
    draft.update((value) => (type === 'send' && isLeft ? value : withTyping(value, was, now)));
    if (type !== 'send' || isLeft) return undefined;
    draft.updateMessage(withoutChoices);
    return this.sending.send(draft, message);
  }
}

function chosen(
  message: Composed,
  choosing: Choosing,
  session: Session | undefined,
  onlyDraws: boolean,
): Partial<Composed> {
  const { editing, source, parts, mentions, earlier, elements = [] } = message;
  const carried = session ? carriedEdit(session.history, onlyDraws) : NO_EDIT;
  const outlook = outlookOf(session, carried, onlyDraws);
  const edit = editOf(message, outlook.carried);
  // Parts that the last turn left become the message's own as soon as the user overrules that turn.
  const shownParts = editing === false ? parts : edit.markedParts;
  const off = { editing: false, parts: shownParts };
  switch (choosing.type) {
    case 'edit':
      return { editing: true, source: choosing.id, parts: [] };
    case 'ask':
      return off;
    case 'toggleEdit':
      if (edit.sources.length > 0 || awaitsPicture(message, outlook)) return off;
      return turnedOn(message, outlook, session && latestPicture(session.history)?.id);
    case 'mark': {
      const { mediaId, area } = choosing;
      const on = { editing: editing === undefined ? undefined : true, source: undefined };
      const same = shownParts.find((part) => part.mediaId === mediaId && isDeepStrictEqual(part.area, area));
      // One that the last turn left would go with that turn, if the user switched revision.
      if (same) return { ...on, parts: mergedParts(parts, [same]) };
      if (shownParts.length >= MAX_PARTS)
        throw new EaselError(
          vscode.l10n.t('A message takes {0} marked parts. Send it, or remove one.', MAX_PARTS),
        );
      const others = [...parts, ...(editing === undefined ? carried.markedParts : [])];
      const number = Math.max(0, ...others.map((part) => part.number)) + 1;
      // Words that were typed for an earlier part are then told apart from those for this one.
      const needsLabel = shownParts.length > 0 && message.text.trim() !== '';
      const text = needsLabel ? joined(message.text, `${vscode.l10n.t('Part {0}:', number)} `) : message.text;
      return { ...on, text, parts: [...parts, { mediaId, number, area }] };
    }
    case 'unmark': {
      const removed = shownParts.find(({ number }) => number === choosing.number);
      if (!removed) return {};
      const rest = shownParts.filter((part) => part !== removed);
      // This overrules no earlier turn, so marks that a running one does not use still come back.
      if (rest.length > 0 && outlook.carried.markedParts.length === 0) return { parts: rest };
      return {
        editing: editing !== false,
        parts: rest,
        source: rest.length === 0 ? removed.mediaId : undefined,
      };
    }
    case 'point': {
      if (elements.length >= MAX_ELEMENTS)
        throw new EaselError(
          vscode.l10n.t('A message takes {0} elements. Send it, or remove one.', MAX_ELEMENTS),
        );
      const number = Math.max(0, ...elements.map((element) => element.number)) + 1;
      // It is about a page, so it does not edit the picture that the last turn drew.
      const isChosen = editing !== undefined || shownParts.length > 0;
      return { ...(!isChosen && off), elements: mergedElements(elements, [{ ...choosing.element, number }]) };
    }
    case 'unpoint':
      return { elements: elements.filter(({ number }) => number !== choosing.number) };
    case 'mention': {
      const others = mentions.filter(({ label }) => label !== choosing.mention.label);
      if (others.length >= MAX_MENTIONS)
        throw new EaselError(
          vscode.l10n.t('A message takes {0} mentions. Remove one to add this.', MAX_MENTIONS),
        );
      return { mentions: [...others, choosing.mention] };
    }
    case 'unmention':
      return { mentions: mentions.filter(({ label }) => label !== choosing.label) };
    case 'attachEarlier':
      return session?.history.record(choosing.id) ? { earlier: [...new Set([...earlier, choosing.id])] } : {};
    case 'detach': {
      const { id } = choosing;
      // An element goes with its capture, but what was typed about it stays.
      const orphans = session?.history.record(id) ? [] : elements.filter(({ mediaId }) => mediaId === id);
      const without = {
        earlier: earlier.filter((other) => other !== id),
        text: wordsOf({ text: message.text, elements: orphans }),
        elements: message.elements?.filter((element) => !orphans.includes(element)),
      };
      const rest = parts.filter(({ mediaId }) => mediaId !== id);
      // A picture of the session can still be edited without being attached.
      if (session?.history.record(id) || (source !== id && rest.length === parts.length)) return without;
      return { ...without, parts: rest, source: undefined, editing: rest.length > 0 && editing };
    }
  }
}
