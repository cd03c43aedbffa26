/** Brings the mockup and the page's renders to one pixel for each CSS pixel. */
import sharp from 'sharp';
import { blocksOf } from '../../blocks';
import { scaled } from '../../geometry';
import type { Mockup } from '../../matching';
import type { Color, NamedBytes, Pixels, Region, Size } from '../../types';
import { isOpaque } from '../../png';
import { noiseOf } from '../comparing/noise';
import { openSource } from '../open';
import { onBackground, paste, WHITE } from '../pixels';
import { pixelsFrom, rawImage } from '../source';

/** Of the contrast at an edge, for a lossy mockup with one pixel for each CSS pixel. Averaging lessens it, and so does a render with the same loss. */
const RINGING = 0.3;

/** What is transparent in it shows `backdrop`. */
export async function readMockup(input: NamedBytes, scale: number, backdrop: Color = WHITE): Promise<Mockup> {
  const source = await openSource(input);
  const size = scaled(source, 1 / scale);
  const isWhole = Number.isInteger(scale) && !source.isVector;
  const read = await source.read(isWhole ? {} : { size });
  const pixels = isOpaque(read) ? read : onBackground(read, backdrop);
  const noise = noiseOf(source.file);
  const jpeg = isWhole && source.file.mimeType === 'image/jpeg' ? jpegSettingsOf(input.bytes) : undefined;
  return {
    ...shrunk(pixels, isWhole ? scale : 1),
    noise: noise ? 1 + noise.luma : 1,
    ringing: noise || !isWhole ? (jpeg ? RINGING / 4 : RINGING) / scale : 0,
    jpeg,
  };
}

/** The sum of the table for brightness that nearly all encoders scale by their quality. */
const STANDARD_TABLE = 3688;

function jpegSettingsOf(bytes: Uint8Array): Mockup['jpeg'] {
  const blocks = [...blocksOf(bytes, 'image/jpeg')];
  const table = blocks.find(({ type }) => type === 'db')?.payload.subarray(1, 65) ?? [];
  const percent = (100 * [...table].reduce((sum, step) => sum + step, 0)) / STANDARD_TABLE;
  const quality = Math.max(1, Math.min(100, Math.round(percent <= 100 ? 100 - percent / 2 : 5000 / percent)));
  const isFull = blocks.find(({ type }) => /^c[012]$/.test(type))?.payload[7] === 0x11;
  return { quality, chromaSubsampling: isFull ? '4:4:4' : '4:2:0' };
}

/**
 * A screenshot at `scale`. With `onto`, it shows only that region, and the rest is as in an earlier render. A JPEG
 * makes thin coloured text duller, so the render is given the same loss, or each such colour would seem wrong.
 */
export async function readRender(
  png: Uint8Array,
  scale: number,
  onto?: { render: Pixels; region: Region; jpeg?: Mockup['jpeg'] },
) {
  const full = await (await openSource({ bytes: png })).read();
  const compressed =
    onto?.jpeg &&
    (await rawImage(full)
      .removeAlpha()
      .jpeg({ ...onto.jpeg, optimiseCoding: false })
      .toBuffer());
  const pixels = shrunk(compressed ? await pixelsFrom(sharp(compressed), full) : full, scale);
  if (!onto) return pixels;
  const render = shrunk(onto.render, 1);
  paste(render, pixels, onto.region.x, onto.region.y);
  return render;
}

/** The mean of each square of opaque pixels. A search hands these back many times, so their memory is shared. */
function shrunk({ width: fullWidth, height: fullHeight, rgba: full }: Pixels, factor: number): Pixels {
  const size: Size = { width: Math.floor(fullWidth / factor), height: Math.floor(fullHeight / factor) };
  const rgba = new Uint8Array(new SharedArrayBuffer(size.width * size.height * 4));
  if (factor === 1) rgba.set(full);
  const area = factor * factor;
  for (let y = 0, to = 0; factor > 1 && y < size.height; y++) {
    for (let x = 0; x < size.width; x++, to += 4) {
      let red = area >> 1;
      let green = red;
      let blue = red;
      for (let row = 0; row < factor; row++) {
        let from = ((y * factor + row) * fullWidth + x * factor) * 4;
        for (let column = 0; column < factor; column++, from += 4) {
          red += full[from] ?? 0;
          green += full[from + 1] ?? 0;
          blue += full[from + 2] ?? 0;
        }
      }
      rgba[to] = red / area;
      rgba[to + 1] = green / area;
      rgba[to + 2] = blue / area;
      rgba[to + 3] = 255;
    }
  }
  return { ...size, rgba };
}
