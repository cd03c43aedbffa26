import { posix } from 'node:path';
import * as vscode from 'vscode';
import { isObject, parseJson } from '../../base/json';
import { oneLine } from '../../base/text';

import { matchOf, parentsOf } from '../../library/lineage';
import type { EditedFile } from '../../library/undos';
import type { Entry, EntryOf } from '../../log/entries';
import type { History } from '../../log/history';
import type { LinkPart, MediaPart, MediaRecord, UnsavedPart } from '../../log/media';
import {
  callsWithoutModel,
  deletedTurns,
  liveEntries,
  type ToolCall,
  type Turn,
  turnsOf,
} from '../../log/turns';
import type { Session } from '../../sessions/session';
import { savedLabel } from '../../tools/saving';
import type { Card, Revisions, Row } from '../../webview/protocol';
import type { Cards } from './cards';
import { partViewsOf } from './composer-status';
import { editKeyOf } from './draft';
import { bounded, excerpt, MAX_CARDS } from './message-size';
import { wholeText } from './opening';
import { ShownPictures } from './shown-pictures';
import type { Setup } from './status';
import { toolLabel } from './tool-labels';
import { REMEDIES, turnEnd } from './turn-end';
import { undoLabel, undoRows } from './undo-rows';

const MAX_PARSED_LENGTH = 200_000;
const MAX_CHIPS = 16;

type ToolRow = Extract<Row, { type: 'tool' }>;
type Call = ToolCall & { title?: string };

/** The transcript: the live entries, and then what the log has not been able to take yet. */
export function rowsOf(session: Session, cards: Cards, setup: Setup): Row[] {
  const prices = setup.prices.own;
  const { history } = session;
  const unlogged = (session.unlogged?.entries ?? []).map((entry, index): Entry => ({
    id: `unlogged-${index}`,
    parentId: null,
    at: 0,
    ...entry,
  }));
  const live = new Set([...liveEntries(history), ...unlogged]);
  const deleted = deletedTurns(history);
  const turns = turnsOf([...live]);
  const turnByEnd = new Map(turns.map((turn) => [turn.end, turn]));
  const withoutModel = new Set(
    turns.flatMap((turn) => (callsWithoutModel(turn).length > 0 ? turn.prompt : [])),
  );
  // An agent sends its whole plan again with each change.
  const lastPlans = new Set(turns.map(({ entries }) => entries.findLast(({ type }) => type === 'plan')));
  const edits = session.project.store.undos.editsIn(history);
  const undone = new Set(
    [...edits.values()].flat().flatMap(({ isUndone, changes }) => (isUndone ? changes : [])),
  );
  const list = new RowList(session, cards);
  const { rows } = list;

  for (const entry of [...history.branch, ...unlogged]) {
    rows.push(...deletedAt(history, entry, deleted, edits));
    if (!live.has(entry)) continue;
    const key = entry.id;
    switch (entry.type) {
      case 'prompt':
        list.addPrompt(entry, prices?.of(entry), !withoutModel.has(entry));
        break;
      case 'reply':
        list.addReply(entry);
        break;
      case 'tool-result':
        list.addResult(entry, entry.changes?.some((change) => undone.has(change)) ?? false);
        break;
      case 'added':
        list.addBetweenTurns(entry);
        break;
      case 'notice':
        list.addNotice(entry);
        break;
      case 'plan':
        if (lastPlans.has(entry) && entry.steps.length > 0)
          rows.push({ key, type: 'plan', steps: entry.steps });
        break;
      case 'compaction':
        rows.push({ key, type: 'compaction', ...bounded(entry.summary) });
        break;
      case 'end': {
        const turn = turnByEnd.get(entry);
        if (!turn) break;
        const files = edits.get(turn.prompt.id);
        const end = turnEnd(turn, entry, history, turn === turns.at(-1), setup);
        rows.push(...undoRows(turn, files), { key, ...end, undoLabel: undoLabel(turn, files) });
        break;
      }
      default:
    }
  }
  return rows;
}

/** Adds the entries whose rows depend on those before: a result joins its call, and a picture has one card. */
class RowList {
  readonly rows: Row[] = [];
  private calls: { part: Call; row: ToolRow }[] = [];
  private readonly shown: ShownPictures;

  constructor(
    private readonly session: Session,
    private readonly cards: Cards,
  ) {
    this.shown = new ShownPictures(session.history);
  }

  addPrompt(entry: EntryOf<'prompt'>, price: string | undefined, isMessage: boolean): void {
    const { cards, shown } = this;
    this.calls = [];
    const again = entry.attachments.filter(({ media }) => shown.has(media));
    const fresh = entry.attachments.filter((part) => !again.includes(part));
    this.rows.push({
      key: entry.id,
      type: 'prompt',
      ...bounded(entry.text),
      cards: fresh.slice(0, MAX_CARDS).map((part) => this.firstCardOf(part)),
      attachedAgain: again.slice(0, MAX_CHIPS).map(({ media }) => cards.chipOf(media)),
      sources: entry.sources.slice(0, MAX_CHIPS).map((media) => cards.chipOf(media)),
      parts: partViewsOf(this.session, entry.markedParts ?? []),
      editKey: editKeyOf(entry),
      price,
      extras: extrasOf(entry),
      revisions: revisionsOf(this.session.history, entry),
      isMessage: isMessage && !entry.unprompted,
      isUnprompted: entry.unprompted,
    });
    fresh.slice(MAX_CARDS).forEach((part, index) => this.addMedia(`${entry.id}.${index}`, part));
  }

  addReply({ id: key, part }: EntryOf<'reply'>): void {
    if (part.type === 'tool-call') {
      const [name, input] = [oneLine(part.name, 100), excerpt(indented(part.input))];
      const row: ToolRow = { key, type: 'tool', label: this.labelOf(part), name, input, cards: [] };
      this.calls.push({ part, row });
      this.rows.push(row);
    } else if (!('text' in part)) {
      this.addMedia(key, part);
    } else if (part.text.trim() !== '') {
      this.rows.push({ key, type: part.type, ...bounded(part.text) });
    }
  }

  addResult(entry: EntryOf<'tool-result'>, isUndone: boolean): void {
    const call = this.calls.find(({ part, row }) => part.callId === entry.callId && !row.result);
    const made = entry.parts.flatMap((part) => (part.type === 'media' ? part.media : []));
    if (call) {
      const outcome = isUndone ? 'undone' : (entry.endedBy ?? (entry.isError ? 'failed' : 'done'));
      call.row.result = {
        id: entry.id,
        text: excerpt(wholeText(entry)),
        outcome,
        diff: entry.diff && excerpt(entry.diff),
      };
      if (!entry.isError) call.row.label = this.labelOf(call.part, made);
    }
    // A clip comes after its call, which then has only the first frame.
    const isFirstFrame = ({ madeBy }: MediaRecord) =>
      entry.name === 'generate_video' && madeBy?.operation !== entry.name;
    const inputIds = made.flatMap((media) => (isFirstFrame(media) ? media.id : parentsOf(media)));
    // The viewer shows these, from the card of the match.
    const rendered = made.flatMap((media) => [matchOf(media)?.page, matchOf(media)?.fixed]);
    for (const [index, part] of entry.parts.entries()) {
      const key = `${entry.id}.${index}`;
      if (part.type === 'text') continue;
      if (!call || part.type !== 'media' || part.failure) this.addMedia(key, part);
      else if (rendered.includes(part.media.id)) call.row.cards.push(this.cards.of(part));
      else if (inputIds.includes(part.media.id)) this.addInput(key, part, call.row);
      else if (!this.addToLine(part, call.row)) this.addMedia(key, part);
    }
  }

  addNotice({ id: key, parentId, text, kind }: EntryOf<'notice'>): void {
    const result = this.calls.find(({ row }) => row.result?.id === parentId)?.row.result;
    if (result?.outcome === 'failed') result.hasNotice = true;
    this.rows.push({ key, type: 'notice', text: excerpt(text), remedy: kind && REMEDIES[kind] });
  }

  /** Frames that follow one another fold into a strip. */
  addBetweenTurns({ id: key, part, watched }: EntryOf<'added'>): void {
    const { rows } = this;
    const { media, failure } = part;
    const source =
      media.path !== undefined && parentsOf(media).length > 0 && !failure && this.shown.sourceOf(media);
    if (source) {
      rows.push({ key, type: 'copy', label: savedLabel(media), cards: [this.cards.of(part)], source });
      return;
    }
    const [last, card] = [rows.at(-1), this.firstCardOf(part)];
    const name = oneLine(posix.basename(watched ?? ''), 255);
    if (watched === undefined) rows.push({ key, type: 'cards', cards: [card], deletable: true });
    else if (last?.type === 'frames' && last.name === name && last.cards.length < MAX_CARDS)
      last.cards.push(card);
    else rows.push({ key, type: 'frames', name, cards: [card] });
  }

  private addMedia(key: string, part: MediaPart | UnsavedPart | LinkPart): void {
    const { rows, session } = this;
    if (part.type === 'link') {
      if (!session.history.record(part.id))
        rows.push({ key, type: 'link', id: part.id, message: downloadProblem(part) });
    } else if (part.type === 'unsaved') {
      const canSave = session.unsaved.has(part.id);
      rows.push({ key, type: 'unsaved', id: part.id, message: oneLine(part.failure.message, 512), canSave });
    } else {
      // A notice about one variant does not split their grid.
      const last = rows.findLast(({ type }) => type !== 'notice');
      const card = this.firstCardOf(part);
      const grid = last?.type === 'cards' && !last.deletable ? last.cards : undefined;
      // A match's list of fixes needs the whole width.
      if (grid && grid.length < MAX_CARDS && !card.match && !grid[0]?.match) grid.push(card);
      else rows.push({ key, type: 'cards', cards: [card], deletable: false });
    }
  }

  /** A file that a call starts from stands before the call, and shares a grid with the call's other inputs. */
  private addInput(key: string, part: MediaPart, call: ToolRow): void {
    if (this.shown.sourceOf(part.media)) return;
    const place = this.rows.lastIndexOf(call);
    const [above, card] = [this.rows[place - 1], this.firstCardOf(part)];
    const isOfCall = above?.type === 'cards' && above.key.startsWith(`${call.result?.id ?? ''}.`);
    if (isOfCall && above.cards.length < MAX_CARDS) above.cards.push(card);
    else this.rows.splice(place, 0, { key, type: 'cards', cards: [card], deletable: false });
  }

  /** False unless the picture, or the one that it is a copy of, already has a card. */
  private addToLine(part: MediaPart, call: ToolRow): boolean {
    const source = this.shown.sourceOf(part.media);
    if (!source || call.cards.length >= MAX_CARDS) return false;
    call.cards.push(this.cards.of(part));
    call.source = source;
    return true;
  }

  private firstCardOf(part: MediaPart): Card {
    this.shown.add(part.media);
    return this.cards.of(part);
  }

  private labelOf({ name, input, title }: Call, made?: MediaRecord[]): string {
    const recordOf = (id: string) => this.session.history.record(id);
    return toolLabel({ name, input: argumentsOf(input) ?? {}, title, made, recordOf });
  }
}

/** A row for `entry` if it is deleted, and one for each deleted revision of it. */
function deletedAt(
  history: History,
  entry: Entry,
  turns: Map<string, Turn>,
  edits: Map<string, EditedFile[]>,
): Row[] {
  const named = (id: string) => ({ key: `deleted-${id}`, type: 'deleted' as const, id });
  if (entry.type === 'added' && history.isDeleted(entry.id)) return [{ ...named(entry.id), what: 'item' }];
  if (entry.type !== 'prompt') return [];
  return history.allRevisionsOf(entry).flatMap(({ id }): Row[] => {
    const turn = turns.get(id);
    if (!turn) return [];
    const isInPlace = id === entry.id;
    const row: Row = {
      ...named(id),
      what: isInPlace ? 'turn' : 'revision',
      undoLabel: undoLabel(turn, edits.get(id)),
      otherRevision: isInPlace ? history.revisionsOf(entry).at(-1)?.id : undefined,
    };
    return [row, ...undoRows(turn, edits.get(id))];
  });
}

/** A server's words may repeat the link, whose query can be a token. */
function downloadProblem({ failure }: LinkPart): string {
  return oneLine(failure.message.replace(/\?\S+/g, ''), 512);
}

function extrasOf({ imageOptions = {}, context = [] }: EntryOf<'prompt'>): string[] {
  const { size, count, transparent } = imageOptions;
  const extras = [
    size && `${size.width ?? vscode.l10n.t('auto')}×${size.height ?? vscode.l10n.t('auto')}`,
    count && count > 1 && vscode.l10n.t('{0} variants', count),
    transparent && vscode.l10n.t('transparent'),
    ...context.slice(0, MAX_CHIPS).map(({ label }) => `@${oneLine(label, 120)}`),
  ];
  return extras.filter((extra) => typeof extra === 'string');
}

function revisionsOf(history: History, prompt: EntryOf<'prompt'>): Revisions | undefined {
  const all = history.revisionsOf(prompt);
  const index = all.indexOf(prompt);
  return all.length > 1
    ? { index, count: all.length, previous: all[index - 1]?.id, next: all[index + 1]?.id }
    : undefined;
}

/** A whole file can be an argument, and is not worth parsing for every change to the transcript. */
function argumentsOf(input: string): Record<string, unknown> | undefined {
  const value = input.length > MAX_PARSED_LENGTH ? undefined : parseJson(input);
  return isObject(value) ? value : undefined;
}

function indented(input: string): string {
  const value = argumentsOf(input);
  return value ? JSON.stringify(value, undefined, 2) : input;
}
