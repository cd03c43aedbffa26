import { fittingNote, placeholderOf, placeholderWithout } from '../../context/placeholder';
import type { FitOptions } from '../../imaging/types';
import type { ImagePart, TextPart } from '../../providers/model';
import type { ResultPart } from '../../session/entries';
import type { MediaRecord } from '../../session/media';
import type { Project } from '../project';
import { forOutside } from './tools';

export type AnswerPart = TextPart | ImagePart;

/** The calling model is not known, so these are limits that every common one takes. */
const FOR_ANY_MODEL: FitOptions = {
  mimeTypes: ['image/png', 'image/jpeg'],
  maxEdge: 1568,
  maxBytes: 3_000_000,
  maxTiles: 4,
  maxTotalBytes: 4_000_000,
  fullQuality: false,
};

const text = (text: string): TextPart => ({ type: 'text', text });

/** A result as another agent gets it: placeholders, and a fitted copy only of what it asked to look at. */
export async function answerOf(project: Project, result: ResultPart[]): Promise<AnswerPart[]> {
  const answer: AnswerPart[] = [];
  for (const part of result) {
    if (part.type === 'text') {
      answer.push(text(forOutside(part.text)));
      continue;
    }
    if (part.type === 'media') {
      answer.push(...(part.look ? await pixelsOf(project, part.media) : [text(placeholderOf(part.media))]));
    }
    if (part.failure) answer.push(text(part.failure.message));
  }
  return answer;
}

async function pixelsOf({ services, store }: Project, media: MediaRecord): Promise<AnswerPart[]> {
  const placeholder = placeholderOf(media);
  const copy = await services.copies.copyOf(store.originals, media, FOR_ANY_MODEL);
  switch (copy.type) {
    case 'pixels':
      return [
        text([placeholder, fittingNote(copy, media)].filter(Boolean).join(' ')),
        ...copy.tiles.map(({ bytes, mimeType }): ImagePart => ({ type: 'image', bytes, mimeType })),
      ];
    case 'text':
      return [text(placeholder), text(copy.text)];
    case 'missing':
      return [text(placeholderWithout(placeholder, { reason: 'missing' }))];
    case 'unusable':
      return [text(placeholderWithout(placeholder, { reason: 'unusable', detail: copy.detail }))];
  }
}
