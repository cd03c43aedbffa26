import { readSize, writeSize } from '../../imaging/size';
import type { Addition, Mention, Outgoing, Source, Status } from '../protocol';

export const MAX_MESSAGE_LENGTH = 1_000_000;
const MAX_MENTIONS = 16;

/** The picture options, as typed. */
export interface OptionFields {
  size: string;
  count: number;
  transparent: boolean;
}

/** What the composer holds for one session. */
export interface Fields {
  text: string;
  mentions?: Mention[];
  /** The Save As field, while it shows. */
  path?: string;
  /** The picture options, while they show. */
  imageOptions?: OptionFields;
  /** Whether a picture goes with the next message, to be edited. Undefined leaves that to `isEditing`. */
  editing?: boolean;
  /** The picture to edit, and the part of it that may change. Once it has been sent, it gives way to any result newer than `sent.latestId`. */
  chosen?: Source & Pick<Outgoing, 'area'> & { sent?: { latestId?: string } };
  /** What Edit This Part last put into `text`. */
  boxText?: string;
  /** The text in the edit boxes of earlier messages, by the message's id. */
  edits?: Partial<Record<string, string>>;
}

export const DEFAULT_OPTIONS: OptionFields = { size: '', count: 1, transparent: false };

export function isEmpty({ text, mentions, path, imageOptions, editing, edits = {} }: Fields): boolean {
  return (
    text === '' &&
    Object.keys(edits).length === 0 &&
    !mentions?.length &&
    path === undefined &&
    !imageOptions &&
    editing === undefined
  );
}

/** That of the message box and of each edit box. */
export function typedText({ text, edits = {} }: Fields): string {
  return [text, ...Object.values(edits)].filter(Boolean).join('\n\n');
}

/** A follow-up is about the picture that was just drawn, unless the user says otherwise. */
export function isEditing({ editing }: Fields, latest: Status['latestPicture']): boolean {
  return editing ?? (latest?.isNew === true && latest.mark !== 'excluded' && latest.uri !== undefined);
}

/** Undefined while the chip follows the latest picture. */
export function chosenSource({ editing, chosen }: Fields, latestId: string | undefined): Fields['chosen'] {
  return editing && (!chosen?.sent || chosen.sent.latestId === latestId) ? chosen : undefined;
}

/** A box takes the place of one that nothing has been typed about, and a question is no edit. */
function withBox(fields: Fields, { box, source, area, text = '' }: Addition): Fields {
  const { boxText = '' } = fields;
  const isUnused = boxText !== '' && fields.text.endsWith(boxText);
  const rest = {
    ...fields,
    text: isUnused ? fields.text.slice(0, -boxText.length).replace(/\n\n$/, '') : fields.text,
  };
  if (box === 'ask') return { ...rest, editing: false, chosen: undefined, boxText: undefined };
  return {
    ...withAddition(rest, { source, area, text: rest.text.includes(text) ? '' : text }),
    boxText: text,
  };
}

/** Nothing that the user has typed is replaced. */
export function withAddition(fields: Fields, addition: Addition, continues = false): Fields {
  if (addition.box) return withBox(fields, addition);
  const { text = '', mentions = [], path, imageOptions, source, area } = addition;
  const distinct = new Map([...(fields.mentions ?? []), ...mentions].map((each) => [each.label, each]));
  return {
    ...fields,
    ...(source && { editing: true, chosen: area ? { ...source, area } : source }),
    text: [fields.text, text].filter(Boolean).join(continues ? '' : '\n\n'),
    mentions: [...distinct.values()].slice(-MAX_MENTIONS),
    path: fields.path ?? path,
    imageOptions: imageOptions
      ? {
          size: fields.imageOptions?.size || writeSize(imageOptions.size ?? {}),
          count: imageOptions.count ?? fields.imageOptions?.count ?? 1,
          transparent: fields.imageOptions?.transparent ?? imageOptions.transparent ?? false,
        }
      : fields.imageOptions,
  };
}

/**
 * Size and transparency stay for the next message. The count does not, since each picture may cost money. With
 * `keepsEditing`, for a model that only draws, an edit goes on after a reply in words.
 */
export function afterSending(fields: Fields, latestId?: string, keepsEditing = true): Fields {
  const source = chosenSource(fields, latestId);
  const chosen = source && { id: source.id, name: source.name, sent: { latestId } };
  const imageOptions = fields.imageOptions && { ...fields.imageOptions, count: 1 };
  const editing = (keepsEditing && fields.editing) || undefined;
  return {
    ...fields,
    text: '',
    mentions: [],
    path: undefined,
    boxText: undefined,
    imageOptions,
    editing,
    chosen,
  };
}

function sizeIn(text: string) {
  const read = readSize(text);
  return 'size' in read ? read.size : undefined;
}

export function hasBadSize(imageOptions: OptionFields | undefined): boolean {
  return (
    imageOptions !== undefined && !/^\s*(auto\s*)?$/i.test(imageOptions.size) && !sizeIn(imageOptions.size)
  );
}

export function imageOptionsOf({
  size,
  count,
  transparent,
}: OptionFields = DEFAULT_OPTIONS): Outgoing['imageOptions'] {
  const imageOptions = {
    size: sizeIn(size),
    count: count > 1 ? count : undefined,
    transparent: transparent || undefined,
  };
  return Object.values(imageOptions).some(Boolean) ? imageOptions : undefined;
}
