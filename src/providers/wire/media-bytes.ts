import { base64Length } from '../../text/units';
import { ProviderError, type ReplyEvent } from '../model';

export const MAX_MEDIA_BYTES = 100_000_000;
export const MAX_MEDIA_BASE64 = base64Length(MAX_MEDIA_BYTES);
/** Room for the largest item twice, since some providers repeat it. */
export const MAX_REPLY_BYTES = 3 * MAX_MEDIA_BYTES;

export const TOO_LARGE_NOTICE: ReplyEvent = {
  type: 'notice',
  text: 'A media item in the reply was over 100 MB and was not kept. Ask for a smaller one.',
};

export function tooLarge(): ProviderError {
  return new ProviderError(
    'server',
    'The reply was too large to read. Ask for a smaller picture, or for fewer.',
  );
}

/** A finished item from base64. One that is too large is never decoded, and fails alone. */
export function mediaEvent(base64: string, revisedPrompt?: string | null): ReplyEvent {
  if (base64.length > MAX_MEDIA_BASE64) return TOO_LARGE_NOTICE;
  const bytes = Buffer.from(base64, 'base64');
  return revisedPrompt ? { type: 'media', bytes, revisedPrompt } : { type: 'media', bytes };
}

export function draftEvent(base64: string): ReplyEvent {
  if (base64.length > MAX_MEDIA_BASE64) return { type: 'progress' };
  return { type: 'progress', bytes: Buffer.from(base64, 'base64') };
}
