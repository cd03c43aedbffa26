import { formatBytes } from '../base/units';
import { kindOf } from '../imaging/media-types';
import type { MediaInfo } from '../imaging/types';
import type { MediaRecord } from '../log/media';
import { formerPathOf } from './lineage';

/** For a card or a line of the transcript: ["1280×720", "4.0 s", "840 KB"]. */
export function measuresOf({
  mimeType,
  width,
  height,
  durationMs,
  size,
}: MediaInfo & { size: number }): string[] {
  const duration = durationMs && kindOf(mimeType) !== 'image' && `${(durationMs / 1000).toFixed(1)} s`;
  return [width && height && `${width}×${height}`, duration, formatBytes(size)].filter(
    (measure) => typeof measure === 'string',
  );
}

export type MediaFacts = ReturnType<typeof mediaFactsOf>;

/** A record as scripts get it. `path` is where its workspace file is now. */
export function mediaFactsOf(media: MediaRecord, path: string | undefined) {
  const { id, name, mimeType, width, height, durationMs, size: bytes, origin, model, prompt } = media;
  const formerPath = formerPathOf(media);
  return { id, path, name, mimeType, width, height, durationMs, bytes, origin, model, prompt, formerPath };
}
