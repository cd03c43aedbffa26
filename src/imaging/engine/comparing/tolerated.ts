/** Summarises the differences that a comparison tolerated. */
import type { Tolerated } from '../../comparison';
import type { Color } from '../../types';
import type { Difference } from './difference';
import { CHANNELS, colorOf, distance, type PicturePair, ROUNDING } from './picture-pair';

const MAX_SAMPLES = 20_000;
/** In pixels. A smaller area counts for less, since it can be a few blocks of a lossy file. */
const FULL_AREA = 200;

export function toleratedIn(pair: PicturePair, { mask, toleratedByLevels }: Difference): Tolerated {
  const { luma = 0, chroma = 0 } = pair.noise ?? {};
  // One level in the Cb plane is about 1.8 levels in the blue channel.
  const faintLimit = Math.max(ROUNDING, Math.round(luma + 1.8 * chroma));
  const faint = toleratedByLevels.subarray(0, faintLimit + 1);
  const total = (counts: Uint32Array) => counts.reduce((sum, count) => sum + count, 0);
  const pixels = total(faint);
  return {
    faint:
      pixels > 0
        ? { pixels, levels: faint.findLastIndex(Boolean), shade: clearestShade(pair, mask, faintLimit) }
        : undefined,
    onEdges: total(toleratedByLevels) - pixels,
  };
}

interface Sample {
  x: number;
  y: number;
  /** What the other picture has there. */
  color: Color;
}

/** Of the flat colours that are a little off, the one that is furthest off on average, at a place that shows it. */
function clearestShade(pair: PicturePair, mask: Uint8Array, limit: number) {
  const step = Math.max(2, Math.ceil(Math.sqrt(mask.length / MAX_SAMPLES)));
  const side = pair.cleanSide;
  // A lossy file smears a colour with its neighbours, which would pass for a shade.
  const around = pair.noise ? [-6, -3, 3, 6] : [1, 2, 3];
  const samplesByColor = new Map<number, Sample[]>();
  for (let y = 0; y < pair.height; y += step) {
    for (let x = 0; x < pair.width; x += step) {
      const value = pair.at(side, x, y);
      const other = pair.at(side === 0 ? 1 : 0, x, y);
      if (value === other || distance(value, other) > limit || mask[y * pair.width + x]) continue;
      if (around.some((by) => pair.at(side, x + by, y + by) !== value)) continue;
      const samples = samplesByColor.get(value) ?? [];
      samples.push({ x, y, color: colorOf(other) });
      samplesByColor.set(value, samples);
    }
  }
  const shades = [...samplesByColor].map(([value, samples]) => {
    const mean = CHANNELS.map(
      (channel) => samples.reduce((sum, { color }) => sum + (color[channel] ?? 0), 0) / samples.length,
    );
    const fromMean = (color: Color) =>
      Math.hypot(...color.map((level, channel) => level - (mean[channel] ?? 0)));
    const typical = samples.reduce((best, next) =>
      fromMean(next.color) < fromMean(best.color) ? next : best,
    );
    return {
      ...typical,
      weight: fromMean(colorOf(value)) * Math.min(1, (samples.length * step ** 2) / FULL_AREA),
    };
  });
  const [clearest] = shades.sort((one, other) => other.weight - one.weight);
  if (!clearest) return undefined;
  const { x, y } = clearest;
  return { x, y, colors: [colorOf(pair.at(0, x, y)), colorOf(pair.at(1, x, y))] as const };
}
