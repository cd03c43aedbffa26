import sharp, { type Sharp } from 'sharp';
import { sameSize } from '../geometry';
import type { Pixels, Region, Size } from '../types';
import { countGarbage } from './garbage';

// A cache would hold decoded pictures between jobs. libvips' other loaders, SVG among them, can open files.
sharp.cache(false);
sharp.block({ operation: ['VipsForeignLoad'] });
sharp.unblock({
  operation: ['Jpeg', 'Png', 'Webp', 'Nsgif', 'Tiff', 'Heif'].map((name) => `VipsForeignLoad${name}Buffer`),
});

/** With a `label`, its failures name it. */
export interface InputImage {
  bytes: Uint8Array;
  label?: string;
}

export interface Reading {
  region?: Region;
  /** What the region is scaled to. */
  size?: Size;
  kernel?: 'nearest' | 'linear';
}

/** A picture as it looks: upright and in sRGB. Nothing is decoded until it is read, and then at the size wanted. */
export interface Source extends Size {
  read(reading?: Reading): Promise<Pixels>;
  /** Present for an animation, of which `read` gives the first frame. */
  animation?: Animation & { read(reading?: Reading): Promise<Pixels[]> };
  /** Present for a file with several pictures: an animation's frames, or the pages of a TIFF. `index` starts at 0. */
  pages?: { count: number; read(index: number): Promise<Pixels> };
  isVector?: boolean;
  /** Of a drawing: its size before it was rounded to pixels. It can be read at fractions of a pixel. */
  exactSize?: Size;
  /** The file looks right even to a reader that ignores EXIF rotation and colour profiles. */
  isPlain?: boolean;
  /** The file's header says that it has no transparency, so nobody need look at each pixel. */
  isOpaque?: boolean;
  /** Of a PNG whose samples are read as they are, although it states a gamma that is not sRGB's. */
  unappliedGamma?: number;
}

export interface FileSource extends Source {
  file: { bytes: Uint8Array; mimeType: string };
}

export interface Animation {
  delaysMs: number[];
  /** 0 is for ever. */
  loops: number;
}

export function sourceOf(pixels: Pixels): Source {
  const { width, height } = pixels;
  return {
    width,
    height,
    read: (reading = {}) =>
      sameSize(reading.region ?? pixels, pixels) && sameSize(reading.size ?? pixels, pixels)
        ? Promise.resolve(pixels)
        : pixelsFrom(rawImage(pixels), pixels, reading),
  };
}

export function rawImage({ width, height, rgba }: Pixels, pageHeight?: number): Sharp {
  countGarbage(rgba.length);
  return sharp(rgba, { raw: { width, height, channels: 4, pageHeight }, limitInputPixels: false });
}

export async function pixelsFrom(image: Sharp, whole: Size, reading: Reading = {}): Promise<Pixels> {
  const { region, size, kernel } = reading;
  // Extracting a region, even the whole picture, would turn off JPEG's faster shrink-on-load.
  if (region && !sameSize(region, whole)) {
    image.extract({ left: region.x, top: region.y, width: region.width, height: region.height });
  }
  if (size && !sameSize(size, region ?? whole)) {
    image.resize(size.width, size.height, { fit: 'fill', kernel });
  }
  const { data, info } = await image.ensureAlpha().raw().toBuffer({ resolveWithObject: true });
  return { width: info.width, height: info.height, rgba: copyOut(data) };
}

/**
 * What libvips returns lies in its shared heap, and is freed when that one object is collected. A view of it, such
 * as `postMessage` hands to another thread, would then read whatever came next.
 */
export function copyOut(bytes: Uint8Array): Uint8Array {
  countGarbage(bytes.length);
  return new Uint8Array(bytes);
}
