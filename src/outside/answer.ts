import type { ResultPart } from '../log/entries';
import type { MediaRecord } from '../log/media';
import type { ImagePart, TextPart } from '../providers/model';
import type { CopyOptions } from '../request/fitted-copies';
import { fittingNote, placeholderOf, placeholderWithout } from '../request/placeholder';
import type { Project } from '../sessions/project';

export type AnswerPart = TextPart | ImagePart;

/** The calling model is not known, so these are limits that every common one takes. */
const FOR_ANY_MODEL = {
  mimeTypes: ['image/png', 'image/jpeg'],
  maxEdge: 1568,
  maxBytes: 3_000_000,
  maxTiles: 4,
  fullQuality: false,
};

const text = (text: string): TextPart => ({ type: 'text', text });

/**
 * A result as another agent gets it: placeholders, and a fitted copy only of what it asked to look at.
 * `pictureBytes` is the room for all of those copies, as base64.
 */
export async function answerOf(
  project: Project,
  result: ResultPart[],
  pictureBytes: number,
): Promise<AnswerPart[]> {
  const looks = result.filter((part) => part.type === 'media' && part.look).length;
  const options = { ...FOR_ANY_MODEL, maxTotalBytes: Math.floor(pictureBytes / Math.max(1, looks)) };
  const answer: AnswerPart[] = [];
  for (const part of result) {
    if (part.type === 'text') {
      answer.push(part);
      continue;
    }
    if (part.type === 'media') {
      answer.push(
        ...(part.look
          ? await pixelsOf(project, part.media, { ...options, frames: part.frames })
          : [text(placeholderOf(part.media))]),
      );
    }
    if (part.failure) answer.push(text(part.failure.message));
  }
  return answer;
}

async function pixelsOf(
  { services, store }: Project,
  media: MediaRecord,
  options: CopyOptions,
): Promise<AnswerPart[]> {
  const placeholder = placeholderOf(media);
  const copy = await services.copies.copyOf(store.originals, media, options);
  switch (copy.type) {
    case 'pixels':
      return [
        text([placeholder, fittingNote(copy, media)].filter(Boolean).join(' ')),
        ...copy.tiles.map(({ bytes, mimeType }): ImagePart => ({ type: 'image', bytes, mimeType })),
        ...(copy.text === undefined ? [] : [text(copy.text)]),
      ];
    case 'text':
      return [text([placeholder, copy.note].filter(Boolean).join(' ')), text(copy.text)];
    case 'missing':
      return [text(placeholderWithout(placeholder, { reason: 'missing' }))];
    case 'unusable':
      return [text(placeholderWithout(placeholder, { reason: 'unusable', detail: copy.detail }))];
  }
}
