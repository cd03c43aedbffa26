/** Brings two pictures to one resolution. */
import { scaled } from '../../geometry';
import type { Pixels, Size } from '../../types';
import type { Source } from '../source';
import { readFrames } from '../timeline';
import { coverage, type Detail, PackedPicture, type Side } from './picture-pair';

/** More would take time, and show no more of how a letter was drawn. */
const MAX_DETAIL = 4;

/** Reads all frames. The result gives one of them, divided by `factor`. */
export async function readScaled(source: Source, factor: number, side: Side) {
  const size = scaled(source, 1 / factor);
  const kept = Math.min(factor, MAX_DETAIL);
  const reading = kept === factor ? {} : { size: scaled(size, kept) };
  const frames = await readFrames(source, reading);
  return (index: number): { picture: PackedPicture; detail?: Detail } => {
    const frame = frames[index];
    if (!frame) throw new RangeError(`There is no frame ${index} of ${frames.length}`);
    const picture = new PackedPicture(frame, source.isOpaque);
    if (factor === 1) return { picture };
    const detail = { side, picture, factor: kept };
    return { picture: new PackedPicture(averaged(picture, size, kept)), detail };
  };
}

/** Unlike libvips' kernels, a plain mean leaves an edge that lies between two pixels hard. */
function averaged(picture: PackedPicture, size: Size, factor: number): Pixels {
  const rgba = new Uint8ClampedArray(size.width * size.height * 4);
  for (let y = 0, to = 0; y < size.height; y++) {
    const top = y * factor;
    for (let x = 0; x < size.width; x++, to += 4) {
      const left = x * factor;
      let red = 0;
      let green = 0;
      let blue = 0;
      let alpha = 0;
      for (let row = Math.floor(top); row < top + factor; row++) {
        for (let column = Math.floor(left); column < left + factor; column++) {
          const value = picture.at(column, row);
          const weight =
            (value >>> 24) * coverage(row, top, top + factor) * coverage(column, left, left + factor);
          red += (value & 255) * weight;
          green += ((value >>> 8) & 255) * weight;
          blue += ((value >>> 16) & 255) * weight;
          alpha += weight;
        }
      }
      rgba[to] = red / alpha;
      rgba[to + 1] = green / alpha;
      rgba[to + 2] = blue / alpha;
      rgba[to + 3] = alpha / factor ** 2;
    }
  }
  return { ...size, rgba };
}
