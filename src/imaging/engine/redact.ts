import { REDACTED } from '../color';
import { clampedTo, magnified, overlap, touchedBy, wholeOf } from '../geometry';
import type { Pixels, Region } from '../types';
import { filled, paste } from './pixels';
import { type Reading, type Source, sourceOf } from './source';

/** Replaces every pixel that a box touches. */
function cover(image: Pixels, boxes: Region[]): Pixels {
  for (const box of boxes) {
    const block = overlap(touchedBy(box), image);
    if (block) paste(image, filled(block, REDACTED), block.x, block.y);
  }
  return image;
}

/** The source with the boxes covered in every frame. Throws for a box that covers nothing. */
export function redacted(source: Source, boxes: Region[]): Source {
  for (const box of boxes) clampedTo(source, box, 'box to redact');
  const { width, height, exactSize, isVector, animation } = source;
  // Scaling spreads each pixel over its neighbours, so pixels are covered first. A drawing has none until it is read.
  const unscaled = (reading: Reading = {}) => (isVector ? reading : { region: reading.region });
  const finish = (frame: Pixels, { region = wholeOf(source), size, kernel }: Reading = {}) => {
    const moved = boxes.map((box) =>
      magnified(
        { ...box, x: box.x - region.x, y: box.y - region.y },
        frame.width / region.width,
        frame.height / region.height,
      ),
    );
    return sourceOf(cover(frame, moved)).read({ size, kernel });
  };
  return {
    width,
    height,
    exactSize,
    isVector,
    read: async (reading) => finish(await source.read(unscaled(reading)), reading),
    animation: animation && {
      ...animation,
      read: async (reading) =>
        Promise.all((await animation.read(unscaled(reading))).map((frame) => finish(frame, reading))),
    },
  };
}
