import { asBuffer } from '../bytes';
import { sameSize, scaled, wholeOf } from '../geometry';
import { MAX_PIXELS } from '../limits';
import { ImageError } from '../types';
import { type Reading, type Source, sourceOf } from './source';

/** For a small part that is wanted large, the whole is drawn no larger than this and the part is scaled. */
const MAX_DRAWN_PIXELS = 32_000_000;

export async function openVector(bytes: Uint8Array): Promise<Source> {
  const drawing = await (await import('./svg')).openSvg(asBuffer(bytes));
  const { width, height } = drawing;
  const read = async ({ region = wholeOf(drawing), size = region, kernel }: Reading = {}) => {
    if (size.width * size.height > MAX_PIXELS) {
      throw new ImageError(`is ${width}x${height}, too large to draw whole. Give a size`);
    }
    const wanted = Math.max(size.width / region.width, size.height / region.height);
    const limit = Math.max(MAX_DRAWN_PIXELS, size.width * size.height);
    const whole = drawing.draw(Math.min(wanted, Math.sqrt(limit / (width * height))));
    const scale = whole.width / width;
    const part = scaled(region, scale);
    const x = Math.max(0, Math.min(Math.round(region.x * scale), whole.width - part.width));
    const y = Math.max(0, Math.min(Math.round(region.y * scale), whole.height - part.height));
    const inside = {
      x,
      y,
      width: Math.min(part.width, whole.width),
      height: Math.min(part.height, whole.height),
    };
    return sourceOf(whole).read({ region: sameSize(region, drawing) ? undefined : inside, size, kernel });
  };
  return { width, height, read, isVector: true };
}
