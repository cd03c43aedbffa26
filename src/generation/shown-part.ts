import { coveredBy, sameSize, wholeOf } from '../imaging/geometry';
import { formatOf, isIcon } from '../imaging/media-types';
import { fullPictureOf } from '../library/lineage';
import type { MediaRecord } from '../log/media';

/** The region of its full picture that a sized copy shows. Undefined for any other record. */
export function shownPartOf(media: MediaRecord) {
  const { width, height, mimeType } = media;
  const full = fullPictureOf(media);
  if (!full?.width || !full.height || !width || !height) return undefined;
  const [own, whole] = [
    { width, height },
    { width: full.width, height: full.height },
  ];
  const region = full.shown ?? coveredBy(own, wholeOf(whole));
  const isWhole = sameSize(region, whole);
  // An icon holds all of a picture of another shape, with room around it.
  return isIcon(formatOf(mimeType)) && !isWhole ? undefined : { full, own, region, isWhole };
}
