import { PLACEHOLDER_LIKE } from '../context/placeholder';
import type { Omission } from '../context/plan';
import type { NewEntry } from '../session/entries';
import { type History, mediaPartsIn } from '../session/history';
import { textOf, type Turn } from '../session/turns';
import { oneLine } from '../text/clip';
import { asksForImage } from './image-intent';

export function noticeEntries(texts: readonly (string | undefined)[]): NewEntry[] {
  return texts.flatMap((text) => (text ? [{ type: 'notice' as const, text }] : []));
}

export function omissionNotice({ media, reason, detail }: Omission, model: string): string {
  const why = {
    aged: 'the image budget of one request is full',
    excluded: 'it is excluded',
    rejected: `${model} has rejected it`,
    missing: 'its original is missing from the store',
    unusable: `it ${detail ?? 'cannot be read'}`,
    'no-vision': `${model} cannot see images`,
  }[reason];
  return `${oneLine(media.name, 200)} was not sent: ${why}.`;
}

/** For a turn that ended well with text alone, where a picture was asked for or pretended. */
export function noImageNotice(turn: Turn, history: History, canMakeImages: boolean): string | undefined {
  const didSomething = turn.entries.some(
    (entry) =>
      (entry.type === 'reply' && entry.part.type === 'unsaved') ||
      (entry.type === 'tool-result' && (entry.name === 'generate_image' || entry.changes?.length)) ||
      mediaPartsIn(entry).some(({ media }) => entry.type !== 'prompt' && media.origin === 'generated'),
  );
  if (didSomething) return undefined;
  const invented = [...textOf(turn).matchAll(PLACEHOLDER_LIKE)].some(([, id = '']) => !history.record(id));
  if (!invented && !asksForImage(turn.prompt.text, turn.prompt.sources.length > 0)) return undefined;
  if (!canMakeImages) {
    return `No image was made: ${turn.prompt.model} cannot make images. Choose an image model, or set easel.imageModel.`;
  }
  return `No image was made: the model ${invented ? 'only wrote text that looks like one' : 'replied with text only'}.`;
}
