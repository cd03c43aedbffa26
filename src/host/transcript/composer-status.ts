/** What the composer shows. It is drawn from the same draft, by the same rule, as the request will be. */
import * as vscode from 'vscode';
import { oneLine } from '../../base/text';
import type { MarkedPart } from '../../log/entries';
import { boxAround } from '../../request/marked-parts';
import { type Edit, type EditChoice, editOf, NO_EDIT } from '../../sessions/edit-choice';
import type { Message } from '../../sessions/message';
import type { Session } from '../../sessions/session';
import type { Chip, EditView, PartView, PointedView, Row, Status } from '../../webview/protocol';
import type { Cards } from './cards';
import { type Draft, imageOptionsOf, type Pointed, wordsOf } from './draft';
import type { Prices } from './prices';

const MAX_LISTED = 64;
const MAX_QUEUED_PICTURES = 2;

/** What a message that is sent now can build on. */
export interface Outlook {
  /** Nothing while an earlier message is still to end, since that decides it. */
  carried: Edit;
  isPictureComing: boolean;
}

/** A message to a model, unlike a summary, a download or an export. */
export function hasMessageUnderWay({ jobs }: Session): boolean {
  return jobs.some(({ message }) => message && !message.driver);
}

export function outlookOf(session: Session | undefined, carried: Edit, onlyDraws: boolean): Outlook {
  if (!session || !hasMessageUnderWay(session)) return { carried, isPictureComing: false };
  const isPictureComing = onlyDraws || session.activity.drawing !== undefined || carried.sources.length > 0;
  return { carried: NO_EDIT, isPictureComing };
}

export function awaitsPicture({ editing, parts }: EditChoice, { isPictureComing }: Outlook): boolean {
  return isPictureComing && editing === undefined && parts.length === 0;
}

/** The choice that turning the chip on makes. `latestId` is the picture to take if the last turn leaves none. */
export function turnedOn(choice: EditChoice, outlook: Outlook, latestId: string | undefined): EditChoice {
  const { source, parts } = choice;
  if (source !== undefined || parts.length > 0) return { editing: true, source, parts };
  const follows = outlook.isPictureComing || outlook.carried.sources.length > 0 || latestId === undefined;
  return follows ? { editing: undefined, parts } : { editing: true, source: latestId, parts };
}

export function partViewsOf(session: Session, parts: MarkedPart[]): PartView[] {
  return parts.map(({ number, mediaId, area }) => {
    const { width = 1, height = 1 } = session.record(mediaId) ?? {};
    const box = boxAround(area, { width, height }) ?? { x: 0, y: 0, width, height };
    return { number, mediaId, box, size: { width, height } };
  });
}

interface Shown {
  session: Session | undefined;
  cards: Cards | undefined;
  rows: () => Row[];
  outlook: Outlook;
  latestId: string | undefined;
  makesImages: boolean;
  /** Of the session's own model where it draws or speaks, and of the image model that its tools use. */
  prices: { own?: Prices; imageModel?: Prices };
}

export type ComposerStatus = Pick<
  Status,
  | 'edit'
  | 'attachments'
  | 'canAddAttachments'
  | 'mentions'
  | 'elements'
  | 'queue'
  | 'price'
  | 'imagePrice'
  | 'pricesAsOf'
  | 'strandedEdits'
>;

export function composerStatusOf({ message, edits }: Draft, shown: Shown): ComposerStatus {
  const { session, prices } = shown;
  const attached = (session?.draft.attachments ?? []).map(({ media }) => media.id);
  const attachments = [...new Set([...attached, ...message.earlier])];
  const asked = {
    text: wordsOf(message),
    imageOptions: imageOptionsOf(message),
    ...pricedEdit(message, [...attachments, ...cropsOf(message)], shown),
  };
  const keys = Object.keys(edits);
  const rows = keys.length > 0 ? shown.rows() : [];
  return {
    edit: chipFor(message, shown),
    attachments: attachments.slice(0, MAX_LISTED).map((id) => chipOf(id, shown)),
    canAddAttachments: attached.length > 0,
    mentions: message.mentions.slice(0, MAX_LISTED).map(({ kind, label }) => ({ kind, label })),
    elements: (message.elements ?? []).slice(0, MAX_LISTED).map((each) => pointedViewOf(each, shown)),
    queue: (session?.jobs ?? []).slice(1, MAX_LISTED + 1).map(({ id, text, message: waiting }) => ({
      id,
      text: oneLine(text.slice(0, 400), 200),
      ...(waiting && queued(waiting, shown)),
    })),
    price: prices.own?.of(asked),
    imagePrice: prices.imageModel?.of(asked),
    pricesAsOf: (prices.own ?? prices.imageModel)?.asOf,
    strandedEdits: keys.filter((key) => !rows.some((row) => row.type === 'prompt' && row.editKey === key)),
  };
}

function pointedViewOf({ number, selector, mediaId, box }: Pointed, shown: Shown): PointedView {
  const pictureWidth = shown.session?.record(mediaId)?.width ?? 1;
  return { number, selector, box, pictureWidth, uri: chipOf(mediaId, shown).uri };
}

/** Each element goes with a crop, which has no id until the message runs. */
const cropsOf = ({ elements = [] }: Pick<Message, 'elements'>) =>
  elements.map(({ number }) => `crop ${number}`);

/** While it is off, the chip shows what turning it on would edit. */
function chipFor(choice: EditChoice, shown: Shown): EditView | undefined {
  const on = viewOf(choice, shown);
  if (on) return on;
  const offered = viewOf(
    turnedOn(choice, shown.outlook, shown.makesImages ? shown.latestId : undefined),
    shown,
  );
  return offered && { ...offered, isOn: false };
}

function viewOf(choice: EditChoice, shown: Shown): EditView | undefined {
  const { session, outlook } = shown;
  const { sources, markedParts } = editOf(choice, outlook.carried);
  const isPending = awaitsPicture(choice, outlook);
  if (!session || (sources.length === 0 && !isPending)) return undefined;
  const pictures = sources.map((id) => chipOf(id, shown));
  return { isOn: true, isPending, pictures, parts: partViewsOf(session, markedParts) };
}

function queued(message: Message, shown: Shown): Pick<Status['queue'][number], 'edit' | 'price'> {
  const { text, imageOptions, sources: [source] = [], markedParts: parts = [] } = message;
  const choice = message.choice ?? { editing: true, source, parts };
  const attachments = [...(message.attachments ?? []).map(({ media }) => media.id), ...cropsOf(message)];
  const edit = viewOf(choice, shown);
  return {
    edit: edit && { ...edit, pictures: edit.pictures.slice(0, MAX_QUEUED_PICTURES) },
    price: shown.prices.own?.of({ text, imageOptions, ...pricedEdit(choice, attachments, shown) }),
  };
}

function pricedEdit(choice: EditChoice, attachments: string[], { outlook, session }: Shown) {
  const { sources, markedParts } = editOf(choice, outlook.carried);
  const ids = awaitsPicture(choice, outlook) ? [''] : sources;
  return {
    markedParts,
    sources: ids.map((id) => session?.record(id) ?? { id }),
    attachments: attachments.filter((id) => !sources.includes(id)),
  };
}

function chipOf(id: string, { session, cards }: Shown): Chip {
  const waiting = session?.jobs.flatMap(({ message }) => message?.attachments ?? []);
  const media = session?.record(id) ?? waiting?.find((part) => part.media.id === id)?.media;
  if (media && cards) return cards.chipOf(media);
  return { id, kind: 'image', name: vscode.l10n.t('a picture that is gone'), isLarge: false };
}
