import { clampedTo, magnified, overlap, wholeOf } from '../geometry';
import type { Color, Pixels, Region } from '../types';
import { filled, paste } from './pixels';
import { type Reading, type Source, sourceOf } from './source';

/** A grey that is seen as a block on both light and dark pages. */
const BLOCK: Color = [75, 82, 96, 255];

/** Replaces every pixel that a box touches. */
function cover(image: Pixels, boxes: Region[]): Pixels {
  for (const { x, y, width, height } of boxes) {
    const [left, top] = [Math.floor(x), Math.floor(y)];
    const touched = {
      x: left,
      y: top,
      width: Math.ceil(x + width) - left,
      height: Math.ceil(y + height) - top,
    };
    const block = overlap(touched, image);
    if (block) paste(image, filled(block, BLOCK), block.x, block.y);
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
