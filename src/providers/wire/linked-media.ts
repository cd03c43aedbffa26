import { scrub } from '../http/scrub';
import type { Exchange } from '../http/exchange';
import type { ReplyEvent } from '../model';
import { MAX_MEDIA_BYTES, mediaEvent } from './media-bytes';

/** A picture given as a URL. Links expire, so it is fetched at once; if that fails, it fails alone. */
export async function linkedMedia(
  url: string,
  exchange: Exchange,
  revisedPrompt?: string | null,
): Promise<ReplyEvent[]> {
  const dataHeader = /^data:[^,]{0,200};base64,/.exec(url)?.[0];
  if (dataHeader) return [mediaEvent(url.slice(dataHeader.length), revisedPrompt)];
  try {
    const bytes = await exchange.download(url, MAX_MEDIA_BYTES);
    return [revisedPrompt ? { type: 'media', bytes, revisedPrompt } : { type: 'media', bytes }];
  } catch (error) {
    if (exchange.stopped) return [];
    const reason = scrub(error instanceof Error ? error.message : '', undefined, 200);
    const text = `The provider made a picture, but its link could not be downloaded (${reason}). It may have been billed, so Easel did not ask again.`;
    return [{ type: 'notice', text }];
  }
}
