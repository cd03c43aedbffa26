import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { removeFile, writeAtomically } from '../../base/durable';
import { type Diagnostics, unlessMissing } from '../../base/errors';
import { Emitter } from '../../base/events';
import { parseJson } from '../../base/json';
import { namesIn } from '../../base/read';
import { Serial } from '../../base/waiting';
import type { Store } from '../../library/store';
import { isSessionId, newEntryId } from '../../log/ids';
import type { Session } from '../../sessions/session';
import type { Sessions } from '../../sessions/sessions';
import {
  combined,
  type Composed,
  type Draft,
  draftSchema,
  EMPTY_DRAFT,
  EMPTY_MESSAGE,
  joined,
  mergedText,
  wordsOf,
} from './draft';

/** Whose draft it is. One without a session is for the next new session. */
interface Place {
  store: Store;
  sessionId?: string;
}

const pathOf = ({ store, sessionId = 'new.session' }: Place) => store.draftPath(sessionId);
const read = (path: string) => unlessMissing(readFile(path, 'utf8'));
const parse = (json = '') => draftSchema.safeParse(parseJson(json)).data ?? EMPTY_DRAFT;

/**
 * A draft and its file, which is written with every change. The editor's own state would not do: in a browser it is
 * saved only every few seconds, so a reload would lose the last words and bring back sent ones.
 */
export class StoredDraft {
  /** Stays the same when a new session takes the draft over. */
  readonly id = newEntryId();
  value: Draft;
  /** Waiting messages that an earlier window left. */
  private readonly leftovers: Set<string>;
  /** The order in which messages were sent, by id. */
  private readonly order = new Map<string, number>();
  /** The texts that came back and still begin the message. */
  private returned: { id: string; text: string }[] = [];
  private readonly writes = new Serial();
  private isWriteDue = false;

  constructor(
    public place: Place,
    private file: { path: string; json: string | undefined },
    private readonly changed: () => void,
    private readonly diagnostics: Diagnostics,
  ) {
    this.value = parse(file.json);
    this.leftovers = new Set(this.value.waiting.map(({ id }) => id));
    for (const id of this.leftovers) this.order.set(id, this.order.size);
  }

  update(change: (draft: Draft) => Draft): void {
    this.value = change(this.value);
    this.changed();
    if (this.isWriteDue) return;
    this.isWriteDue = true;
    this.writes
      .run(() => this.write())
      .catch((error: unknown) => this.diagnostics('Could not store a draft', error));
  }

  updateMessage(change: (message: Composed) => Composed): void {
    this.update((draft) => ({ ...draft, message: change(draft.message) }));
  }

  /** Keeps a message that was sent until `forget` or `giveBack`. With an `id` that waits already, it replaces that. */
  wait(id: string, message: Composed): void {
    const isNew = !this.order.has(id);
    if (isNew) this.order.set(id, this.order.size);
    this.update(({ waiting, ...draft }) => ({
      ...draft,
      waiting: isNew
        ? [...waiting, { id, message }]
        : waiting.map((each) => (each.id === id ? { id, message } : each)),
    }));
  }

  forget(id: string): void {
    this.update((draft) => ({ ...draft, waiting: draft.waiting.filter((each) => each.id !== id) }));
  }

  /** Puts a sent message before what was typed since. Several end up in the order in which they were sent. */
  giveBack(id: string, message: Composed): void {
    const { message: current, waiting } = this.value;
    const front = joined(...this.returned.map(({ text }) => text));
    const isIntact = current.text === front || current.text.startsWith(`${front}\n\n`);
    const since = isIntact && front !== '' ? current.text.slice(front.length + 2) : current.text;
    const place = (each: { id: string }) => this.order.get(each.id) ?? 0;
    this.returned = [...(isIntact ? this.returned : []), { id, text: message.text }].sort(
      (a, b) => place(a) - place(b),
    );
    const text = joined(...this.returned.map((each) => each.text), since);
    this.value = {
      ...this.value,
      message: { ...combined(message, current), text },
      waiting: waiting.filter((each) => each.id !== id),
    };
    // A file in which it waits reads the same after a reload. A window that was replaced must not write over its successor's.
    if (waiting.some((each) => each.id === id)) this.changed();
    else this.update((draft) => draft);
  }

  /** Gives back what an earlier window had waiting, unless that `wasLogged` after all. */
  recover(wasLogged: (id: string) => boolean): void {
    for (const { id, message } of this.value.waiting.filter((each) => this.leftovers.delete(each.id))) {
      if (wasLogged(id)) this.forget(id);
      else this.giveBack(id, message);
    }
  }

  flush(): Promise<void> {
    return this.writes.run(() => Promise.resolve());
  }

  private async write(): Promise<void> {
    const { file } = this;
    const found = await read(file.path).finally(() => (this.isWriteDue = false));
    if (found !== file.json) {
      // Another window has typed into the same draft.
      const { message } = this.value;
      const text = mergedText(parse(found).message.text, parse(file.json).message.text, message.text);
      this.value = { ...this.value, message: { ...message, text } };
      this.file = { ...file, json: found };
      this.changed();
    }
    const { place } = this;
    const path = pathOf(place);
    const json = isEmpty(this.value) ? undefined : JSON.stringify(this.value);
    if (json !== undefined) await place.store.ensureExists();
    await (json === undefined ? removeFile(path) : writeAtomically(path, json));
    this.file = { path, json };
    if (file.path !== path) await removeFile(file.path);
  }
}

function isEmpty({ message, edits, waiting }: Draft): boolean {
  const isUnset = (value: unknown) => value === undefined || (Array.isArray(value) && value.length === 0);
  return (
    message.text === '' &&
    Object.values({ ...message, text: undefined, edits: Object.keys(edits), waiting }).every(isUnset)
  );
}

/** The drafts of one window. All pages that show a session share its draft. */
export class Drafts {
  readonly changes = new Emitter();
  private readonly byPath = new Map<string, Promise<StoredDraft>>();
  private readonly byId = new Map<string, StoredDraft>();
  /** For Undo: the drafts of deleted sessions, and the text that went from each to the new session's. */
  private readonly deleted = new Map<string, { draft: Draft; text: string }>();

  constructor(
    private readonly sessions: Sessions,
    private readonly diagnostics: Diagnostics,
  ) {}

  /** Without a session, the draft of the next new one. */
  async of(session: Session | undefined): Promise<StoredDraft> {
    const project = session?.project ?? (await this.sessions.projects.first());
    const draft = await this.load({ store: project.store, sessionId: session?.id });
    if (session && !session.isGone) await this.undoDeletion(session.id, draft);
    // While another window has the session, its messages may still run there.
    if (!session?.readOnly) draft.recover((id) => session?.history.has(id) ?? false);
    return draft;
  }

  find(id: string): StoredDraft | undefined {
    return this.byId.get(id);
  }

  /** Undefined unless this window has read it. */
  loadedFor(sessionId: string): StoredDraft | undefined {
    return [...this.byId.values()].find(({ place }) => place.sessionId === sessionId);
  }

  /** Makes `draft`, which had no session, that of a session that was just made. */
  assign(draft: StoredDraft, { project, id }: Session): void {
    if (draft.place.sessionId !== undefined) return;
    const vacated = draft.place;
    draft.place = { store: project.store, sessionId: id };
    draft.update((value) => value);
    this.byPath.set(pathOf(draft.place), Promise.resolve(draft));
    // The next draft in that place must not read the file that this one is about to remove.
    this.byPath.set(
      pathOf(vacated),
      draft.flush().then(() => this.read(vacated)),
    );
  }

  /** Moves what was typed for sessions that are gone to the new session's draft. */
  async collectDeleted(): Promise<void> {
    await this.flush();
    const next = await this.of(undefined);
    for (const { store } of await this.sessions.projects.all()) {
      for (const name of await namesIn(store.draftsDirectory)) {
        const sessionId = basename(name, '.json');
        if (!isSessionId(sessionId) || (await unlessMissing(stat(store.logPath(sessionId))))) continue;
        const orphan = await this.load({ store, sessionId });
        orphan.recover(() => false);
        const draft = orphan.value;
        if (isEmpty(draft)) continue;
        const { mentions, path } = draft.message;
        const text = joined(wordsOf(draft.message), ...Object.values(draft.edits).map((edit) => edit.text));
        this.deleted.set(sessionId, { draft, text });
        next.updateMessage((message) => combined(message, { ...EMPTY_MESSAGE, text, mentions, path }));
        orphan.update(({ waiting }) => ({ ...EMPTY_DRAFT, waiting }));
      }
    }
  }

  async flush(): Promise<void> {
    await Promise.all([...this.byId.values()].map((draft) => draft.flush()));
  }

  /** Text that was changed or sent meanwhile stays where it is. */
  private async undoDeletion(sessionId: string, restored: StoredDraft): Promise<void> {
    const { draft, text = '' } = this.deleted.get(sessionId) ?? {};
    if (!draft) return;
    this.deleted.delete(sessionId);
    const next = await this.of(undefined);
    const isThere = next.value.message.text.includes(text);
    next.updateMessage((message) => ({ ...message, text: mergedText(message.text, text, '') }));
    const message = isThere ? draft.message : { ...draft.message, text: '' };
    restored.update((now) => ({
      ...now,
      message: combined(message, now.message),
      edits: isThere ? draft.edits : {},
    }));
  }

  /** Reads it without opening its session. */
  load(place: Place): Promise<StoredDraft> {
    const loading = this.byPath.get(pathOf(place)) ?? this.read(place);
    this.byPath.set(pathOf(place), loading);
    return loading;
  }

  private async read(place: Place): Promise<StoredDraft> {
    const path = pathOf(place);
    const json = await read(path).catch((error: unknown) => {
      this.diagnostics('Could not read a draft', error);
      return undefined;
    });
    const draft = new StoredDraft(place, { path, json }, this.changes.fire, this.diagnostics);
    this.byId.set(draft.id, draft);
    // The viewer may be showing a capture that this draft points into.
    if (draft.value.message.elements) this.changes.fire();
    return draft;
  }
}
