/** A sized copy of a generated picture gets its detail from the full one, but shows no more than it did. */
import { clampedTo, completeSize, magnified } from '../imaging/geometry';
import { type Conversion, pixelWork } from '../imaging/image-worker';
import type { Region } from '../imaging/types';
import { shownPartOf } from '../generation/shown-part';
import type { OriginalSource } from '../log/media';
import type { Source } from './media-source';
import type { ToolContext } from './tool';

interface FullPicture {
  /** What the source shows, at the resolution that it was generated at. */
  bytes: Uint8Array;
  /** A conversion of the source as one of `bytes`. What it does not ask for stays as the source has it. */
  conversionFor(conversion: Conversion, keepsShape: boolean): Conversion;
  /** For the record of a copy that shows this region of `bytes`. */
  showing(region: Region): OriginalSource;
}

/** Undefined where the source is no sized copy, or its full picture is gone. */
export async function openFullPicture(
  context: ToolContext,
  source: Source,
): Promise<FullPicture | undefined> {
  const { record, label, lender = context.store } = source;
  const part = record && shownPartOf(record);
  const whole = part && (await lender.originals.read(part.full));
  if (!part || !whole) return undefined;
  const { full, own, region, isWhole } = part;
  // What is clear in the full picture is white in a JPEG of it.
  const isFlattened = record.mimeType === 'image/jpeg' && full.mimeType !== 'image/jpeg';
  const background = isFlattened ? ([255, 255, 255, 255] as const) : undefined;
  const cut = (signal: AbortSignal) =>
    context.imaging.convert(whole, { crop: region, background, format: 'png', quick: true }, signal);
  const scale = region.width / own.width;

  return {
    bytes: isWhole && !isFlattened ? whole : (await pixelWork(label, cut, context.signal)).bytes,
    conversionFor(conversion, keepsShape) {
      const crop = conversion.crop && clampedTo(own, conversion.crop, 'crop');
      const size = conversion.size ?? crop ?? own;
      return {
        ...conversion,
        // Where the steps change the picture's ratio, a missing side can only follow from their result.
        size: keepsShape ? completeSize(size, crop ?? own) : size,
        redact: conversion.redact?.map((box) => magnified(box, scale, region.height / own.height)),
        crop: crop && magnified(crop, scale),
        mark: conversion.mark?.map((mark) => ({ ...mark, ...magnified(mark, scale) })),
      };
    },
    showing: (shown) => ({ ...full, shown: { ...shown, x: region.x + shown.x, y: region.y + shown.y } }),
  };
}
