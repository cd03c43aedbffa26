import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { initWasm, Resvg } from '@resvg/resvg-wasm';
import type { Pixels } from '../types';

let started: Promise<void> | undefined;

/** Draws with resvg, at the size that the markup states. Only for markup that Easel wrote: see `plainSvg`. */
export async function drawMarkup(markup: string): Promise<Pixels> {
  await (started ??= initWasm(readFileSync(join(__dirname, 'resvg.wasm'))));
  const svg = new Resvg(markup, { dpi: 96 });
  const image = svg.render();
  const pixels = { width: image.width, height: image.height, rgba: unmultiplied(image.pixels) };
  image.free();
  svg.free();
  return pixels;
}

function unmultiplied(rgba: Uint8Array): Uint8Array {
  for (let at = 0; at < rgba.length; at += 4) {
    const alpha = rgba[at + 3] ?? 0;
    if (alpha === 0 || alpha === 255) continue;
    for (let sample = at; sample < at + 3; sample++) {
      rgba[sample] = Math.min(255, Math.round(((rgba[sample] ?? 0) * 255) / alpha));
    }
  }
  return rgba;
}
