import { icnsEntry } from '../icns';
import type { Pixels } from '../types';
import { rawImage } from './source';

/** By side. Some sizes also serve as the double-density picture of half that size. */
const PNG_TYPES = new Map([
  [32, ['ic11']],
  [64, ['ic12']],
  [128, ['ic07']],
  [256, ['ic08', 'ic13']],
  [512, ['ic09', 'ic14']],
  [1024, ['ic10']],
]);
/** Finder garbles a PNG of these sizes, so they are stored as colours and a mask. */
const BITMAP_TYPES = new Map([
  [16, { colors: 'is32', mask: 's8mk' }],
  [32, { colors: 'il32', mask: 'l8mk' }],
]);
const LONGEST_RUN = 128;

export const ICNS_SIDES = [16, ...PNG_TYPES.keys()];

export async function encodeIcns(pictures: Pixels[]): Promise<Buffer> {
  const entries: Buffer[] = [];
  for (const picture of pictures) {
    const bitmap = BITMAP_TYPES.get(picture.width);
    if (bitmap) {
      const colors = [0, 1, 2].flatMap((channel) => literalRuns(planeOf(picture, channel)));
      entries.push(icnsEntry(bitmap.colors, ...colors), icnsEntry(bitmap.mask, planeOf(picture, 3)));
    }
    const png = await rawImage(picture).png({ compressionLevel: 9, adaptiveFiltering: true }).toBuffer();
    entries.push(...(PNG_TYPES.get(picture.width) ?? []).map((type) => icnsEntry(type, png)));
  }
  return icnsEntry('icns', ...entries);
}

function planeOf({ rgba }: Pixels, channel: number): Uint8Array {
  return Uint8Array.from(rgba.filter((_, at) => at % 4 === channel));
}

/** The format's run-length coding, with no repeats: they would save a few hundred bytes. */
function literalRuns(plane: Uint8Array): Uint8Array[] {
  return Array.from({ length: plane.length / LONGEST_RUN }, (_, run) =>
    Uint8Array.of(LONGEST_RUN - 1, ...plane.subarray(run * LONGEST_RUN, (run + 1) * LONGEST_RUN)),
  );
}
