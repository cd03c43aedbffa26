/** What a user has composed for one session and not sent yet, and the changes to it. All here is pure. */
import * as z from 'zod';
import { readSize } from '../../imaging/size';
import { type ComposerOptions, type Entry, markedPartSchema } from '../../log/entries';
import { mergedParts } from '../../sessions/edit-choice';
import { mentionSchema, type Typed, typedSchema } from '../../webview/protocol';

/** An element of a capture, by its index in the map of that. The page's own words stay in the map, where Erase finds them. */
const pointedSchema = z.object({
  number: z.int().positive(),
  mediaId: z.string(),
  /** The map's hash. */
  map: z.string(),
  index: z.int(),
  selector: z.string(),
  box: z.object({ x: z.number(), y: z.number(), width: z.number(), height: z.number() }),
  comment: z.string(),
});
export type Pointed = z.infer<typeof pointedSchema>;

/** A message as it is composed, but for its attachments, which the session holds. */
const composedSchema = z.object({
  ...typedSchema.omit({ edits: true, comments: true }).shape,
  mentions: z.array(mentionSchema),
  /** The ids of the session's own pictures that go with it again. */
  earlier: z.array(z.string()),
  // See `EditChoice`.
  editing: z.boolean().optional(),
  source: z.string().optional(),
  parts: z.array(markedPartSchema),
  elements: z.array(pointedSchema).optional(),
});
export type Composed = z.infer<typeof composedSchema>;

export const draftSchema = z.object({
  message: composedSchema,
  edits: typedSchema.shape.edits,
  /** Messages that were sent and are not in the log yet, oldest first. Each has the id that its prompt will have. */
  waiting: z.array(z.object({ id: z.string(), message: composedSchema })),
});
export type Draft = z.infer<typeof draftSchema>;

export const EMPTY_MESSAGE: Composed = { text: '', mentions: [], earlier: [], parts: [] };
export const EMPTY_DRAFT: Draft = { message: EMPTY_MESSAGE, edits: {}, waiting: [] };

export function typedIn({ message: { text, path, options, elements }, edits }: Draft): Typed {
  const comments = elements && Object.fromEntries(elements.map(({ number, comment }) => [number, comment]));
  return { text, path, options, comments, edits };
}

/** All revisions of a message have the same parent. */
export function editKeyOf({ parentId }: Pick<Entry, 'parentId'>): string {
  return parentId ?? '';
}

export function joined(...texts: string[]): string {
  return texts.filter((text) => text !== '').join('\n\n');
}

/** Applies someone's change from `was` to `now` to a text that another may have changed meanwhile, and loses neither. */
export function mergedText(current: string, was: string, now: string): string {
  if (current === was) return now;
  if (now === was || now === current) return current;
  const at = was === '' ? -1 : current.lastIndexOf(was);
  if (at < 0) return joined(current, now);
  const [before, after] = [current.slice(0, at), current.slice(at + was.length)];
  return now === '' ? joined(before.replace(/\n\n$/, ''), after.replace(/^\n\n/, '')) : before + now + after;
}

/** Takes from `now` only what differs from `was`, since the page may not have seen the latest draft. */
export function withTyping(draft: Draft, was: Typed, now: Typed): Draft {
  const latest = <T>(current: T, before: T, after: T) =>
    JSON.stringify(before) === JSON.stringify(after) ? current : after;
  const { message } = draft;
  const edits = Object.keys({ ...draft.edits, ...now.edits }).flatMap((key) => {
    const edit = latest(draft.edits[key], was.edits[key], now.edits[key]);
    return edit ? [[key, edit] as const] : [];
  });
  return {
    ...draft,
    edits: Object.fromEntries(edits),
    message: {
      ...message,
      text: mergedText(message.text, was.text, now.text),
      path: latest(message.path, was.path, now.path),
      options: latest(message.options, was.options, now.options),
      elements: message.elements?.map((element) => {
        const [before = '', after = before] = [was, now].map(({ comments }) => comments?.[element.number]);
        return { ...element, comment: mergedText(element.comment, before, after) };
      }),
    },
  };
}

/** What stays of the choices that a message took along. Parts that were turned off for it are on again. */
export function withoutChoices({ text, path, options, editing, parts }: Composed): Composed {
  const kept = editing === false && parts.length > 0 && { editing: true, parts };
  return { ...EMPTY_MESSAGE, text, path, options, ...kept };
}

/** One message of two. Nothing that was typed or marked is dropped, and where only one choice fits, `later` has it. */
export function combined(earlier: Composed, later: Composed): Composed {
  const { options: first = later.options } = earlier;
  const { options: second = first } = later;
  return {
    text: joined(earlier.text, later.text),
    path: later.path ?? earlier.path,
    options: first &&
      second && { ...second, size: second.size || first.size, count: Math.max(first.count, second.count) },
    mentions: distinct([...earlier.mentions, ...later.mentions], ({ label }) => label),
    earlier: [...new Set([...earlier.earlier, ...later.earlier])],
    editing: later.editing ?? earlier.editing,
    source: later.source ?? earlier.source,
    parts: mergedParts(earlier.parts, later.parts),
    elements: mergedElements(earlier.elements, later.elements),
  };
}

/** Each element once, with all its comments, and each number once, since the user and the model name it by that. */
export function mergedElements(earlier: Pointed[] = [], later: Pointed[] = []): Pointed[] | undefined {
  const merged = [...earlier];
  for (const element of later) {
    const at = merged.findIndex(({ map, index }) => map === element.map && index === element.index);
    const same = merged[at];
    const taken = merged.map(({ number }) => number);
    if (same) merged[at] = { ...same, comment: mergedText(same.comment, '', element.comment) };
    else
      merged.push(taken.includes(element.number) ? { ...element, number: Math.max(...taken) + 1 } : element);
  }
  return merged.length > 0 ? merged : undefined;
}

/** All that the user typed: the text, and then a paragraph for each comment. */
export function wordsOf({ text, elements = [] }: Pick<Composed, 'text' | 'elements'>): string {
  const commented = elements.filter(({ comment }) => comment.trim() !== '');
  return joined(text, ...commented.map(({ number, comment }) => `Element ${number}: ${comment.trim()}`));
}

function distinct<T>(items: T[], keyOf: (item: T) => string): T[] {
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

/** Undefined where the fields ask for nothing. A size that cannot be read asks for none, and the page sends no such. */
export function imageOptionsOf({ options }: Pick<Composed, 'options'>): ComposerOptions | undefined {
  const read = readSize(options?.size ?? '');
  const imageOptions = {
    size: 'size' in read ? read.size : undefined,
    count: options && options.count > 1 ? options.count : undefined,
    transparent: options?.transparent || undefined,
  };
  return Object.values(imageOptions).some(Boolean) ? imageOptions : undefined;
}
